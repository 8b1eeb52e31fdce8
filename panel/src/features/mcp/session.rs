//! One open connection to a server, for one person.

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::catalog::{self, Listing};
use super::client::{Call, Client, Fault, Remote};
use super::credentials::{self, Credentials};
use super::log::Logger;
use super::process::Process;
use super::server::Launch;
use super::{Callable, Key, Mcp, Server, pool};
use crate::base::error::{Error, Result};
use crate::base::text;

const START_PATIENCE: Duration = Duration::from_secs(90);
const LIST_PATIENCE: Duration = Duration::from_secs(60);
/// However often a server says that its tools have changed.
const RELIST_PAUSE: Duration = Duration::from_secs(1);
/// A session that lasts this long clears the count of failures.
const STEADY: Duration = Duration::from_secs(60);
const MAX_FAULT_CHARS: usize = 2000;

/// A server and a person, as they were when a session started.
#[derive(Clone)]
pub struct SessionOwner {
    pub key: Key,
    pub server: Server,
    pub username: String,
    pub may_sign_in: bool,
}

pub struct Session {
    pub owner: SessionOwner,
    pub log: Logger,
    pub signed_in: bool,
    client: Client,
    /// What this very connection lists, whatever others do.
    listing: Mutex<Listing>,
    started: Instant,
    usage: Mutex<Usage>,
    ended: CancellationToken,
}

struct Usage {
    leases: usize,
    last: Instant,
    ending: Option<(Ending, Instant)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Idle,
    Revoked,
    TokenRefused,
    Failed,
}

/// A session is not idle while one of these exists.
pub struct Lease(Arc<Session>);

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
            let late = || Err(Fault::Other(format!("it did not start within {seconds} s")));
            let signed_in = credentials.grant.is_some();
            let (client, process, listing) = match connected.unwrap_or_else(|_| late()) {
                Ok(connected) => connected,
                Err(fault) if fault.is_stale_token() && signed_in && !refresh => {
                    refresh = true;
                    continue;
                }
                Err(fault) => {
                    let error = self.explain(&owner, &log, fault).await;
                    log.note(&error.to_string());
                    return Err(error);
                }
            };
            log.note(&format!("Connected, with protocol {}.", client.revision()));
            let started = Instant::now();
            let session = Arc::new(Session {
                owner,
                log,
                signed_in,
                client,
                listing: Mutex::default(),
                started,
                usage: Mutex::new(Usage { leases: 1, last: started, ending: None }),
                ended: revoked.child_token(),
            });
            self.adopt(&session, listing).await?;
            tokio::spawn(self.clone().supervise(session.clone(), process));
            return Ok(Lease(session));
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
            Ok((SessionOwner { key, server, username: user.username, may_sign_in }, credentials))
        });
        loaded.await
    }

    pub(super) fn logger(&self, owner: &SessionOwner, credentials: &Credentials) -> Logger {
        let log = self.activity(&owner.server.id).log.clone();
        Logger::new(log, &owner.username, credentials.redactor(&owner.server.launch))
    }

    async fn connect(
        &self,
        owner: &SessionOwner,
        credentials: &Credentials,
        log: &Logger,
    ) -> Result<(Client, Option<Process>, Listing), Fault> {
        let (client, process) = match &owner.server.launch {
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
        let listing = catalog::read_listing(client.list_tools().await?, log);
        Ok((client, process, listing))
    }

    async fn adopt(&self, session: &Session, listing: Listing) -> Result<()> {
        session.listing.lock().clone_from(&listing);
        let (server, log) = (session.owner.server.clone(), session.log.clone());
        let recorded = self.db.write(move |db| {
            let server = server.amend(db, |server| server.problem = None)?;
            catalog::record(db, &server, &listing, !server.is_personal(), &log)
        });
        recorded.await
    }

    /// Holds the process, which dies when this returns.
    async fn supervise(self: Arc<Self>, session: Arc<Session>, process: Option<Process>) {
        let follow_changes = async {
            loop {
                session.client.tools_changed().await;
                // A busy server may be slow to list, but one that refuses to is of no more use.
                if let Ok(listed) = timeout(LIST_PATIENCE, session.client.list_tools()).await {
                    let Ok(tools) = listed else { return };
                    let _ = self.adopt(&session, catalog::read_listing(tools, &session.log)).await;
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
            (Some(Ending::Failed), None) => "The connection was lost.".into(),
            (Some(Ending::Idle), _) => "Stopped, as it was idle.".into(),
            (Some(Ending::TokenRefused), _) => "Disconnected, to renew the sign-in.".into(),
            _ => "Stopped, as its settings or this person's access changed.".into(),
        };
        session.log.note(&farewell);
    }

    /// Words a fault for a person or a model, without the credentials that the server was given.
    pub(super) async fn explain(&self, owner: &SessionOwner, log: &Logger, fault: Fault) -> Error {
        let name = &owner.server.name;
        if let (Fault::Unauthorized(challenge), true) = (&fault, owner.may_sign_in)
            && !challenge.is_empty()
        {
            return self.ask_to_sign_in(owner, challenge).await;
        }
        let cause = log.redactor().error(&fault.to_string());
        let cause = text::clip(cause.trim_end_matches('.'), MAX_FAULT_CHARS);
        Error::Upstream(format!("The MCP server {name} failed: {cause}."))
    }
}

impl Session {
    /// `None` once it has ended.
    pub fn lease(self: &Arc<Self>) -> Option<Lease> {
        if self.client.closed().is_cancelled() {
            self.end(Ending::Failed);
        }
        let mut usage = self.usage.lock();
        usage.ending.is_none().then(|| {
            usage.leases += 1;
            Lease(self.clone())
        })
    }

    /// The first reason stands.
    pub fn end(&self, ending: Ending) {
        self.usage.lock().ending.get_or_insert((ending, Instant::now()));
        self.ended.cancel();
    }

    pub fn end_if_idle(&self, idle: Duration) {
        let mut usage = self.usage.lock();
        if usage.leases == 0 && usage.last.elapsed() >= idle {
            usage.ending.get_or_insert((Ending::Idle, Instant::now()));
            self.ended.cancel();
        }
    }

    /// `None` while it is in use, and once it has ended.
    pub fn unused_since(&self) -> Option<Instant> {
        let usage = self.usage.lock();
        (usage.leases == 0 && usage.ending.is_none()).then_some(usage.last)
    }

    pub fn ending(&self) -> Option<Ending> {
        self.usage.lock().ending.map(|(ending, _)| ending)
    }

    /// When, if it failed soon after it had started.
    pub fn failed_early(&self) -> Option<Instant> {
        let (ending, at) = self.usage.lock().ending?;
        (ending == Ending::Failed && at - self.started < STEADY).then_some(at)
    }

    pub fn listing(&self) -> Listing {
        self.listing.lock().clone()
    }

    /// The stored listing may be from before this session, or someone else's.
    pub fn check_definition(&self, tool: &Callable) -> Result<()> {
        let why = match self.listing.lock().get(&tool.name) {
            Some(listed) if *listed == tool.definition => return Ok(()),
            Some(_) => "has changed, and is withheld until an admin has reviewed it",
            None => "is not offered by its server any more, or not to this user",
        };
        Err(Error::Forbidden(format!("The tool {} {why}.", text::quoted(&tool.name))))
    }

    pub async fn call(&self, call: &Call<'_>) -> Result<Value, Fault> {
        let answer = self.ended.run_until_cancelled(self.client.call(call)).await;
        // A remote server that was restarted refuses every request of the old session.
        if matches!(answer, Some(Err(Fault::Other(_)))) && !self.owner.server.is_sandboxed() {
            self.client.list_again();
        }
        answer.unwrap_or(Err(Fault::Closed))
    }

    /// For a call that was sent and never answered.
    pub fn cut_off(&self) -> Error {
        self.end(if self.ended.is_cancelled() { Ending::Revoked } else { Ending::Failed });
        let cause = match self.ending() {
            Some(Ending::Revoked) => "was changed or switched off",
            _ => "stopped",
        };
        Error::Upstream(format!(
            "{} {cause} before it answered, so the outcome is unknown. Check what the call did \
             before repeating it. An admin can read the server's log.",
            self.owner.server.name
        ))
    }
}

impl Lease {
    pub fn session(&self) -> Arc<Session> {
        self.0.clone()
    }
}

impl Deref for Lease {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = self.0.usage.lock();
        (usage.leases, usage.last) = (usage.leases - 1, Instant::now());
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error.to_string())
    }
}
