//! The panel's end of the socket to execd.

use std::error::Error as _;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bulkhead_proto::wire;
use bulkhead_proto::wire::backups_client::BackupsClient;
use bulkhead_proto::wire::bundles_client::BundlesClient;
use bulkhead_proto::wire::checkpoints_client::CheckpointsClient;
use bulkhead_proto::wire::computers_client::ComputersClient;
use bulkhead_proto::wire::daemon_client::DaemonClient;
use bulkhead_proto::wire::jobs_client::JobsClient;
use bulkhead_proto::wire::servers_client::ServersClient;
use bulkhead_proto::wire::tunnels_client::TunnelsClient;
use bulkhead_proto::wire::workspaces_client::WorkspacesClient;
use tonic::{Code, Status, Streaming};

use super::pulse::{Pulse, Watched};
use crate::base::error::Error;

const DOWN: &str = "The exec daemon (bulkhead-execd) is not answering, so files and commands are \
    unavailable for now. Try again shortly, or ask the operator to start it.";
const CUT_OFF: &str = "The exec daemon (bulkhead-execd) stopped and is not answering this request, \
    so its outcome is unknown. Check what it did before repeating it.";

const STATUS_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Execd(Watched, Arc<Path>);

impl Execd {
    pub fn new(socket: &Path) -> anyhow::Result<Self> {
        let connection = bulkhead_proto::connect(socket)?;
        Ok(Self(Watched { pulse: Pulse::new(connection.clone()), connection }, socket.into()))
    }

    /// With a connection of its own.
    pub fn apart(&self) -> Result<Self, Error> {
        Self::new(&self.1).map_err(Error::internal)
    }

    pub(super) fn pulse(&self) -> Arc<Pulse> {
        self.0.pulse.clone()
    }

    /// The next of a call's replies, for one that must not wait for an execd that hangs.
    pub async fn next<T>(&self, replies: &mut Streaming<T>) -> Result<Option<T>, Error> {
        Ok(self.pulse().unless_silent(replies.message()).await.map_err(|_| cut_off())??)
    }

    pub fn daemon(&self) -> DaemonClient<Watched> {
        DaemonClient::new(self.0.clone())
    }

    /// For monitors, to which a daemon that hangs is as good as down.
    pub async fn status(&self) -> Result<wire::DaemonStatus, Error> {
        let status =
            tokio::time::timeout(STATUS_PATIENCE, self.daemon().status(wire::Empty {})).await;
        Ok(status.map_err(|_| cut_off())??.into_inner())
    }

    pub fn checkpoints(&self) -> CheckpointsClient<Watched> {
        CheckpointsClient::new(self.0.clone())
    }

    pub fn workspaces(&self) -> WorkspacesClient<Watched> {
        WorkspacesClient::new(self.0.clone())
    }

    pub fn computers(&self) -> ComputersClient<Watched> {
        ComputersClient::new(self.0.clone())
    }

    pub fn servers(&self) -> ServersClient<Watched> {
        ServersClient::new(self.0.clone())
    }

    pub fn tunnels(&self) -> TunnelsClient<Watched> {
        TunnelsClient::new(self.0.clone())
    }

    pub fn backups(&self) -> BackupsClient<Watched> {
        BackupsClient::new(self.0.clone())
    }

    pub fn bundles(&self) -> BundlesClient<Watched> {
        BundlesClient::new(self.0.clone())
    }

    pub(super) fn jobs(&self) -> JobsClient<Watched> {
        JobsClient::new(self.0.clone())
    }
}

/// execd words its refusals for people, so they are passed on as they are.
impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let message = status.message().to_owned();
        if status.code() == Code::Unavailable {
            return Self::Unavailable(DOWN.into());
        }
        // Only a status made on this side, from a broken connection, has a source.
        if status.source().is_some() {
            return cut_off();
        }
        match status.code() {
            Code::InvalidArgument | Code::OutOfRange => Self::Invalid(message),
            Code::NotFound => Self::NotFound(message),
            Code::AlreadyExists | Code::Aborted | Code::FailedPrecondition => {
                Self::Conflict(message)
            }
            Code::ResourceExhausted => Self::TooLarge(message),
            _ => Self::Unavailable(message),
        }
    }
}

/// A stream from execd ended before its last message.
pub fn cut_off() -> Error {
    Error::Unavailable(CUT_OFF.into())
}
