//! The panel's end of the socket to execd.

use std::error::Error as _;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bulkhead_proto::wire::backups_client::BackupsClient;
use bulkhead_proto::wire::bundles_client::BundlesClient;
use bulkhead_proto::wire::commands_client::CommandsClient;
use bulkhead_proto::wire::daemon_client::DaemonClient;
use bulkhead_proto::wire::servers_client::ServersClient;
use bulkhead_proto::wire::tunnels_client::TunnelsClient;
use bulkhead_proto::wire::workspaces_client::WorkspacesClient;
use bulkhead_proto::wire::{run_reply, run_request};
use bulkhead_proto::{Connection, MAX_CHUNK_BYTES, wire};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status, Streaming};

use crate::base::error::Error;

const DOWN: &str = "The exec daemon (bulkhead-execd) is not answering, so files and commands are \
    unavailable for now. Try again shortly, or ask the operator to start it.";
const CUT_OFF: &str = "The exec daemon (bulkhead-execd) stopped and is not answering this request, \
    so its outcome is unknown. Check what it did before repeating it.";

const STATUS_PATIENCE: Duration = Duration::from_secs(5);

pub type Input = BoxStream<'static, Result<Bytes, Error>>;

#[derive(Clone)]
pub struct Execd(Connection, Arc<Path>);

/// A run that execd has accepted.
pub struct Run {
    first: Option<wire::RunReply>,
    replies: Streaming<wire::RunReply>,
}

pub enum CommandOutput {
    Queued(u32),
    Started,
    Stdout(Bytes),
    Stderr(Bytes),
}

impl Execd {
    pub fn new(socket: &Path) -> anyhow::Result<Self> {
        Ok(Self(bulkhead_proto::connect(socket)?, socket.into()))
    }

    /// With a connection of its own.
    pub fn apart(&self) -> Result<Self, Error> {
        Self::new(&self.1).map_err(Error::internal)
    }

    pub fn daemon(&self) -> DaemonClient<Connection> {
        DaemonClient::new(self.0.clone())
    }

    /// For monitors, to which a daemon that hangs is as good as down.
    pub async fn status(&self) -> Result<wire::DaemonStatus, Error> {
        let status =
            tokio::time::timeout(STATUS_PATIENCE, self.daemon().status(wire::Empty {})).await;
        Ok(status.map_err(|_| cut_off())??.into_inner())
    }

    pub fn workspaces(&self) -> WorkspacesClient<Connection> {
        WorkspacesClient::new(self.0.clone())
    }

    pub fn servers(&self) -> ServersClient<Connection> {
        ServersClient::new(self.0.clone())
    }

    pub fn tunnels(&self) -> TunnelsClient<Connection> {
        TunnelsClient::new(self.0.clone())
    }

    pub fn backups(&self) -> BackupsClient<Connection> {
        BackupsClient::new(self.0.clone())
    }

    pub fn bundles(&self) -> BundlesClient<Connection> {
        BundlesClient::new(self.0.clone())
    }

    /// Without input. A run that is cancelled still reports its end.
    pub async fn run_until(
        &self,
        start: wire::Start,
        cancel: CancellationToken,
    ) -> Result<Run, Error> {
        let cancelled = stream::once(cancel.cancelled_owned());
        self.run(start, cancelled.map(|()| run_request::Part::Cancel(wire::Empty {})).boxed()).await
    }

    /// After a failed read there is no `InputEnd`, so nothing runs on half a file.
    pub async fn run_on(&self, start: wire::Start, input: Input) -> Result<Run, Error> {
        let end = run_request::Part::InputEnd(wire::Empty {});
        let parts = input.map_ok(run_request::Part::Input).chain(stream::iter([Ok(end)]));
        self.run(start, tokio_stream::StreamExt::map_while(parts, Result::ok).boxed()).await
    }

    async fn run(
        &self,
        start: wire::Start,
        rest: BoxStream<'static, run_request::Part>,
    ) -> Result<Run, Error> {
        let requests = requests(start, rest);
        let mut replies = CommandsClient::new(self.0.clone()).run(requests).await?.into_inner();
        // A refusal comes in place of the first reply.
        Ok(Run { first: replies.message().await?, replies })
    }
}

impl Run {
    pub async fn next(&mut self) -> Result<ControlFlow<wire::Finished, CommandOutput>, Error> {
        let reply = match self.first.take() {
            None => self.replies.message().await?,
            first => first,
        };
        Ok(ControlFlow::Continue(match reply.and_then(|reply| reply.part).ok_or_else(cut_off)? {
            run_reply::Part::Queued(position) => CommandOutput::Queued(position),
            run_reply::Part::Started(_) => CommandOutput::Started,
            run_reply::Part::Stdout(bytes) => CommandOutput::Stdout(bytes),
            run_reply::Part::Stderr(bytes) => CommandOutput::Stderr(bytes),
            run_reply::Part::Finished(end) => return Ok(ControlFlow::Break(end)),
        }))
    }
}

/// Outside `run`, whose future the compiler cannot prove `Send` if it sees the boxed stream.
fn requests(
    start: wire::Start,
    rest: BoxStream<'static, run_request::Part>,
) -> impl Stream<Item = wire::RunRequest> + Send + use<> {
    let parts = stream::iter([run_request::Part::Start(start)]).chain(rest);
    parts.map(|part| wire::RunRequest { part: Some(part) })
}

/// In chunks that execd takes.
pub fn input(bytes: &Bytes) -> Input {
    let chunks = bytes.chunks(MAX_CHUNK_BYTES).map(|chunk| Ok(bytes.slice_ref(chunk)));
    stream::iter(chunks.collect::<Vec<_>>()).boxed()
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
