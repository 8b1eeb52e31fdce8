//! Starts a stdio MCP server in a sandbox of its own.

use bulkhead_proto::{MAX_CHUNK_BYTES, wire};
use futures_util::TryStreamExt;
use serde::Serialize;
use tokio::io::{AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::{Mutex, mpsc};
use tokio_util::io::ReaderStream;
use tokio_util::task::AbortOnDropHandle;
use utoipa::ToSchema;

use super::{Blocked, Purpose, SITE_VENV, Sandboxes, Tunnel, TunnelSpec};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::exec::bundles::{self, Bundle};
use crate::exec::job::{CommandOutput, Ending, Feed, Run};
use crate::net::gateway::credentials::Credential;
use crate::store::secrets::Secret;
use crate::store::settings::Limits;

const PIPE_BYTES: usize = MAX_CHUNK_BYTES / 4;

#[derive(Default)]
pub struct ServerSpec {
    pub server_id: String,
    pub user_id: String,
    /// Resolved inside the sandbox, where the bundle's commands come first on the `PATH`.
    /// It is written to execd's audit log, so secrets belong in `env`.
    pub argv: Vec<String>,
    pub env: Vec<(String, Secret)>,
    /// Shown at `/helpers`.
    pub helpers: Option<Bundle>,
    /// From `install_program`. If execd has lost it, starting fails with `Error::NotFound`.
    /// Without one, the server has the site's Python environment.
    pub bundle: Option<String>,
    /// Names from `host_folders`.
    pub folders: Vec<String>,
    /// Fixed while it runs: to revoke one, end the server.
    pub hosts: Vec<Target>,
    /// Added to its requests to those hosts.
    pub credentials: Vec<Credential>,
    /// `seconds` does not apply. execd ends a server after a day.
    pub limits: Limits,
}

/// Keep reading both `stdout` and `stderr`, or drop them: one that is full holds up the other.
pub struct RunningServer {
    pub stdin: DuplexStream,
    pub stdout: DuplexStream,
    pub stderr: DuplexStream,
    /// Need not be read.
    pub blocked: mpsc::Receiver<Blocked>,
    pub exit: Exit,
}

/// Await it for how the server ended. Dropping it ends the server and its connections.
pub type Exit = AbortOnDropHandle<Result<ServerEnd>>;

pub struct ServerEnd {
    pub ending: Ending,
    /// The exit code, or 128 plus the signal.
    pub status: i32,
    /// Sentences about a limit that was hit.
    pub notes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct HostFolder {
    pub name: String,
    /// Where a server sees it.
    pub path: String,
    pub writable: bool,
}

impl Sandboxes {
    /// Returns once the program has been started, or with the reason that execd refused.
    pub async fn start_server(&self, spec: ServerSpec) -> Result<RunningServer> {
        let ServerSpec {
            server_id,
            user_id,
            argv,
            env,
            helpers,
            bundle,
            folders,
            hosts,
            credentials,
            limits,
        } = spec;
        let network = TunnelSpec {
            hosts,
            credentials,
            ..TunnelSpec::new(Purpose::Server, &server_id, &user_id)
        };
        let (tunnel, blocked) = self.open_tunnel(network).await?;
        let job = wire::Job {
            target: Some(wire::Target { workspace: server_id, user: user_id, author: None }),
            argv,
            limits: Some(limits.into()),
            environment: env.into_iter().map(|(name, it)| (name, it.expose().into())).collect(),
            helpers: helpers.as_ref().map(Bundle::id).unwrap_or_default().into(),
            venv: if bundle.is_none() { SITE_VENV } else { "" }.into(),
            tunnel: tunnel.id().into(),
            kind: Some(wire::job::Kind::Server(wire::Server {
                bundle: bundle.unwrap_or_default(),
                folders,
            })),
        };
        let attempt = || async {
            let (stdin, typed) = duplex(PIPE_BYTES);
            let input = ReaderStream::with_capacity(typed, PIPE_BYTES).map_err(Error::internal);
            Ok((stdin, tunnel.execd().start(job.clone(), Feed::input(input)).await?))
        };
        let (stdin, run) =
            bundles::supplying(&self.execd, Vec::from_iter(helpers), attempt).await?;

        let ((stdout, to_stdout), (stderr, to_stderr)) = (duplex(PIPE_BYTES), duplex(PIPE_BYTES));
        let exit = tokio::spawn(relay(run, [to_stdout, to_stderr], tunnel));
        Ok(RunningServer { stdin, stdout, stderr, blocked, exit: AbortOnDropHandle::new(exit) })
    }

    /// Ends the server and empties its `/data`, for one user or for all.
    pub async fn erase_server_data(&self, server_id: &str, user_id: Option<&str>) -> Result<()> {
        let (server, user) = (server_id.into(), user_id.unwrap_or_default().into());
        self.execd.servers().erase_data(wire::EraseDataRequest { server, user }).await?;
        Ok(())
    }

    /// Those that the operator declared in execd's file.
    pub async fn host_folders(&self) -> Result<Vec<HostFolder>> {
        let declared = self.execd.servers().list_folders(wire::Empty {}).await?.into_inner();
        let folder = |wire::folders::Folder { name, writable }| HostFolder {
            path: format!("/mnt/{name}"),
            name,
            writable,
        };
        Ok(declared.folders.into_iter().map(folder).collect())
    }
}

async fn relay(run: Run, pipes: [DuplexStream; 2], _tunnel: Tunnel) -> Result<ServerEnd> {
    let [stdout, stderr] = &pipes.map(Mutex::new);
    let pass_on = |output| async move {
        // A reader that has gone has no use for the rest.
        let _ = match output {
            CommandOutput::Stdout(data) => stdout.lock().await.write_all(&data).await,
            CommandOutput::Stderr(data) => stderr.lock().await.write_all(&data).await,
            CommandOutput::Queued(..) | CommandOutput::Started => Ok(()),
        };
    };
    let end = run.drain(pass_on).await?;
    let ending = end.ending().into();
    // After a plain exit the notes are guesses, worded for a command in a workspace.
    let notes = if ending == Ending::Exited { Vec::new() } else { end.notes };
    Ok(ServerEnd { ending, status: end.status, notes })
}
