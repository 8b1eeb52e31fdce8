//! Starts the daemons, restarts one that dies, and stops both on a signal.

use std::fs;
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Child, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::launch::{Plan, Unsupported};

/// A daemon that gives up this soon after `up` began was set up wrongly, and `up` ends with it.
/// One that has run this long starts again with the shortest pause.
const SETTLING: Duration = Duration::from_secs(10);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// How long a daemon has to stop before it is killed.
const GRACE: Duration = Duration::from_secs(10);
/// How often to look during the two short waits, for execd's sockets and for an exit.
const GLANCE: Duration = Duration::from_millis(2);

pub fn run(
    signals: &Signals,
    mut execd: Daemon,
    sockets: &[PathBuf],
    mut panel: Daemon,
) -> Result<()> {
    // execd goes first, so that everything works once the panel says that it is ready.
    for socket in sockets.iter().filter(|socket| socket.exists()) {
        fs::remove_file(socket).with_context(|| format!("cannot remove {}", socket.display()))?;
    }
    let patience = Instant::now() + SETTLING;
    while execd.tend()?.is_none()
        && matches!(execd.state, State::Running(_))
        && !sockets.iter().all(|socket| socket.exists())
        && Instant::now() < patience
    {
        if signals.asked_to_stop(Some(GLANCE))? {
            return Ok(());
        }
    }

    loop {
        let next_start = [execd.tend()?, panel.tend()?].into_iter().flatten().min();
        if signals.asked_to_stop(next_start)? {
            // The panel goes first, so that it can still cancel its commands.
            drop(panel);
            return Ok(());
        }
    }
}

/// Stops its process when dropped.
pub struct Daemon {
    name: &'static str,
    plan: Plan,
    /// Becomes its standard input.
    listener: Option<TcpListener>,
    state: State,
    started: Instant,
    /// Before the next restart; none until it has died once.
    pause: Option<Duration>,
}

enum State {
    Due(Instant),
    Running(Child),
    Unsupported,
}

impl Daemon {
    pub fn new(name: &'static str, plan: Plan, listener: Option<TcpListener>) -> Self {
        let now = Instant::now();
        Self { name, plan, listener, state: State::Due(now), started: now, pause: None }
    }

    /// Notices an exit or starts it, as is due, and says how long until it is to be started.
    fn tend(&mut self) -> Result<Option<Duration>> {
        match &mut self.state {
            State::Running(child) => match child.try_wait()? {
                Some(status) => self.ended(status)?,
                None => return Ok(None),
            },
            State::Due(time) if *time <= Instant::now() => self.start()?,
            State::Due(_) | State::Unsupported => {}
        }
        Ok(match self.state {
            State::Due(time) => Some(time.saturating_duration_since(Instant::now())),
            State::Running(_) | State::Unsupported => None,
        })
    }

    fn start(&mut self) -> Result<()> {
        let stdin = match &self.listener {
            Some(listener) => OwnedFd::from(listener.try_clone()?).into(),
            None => Stdio::null(),
        };
        self.started = Instant::now();
        match self.plan.command()?.stdin(stdin).spawn() {
            Ok(child) => self.state = State::Running(child),
            Err(error) if self.pause.is_none() => bail!("cannot start {}: {error}", self.name),
            Err(error) => self.retry(&error),
        }
        Ok(())
    }

    fn ended(&mut self, status: ExitStatus) -> Result<()> {
        let at_start = self.pause.is_none() && self.started.elapsed() < SETTLING;
        match status.code() {
            // The launcher has said why.
            Some(code) if at_start && code == i32::from(Unsupported::STATUS) => {
                self.state = State::Unsupported;
            }
            Some(1..) if at_start => bail!("{} could not start", self.name),
            _ => self.retry(&status),
        }
        Ok(())
    }

    fn retry(&mut self, cause: &dyn std::fmt::Display) {
        let pause = match self.pause {
            Some(pause) if self.started.elapsed() < SETTLING => LONGEST_PAUSE.min(pause * 2),
            _ => SHORTEST_PAUSE,
        };
        eprintln!("bulkhead: {} stopped ({cause}); starting it again in {pause:?}", self.name);
        self.pause = Some(pause);
        self.state = State::Due(Instant::now() + pause);
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let State::Running(child) = &mut self.state else { return };
        if !matches!(child.try_wait(), Ok(None)) {
            return;
        }
        // Not yet reaped, so the pid is still its own.
        let _ = kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM);
        let deadline = Instant::now() + GRACE;
        while matches!(child.try_wait(), Ok(None)) {
            if Instant::now() > deadline {
                eprintln!("bulkhead: {} did not stop in {GRACE:?}; killing it", self.name);
                let _ = child.kill().and_then(|()| child.wait());
                return;
            }
            thread::sleep(GLANCE);
        }
    }
}

/// The signals that ask `up` to stop, and the one that tells of a daemon's exit.
pub struct Signals(SignalFd);

impl Signals {
    pub fn catch() -> Result<Self> {
        let mut caught = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGCHLD]);
        if !under_nohup() {
            caught.add(Signal::SIGHUP);
        }
        caught.thread_block()?;
        Ok(Self(SignalFd::with_flags(&caught, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?))
    }

    /// Sleeps until a signal comes, at most for `timeout`.
    fn asked_to_stop(&self, timeout: Option<Duration>) -> Result<bool> {
        let timeout =
            timeout.map(|timeout| PollTimeout::try_from(timeout.max(GLANCE))).transpose()?;
        let mut signals = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
        match poll(&mut signals, timeout.unwrap_or(PollTimeout::NONE)) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(self.0.read_signal()?.is_some_and(|signal| signal.ssi_signo != Signal::SIGCHLD as u32))
    }
}

/// Whether SIGHUP is being ignored. Catching it would undo that.
fn under_nohup() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 << (libc::SIGHUP - 1) != 0)
}
