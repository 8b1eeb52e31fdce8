//! A request for a package, top to bottom: read it, ask, record and ration it, and fetch it.

use std::sync::Arc;

use futures_util::{FutureExt, future};
use hyper::body::Incoming;
use hyper::{Method, Request};
use tokio::io::{AsyncBufRead, AsyncWrite};

use super::package_log::{self, Outcome};
use super::questions::Want;
use super::{Blocked, Relay};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::net::gateway::Reply;
use crate::net::gateway::packages::{Errand, Format, Part};

impl Relay {
    pub(super) async fn serve_packages(
        self: &Arc<Self>,
        host: &Target,
        outward: impl AsyncBufRead + Unpin + Send,
        inward: impl AsyncWrite + Unpin + Send,
    ) -> Option<()> {
        let answer = |request, _| self.clone().answer_for_package(host.clone(), request).boxed();
        self.sandboxes.gateway.serve(host, outward, inward, &answer).await
    }

    pub(super) async fn answer_for_package(
        self: Arc<Self>,
        host: Target,
        request: Request<Incoming>,
    ) -> Result<Reply> {
        let only_reads = [Method::GET, Method::HEAD].contains(request.method());
        let (path, format) = (request.uri().path().to_owned(), Format::of(&request));
        let answer = match only_reads {
            true => self.package(&host, &path, format).await,
            false => Err(Error::Forbidden(format!(
                "Packages can only be downloaded from {host}. Publishing, audits and searches are not passed on."
            ))),
        };
        // pip shows none of these, and says only that it found no version.
        answer.inspect_err(|why| {
            if !matches!(why, Error::NotFound(_)) {
                self.questions.tell(Blocked::Failed(why.to_string()));
            }
        })
    }

    async fn package(&self, host: &Target, path: &str, format: Format) -> Result<Reply> {
        let (sources, settings) = self.sandboxes.sources().await?;
        let wanted = sources.read(host, path).ok_or_else(|| {
            Error::NotFound(
                "That address names no package, and only packages are served here.".into(),
            )
        })?;
        let mirror = &self.sandboxes.gateway.mirror;
        let errand = Errand {
            mirror,
            sources: &sources,
            settings: &settings,
            wanted: &wanted,
            user_id: &self.spec.user_id,
            format,
            toll: &|| future::ok(()).boxed(),
        };
        if wanted.part == Part::Greeting {
            return errand.answer().await;
        }
        let first = format!("{}: {}", wanted.ecosystem.name(), wanted.name);
        self.permit(Want::Packages { first, hosts: sources.index_hosts() }).await?;

        let (db, spec, asked) = (&self.sandboxes.db, self.spec.clone(), wanted.clone());
        let (row, earlier) = package_log::admit(db, spec, asked).await?;
        let toll = || package_log::pay_toll(db, &self.spec, &wanted, earlier).boxed();
        let answer = match settings.denies(wanted.ecosystem, &wanted.name) {
            true => Err(Error::Forbidden(format!(
                "An admin has denied the package {} on this site.",
                wanted.name
            ))),
            false => Errand { toll: &toll, ..errand }.answer().await,
        };
        let outcome = Outcome::of(&answer);
        if outcome != earlier {
            db.write(move |db| package_log::conclude(db, row, outcome)).await?;
        }
        if let (days @ 1.., Part::Listing) = (settings.min_age_days, &wanted.part) {
            let note =
                format!("This site hides versions of packages that are younger than {days} days.");
            self.questions.tell(Blocked::Failed(note));
        }
        answer
    }
}
