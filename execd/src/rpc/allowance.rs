//! How much of execd a caller can tie up. HTTP/2's own limits are for one connection at a time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll};

use bulkhead_proto::Id;
use bytes::Bytes;
use http_body_util::BodyExt;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{Request, Response};
use tonic::codegen::{BoxFuture, Service};

use crate::base::error::{Error, Result};
use crate::base::threads::locked;

/// For all connections to one socket together.
const MAX_HELD_BYTES: usize = 512 << 20;
/// What a call counts for until it is answered: more than any one message.
const CALL_BYTES: usize = 1 << 20;
/// As many requests as a proxy lets one browser make at once, and half of all transfers.
const MAX_CALLS_PER_USER: usize = 128;

/// Refuses calls while unanswered requests and unread replies take too much memory.
#[derive(Clone)]
pub struct MemoryCap<S> {
    pub service: S,
    pub held_bytes: Arc<AtomicUsize>,
}

struct Charge {
    held_bytes: Arc<AtomicUsize>,
    bytes: usize,
}

/// Dropped when its last byte has been written to the socket.
struct Unsent {
    data: Bytes,
    _charge: Charge,
}

/// The calls that can last, by user, so that one who stalls leaves room for the others.
#[derive(Default)]
pub struct CallsByUser(Mutex<Vec<Weak<Id>>>);

impl<S> Service<Request<Body>> for MemoryCap<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<Response<Body>, S::Error>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let held_bytes = self.held_bytes.clone();
        if held_bytes.load(Ordering::Relaxed) >= MAX_HELD_BYTES {
            let busy = "Too many requests are under way in the exec daemon. Try again shortly.";
            return Box::pin(async move { Ok(Status::resource_exhausted(busy).into_http()) });
        }
        let (unanswered, answer) =
            (Charge::new(&held_bytes, CALL_BYTES), self.service.call(request));
        let charged = move |data: Bytes| {
            Bytes::from_owner(Unsent { _charge: Charge::new(&held_bytes, data.len()), data })
        };
        Box::pin(async move {
            let (head, body) = answer.await?.into_parts();
            drop(unanswered);
            // A refusal is all head, and must stay without a body.
            if tonic::codegen::Body::is_end_stream(&body) {
                return Ok(Response::from_parts(head, body));
            }
            let body = body.map_frame(move |frame| frame.map_data(&charged));
            Ok(Response::from_parts(head, Body::new(body)))
        })
    }
}

impl Charge {
    fn new(held_bytes: &Arc<AtomicUsize>, bytes: usize) -> Self {
        held_bytes.fetch_add(bytes, Ordering::Relaxed);
        Self { held_bytes: held_bytes.clone(), bytes }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.held_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

impl CallsByUser {
    /// The call counts until the result is dropped.
    pub fn take(&self, user: &Id) -> Result<Arc<Id>> {
        let mut calls = locked(&self.0);
        calls.retain(|call| call.strong_count() > 0);
        let own = calls.iter().filter_map(Weak::upgrade).filter(|other| **other == *user);
        if own.count() >= MAX_CALLS_PER_USER {
            return Err(Error::Exhausted(format!(
                "{MAX_CALLS_PER_USER} of your transfers are under way. Let some finish, or cancel them."
            )));
        }
        let share = Arc::new(user.clone());
        calls.push(Arc::downgrade(&share));
        Ok(share)
    }
}
