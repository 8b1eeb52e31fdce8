//! Errors have two audiences: callers get a sentence, and the log gets what may hold a host path.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Semaphore;
use tonic::Status;

pub const DISK_THREADS: usize = 64;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Exists(String),
    /// A file changed since the caller read it.
    #[error("{0}")]
    Conflict(String),
    /// A quota or a queue is full.
    #[error("{0}")]
    Exhausted(String),
    /// The request is sound, but the present state rules it out.
    #[error("{0}")]
    Refused(String),
    #[error("{0:#}")]
    Internal(#[from] anyhow::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Internal(error.into())
    }
}

impl From<rustix::io::Errno> for Error {
    fn from(errno: rustix::io::Errno) -> Self {
        io::Error::from(errno).into()
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => Self::invalid_argument(message),
            Error::NotFound(message) => Self::not_found(message),
            Error::Exists(message) => Self::already_exists(message),
            Error::Conflict(message) => Self::aborted(message),
            Error::Exhausted(message) => Self::resource_exhausted(message),
            Error::Refused(message) => Self::failed_precondition(message),
            Error::Internal(cause) => {
                tracing::error!("{:?}", format!("{cause:#}"));
                match cause.downcast_ref().map(io::Error::kind) {
                    Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => {
                        Self::resource_exhausted(
                            "The server's disk is full. Ask the operator to free some space.",
                        )
                    }
                    _ => Self::internal(
                        "The exec daemon hit an unexpected error. Try again; its log has the cause.",
                    ),
                }
            }
        }
    }
}

/// Runs disk work off the runtime's threads. Once begun, it completes even if the caller goes away.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    // The runtime's own queue has no limit, and keeps work that nobody waits for any more.
    static THREADS: Semaphore = Semaphore::const_new(DISK_THREADS);
    let thread = THREADS.acquire().await;
    let work = move || {
        let _thread = thread;
        work()
    };
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}

/// Locks despite poisoning, so that one failed request does not fail every later one.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
