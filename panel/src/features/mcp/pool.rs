//! When sessions start and end: on demand, when idle, after a failure, and when access is lost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::session::{Ending, Lease, Session};
use super::{Key, Mcp, Server, health};
use crate::base::error::{Error, Result};

const REVIEW_EVERY: Duration = Duration::from_secs(1);
const MAX_BACKOFF_SECONDS: u64 = 60;

/// One person's place at one revision of a server.
pub struct Slot {
    revision: i64,
    /// Ends its session, and one that is still starting.
    revoked: CancellationToken,
    /// Held while a session starts, so that there is only ever one.
    state: tokio::sync::Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<Arc<Session>>,
    /// In a row.
    failures: u32,
    last_failure: Option<(Instant, String)>,
}

impl State {
    fn fail(&mut self, at: Instant, why: String) {
        self.failures += 1;
        self.last_failure = Some((at, why));
    }

    /// The first failure is retried at once, later ones after 2, 4, 8 seconds and so on.
    fn check_backoff(&self) -> Result<()> {
        let (2.., Some((at, why))) = (self.failures, &self.last_failure) else { return Ok(()) };
        let pause = 2u64.saturating_pow(self.failures - 1).min(MAX_BACKOFF_SECONDS);
        match Duration::from_secs(pause).checked_sub(at.elapsed()) {
            None => Ok(()),
            Some(left) => Err(Error::Upstream(format!(
                "{why} It can be tried again in {} s.",
                left.as_secs() + 1
            ))),
        }
    }
}

impl Mcp {
    /// This person's session, started if need be.
    pub(super) async fn session(self: &Arc<Self>, server: &Server, user: &str) -> Result<Lease> {
        let key = Key::new(server, user);
        let slot = self.slot(&key, server.revision);
        let leased = async {
            let mut state = slot.state.lock().await;
            if let Some(lease) = state.session.as_ref().and_then(Session::lease) {
                return Ok(lease);
            }
            let last = state.session.take();
            match last.as_ref().map(|session| session.failed_early()) {
                Some(Some(at)) => state.fail(at, format!("{} keeps exiting.", server.name)),
                Some(None) => state.failures = 0,
                None => {}
            }
            state.check_backoff()?;
            let refresh = last.is_some_and(|last| last.ending() == Some(Ending::TokenRefused));
            let opened = self.open(key, slot.revision, &slot.revoked, refresh).await;
            match &opened {
                Ok(lease) => state.session = Some(lease.session()),
                Err(Error::Upstream(why)) => state.fail(Instant::now(), why.clone()),
                Err(_) => {}
            }
            opened
        };
        slot.revoked.run_until_cancelled(leased).await.unwrap_or_else(|| Err(changed(server)))
    }

    /// For when credentials or settings may have been mended.
    pub(super) async fn fresh_session(
        self: &Arc<Self>,
        server: &Server,
        user: &str,
    ) -> Result<Lease> {
        self.end_sessions(|key| key.server == server.id && key.user == user);
        let session = self.session(server, user).await?;
        let (server, has_header) = (server.clone(), !session.owner.may_sign_in);
        if server.signs_in && (has_header || !session.signed_in) {
            self.db
                .write(move |db| health::note_no_sign_in_needed(db, &server, has_header))
                .await?;
        }
        Ok(session)
    }

    fn slot(&self, key: &Key, revision: i64) -> Arc<Slot> {
        let mut slots = self.slots.lock();
        let is_current =
            |slot: &&Arc<Slot>| slot.revision >= revision && !slot.revoked.is_cancelled();
        if let Some(slot) = slots.get(key).filter(is_current) {
            return slot.clone();
        }
        let (revoked, state) = Default::default();
        let slot = Arc::new(Slot { revision, revoked, state });
        if let Some(outdated) = slots.insert(key.clone(), slot.clone()) {
            outdated.revoked.cancel();
        }
        slot
    }

    /// Ends these sessions, calls in flight included.
    pub(super) fn end_sessions(&self, chosen: impl Fn(&Key) -> bool) {
        let mut slots = self.slots.lock();
        slots.extract_if(|key, _| chosen(key)).for_each(|(_, slot)| slot.revoked.cancel());
    }

    /// Ends the sandbox that has been unused for longest, preferring this person's own.
    pub(super) fn evict_for(&self, user: &str) {
        let sessions: Vec<_> = self.slots.lock().values().filter_map(|it| it.session()).collect();
        let sandboxed = sessions.iter().filter(|it| it.owner.server.is_sandboxed());
        let unused = sandboxed.filter_map(|session| Some((session, session.unused_since()?)));
        if let Some((session, _)) =
            unused.min_by_key(|(it, since)| (it.owner.key.user != user, *since))
        {
            session.end_if_idle(Duration::ZERO);
        }
    }

    pub(super) fn count_sessions(&self, server_id: &str) -> usize {
        let slots = self.slots.lock();
        slots.iter().filter(|(key, slot)| key.server == server_id && slot.is_active()).count()
    }

    /// Ends every session that its user could not start now, and those that have gone idle.
    pub(super) async fn review(&self) -> Result<()> {
        let mut slots = self.slots.lock().clone();
        slots.retain(|_, slot| slot.is_active());
        if slots.is_empty() {
            return Ok(());
        }
        let reviewed = self.db.read(move |db| {
            for (key, slot) in slots {
                match Server::find_usable(db, &key.user, &key.server) {
                    Ok((server, _)) if server.revision == slot.revision => {
                        let idle = Duration::from_secs(server.settings.idle_seconds.into());
                        slot.session().inspect(|session| session.end_if_idle(idle));
                    }
                    // Also if the state cannot be read.
                    _ => slot.revoked.cancel(),
                }
            }
            Ok(())
        });
        reviewed.await
    }

    /// Access also changes elsewhere, with an account, a group or the site's settings.
    pub async fn keep_reviewing(self: Arc<Self>) {
        loop {
            tokio::time::sleep(REVIEW_EVERY).await;
            let _ = self.review().await;
        }
    }
}

impl Slot {
    fn session(&self) -> Option<Arc<Session>> {
        self.state.try_lock().ok()?.session.clone()
    }

    /// Whether a session is open or starting.
    fn is_active(&self) -> bool {
        let is_open = |session: &Arc<Session>| session.ending().is_none();
        self.state.try_lock().map_or(true, |state| state.session.as_ref().is_some_and(is_open))
    }
}

pub fn changed(server: &Server) -> Error {
    Error::Conflict(format!("{} was just changed or switched off. Try again.", server.name))
}
