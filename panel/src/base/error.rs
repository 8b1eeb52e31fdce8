//! The panel's one error type. It has two audiences: people get `Display`, logs get the cause.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every message names the cause and the way forward, and is safe to show to the caller.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    TooMany(String),
    /// A provider or another outside service failed.
    #[error("{0}")]
    Upstream(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("Something went wrong on the server. Try again; the operator's log has the cause.")]
    Internal,
}

impl Error {
    pub fn invalid(message: impl ToString) -> Self {
        Self::Invalid(message.to_string())
    }

    /// Also what another user's id gets, so that ids reveal nothing.
    pub fn no_such(thing: &str) -> Self {
        Self::NotFound(format!("There is no such {thing}. It may have been deleted."))
    }

    pub fn disk_full() -> Self {
        tracing::error!("the database's disk is full");
        Self::Unavailable(
            "The server's disk is full, so this was not saved. Ask the operator to free space."
                .into(),
        )
    }

    /// Logs the cause, which the caller never sees.
    #[track_caller]
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(at = %std::panic::Location::caller(), "{cause:#}");
        Self::Internal
    }
}

impl From<rusqlite::Error> for Error {
    #[track_caller]
    fn from(error: rusqlite::Error) -> Self {
        if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull) {
            return Self::disk_full();
        }
        Self::internal(error)
    }
}

impl From<serde_json::Error> for Error {
    #[track_caller]
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

impl From<tokio::task::JoinError> for Error {
    #[track_caller]
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}
