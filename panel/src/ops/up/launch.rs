//! The step between the supervisor and a daemon: a fresh, single-threaded process that puts itself
//! where the daemon belongs and then becomes it.

use std::convert::Infallible;
use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, Gid, Uid};
use serde::{Deserialize, Serialize};

use super::account::Account;
use super::cgroup::{self, Placement};
use super::view;

/// The plan travels in the environment because systemd-run rewrites a `$` in an argument.
const PLAN: &str = "BULKHEAD_LAUNCH";

#[derive(Deserialize, Serialize)]
pub struct Plan {
    pub supervisor: u32,
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub environment: Vec<OsString>,
    /// A file to open as its stdin, since it may lie in a folder that the account cannot enter.
    pub stdin: Option<PathBuf>,
    /// Without one, the daemon keeps the supervisor's.
    pub account: Option<Account>,
    /// The daemon starts here, and needs `folders` and `config` from it.
    pub data: PathBuf,
    pub folders: Vec<PathBuf>,
    pub config: Option<PathBuf>,
    pub cgroup: Placement,
    /// Gets an empty network namespace.
    pub offline: bool,
}

/// This host cannot run the daemon, and trying again will not change that.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(&'static str);

impl Unsupported {
    /// The launcher's exit status for it.
    pub const STATUS: u8 = 71;
}

const NO_USER_NAMESPACES: Unsupported = Unsupported(
    "user namespaces are blocked for this account, so commands and files are off; chat works. On \
     Ubuntu, add the AppArmor profile from docs/install.md. Elsewhere, set the sysctl \
     user.max_user_namespaces above 0 and, if there is one, kernel.unprivileged_userns_clone to 1",
);
const NO_NETWORK_NAMESPACE: Unsupported = Unsupported(
    "execd cannot be cut off from the network, so commands and files are off; chat works. Run \
     Bulkhead on a host or virtual machine, or in a container that may create namespaces",
);

impl Plan {
    pub fn command(&self) -> Result<Command> {
        // Still this very program after an upgrade has replaced its file.
        let launcher = format!("/proc/{}/exe", self.supervisor);
        let mut command = match self.cgroup {
            Placement::Scope => cgroup::in_scope(&launcher),
            _ => Command::new(&launcher),
        };
        command.arg("launch").env(PLAN, serde_json::to_string(self)?);
        Ok(command)
    }
}

/// Returns only if the daemon could not be started.
pub fn launch() -> Result<Infallible> {
    let plan = env::var(PLAN).context("only `bulkhead up` runs this command")?;
    let plan: Plan = serde_json::from_str(&plan)?;

    close_inherited_descriptors()?;
    SigSet::empty().thread_set_mask()?;
    // Off the terminal: Ctrl-C reaches the supervisor alone, and the daemon cannot type into it.
    unistd::setsid()?;
    // Opened now, because it may lie in a folder that the account cannot enter.
    let name = plan.program.display();
    let program = File::open(&plan.program).with_context(|| format!("cannot open {name}"))?;
    if let Some(path) = &plan.stdin {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        unistd::dup2_stdin(file)?;
    }

    plan.cgroup.enter(plan.account).context("cannot enter execd's cgroup")?;
    match plan.account {
        Some(account) => become_account(&plan, account)?,
        None if plan.offline => leave_network_unprivileged().context(NO_USER_NAMESPACES)?,
        None => {}
    }
    env::set_current_dir(&plan.data)?;
    umask(Mode::S_IRWXG | Mode::S_IRWXO);
    prctl::set_no_new_privs()?;
    // Last, because a change of account clears it.
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    ensure!(parent_id() == plan.supervisor, "the supervisor is gone");

    let own_name = plan.program.file_name().unwrap_or_default().to_owned();
    let arguments = c_strings(iter::once(&own_name).chain(&plan.arguments))?;
    unistd::fexecve(program, &arguments, &c_strings(&plan.environment)?).with_context(|| {
        format!("cannot start {name}; let its account run it with: chmod a+rx '{name}'")
    })
}

fn become_account(plan: &Plan, account: Account) -> Result<()> {
    if plan.offline {
        unshare(CloneFlags::CLONE_NEWNET).context(NO_NETWORK_NAMESPACE)?;
    }
    let (uid, gid) = (account.uid.into(), account.gid.into());
    unistd::setgroups(&[])?;
    let needs =
        view::Needs { data: &plan.data, folders: &plan.folders, config: plan.config.as_deref() };
    view::open_up(&needs, account).with_context(|| {
        let data = plan.data.display();
        format!("the daemons' accounts cannot reach {data}; use another --data-dir, outside a home")
    })?;
    unistd::setresgid(gid, gid, gid)?;
    Ok(unistd::setresuid(uid, uid, uid)?)
}

/// The capabilities that come with the user namespace are gone again once the daemon starts.
fn leave_network_unprivileged() -> Result<()> {
    let (uid, gid) = (Uid::current(), Gid::current());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET)?;
    fs::write("/proc/self/uid_map", format!("{uid} {uid} 1"))?;
    fs::write("/proc/self/setgroups", "deny")?;
    Ok(fs::write("/proc/self/gid_map", format!("{gid} {gid} 1"))?)
}

/// Whatever the operator's shell left open is not the daemon's to use.
fn close_inherited_descriptors() -> Result<()> {
    let open = fs::read_dir("/proc/self/fd")?;
    let open: Vec<RawFd> =
        open.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // One of them was the listing itself, and is closed already.
        let _ = unistd::close(descriptor);
    }
    Ok(())
}

fn c_strings<'a>(strings: impl IntoIterator<Item = &'a OsString>) -> Result<Vec<CString>> {
    strings.into_iter().map(|string| Ok(CString::new(string.as_bytes())?)).collect()
}
