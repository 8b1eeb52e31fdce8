//! Errors have two audiences: callers get a sentence, and the log gets what may hold a host path.

use std::io;

use tonic::Status;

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
