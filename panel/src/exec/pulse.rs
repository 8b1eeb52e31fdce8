//! Notices that execd hangs, so that what waits for it fails with the cause.
//!
//! No call has a deadline, since many rightly take long. While one waits, execd is asked now and then
//! whether it is there. The connection stays, so computers and servers outlive a stall.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bulkhead_proto::wire::daemon_client::DaemonClient;
use bulkhead_proto::{Connection, wire};
use futures_util::future::{self, BoxFuture};
use futures_util::{FutureExt, TryFutureExt};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::{StdError, http};
use tower_service::Service;

/// Silence is counted in these, so that a stall of the panel's own does not count as execd's.
const TICK: Duration = Duration::from_millis(500);
const PATIENCE_TICKS: u32 = 16;
const PATIENCE_TICKS_AFTER_STOP: u32 = 3;

tokio::task_local! {
    static STOP: CancellationToken;
}

/// Once `stop` is cancelled, the calls of `work` soon give up on an execd that is silent.
pub fn impatient_after<F: Future>(
    stop: CancellationToken,
    work: F,
) -> impl Future<Output = F::Output> {
    STOP.scope(stop, work)
}

pub struct Pulse {
    connection: Connection,
    /// For how many ticks the question has been open, if one is.
    unanswered: Mutex<Option<u32>>,
}

#[derive(Debug, thiserror::Error)]
#[error("execd is silent")]
pub struct Silent;

impl Pulse {
    pub fn new(connection: Connection) -> Arc<Self> {
        Arc::new(Self { connection, unanswered: Mutex::default() })
    }

    pub async fn unless_silent<T>(
        self: Arc<Self>,
        work: impl Future<Output = T>,
    ) -> Result<T, Silent> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = self.silence() => Err(Silent),
        }
    }

    async fn silence(self: Arc<Self>) {
        while !self.is_silent() {
            sleep(TICK).await;
            if let open @ None = &mut *self.unanswered.lock() {
                *open = Some(0);
                tokio::spawn(self.clone().ask());
            }
        }
    }

    fn is_silent(&self) -> bool {
        let patience = match STOP.try_with(CancellationToken::is_cancelled) {
            Ok(true) => PATIENCE_TICKS_AFTER_STOP,
            _ => PATIENCE_TICKS,
        };
        *self.unanswered.lock() >= Some(patience)
    }

    /// Any answer will do, as will a broken connection, which the calls notice for themselves.
    async fn ask(self: Arc<Self>) {
        let mut daemon = DaemonClient::new(self.connection.clone());
        let (mut answer, mut ticks) = (std::pin::pin!(daemon.status(wire::Empty {})), 0);
        while timeout(TICK, &mut answer).await.is_err() {
            ticks += 1;
            *self.unanswered.lock() = Some(ticks);
            if ticks == PATIENCE_TICKS {
                tracing::error!("execd has stopped answering");
            }
        }
        *self.unanswered.lock() = None;
    }
}

/// A connection whose calls fail if execd is silent before it has begun to answer them.
#[derive(Clone)]
pub struct Watched {
    pub(super) connection: Connection,
    pub(super) pulse: Arc<Pulse>,
}

impl Service<http::Request<Body>> for Watched {
    type Response = <Connection as Service<http::Request<Body>>>::Response;
    type Error = StdError;
    type Future = BoxFuture<'static, Result<Self::Response, StdError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), StdError>> {
        Service::<http::Request<Body>>::poll_ready(&mut self.connection, context)
            .map_err(Into::into)
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        if self.pulse.is_silent() {
            return future::err(Status::unavailable("not sent").into()).boxed();
        }
        let answer = self.pulse.clone().unless_silent(self.connection.call(request).err_into());
        async { answer.await? }.boxed()
    }
}
