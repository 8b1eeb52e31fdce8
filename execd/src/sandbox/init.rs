//! Process 1 of a sandbox: applies the inner layers, starts the command and reports how it ended.
//! In a computer it goes on as the `spawner` instead.
//!
//! The kernel drops signals that the command sends to it, and kills all that is left when it exits.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use nix::errno::Errno;
use nix::sys::resource::{Resource, UsageWho, getrlimit, getrusage, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::sys::time::TimeValLike;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use rustix::process::DumpableBehavior;
use serde::{Deserialize, Serialize};

use super::reaper::{Ended, Happening, KILLED, Watch, complain, report};
use super::seccomp::{Filters, Links};
use super::{descriptors, landlock, listen, spawner};
use crate::base::sys;

const MAX_OPEN_FILES: u64 = 4096;

/// How execd's binary is told to be the init. Its stdin is then the socket to execd.
pub const ARGUMENT: &str = "init";

/// execd first sends descriptors: the command's stdin, stdout and stderr, which so do not pass
/// through bubblewrap, and then the files of `Group::joins`.
///
/// This follows as a line of JSON. Closing the socket afterwards ends the sandbox.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    /// Empty for a computer, whose stdin is the socket that execd asks for processes on.
    pub argv: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub max_file_bytes: u64,
    /// Whether the workspace may hold symbolic links.
    pub links: bool,
    /// Folders in place of a workspace, and whether each may hold symbolic links.
    pub writable: Vec<(String, bool)>,
    pub filters: Filters,
    /// Send the network namespace, and wait for a byte that says execd is listening in it.
    pub tunnel: bool,
    /// Ends the sandbox should execd's own timer fail to.
    pub backstop: Duration,
    pub without_cgroup: Option<FallbackLimits>,
}

#[derive(Serialize, Deserialize)]
pub struct FallbackLimits {
    pub memory_bytes: u64,
    pub processes: u64,
}

/// The init's first line: every layer is in place.
#[derive(Serialize, Deserialize)]
pub struct Confined {
    pub landlock: bool,
}

pub fn main() -> anyhow::Result<()> {
    ensure!(std::process::id() == 1, "init only runs inside a sandbox");
    // From here on, the command's uid cannot reach this process's memory or descriptors.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    sys::close_all_on_exec()?;
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);

    let mut received = descriptors::receive(control.as_fd())?.into_iter().map(File::from);
    let mut next = || received.next().context("a descriptor is missing");
    let (stdin, stdout, stderr) = (next()?, next()?, next()?);
    let has_cgroup = received.len() > 0;
    received.try_for_each(|mut join| join.write_all(b"0")).context("cannot join the cgroup")?;

    let mut line = String::new();
    BufReader::new(&control).read_line(&mut line)?;
    let orders: Orders = serde_json::from_str(&line)?;
    ensure!(has_cgroup || orders.without_cgroup.is_some(), "there is no cgroup to join");

    if orders.tunnel {
        listen::send_own_namespace(control.as_fd()).context("cannot send the namespace")?;
        (&control).read_exact(&mut [0])?;
    }
    set_rlimits(&orders).context("cannot set rlimits")?;
    let landlock =
        landlock::apply(&orders.writable, orders.links).context("cannot apply Landlock")?;
    let links_everywhere = orders.links && orders.writable.iter().all(|it| it.1);
    orders
        .filters
        .apply(if landlock || links_everywhere { Links::Allowed } else { Links::Denied })
        .context("cannot apply seccomp")?;
    report(&control, &Confined { landlock })?;

    let deadline = Instant::now() + orders.backstop;
    let Some((program, arguments)) = orders.argv.split_first() else {
        return spawner::serve(stdin.as_fd(), &orders.environment, Watch::new(&control, deadline)?);
    };
    let spawned = spawn(program, arguments, &orders.environment, [&stdin, &stdout, &stderr]);
    drop((stdin, stdout));
    let (status, signalled) = match spawned {
        Ok(child) => supervise(child.id(), Watch::new(&control, deadline)?)?,
        Err(error) => (complain(&stderr, program, &error), false),
    };
    drop(stderr);
    kill_the_rest()?;
    let used = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let cpu_ms = (used.user_time() + used.system_time()).num_milliseconds().unsigned_abs();
    let peak_memory_bytes = used.max_rss().unsigned_abs() * 1024;
    report(&control, &Ended { status, signalled, cpu_ms, peak_memory_bytes })?;
    // Exiting begins the sandbox's dismantling, and execd chooses when.
    Ok((&control).read_to_end(&mut Vec::new()).map(drop)?)
}

fn spawn(
    program: &str,
    arguments: &[String],
    environment: &[(String, String)],
    [stdin, stdout, stderr]: [&File; 3],
) -> io::Result<Child> {
    let spawn = |path: &Path| {
        let mut command = Command::new(path);
        command.arg0(program).args(arguments).env_clear().envs(environment.iter().cloned());
        command.stdin(stdin.try_clone()?).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        command.spawn()
    };
    // To search the `PATH` itself, the standard library forks, which is slower. Only that way,
    // though, runs a script that lacks `#!`.
    let quick = locate(program, environment).and_then(|path| spawn(&path).ok());
    quick.map_or_else(|| spawn(program.as_ref()), Ok)
}

fn locate(program: &str, environment: &[(String, String)]) -> Option<PathBuf> {
    let (_, folders) = environment.iter().rfind(|(name, _)| name == "PATH")?;
    let mut places = folders.split(':').map(|folder| Path::new(folder).join(program));
    places.find(|it| !program.contains('/') && it.exists())
}

fn set_rlimits(orders: &Orders) -> nix::Result<()> {
    let lower = |resource, limit: u64| {
        let limit = limit.min(getrlimit(resource)?.1);
        setrlimit(resource, limit, limit)
    };
    // Too small for a core file, and unlike 0 it also stops a dump to the host's crash handler.
    lower(Resource::RLIMIT_CORE, 1)?;
    lower(Resource::RLIMIT_NOFILE, MAX_OPEN_FILES)?;
    // The extra byte lets settling tell a file that was cut short from one that just fits.
    lower(Resource::RLIMIT_FSIZE, orders.max_file_bytes + 1)?;
    if let Some(limits) = &orders.without_cgroup {
        lower(Resource::RLIMIT_DATA, limits.memory_bytes)?;
        lower(Resource::RLIMIT_NPROC, limits.processes)?;
    }
    Ok(())
}

/// Reaps orphans until the command ends, execd hangs up or the deadline passes.
fn supervise(command: u32, watch: Watch) -> anyhow::Result<(i32, bool)> {
    loop {
        match watch.next(None)? {
            Happening::Reaped { pid, status, signalled } if pid == command => {
                return Ok((status, signalled));
            }
            Happening::Over => return Ok((KILLED, true)),
            Happening::Reaped { .. } | Happening::Request => {}
        }
    }
}

/// Every process here descends from this one, so none is left once it has no child.
fn kill_the_rest() -> anyhow::Result<()> {
    // This fails if there is nobody to kill.
    let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
    loop {
        match waitpid(None, Some(WaitPidFlag::__WALL)) {
            Err(Errno::ECHILD) => return Ok(()),
            // nix cannot name a real-time signal, but has reaped its victim.
            Ok(_) | Err(Errno::EINVAL | Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
}
