//! How many connections the site holds, and how much of that one user can have.
//!
//! A connection is spare unless a logged-in user's request is under way on it. When the site is
//! full, the one that has been spare for longest makes room, so idle strangers keep nobody out.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::base::acting;
use crate::base::error::{Error, Result};

const MAX_CONNECTIONS: u64 = 10_000;
/// Of one user's requests and answers, while they are held whole.
const MAX_HELD_BYTES: usize = 128 << 20;
/// The kernel takes an answer of this size at once.
const SMALL_ANSWER_BYTES: u64 = 64 << 10;

tokio::task_local! {
    static VISIT: Option<Arc<Visit>>;
}

pub struct Admission {
    max_connections: usize,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    open: usize,
    /// What closes each spare connection, by a ticket that grows.
    spare: BTreeMap<u64, CancellationToken>,
    last_ticket: u64,
    users: HashMap<String, Allowance>,
}

#[derive(Clone)]
struct Allowance {
    requests: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

/// One open connection.
pub(super) struct Place {
    admission: Arc<Admission>,
    close: CancellationToken,
    /// Changes only under the ledger's lock.
    ticket: AtomicU64,
}

/// One request, until its handler has ended and its answer or WebSocket has too.
pub(super) struct Visit {
    place: Arc<Place>,
    claim: OnceLock<(Allowance, OwnedSemaphorePermit)>,
    held: Mutex<Option<OwnedSemaphorePermit>>,
}

impl Admission {
    /// Half of the process's `descriptors` are left for providers, execd and files.
    pub fn new(descriptors: u64) -> Arc<Self> {
        let max_connections = MAX_CONNECTIONS.min(descriptors / 2) as usize;
        Arc::new(Self { max_connections, ledger: Mutex::default() })
    }

    /// If the site is full and no other connection is spare, this one is closed at once.
    pub(super) fn enter(self: &Arc<Self>, close: CancellationToken) -> Arc<Place> {
        let place = Place { admission: self.clone(), close, ticket: AtomicU64::new(0) };
        place.set_spare(true);
        let mut ledger = self.ledger.lock();
        ledger.open += 1;
        if ledger.open > self.max_connections
            && let Some((_, oldest)) = ledger.spare.pop_first()
        {
            oldest.cancel();
        }
        Arc::new(place)
    }
}

impl Place {
    pub(super) fn visit(self: &Arc<Self>) -> Arc<Visit> {
        self.set_spare(true);
        Arc::new(Visit { place: self.clone(), claim: OnceLock::new(), held: Mutex::default() })
    }

    fn set_spare(&self, is_spare: bool) {
        let mut ledger = self.admission.ledger.lock();
        ledger.last_ticket += 1;
        let ticket = ledger.last_ticket;
        ledger.spare.remove(&self.ticket.swap(ticket, Ordering::Relaxed));
        if is_spare {
            ledger.spare.insert(ticket, self.close.clone());
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.set_spare(false);
        self.admission.ledger.lock().open -= 1;
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.place.set_spare(true);
    }
}

/// The scope in which the functions below, and `acting`, know of this request.
pub(super) fn scope<F: Future>(
    request: Request,
    answer: impl FnOnce(Request) -> F,
) -> impl Future<Output = F::Output> {
    VISIT.scope(request.extensions().get().cloned(), acting::for_caller(answer(request)))
}

fn visit() -> Option<Arc<Visit>> {
    VISIT.try_with(Clone::clone).ok().flatten()
}

/// From here on, the running request and its work count against this user's shares.
pub(super) fn claim(user_id: &str) -> Result<()> {
    acting::note_caller(user_id);
    let Some(visit) = visit().filter(|visit| visit.claim.get().is_none()) else { return Ok(()) };
    let admission = &visit.place.admission;
    let most = admission.max_connections / 4;
    let fresh = || Allowance {
        requests: Arc::new(Semaphore::new(most)),
        bytes: Arc::new(Semaphore::new(MAX_HELD_BYTES)),
    };
    let allowance =
        admission.ledger.lock().users.entry(user_id.into()).or_insert_with(fresh).clone();
    let permit = allowance.requests.clone().try_acquire_owned().map_err(|_| {
        Error::TooMany(format!(
            "You have {most} requests and streams open. Try again when one has ended."
        ))
    })?;
    visit.claim.get_or_init(|| (allowance, permit));
    visit.place.set_spare(false);
    Ok(())
}

/// Counts these as held in memory until the running request has been answered.
pub(super) fn hold(bytes: usize) -> Result<()> {
    let Some(visit) = visit() else { return Ok(()) };
    if let Some(more) = visit.take(bytes)? {
        match &mut *visit.held.lock() {
            Some(held) => held.merge(more),
            none => *none = Some(more),
        }
    }
    Ok(())
}

/// For a request that changes nothing: a large answer counts as held until it has been sent.
pub(super) async fn hold_answer(request: Request, next: Next) -> Result<Response> {
    struct Held {
        bytes: Bytes,
        _permit: Option<OwnedSemaphorePermit>,
    }
    impl AsRef<[u8]> for Held {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }
    let response = next.run(request).await;
    let (Some(SMALL_ANSWER_BYTES..), Some(visit)) = (response.size_hint().exact(), visit()) else {
        return Ok(response);
    };
    let (head, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.map_err(Error::internal)?;
    let held = Held { _permit: visit.take(bytes.len())?, bytes };
    Ok(Response::from_parts(head, Body::from(Bytes::from_owner(held))))
}

impl Visit {
    /// `None` for a stranger. However large it is, one thing fits beside a few others.
    fn take(&self, bytes: usize) -> Result<Option<OwnedSemaphorePermit>> {
        let Some((allowance, _)) = self.claim.get() else { return Ok(None) };
        let bytes = bytes.min(MAX_HELD_BYTES / 2) as u32;
        allowance.bytes.clone().try_acquire_many_owned(bytes).map(Some).map_err(|_| {
            Error::TooMany(format!(
                "Your requests and answers under way take {} MiB. Try again when one has ended.",
                MAX_HELD_BYTES >> 20
            ))
        })
    }
}
