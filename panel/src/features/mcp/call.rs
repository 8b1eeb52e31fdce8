//! One call to a tool. It is sent at most once, unless the server refused it unread.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::catalog::Tool;
use super::client::{Call, Fault};
use super::connect::clause;
use super::content::Outcome;
use super::session::{Ending, Session};
use super::{Callable, Mcp};
use crate::base::error::{Error, Result};
use crate::base::text;

const MAX_PROGRESS_CHARS: usize = 500;

impl Mcp {
    pub async fn call(
        self: &Arc<Self>,
        tool: &Callable,
        arguments: &Map<String, Value>,
        progress: &(dyn Fn(String) + Sync),
        stop: &CancellationToken,
    ) -> Result<Outcome> {
        let (mut renewed, mut reconnected) = (false, false);
        let cancelled = || Error::Conflict("The call was cancelled by the user.".into());
        loop {
            let session = stop.run_until_cancelled(self.session(&tool.server, &tool.user_id)).await;
            let session = session.ok_or_else(cancelled)??;
            // A remote server without sessions can be replaced unnoticed, so each call lists first.
            let listed = match tool.server.is_sandboxed() {
                true => Ok(()),
                false => stop
                    .run_until_cancelled(self.list_again(&session))
                    .await
                    .ok_or_else(cancelled)?,
            };
            let fault = match listed {
                Ok(()) => {
                    self.check_claim(&session, tool).await?;
                    session.check_definition(tool)?;
                    match send(&session, tool, arguments, progress, stop).await {
                        Ok(outcome) => return Ok(outcome),
                        Err(refusal) => refusal,
                    }
                }
                Err(Fault::Closed | Fault::Other(_)) if !reconnected => {
                    reconnected = true;
                    session.end(Ending::Lost);
                    continue;
                }
                Err(fault) => fault,
            };
            let refuses_credentials = fault.is_stale_token();
            if refuses_credentials && session.signed_in && !renewed {
                renewed = true;
                session.end(Ending::TokenRefused);
                continue;
            }
            let error = self.explain(&session.owner, &session.log, fault).await;
            if refuses_credentials {
                session.end(Ending::Lost);
                self.note_failure(&session.owner, &session.log, &error, session.signed_in).await;
            }
            return Err(error);
        }
    }

    /// The stored claim may be from someone else's listing, so this one's is stored in its place.
    async fn check_claim(&self, session: &Session, tool: &Callable) -> Result<()> {
        let Some(hint) = session.lesser_claim(tool) else { return Ok(()) };
        let (server, name) = (tool.server.id.clone(), tool.name.clone());
        let stored = self.db.write(move |db| {
            let is_outdated = |it: &Tool| it.name == name && it.hint.is_withdrawn_by(hint);
            if let Some(mut tool) = Tool::of(db, &server)?.into_iter().find(is_outdated) {
                tool.ask_again();
                Tool { hint, ..tool }.save(db)?;
            }
            Ok(())
        });
        stored.await?;
        let why = "no longer claims that it only reads, so call it again for the user to approve";
        Err(Error::Forbidden(format!("The tool {} {why}.", text::quoted(&tool.name))))
    }
}

/// An error is the server's own refusal.
async fn send(
    session: &Session,
    tool: &Callable,
    arguments: &Map<String, Value>,
    progress: &(dyn Fn(String) + Sync),
    stop: &CancellationToken,
) -> Result<Outcome, Fault> {
    let (server, redactor) = (&tool.server, session.log.redactor());
    let call = Call {
        tool: &tool.name,
        arguments,
        patience: Duration::from_secs(server.settings.timeout_seconds.into()),
        progress: &|line| {
            progress(text::head(redactor.text(&line).trim_end(), MAX_PROGRESS_CHARS).into())
        },
        stop,
    };
    let cause = match session.call(&call).await {
        Ok(result) => return Ok(Outcome::read(&result, redactor)),
        Err(refusal @ (Fault::Unauthorized(_) | Fault::Other(_))) => return Err(refusal),
        Err(Fault::Cancelled) => "The call was cancelled by the user after it was sent".into(),
        Err(Fault::Closed) => session.cut_off(),
        Err(Fault::Unanswered(why)) => {
            format!(
                "{} was sent the call and gave no result ({})",
                server.name,
                clause(&session.log, &why)
            )
        }
    };
    Ok(Outcome::unknown(&cause))
}
