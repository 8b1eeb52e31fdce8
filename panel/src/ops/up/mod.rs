//! `bulkhead up`: both daemons in the foreground, kept apart as far as this account allows.
//!
//! This process reads no request and no workspace. It prepares the folders, the accounts, the port
//! and the cgroup; [`launch`] puts each daemon in its place; the supervisor keeps them running.

mod account;
mod cgroup;
mod data;
mod empty_site;
mod join;
mod launch;
mod supervisor;
mod view;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::unistd::Uid;

use self::account::Accounts;
use self::cgroup::Cgroup;
use self::data::DataDir;
pub use self::empty_site::EmptySite;
pub use self::join::{become_panel, execd_of, execd_socket};
use self::launch::Plan;
pub use self::launch::{Unsupported, launch};
use self::supervisor::{Daemon, Signals};
use crate::ops::config::Config;

/// What the daemons keep of the environment. A shell often holds keys that are not theirs.
const SHARED_VARIABLES: &[&str] =
    &["BULKHEAD_LOG", "BULKHEAD_LOG_FORMAT", "PATH", "RUST_BACKTRACE", "TZ"];
const NETWORK_VARIABLES: &[&str] =
    &["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_DIR", "SSL_CERT_FILE"];
/// Left to itself, glibc keeps what each thread has freed for that thread, so a dozen large requests
/// in a row take as much memory as if they had come at once. The systemd unit repeats this.
const ALLOCATOR: &str = "GLIBC_TUNABLES=glibc.malloc.arena_max=2:\
    glibc.malloc.mmap_threshold=1048576:glibc.malloc.trim_threshold=2097152";

/// Returns once a signal has stopped both daemons.
pub fn run(data_dir: Option<PathBuf>, listen: Option<String>) -> Result<()> {
    let signals = Signals::catch()?;
    let panel_program = env::current_exe().context("cannot find this program's own file")?;
    let execd_program = execd_program()?;

    let data = DataDir::lock(data_dir)?;
    let (panel_config, execd_config) = (data.existing("panel.toml"), data.existing("execd.toml"));
    let config = Config::load(panel_config.as_deref())?;
    // Held here, so that the address outlasts a restart of the panel.
    let listener = Config { listen: listen.unwrap_or(config.listen), ..config }.bind()?;

    let accounts = Uid::effective().is_root().then(Accounts::ensure).transpose()?;
    let (panel_account, execd_account) = accounts.map(|both| (both.panel, both.execd)).unzip();
    let panel_state = data.folder("panel", panel_account, 0o700)?;
    let execd_state = data.folder("execd", execd_account, 0o700)?;
    // With two accounts, execd decides by uid who may connect. With one, nobody else has cause to.
    let sockets =
        data.folder("run", execd_account, if accounts.is_some() { 0o755 } else { 0o700 })?;
    let cgroup = Cgroup::obtain(execd_account);

    // The daemons start in the data folder and name the sockets from there, because the whole path
    // of a socket may not exceed 107 bytes.
    let panel_uid = panel_account.map_or(Uid::current().as_raw(), |account| account.uid);
    let mut execd_arguments = arguments(&execd_state, execd_config.as_deref());
    execd_arguments
        .extend(["--run-dir", "run", "--panel-user", &panel_uid.to_string()].map(Into::into));
    let tools = Some(execd_program.with_file_name("bulkhead-tools")).filter(|it| it.is_file());
    if tools.is_some() {
        execd_arguments.extend(["--tools", "/proc/self/fd/0"].map(Into::into));
    }
    let mut panel_arguments = arguments(&panel_state, panel_config.as_deref());
    panel_arguments.extend(["--execd-socket", "run/exec.sock", "--listen-stdin"].map(Into::into));

    let execd = Plan {
        supervisor: std::process::id(),
        program: execd_program,
        arguments: execd_arguments,
        environment: variables(&[SHARED_VARIABLES]),
        stdin: tools,
        account: execd_account,
        data: data.path().to_owned(),
        folders: vec![execd_state, sockets.clone()],
        config: execd_config,
        cgroup: cgroup.placement(),
        offline: true,
    };
    let panel = Plan {
        supervisor: std::process::id(),
        program: panel_program,
        arguments: panel_arguments,
        environment: [variables(&[SHARED_VARIABLES, NETWORK_VARIABLES]), vec![ALLOCATOR.into()]]
            .concat(),
        stdin: None,
        account: panel_account,
        data: data.path().to_owned(),
        folders: vec![panel_state, sockets.clone()],
        config: panel_config,
        cgroup: cgroup::Placement::Inherited,
        offline: false,
    };
    println!("Bulkhead keeps its data in {}", data.path().display());
    supervisor::run(
        &signals,
        Daemon::new("execd", execd, None),
        &[sockets.join("exec.sock"), sockets.join("operator.sock")],
        Daemon::new("the panel", panel, Some(listener)),
    )
}

fn execd_program() -> Result<PathBuf> {
    let program = env::current_exe()?.with_file_name("bulkhead-execd");
    ensure!(
        program.is_file(),
        "{} is missing. Build or install the package bulkhead-execd next to bulkhead.",
        program.display()
    );
    Ok(program)
}

fn arguments(state: &Path, config: Option<&Path>) -> Vec<OsString> {
    // With none named, a daemon might fall back on the file of another installation in /etc.
    let config = config.unwrap_or(Path::new("/dev/null"));
    vec!["serve".into(), "--state-dir".into(), state.into(), "--config".into(), config.into()]
}

/// `NAME=value` for each of these that is set, in either case.
fn variables(lists: &[&[&str]]) -> Vec<OsString> {
    let names = lists.concat();
    env::vars_os()
        .filter(|(name, _)| names.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)))
        .map(|(name, value)| [name, value].join("=".as_ref()))
        .collect()
}
