//! `bulkhead-execd serve`: from the command line to two listening sockets, and back down.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{Group, User};
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::base::config::Config;
use crate::base::scratch::if_found;
use crate::base::threads::DISK_THREADS;
use crate::job::{Caller, Daemon};
use crate::rpc::{self, Admitted};

const DEFAULT_CONFIG: &str = "/etc/bulkhead/execd.toml";
const DEFAULT_OPERATOR_GROUP: &str = "bulkhead-operator";
/// How long callers get, at shutdown, to collect their last replies.
const LAST_REPLIES: Duration = Duration::from_millis(500);
/// How long a write that is under way gets to finish. One that is cut off is settled at start.
const LAST_WRITES: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Options {
    /// The settings file [default: /etc/bulkhead/execd.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where workspaces, bundles and the audit log are kept
    #[arg(long, value_name = "FOLDER", default_value = "/var/lib/bulkhead/execd")]
    state_dir: PathBuf,
    /// Where exec.sock and operator.sock are made
    #[arg(long, value_name = "FOLDER", default_value = "/run/bulkhead")]
    run_dir: PathBuf,
    /// The program that sandboxes are shown for reading archives and documents [default:
    /// bulkhead-tools, beside this program]
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    /// The only account that may use exec.sock
    #[arg(long, value_name = "NAME_OR_UID", default_value = "bulkhead")]
    panel_user: String,
    /// May use operator.sock, as root and execd's own account may [default: bulkhead-operator, if
    /// it exists]
    #[arg(long, value_name = "NAME_OR_GID")]
    operator_group: Option<String>,
}

pub fn main(options: Options) -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    // Commands inherit this. What is private sits in folders that say so themselves.
    rustix::process::umask(0o022.into());
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .max_blocking_threads(DISK_THREADS)
        .enable_all()
        .build()?;
    let served = runtime.block_on(serve(options));
    runtime.shutdown_timeout(LAST_WRITES);
    served
}

async fn serve(options: Options) -> anyhow::Result<()> {
    let default_config = Some(PathBuf::from(DEFAULT_CONFIG)).filter(|path| path.exists());
    let config = options.config.or(default_config).map(|path| Config::load(&path)).transpose()?;
    let config = config.unwrap_or_default();
    config.check_folders([&options.state_dir, &options.run_dir])?;
    let panel = Admitted { users: vec![uid(&options.panel_user)?], group: None };
    let operators = Admitted {
        users: vec![0, rustix::process::geteuid().as_raw()],
        group: options
            .operator_group
            .map(|name| gid(&name))
            .transpose()?
            .or_else(|| gid(DEFAULT_OPERATOR_GROUP).ok()),
    };
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);

    let tools = options.tools.unwrap_or(std::env::current_exe()?.with_file_name("bulkhead-tools"));
    let daemon = Daemon::start(config, &options.state_dir, &tools)?;
    let sockets = ["exec.sock", "operator.sock"].map(|name| options.run_dir.join(name));
    let served = async {
        let mut servers = tokio::task::JoinSet::new();
        servers.spawn(rpc::serve(daemon.clone(), Caller::Panel, listen(&sockets[0])?, panel));
        servers.spawn(rpc::serve(
            daemon.clone(),
            Caller::Operator,
            listen(&sockets[1])?,
            operators,
        ));
        tell_systemd_ready()?;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            Some(ended) = servers.join_next() => ended??,
        }
        sockets.iter().try_for_each(|socket| if_found(fs::remove_file(socket)).map(drop))?;
        anyhow::Ok(servers)
    }
    .await;
    daemon.stop().await;
    let _ = tokio::time::timeout(LAST_REPLIES, served?.join_all()).await;
    Ok(())
}

fn listen(socket: &Path) -> anyhow::Result<UnixListener> {
    let bind = || {
        socket.parent().map(fs::create_dir_all).transpose()?;
        if_found(fs::remove_file(socket))?;
        let listener = UnixListener::bind(socket)?;
        // Anyone may knock; the peer check decides.
        fs::set_permissions(socket, Permissions::from_mode(0o666))?;
        std::io::Result::Ok(listener)
    };
    bind().with_context(|| format!("cannot listen on {}", socket.display()))
}

fn tell_systemd_ready() -> anyhow::Result<()> {
    if let Some(socket) = std::env::var_os("NOTIFY_SOCKET") {
        UnixDatagram::unbound()?.send_to(b"READY=1", socket).context("cannot notify systemd")?;
    }
    Ok(())
}

fn uid(name: &str) -> anyhow::Result<u32> {
    let found = name.parse().ok().or_else(|| Some(User::from_name(name).ok()??.uid.as_raw()));
    found.with_context(|| format!("there is no account {name:?}; create it or pass --panel-user"))
}

fn gid(name: &str) -> anyhow::Result<u32> {
    let found = name.parse().ok().or_else(|| Some(Group::from_name(name).ok()??.gid.as_raw()));
    found.with_context(|| {
        format!("there is no group {name:?}; create it or leave out --operator-group")
    })
}
