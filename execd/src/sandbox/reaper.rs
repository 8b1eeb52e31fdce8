//! How the init waits for its children, and what it says of their ends.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::process::WaitOptions;
use serde::{Deserialize, Serialize};

/// The status of a command that was ended for it.
pub const KILLED: i32 = 128 + libc::SIGKILL;

/// The init's last line about a program. Outside a computer, none of its processes is left.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Ended {
    /// As a shell reports it.
    pub status: i32,
    pub signalled: bool,
    pub cpu_ms: u64,
    pub peak_memory_bytes: u64,
}

/// All that the init waits for.
pub struct Watch<'a> {
    children: SignalFd,
    control: &'a UnixStream,
    deadline: Instant,
}

pub enum Happening {
    /// With the status that a shell would report.
    Reaped {
        pid: u32,
        status: i32,
        signalled: bool,
    },
    Request,
    /// execd has hung up, or the deadline has passed.
    Over,
}

impl<'a> Watch<'a> {
    /// A program that is started after this inherits the mask of signals, unless that is cleared.
    pub fn new(control: &'a UnixStream, deadline: Instant) -> nix::Result<Self> {
        // Rust has handlers for the last two, so the kernel would deliver them.
        SigSet::from_iter([Signal::SIGCHLD, Signal::SIGSEGV, Signal::SIGBUS]).thread_block()?;
        Ok(Self {
            children: SignalFd::with_flags(&Signal::SIGCHLD.into(), SfdFlags::SFD_CLOEXEC)?,
            control,
            deadline,
        })
    }

    pub fn next(&self, requests: Option<BorrowedFd<'_>>) -> anyhow::Result<Happening> {
        loop {
            if let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
                let (pid, signal) = (pid.as_raw_pid().unsigned_abs(), status.terminating_signal());
                let status = signal.map(|it| 128 + it).or(status.exit_status()).unwrap_or(1);
                return Ok(Happening::Reaped { pid, status, signalled: signal.is_some() });
            }
            let left = self.deadline.saturating_duration_since(Instant::now());
            let watched = [self.control.as_fd(), self.children.as_fd()].into_iter().chain(requests);
            let mut ready = Vec::from_iter(watched.map(|fd| PollFd::new(fd, PollFlags::POLLIN)));
            poll(&mut ready, PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX))?;
            match ready.iter().position(|fd| fd.any() != Some(false)) {
                _ if left.is_zero() => return Ok(Happening::Over),
                Some(0) | None => return Ok(Happening::Over),
                Some(1) => drop(self.children.read_signal()?),
                Some(_) => return Ok(Happening::Request),
            }
        }
    }
}

/// Says why a program could not be started, and returns the status that a shell would.
pub fn complain(mut stderr: &File, program: &str, error: &io::Error) -> i32 {
    let (status, cause) = match error.kind() {
        io::ErrorKind::NotFound => (127, "command not found".into()),
        _ => (126, error.to_string()),
    };
    // Cut short, so that it fits a pipe that nobody reads yet.
    let _ = writeln!(stderr, "{program:.200}: {cause}");
    status
}

pub fn report(mut control: &UnixStream, message: &impl Serialize) -> anyhow::Result<()> {
    Ok(control.write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
}
