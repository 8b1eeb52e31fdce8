//! A request to a host that has a credential, top to bottom: read it, ask, dial and pass it on.
//!
//! A sandbox that was granted the host may call it freely. Any other may only fetch and push.

use std::sync::Arc;

use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::{Method, Request};
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::io::{AsyncBufRead, AsyncWrite};
use tokio::time::sleep;

use super::connections::Purpose;
use super::dial::RECHECK_EVERY;
use super::questions::Want;
use super::{Blocked, Relay, TunnelSpec};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::net::gateway::Reply;
use crate::net::gateway::credentials::{Call, Credential};
use crate::store::credentials::StoredCredential;

/// The ids of the stored credentials that a connection's last request had.
type InUse = Arc<Mutex<Vec<String>>>;

/// Those of `among` for which this person's commands have a credential.
pub fn hosts(db: &Connection, user_id: &str, among: &[Target]) -> Result<Vec<Target>> {
    let stored = StoredCredential::for_commands(db, user_id)?;
    Ok(among
        .iter()
        .filter(|host| stored.iter().any(|it| it.hosts.contains(host)))
        .cloned()
        .collect())
}

impl Relay {
    /// As they stand now, the most fitting first. None unless the sandbox may reach the host.
    pub(super) async fn credentials_for(&self, host: &Target) -> Result<Vec<Credential>> {
        if self.spec.purpose != Purpose::Command {
            return Ok(self
                .spec
                .credentials
                .iter()
                .filter(|it| it.host == *host)
                .cloned()
                .collect());
        }
        let (spec, host) = (self.granted(host), host.clone());
        let (reach, vault) = (self.sandboxes.policy.reach, self.sandboxes.vault.clone());
        let found = self.sandboxes.db.read(move |db| {
            let mut stored = StoredCredential::for_commands(db, &spec.user_id)?;
            stored.retain(|it| it.hosts.contains(&host));
            if stored.is_empty() || reach(db, &spec, &host)?.is_none() {
                return Ok(Vec::new());
            }
            stored.iter().map(|it| Credential::open(it, &vault, &host)).collect()
        });
        found.await
    }

    pub(super) async fn serve_with_credentials(
        self: &Arc<Self>,
        host: &Target,
        outward: impl AsyncBufRead + Unpin + Send,
        inward: impl AsyncWrite + Unpin + Send,
    ) -> Option<()> {
        let in_use = InUse::default();
        let answer = |request: Request<Incoming>, secure| {
            let (relay, host, in_use) = (self.clone(), host.clone(), in_use.clone());
            async move {
                if relay.is_for_a_package(&host, &request).await? {
                    return relay.answer_for_package(host, request).await;
                }
                let answer = relay.pass_on(&host, secure, request, &in_use).await;
                answer.inspect_err(|why| relay.questions.tell(Blocked::Failed(why.to_string())))
            }
            .boxed()
        };
        tokio::select! {
            served = self.sandboxes.gateway.serve(host, outward, inward, &answer) => served,
            () = self.until_revoked(host, &in_use), if self.spec.purpose == Purpose::Command => None,
        }
    }

    /// A company's git server may be its index too.
    fn is_for_a_package(
        &self,
        host: &Target,
        request: &Request<Incoming>,
    ) -> impl Future<Output = Result<bool>> + Send {
        let may_be = request.method() == Method::GET
            && !request.uri().path().ends_with("/info/refs")
            && self.spec.purpose == Purpose::Command
            && !self.spec.hosts.contains(host);
        let host = host.clone();
        async move { Ok(may_be && self.sandboxes.sources().await?.0.has_host(&host)) }
    }

    async fn pass_on(
        &self,
        host: &Target,
        secure: bool,
        request: Request<Incoming>,
        in_use: &InUse,
    ) -> Result<Reply> {
        let call = Call::read(host, secure, request).await?;
        match call.git.clone() {
            Some(git) if self.spec.purpose == Purpose::Command => {
                self.permit(Want::Git(git)).await?
            }
            _ if self.spec.hosts.contains(host) => {}
            _ => return Err(self.refuse(host)),
        }
        // Only now, since a person may have taken a while.
        let credentials = self.credentials_for(host).await?;
        if credentials.is_empty() {
            return Err(Error::Forbidden(format!("The credential for {host} has been removed.")));
        }
        *in_use.lock() = credentials.iter().filter_map(|it| it.id.clone()).collect();
        let stream = self.dial(&self.granted(host), host).await?.into_stream();
        call.send(&credentials, &self.sandboxes.egress, stream).await
    }

    async fn until_revoked(&self, host: &Target, in_use: &InUse) {
        loop {
            sleep(RECHECK_EVERY).await;
            let ids = in_use.lock().clone();
            let all_exist = self.sandboxes.db.read(move |db| {
                Ok(ids.iter().all(|id| StoredCredential::exists(db, id).unwrap_or(false)))
            });
            if !all_exist.await.unwrap_or(false)
                || self.reach(&self.granted(host), host).await.is_none()
            {
                return;
            }
        }
    }

    /// An approved fetch or push stands in for a grant. The admin's list still decides.
    fn granted(&self, host: &Target) -> TunnelSpec {
        match self.spec.purpose {
            Purpose::Command => TunnelSpec { hosts: vec![host.clone()], ..self.spec.clone() },
            Purpose::Install | Purpose::Server => self.spec.clone(),
        }
    }
}
