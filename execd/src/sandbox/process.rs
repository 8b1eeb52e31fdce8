//! One program in a computer, with all that it starts, from outside.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::pin::pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bulkhead_proto::wire::{Ending, Limits, TerminalSize};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Lines, Take};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::cgroup::Group;
use super::computer::{Computer, PATIENCE};
use super::reaper::{Ended, KILLED};
use super::running::LAST_LOOK;
use super::running::{MAX_REPORT_BYTES, Outcome, Pipes, WATCH_INTERVAL};
use super::spawner::{Request, Start};
use crate::base::error::{Error, Result};

const BACKGROUND_WATCH_INTERVAL: Duration = Duration::from_millis(500);
/// How long the last processes of a pipeline get to end, before they count as left running.
const STRAGGLERS: Duration = Duration::from_millis(30);
/// When memory runs out, the kernel takes the process in the foreground to be larger by this many
/// thousandths of the limit. So it is the one to end, unless another holds nearly everything.
const FOREGROUND_HANDICAP: &str = "750";

pub enum Stdio {
    NoInput,
    Pipes,
    Terminal(TerminalSize),
}

/// Where a process's input goes.
pub struct Keyboard(pub pipe::Sender);

/// A cgroup for a process that has yet to start.
pub struct Place {
    group: Group,
    joins: Vec<OwnedFd>,
}

pub struct Process {
    reports: Lines<BufReader<Take<UnixStream>>>,
    group: Arc<Group>,
    limits: Limits,
    /// A person's shell outlives the programs that a limit costs it, and says what became of them.
    is_terminal: bool,
    started: Instant,
    /// The program itself, which may have left others running.
    ended: Option<Ended>,
}

impl Computer {
    pub fn make_place(&self) -> io::Result<Place> {
        let group = self.group.clone().for_process(self.limits)?;
        Ok(Place { joins: group.joins()?, group })
    }

    pub async fn thawed(&self) {
        drop(self.gate.lock().await);
    }

    /// Waits while the computer must keep still. Await it to the end, or the program may run unseen.
    pub async fn start(
        &self,
        Place { group, joins }: Place,
        start: Start,
        stdio: Stdio,
    ) -> Result<(Process, Pipes, Option<Keyboard>)> {
        let _gate = self.gate.lock().await;
        self.stirred.store(true, Ordering::Relaxed);
        let (limits, is_terminal) = (self.limits, start.terminal);
        let begin = async {
            let (mut given, pipes, keyboard) = self.stdio(stdio).await?;
            given.extend(joins);
            let line = self.ask(&Request::Start(start), &given).await?;
            let mut reports = BufReader::new(line.take(MAX_REPORT_BYTES)).lines();
            anyhow::ensure!(reports.next_line().await?.is_some(), "the init hung up");
            anyhow::Ok((reports, pipes, keyboard))
        };
        let started = Instant::now();
        match timeout(PATIENCE, begin).await.map_err(anyhow::Error::from).flatten() {
            Ok((reports, pipes, keyboard)) => Ok((
                Process {
                    reports,
                    group: Arc::new(group),
                    limits,
                    is_terminal,
                    started,
                    ended: None,
                },
                pipes,
                keyboard,
            )),
            Err(cause) => {
                tracing::warn!("a computer did not start a process, and was ended: {cause:#}");
                self.group.kill_and_thaw();
                Err(Error::Refused("The chat's computer has just ended. Try again.".into()))
            }
        }
    }

    /// With the program's own ends first.
    async fn stdio(&self, stdio: Stdio) -> anyhow::Result<(Vec<OwnedFd>, Pipes, Option<Keyboard>)> {
        let ((out, stdout), (err, stderr)) = (pipe::pipe()?, pipe::pipe()?);
        let (stdin, keyboard) = match stdio {
            Stdio::NoInput => (File::open("/dev/null")?.into(), None),
            Stdio::Pipes => {
                let (keyboard, stdin) = pipe::pipe()?;
                (stdin.into_blocking_fd()?, Some(Keyboard(keyboard)))
            }
            Stdio::Terminal(size) => {
                let [outer, inner] = self.open(Request::Terminal).await?;
                rustix::io::ioctl_fionbio(&outer, true)?;
                let stdout = pipe::Receiver::from_owned_fd_unchecked(outer.try_clone()?)?;
                let keyboard = Keyboard(pipe::Sender::from_owned_fd_unchecked(outer)?);
                keyboard.resize(size);
                let given = vec![inner.try_clone()?, inner.try_clone()?, inner];
                return Ok((given, Pipes { stdout, stderr }, Some(keyboard)));
            }
        };
        let given = vec![stdin, out.into_blocking_fd()?, err.into_blocking_fd()?];
        Ok((given, Pipes { stdout, stderr }, keyboard))
    }
}

impl Keyboard {
    /// The terminal then reads a line without showing it. Shells and editors read key by key.
    pub fn asks_for_password(&self) -> bool {
        let modes = tcgetattr(&self.0).map(|it| it.local_modes);
        modes.is_ok_and(|it| it.contains(LocalModes::ICANON) && !it.contains(LocalModes::ECHO))
    }

    /// Does nothing unless it is a terminal's.
    pub fn resize(&self, TerminalSize { rows, columns }: TerminalSize) {
        let [ws_row, ws_col] = [rows, columns].map(|it| it.try_into().unwrap_or(u16::MAX));
        let _ = tcsetwinsize(&self.0, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 });
    }
}

impl Process {
    pub fn group(&self) -> Weak<Group> {
        Arc::downgrade(&self.group)
    }

    /// Returns when the program has ended. If it was cut short, so has all that it started.
    pub async fn wait_in_foreground(
        &mut self,
        interruption: impl Future<Output = Ending>,
    ) -> Outcome {
        self.set_handicap(FOREGROUND_HANDICAP);
        let outcome = self.wait(WATCH_INTERVAL, interruption, false).await;
        let deadline = Instant::now() + STRAGGLERS;
        while self.is_running() && Instant::now() < deadline {
            sleep(Duration::from_millis(1)).await;
        }
        outcome
    }

    /// Returns when nothing of it is left.
    pub async fn wait_in_background(
        &mut self,
        interruption: impl Future<Output = Ending>,
    ) -> Outcome {
        self.set_handicap(&fs::read_to_string("/proc/self/oom_score_adj").unwrap_or_default());
        self.wait(BACKGROUND_WATCH_INTERVAL, interruption, true).await
    }

    pub fn is_running(&self) -> bool {
        !self.group.is_empty() && !self.group.members().is_empty()
    }

    /// Kills what is left. Removing its cgroup keeps the kernel busy, so nothing waits for that.
    pub async fn end(self, tasks: &TaskTracker) {
        self.kill().await;
        tasks.spawn_blocking(move || drop(self));
    }

    /// On cgroup v1 this lasts as long as the computer is frozen.
    async fn kill(&self) {
        let mut pause = Duration::from_millis(1);
        while !self.group.is_empty() && self.group.kill() {
            sleep(pause).await;
            pause = BACKGROUND_WATCH_INTERVAL.min(pause * 2);
        }
    }

    async fn wait(
        &mut self,
        interval: Duration,
        interruption: impl Future<Output = Ending>,
        for_all: bool,
    ) -> Outcome {
        let (group, limits, is_terminal) = (self.group.clone(), self.limits, self.is_terminal);
        let limit_hit = || (!is_terminal).then(|| group.limit_hit()).flatten();
        let watch_limits = async {
            loop {
                sleep(interval).await;
                group.regain_processes(limits);
                if let Some(ending) = limit_hit() {
                    break ending;
                }
            }
        };
        let end = async {
            if self.ended.is_none() {
                let report = self.reports.next_line().await.ok().flatten();
                self.ended = report.and_then(|line| serde_json::from_str(&line).ok());
            }
            while for_all && self.is_running() {
                sleep(interval).await;
            }
            // The init reports every end but its own.
            limit_hit().or(self.ended.is_none().then_some(Ending::ComputerEnded))
        };
        let cut_short = {
            let mut end = pin!(end);
            tokio::select! {
                biased;
                ending = interruption => match ending {
                    Ending::TimeLimit => timeout(LAST_LOOK, end).await.unwrap_or(Some(ending)),
                    _ => Some(ending),
                },
                ending = &mut end => ending,
                ending = watch_limits => Some(ending),
            }
        };
        if cut_short.is_some() {
            self.kill().await;
        }
        let ended =
            self.ended.unwrap_or(Ended { status: KILLED, signalled: true, ..Ended::default() });
        let by_itself = if ended.signalled { Ending::Signalled } else { Ending::Exited };
        Outcome {
            ending: cut_short.unwrap_or(by_itself),
            status: ended.status,
            wall_ms: self.started.elapsed().as_millis() as u64,
            cpu_ms: group.cpu_ms(),
            peak_memory_bytes: group.peak_memory_bytes(),
        }
    }

    /// Twice, for a child that was started in between. The process can change it, to its own harm.
    fn set_handicap(&self, thousandths: &str) {
        for pid in (0..2).flat_map(|_| self.group.members()) {
            let _ = fs::write(format!("/proc/{pid}/oom_score_adj"), thousandths);
        }
    }
}
