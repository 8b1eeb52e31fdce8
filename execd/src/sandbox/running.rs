//! A sandbox from bubblewrap's start until none of its processes is left.

use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use bulkhead_proto::wire::Ending;
use rustix::process::{Pid, Signal};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::Child;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::cgroup::Group;
use super::init::{Confined, Orders};
use super::reaper::{Ended, KILLED};
use super::root::Root;
use super::{descriptors, listen};

/// After a stall of execd's own, the time limit can be noticed before an end that came in time.
pub(super) const LAST_LOOK: Duration = Duration::from_millis(20);
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How long past its time limit the init ends a command that execd has not.
pub const BACKSTOP: Duration = Duration::from_secs(5);
pub const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// Removing an empty sandbox keeps the kernel busy, so settling gets to go first.
const HEAD_START: Duration = Duration::from_millis(1);
/// The most that is read from the init, or from a bubblewrap that failed.
pub const MAX_REPORT_BYTES: u64 = 4096;

/// A sandbox whose init has not been told the command.
pub struct Prepared {
    pub(super) sandbox: Sandbox,
    /// For the init, as `Orders` describes.
    pub(super) descriptors: Vec<OwnedFd>,
    pub(super) orders: Orders,
    pub(super) listen: Vec<SocketAddr>,
    pub(super) output: Pipes,
}

/// Dropping it kills a bubblewrap that is still setting up, whose child would not die with it yet.
pub struct Bubblewrap(pub Child);

pub struct Pipes {
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
}

/// A running command.
pub struct Sandbox {
    pub(super) bubblewrap: Bubblewrap,
    pub(super) control: BufReader<Take<UnixStream>>,
    pub(super) group: Option<Arc<Group>>,
    pub(super) _root: Arc<Root>,
    pub(super) dismantling: TaskTracker,
    pub(super) started: Instant,
    pub(super) timeout: Duration,
    pub(super) is_computer: bool,
    pub landlock: bool,
    /// Present if the plan had addresses to listen on.
    pub sockets: Option<listen::Sockets>,
}

pub struct Outcome {
    pub ending: Ending,
    pub status: i32,
    pub wall_ms: u64,
    pub cpu_ms: u64,
    pub peak_memory_bytes: u64,
}

impl Outcome {
    pub fn never_started(ending: Ending) -> Self {
        Self { ending, status: KILLED, wall_ms: 0, cpu_ms: 0, peak_memory_bytes: 0 }
    }

    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited && self.status == 0
    }
}

impl Prepared {
    /// Returns once the init has confirmed that every layer is in place.
    pub async fn start(self) -> anyhow::Result<(Sandbox, Pipes)> {
        let Self { mut sandbox, descriptors, orders, listen, output } = self;
        if let Ok(Ok(Confined { landlock })) =
            timeout(START_TIMEOUT, sandbox.begin(descriptors, &orders, &listen)).await
        {
            sandbox.landlock = landlock;
            return Ok((sandbox, output));
        }
        let stderr = sandbox.bubblewrap.0.stderr.take();
        sandbox.stop().await;
        let mut complaint = Vec::new();
        if let Some(stderr) = stderr {
            let mut stderr = stderr.take(MAX_REPORT_BYTES);
            // A child that is stuck in the kernel keeps this open.
            let _ = timeout(BACKSTOP, stderr.read_to_end(&mut complaint)).await;
        }
        Err(anyhow!("the sandbox did not start: {}", String::from_utf8_lossy(&complaint).trim()))
    }

    pub async fn abandon(mut self) {
        self.sandbox.stop().await;
    }
}

impl Sandbox {
    /// For reading the command's use of resources while it runs.
    pub fn group(&self) -> Weak<Group> {
        self.group.as_ref().map(Arc::downgrade).unwrap_or_default()
    }

    /// Returns when the command has ended, hit a limit or been interrupted, and none of its processes is left.
    pub async fn wait(mut self, interruption: impl Future<Output = Ending>) -> Outcome {
        let group = self.group.clone();
        let limit_hit = || group.as_ref().and_then(|group| group.limit_hit());
        let watch_limits = async {
            loop {
                sleep(WATCH_INTERVAL).await;
                if let Some(ending) = limit_hit() {
                    break ending;
                }
            }
        };
        let (limit, has_limits) = (sleep(self.timeout), !self.is_computer);
        let time_limit = async {
            limit.await;
            sleep(LAST_LOOK).await;
        };
        let (ended, cut_short) = tokio::select! {
            biased;
            ended = self.receive::<Ended>() => (ended.ok(), None),
            ending = interruption => (None, Some(ending)),
            ending = watch_limits, if has_limits => (None, Some(ending)),
            () = time_limit => (None, Some(Ending::TimeLimit)),
        };
        // The init reports only once the command's processes are gone, and the cgroup must agree.
        let emptied = ended.is_some() && group.as_ref().is_some_and(|it| it.is_empty());
        if !emptied {
            self.stop().await;
        }

        let killed = Ended { status: KILLED, signalled: true, cpu_ms: 0, peak_memory_bytes: 0 };
        let ended = ended.unwrap_or(killed);
        let wall = self.started.elapsed();
        let by_itself = match ended.signalled {
            true if wall >= self.timeout + BACKSTOP => Ending::TimeLimit,
            true => Ending::Signalled,
            false => Ending::Exited,
        };
        let peak = group.as_ref().map(|group| group.peak_memory_bytes()).filter(|&peak| peak > 0);
        let outcome = Outcome {
            ending: cut_short.or_else(limit_hit).unwrap_or(by_itself),
            status: ended.status,
            wall_ms: wall.as_millis() as u64,
            cpu_ms: group.as_ref().map_or(ended.cpu_ms, |group| group.cpu_ms()),
            peak_memory_bytes: peak.unwrap_or(ended.peak_memory_bytes),
        };
        if emptied {
            self.dismantling.clone().spawn(async move {
                sleep(HEAD_START).await;
                self.stop().await;
            });
        }
        outcome
    }

    async fn begin(
        &mut self,
        given: Vec<OwnedFd>,
        orders: &Orders,
        listen: &[SocketAddr],
    ) -> anyhow::Result<Confined> {
        let line = serde_json::to_string(orders)? + "\n";
        let control = self.control.get_mut().get_mut();
        descriptors::send(control.as_fd(), &Vec::from_iter(given.iter().map(AsFd::as_fd)))?;
        // The output must end when the command does.
        drop(given);
        control.write_all(line.as_bytes()).await?;
        if orders.tunnel {
            let sockets = listen::inside(control, listen).await;
            self.sockets = Some(sockets.inspect_err(|cause| tracing::error!("{cause:#}"))?);
            control.write_all(&[0]).await?;
        }
        self.receive().await
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> anyhow::Result<T> {
        let mut line = String::new();
        self.control.read_line(&mut line).await?;
        Ok(serde_json::from_str(&line)?)
    }

    /// The init's death takes its whole pid namespace along, and bubblewrap exits only after that.
    async fn stop(&mut self) {
        // This fails only if the init is gone already.
        let _ = self.control.get_mut().get_mut().shutdown().await;
        // A busy command could keep the init from being scheduled, so it is not only asked.
        if let Some(group) = &self.group {
            group.kill_and_thaw();
        }
        if timeout(START_TIMEOUT, self.bubblewrap.0.wait()).await.is_err() {
            self.bubblewrap.kill();
        }
        while self.group.as_ref().is_some_and(|group| group.kill_and_thaw()) {
            sleep(Duration::from_millis(2)).await;
        }
    }
}

impl Bubblewrap {
    fn kill(&self) {
        // There is an id only until it is reaped, so this cannot hit another's group.
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Bubblewrap {
    fn drop(&mut self) {
        self.kill();
    }
}
