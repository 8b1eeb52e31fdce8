//! Opens a session, follows its list of tools, and words its faults.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::client::{Client, Fault, Remote, oauth};
use super::credentials::{self, Credentials};
use super::launch::Launch;
use super::listing::{self, Listing};
use super::log::Logger;
use super::process::Process;
use super::session::{Ending, Lease, Session, SessionOwner};
use super::{Key, Mcp, Server, health, pool, sealing};
use crate::base::error::{Error, Result};
use crate::base::text;

const START_PATIENCE: Duration = Duration::from_secs(90);
const LIST_PATIENCE: Duration = Duration::from_secs(60);
/// However often a server says that its tools have changed.
const RELIST_PAUSE: Duration = Duration::from_secs(1);
const MAX_FAULT_CHARS: usize = 2000;

impl Mcp {
    /// `refresh` renews the person's token first.
    pub(super) async fn open(
        self: &Arc<Self>,
        key: Key,
        revision: i64,
        revoked: &CancellationToken,
        mut refresh: bool,
    ) -> Result<Lease> {
        loop {
            let (owner, mut credentials) = self.load_owner(key.clone()).await?;
            if owner.server.revision != revision {
                return Err(pool::changed(&owner.server));
            }
            if refresh {
                credentials.grant = self.refresh(&owner, credentials.grant).await?;
            }
            let log = self.logger(&owner, &credentials);
            let connected = timeout(START_PATIENCE, self.connect(&owner, &credentials, &log)).await;
            let seconds = START_PATIENCE.as_secs();
            let connected = match connected {
                Ok(Err(Fault::Other(cause))) => {
                    Err(Fault::Other(credentials::without_arguments(&owner.launch, cause)))
                }
                Ok(connected) => connected,
                Err(_) => Err(Fault::Other(format!("it did not start within {seconds} s"))),
            };
            let signed_in = credentials.grant.is_some();
            let (client, process, listing) = match connected {
                Ok(connected) => connected,
                Err(fault) if fault.is_stale_token() && signed_in && !refresh => {
                    refresh = true;
                    continue;
                }
                Err(fault) => {
                    let error = self.explain(&owner, &log, fault).await;
                    self.note_failure(&owner, &log, &error, signed_in).await;
                    return Err(error);
                }
            };
            log.note(&format!("Connected, with protocol {}.", client.revision()));
            let session = Session::start(owner, log, signed_in, client, revoked.child_token());
            self.adopt(&session, listing).await?;
            tokio::spawn(self.clone().supervise(session.session(), process));
            return Ok(session);
        }
    }

    /// Checks access once more: a person may have lost it while waiting for their turn to start.
    pub(super) async fn load_owner(&self, key: Key) -> Result<(SessionOwner, Credentials)> {
        let vault = self.vault.clone();
        let loaded = self.db.read(move |db| {
            let (server, user) = Server::find_usable(db, &key.user, &key.server)?;
            credentials::check_complete(db, &server, &key.user)?;
            let credentials = Credentials::load(db, &vault, &server, &key.user)?;
            let may_sign_in = credentials.may_sign_in();
            let launch = sealing::whole(db, &vault, &server)?;
            Ok((
                SessionOwner { key, server, launch, username: user.username, may_sign_in },
                credentials,
            ))
        });
        loaded.await
    }

    pub(super) fn logger(&self, owner: &SessionOwner, credentials: &Credentials) -> Logger {
        let log = self.activity(&owner.server.id).log.clone();
        Logger::new(log, &owner.username, credentials.redactor(&owner.launch))
    }

    async fn connect(
        &self,
        owner: &SessionOwner,
        credentials: &Credentials,
        log: &Logger,
    ) -> Result<(Client, Option<Process>, Listing), Fault> {
        let (client, process) = match &owner.launch {
            Launch::Stdio { .. } => {
                let (client, process) = self.start_process(owner, credentials, log).await?;
                (client, Some(process))
            }
            Launch::Remote { url } => {
                let url = &Url::parse(url).map_err(|error| Fault::Other(error.to_string()))?;
                let (http, headers) = (self.egress.configured_origin(), credentials.headers()?);
                (Client::over_http(&Remote { http, url, headers }, log).await?, None)
            }
        };
        let listing = listing::read(client.list_tools().await?, &client.instructions(), log);
        Ok((client, process, listing))
    }

    async fn adopt(&self, session: &Session, listing: Listing) -> Result<()> {
        session.listing.lock().clone_from(&listing);
        let (SessionOwner { key, server, .. }, log) = (session.owner.clone(), session.log.clone());
        let recorded = self.db.write(move |db| {
            health::note(db, &server, &key.user, None)?;
            let server = Server::find(db, &server.id)?;
            listing::record(db, &server, &listing, !server.is_personal(), &log)
        });
        recorded.await
    }

    /// Asks the server for its tools, and records any change.
    pub(super) async fn list_again(&self, session: &Session) -> Result<(), Fault> {
        let Session { client, log, .. } = session;
        let listed = timeout(LIST_PATIENCE, client.list_tools()).await.map_err(|_| {
            let seconds = LIST_PATIENCE.as_secs();
            Fault::Unanswered(format!("it did not list its tools within {seconds} s"))
        });
        let listing = listing::read(listed??, &client.instructions(), log);
        if listing != *session.listing.lock() {
            self.adopt(session, listing).await?;
        }
        Ok(())
    }

    /// Being asked to sign in is a failure only for someone who has.
    pub(super) async fn note_failure(
        &self,
        owner: &SessionOwner,
        log: &Logger,
        error: &Error,
        signed_in: bool,
    ) {
        log.note(&error.to_string());
        if signed_in || !matches!(error, Error::Unauthenticated(_)) {
            let (SessionOwner { key, server, .. }, problem) = (owner.clone(), error.to_string());
            let _ =
                self.db.write(move |db| health::note(db, &server, &key.user, Some(problem))).await;
        }
    }

    /// Holds the process, which dies when this returns.
    async fn supervise(self: Arc<Self>, session: Arc<Session>, process: Option<Process>) {
        let follow_changes = async {
            loop {
                session.client.tools_changed().await;
                // A busy server may be slow to list, but one that refuses to is of no more use.
                if !matches!(self.list_again(&session).await, Ok(()) | Err(Fault::Unanswered(_))) {
                    return;
                }
                sleep(RELIST_PAUSE).await;
            }
        };
        tokio::select! {
            biased;
            () = session.ended.cancelled() => session.end(Ending::Revoked),
            () = session.client.closed().cancelled() => session.end(Ending::Failed),
            () = follow_changes => session.end(Ending::Failed),
        }
        session.client.closed().cancel();
        let farewell = match (session.ending(), process) {
            (Some(Ending::Failed), Some(process)) => format!("Stopped: {}.", process.exit().await),
            (Some(Ending::Failed | Ending::Lost), None) => "The connection was lost.".into(),
            (Some(Ending::Idle), _) => "Stopped, as it was idle.".into(),
            (Some(Ending::TokenRefused), _) => "Disconnected, to renew the sign-in.".into(),
            _ => "Stopped, as its settings or this person's access changed.".into(),
        };
        session.log.note(&farewell);
    }

    /// Words a fault for a person or a model, without the credentials that the server was given.
    pub(super) async fn explain(&self, owner: &SessionOwner, log: &Logger, fault: Fault) -> Error {
        let Fault::Unauthorized(challenge) = &fault else {
            let cause = clause(log, &fault.to_string());
            return Error::Upstream(format!(
                "The MCP server {} failed: {cause}.",
                owner.server.name
            ));
        };
        let described = oauth::described_refusal(challenge);
        let detail = described.map(|it| format!(" ({})", clause(log, &it))).unwrap_or_default();
        if owner.may_sign_in && !challenge.is_empty() {
            return self.ask_to_sign_in(owner, challenge, &detail).await;
        }
        Error::Upstream(format!("The MCP server {} failed: {fault}{detail}.", owner.server.name))
    }
}

/// A server's words, fit to be put in a sentence.
pub fn clause(log: &Logger, words: &str) -> String {
    let words = log.redactor().error(words);
    text::clip(words.trim_end_matches('.'), MAX_FAULT_CHARS).into_owned()
}
