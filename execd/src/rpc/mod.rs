//! The gRPC services. Here wire messages become checked types, and nothing else is decided.

mod allowance;
mod backups;
mod bundles;
mod checkpoints;
mod computers;
mod daemon;
mod jobs;
mod operator;
mod peer;
mod servers;
mod tunnels;
mod workspaces;

use std::pin::Pin;
use std::sync::Arc;

use bulkhead_proto::wire::backups_server::BackupsServer;
use bulkhead_proto::wire::bundles_server::BundlesServer;
use bulkhead_proto::wire::checkpoints_server::CheckpointsServer;
use bulkhead_proto::wire::computers_server::ComputersServer;
use bulkhead_proto::wire::daemon_server::DaemonServer;
use bulkhead_proto::wire::jobs_server::JobsServer;
use bulkhead_proto::wire::operator_server::OperatorServer;
use bulkhead_proto::wire::servers_server::ServersServer;
use bulkhead_proto::wire::tunnels_server::TunnelsServer;
use bulkhead_proto::wire::workspaces_server::WorkspacesServer;
use bulkhead_proto::{Id, MAX_CHUNK_BYTES, PROTOCOL_HEADER, PROTOCOL_VERSION, WorkspacePath, wire};
use tokio::net::UnixListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_stream::{Stream, StreamExt};
use tonic::service::InterceptorLayer;
use tonic::transport::Server;
use tonic::{Request, Response, Status, Streaming};
use tower_layer::layer_fn;

use self::allowance::{CallsByUser, MemoryCap};
pub use self::peer::Admitted;
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::job::{Caller, Daemon};
use crate::storage::workspace::{Author, Target};

const MAX_MESSAGE_BYTES: usize = MAX_CHUNK_BYTES + 16 * 1024;
const MAX_LABEL_BYTES: usize = 256;
/// More than the longest command, environment and list of skills together.
const MAX_JOB_BYTES: usize = 512 * 1024;
const MAX_CALLS_PER_CONNECTION: u32 = 1024;
/// What one call, and one connection, may have sent that execd has not yet read.
const CALL_WINDOW_BYTES: u32 = 1 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 4 << 20;
/// Uploads, downloads and audit readers at once on one socket. Each holds a file and buffers.
const MAX_TRANSFERS: usize = 256;
/// Beside one for each computer.
const MAX_TUNNELS: usize = 128;
/// Jobs that wait, run, or have ended with output that the caller has yet to read, beside those
/// that last.
const MAX_RUN_CALLS: usize = 512;
/// Each keeps a whole workspace on disk, beyond its quota if that changes meanwhile.
const MAX_EXPORTS: usize = 4;
/// To programs in computers.
const MAX_PORT_CONNECTIONS: usize = 1024;

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

#[derive(Clone)]
struct Service {
    daemon: Arc<Daemon>,
    caller: Caller,
    transfers: Arc<Semaphore>,
    tunnels: Arc<Semaphore>,
    runs: Arc<Semaphore>,
    exports: Arc<Semaphore>,
    ports: Arc<Semaphore>,
    calls: Arc<CallsByUser>,
}

pub async fn serve(
    daemon: Arc<Daemon>,
    caller: Caller,
    listener: UnixListener,
    admitted: Admitted,
) -> Result<(), tonic::transport::Error> {
    let stopping = daemon.stopping.clone().cancelled_owned();
    let Config { servers, computers, .. } = daemon.config;
    let [servers, background, computers] =
        [servers.running, computers.background, computers.running].map(|it| it as usize);
    let connections = peer::connections(listener, admitted, servers + computers);
    let [transfers, tunnels, runs, exports, ports] = [
        MAX_TRANSFERS,
        MAX_TUNNELS + computers,
        MAX_RUN_CALLS + computers + background,
        MAX_EXPORTS,
        MAX_PORT_CONNECTIONS,
    ]
    .map(|most| Arc::new(Semaphore::new(most)));
    let service =
        Service { daemon, caller, transfers, tunnels, runs, exports, ports, calls: Arc::default() };
    let held_bytes = Arc::default();
    let operator = (caller == Caller::Operator).then(|| OperatorServer::new(service.clone()));
    Server::builder()
        .max_concurrent_streams(MAX_CALLS_PER_CONNECTION)
        .max_frame_size(MAX_CHUNK_BYTES as u32)
        .initial_stream_window_size(CALL_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        // A caller that cancels many calls at once is not attacking.
        .http2_max_pending_accept_reset_streams(Some(MAX_CALLS_PER_CONNECTION as usize))
        .layer(InterceptorLayer::new(check_protocol))
        .layer(layer_fn(move |service| MemoryCap { service, held_bytes: Arc::clone(&held_bytes) }))
        .add_service(
            BackupsServer::new(service.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(
            BundlesServer::new(service.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(
            ComputersServer::new(service.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(JobsServer::new(service.clone()).max_decoding_message_size(MAX_JOB_BYTES))
        .add_service(
            DaemonServer::new(service.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(
            ServersServer::new(service.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(
            TunnelsServer::new(service.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(
            CheckpointsServer::new(service.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
        )
        .add_service(WorkspacesServer::new(service).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_optional_service(operator)
        .serve_with_incoming_shutdown(connections, stopping)
        .await
}

fn check_protocol(request: Request<()>) -> Result<Request<()>, Status> {
    if request.metadata().get(PROTOCOL_HEADER).is_some_and(|version| version == PROTOCOL_VERSION) {
        return Ok(request);
    }
    Err(Status::failed_precondition(format!(
        "execd speaks protocol {PROTOCOL_VERSION} and its caller does not. Install the same version \
         of all of Bulkhead's programs, and restart both daemons."
    )))
}

impl Service {
    fn target(&self, target: Option<wire::Target>) -> Result<Target> {
        let target = target.unwrap_or_default();
        Ok(Target {
            workspace: id("workspace", &target.workspace)?,
            user: id("user", &target.user)?,
            user_owns: self.caller == Caller::Panel,
            author: author(target.author)?,
        })
    }

    fn transfer(&self) -> Result<OwnedSemaphorePermit> {
        take(&self.transfers, "transfers are under way")
    }
}

fn take(room: &Arc<Semaphore>, what: &str) -> Result<OwnedSemaphorePermit> {
    let full = |_| Error::Exhausted(format!("Too many {what}. Try again shortly."));
    room.clone().try_acquire_owned().map_err(full)
}

/// Holds `held` until the caller has read all of the replies, or has gone.
fn reply_holding<T>(
    held: impl Send + 'static,
    replies: impl Stream<Item = Result<T>> + Send + 'static,
) -> Reply<Replies<T>> {
    Ok(Response::new(Box::pin(replies.map(move |reply| {
        let _held = &held;
        Ok(reply?)
    }))))
}

fn author(given: Option<wire::Author>) -> Result<Author> {
    let wire::Author { turn, label } = given.unwrap_or_default();
    if label.len() > MAX_LABEL_BYTES {
        return Err(Error::Invalid(format!("A label is limited to {MAX_LABEL_BYTES} bytes.")));
    }
    Ok(Author { turn, label })
}

fn id(what: &str, text: &str) -> Result<Id> {
    Id::parse(text).map_err(|rule| Error::Invalid(format!("The {what} is not valid: {rule}.")))
}

/// The empty text stands for none.
fn optional_id(what: &str, text: &str) -> Result<Option<Id>> {
    (!text.is_empty()).then(|| id(what, text)).transpose()
}

fn path(text: &str) -> Result<WorkspacePath> {
    WorkspacePath::parse(text)
        .map_err(|rule| Error::Invalid(format!("The path is not valid: {rule}.")))
}

/// The next message of a call that is not complete without it.
async fn next<T>(messages: &mut Streaming<T>) -> Result<T, Status> {
    let cut_off =
        "The request ended before it was complete, so nothing was changed. Send it again.";
    messages.message().await?.ok_or_else(|| Status::invalid_argument(cut_off))
}

fn out_of_order() -> Status {
    Status::invalid_argument(
        "The parts of the request came in the wrong order; nothing was changed.",
    )
}
