//! One open connection to a server, for one person.

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::catalog::Hint;
use super::client::{Call, Client, Fault};
use super::launch::Launch;
use super::listing::Listing;
use super::log::Logger;
use super::{Ask, Callable, Key, Server};
use crate::base::error::{Error, Result};
use crate::base::text;

/// A session that lasts this long clears the count of failures.
const STEADY: Duration = Duration::from_secs(60);

/// A server and a person, as they were when a session started.
#[derive(Clone)]
pub struct SessionOwner {
    pub key: Key,
    pub server: Server,
    /// With its secrets in place.
    pub launch: Launch,
    pub username: String,
    pub may_sign_in: bool,
}

pub struct Session {
    pub owner: SessionOwner,
    pub log: Logger,
    pub signed_in: bool,
    pub client: Client,
    /// What this very connection lists, whatever others do.
    pub listing: Mutex<Listing>,
    started: Instant,
    usage: Mutex<Usage>,
    pub ended: CancellationToken,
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
    /// A remote server no longer knows it, or refuses its credentials.
    Lost,
    Failed,
}

/// A session is not idle while one of these exists.
pub struct Lease(Arc<Session>);

impl Session {
    pub fn start(
        owner: SessionOwner,
        log: Logger,
        signed_in: bool,
        client: Client,
        ended: CancellationToken,
    ) -> Lease {
        let (started, listing) = (Instant::now(), Mutex::default());
        let usage = Mutex::new(Usage { leases: 1, last: started, ending: None });
        Lease(Arc::new(Self { owner, log, signed_in, client, listing, started, usage, ended }))
    }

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

    /// What this connection claims, if that is less than a confirmation of the tool rested on.
    pub fn lesser_claim(&self, tool: &Callable) -> Option<Hint> {
        let hint = self.listing.lock().tools.get(&tool.name)?.1;
        (tool.ask == Ask::Never && tool.hint.is_withdrawn_by(hint)).then_some(hint)
    }

    /// The stored listing may be from before this session, or someone else's.
    pub fn check_definition(&self, tool: &Callable) -> Result<()> {
        let why = match self.listing.lock().tools.get(&tool.name) {
            Some((listed, _)) if *listed == tool.definition => return Ok(()),
            Some(_) => "has changed, and is withheld until an admin has reviewed it",
            None => "is not offered by its server any more, or not to this user",
        };
        Err(Error::Forbidden(format!("The tool {} {why}.", text::quoted(&tool.name))))
    }

    pub async fn call(&self, call: &Call<'_>) -> Result<Value, Fault> {
        let answer = self.ended.run_until_cancelled(self.client.call(call)).await;
        answer.unwrap_or(Err(Fault::Closed))
    }

    /// Why a call that was sent was never answered.
    pub fn cut_off(&self) -> String {
        self.end(if self.ended.is_cancelled() { Ending::Revoked } else { Ending::Failed });
        let cause = match self.ending() {
            Some(Ending::Revoked) => "was changed or switched off",
            _ => "stopped",
        };
        format!("{} {cause} before it answered", self.owner.server.name)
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
