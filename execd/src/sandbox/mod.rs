//! Starts a command inside every layer, and sees to it that nothing is left when it ends.
//!
//! From the outside in: `cgroup`, `bwrap` with `root`, then `landlock` and `seccomp` by `init`.

mod bwrap;
pub mod cgroup;
pub mod hints;
pub mod init;
mod landlock;
pub mod listen;
pub mod plan;
mod root;
mod seccomp;
pub mod tunnel;

use std::net::SocketAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::Stdio;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use bulkhead_proto::wire::Ending;
use rustix::fs::{Mode, OFlags};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

pub use self::bwrap::Generation;
use self::cgroup::{Cgroups, Group};
use self::init::{Confined, Ended, FallbackLimits, KILLED, Orders};
use self::plan::Plan;
use self::root::Root;
use crate::config::{self, MIB};
use crate::scratch::ScratchSpace;
use crate::sys;

const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How long past its time limit the init ends a command that execd has not.
const BACKSTOP: Duration = Duration::from_secs(5);
const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// The most that is read from the init, or from a bubblewrap that failed.
const MAX_REPORT_BYTES: u64 = 4096;

pub struct Launcher {
    config: config::Sandbox,
    scratch: Arc<ScratchSpace>,
    cgroups: anyhow::Result<Cgroups>,
    /// The binary may be in a folder that this account cannot enter, or since have been replaced.
    own_binary: OwnedFd,
    generation: OnceCell<Generation>,
    root: Mutex<Option<Arc<Root>>>,
    dismantling: TaskTracker,
}

/// A sandbox whose init has not been told the command.
pub struct Vacant {
    sandbox: Sandbox,
    orders: Orders,
    listen: Vec<SocketAddr>,
    output: Pipes,
}

pub struct Pipes {
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
}

/// A running command.
pub struct Sandbox {
    bubblewrap: Child,
    control: BufReader<Take<UnixStream>>,
    group: Option<Arc<Group>>,
    _root: Arc<Root>,
    dismantling: TaskTracker,
    started: Instant,
    timeout: Duration,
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

impl Launcher {
    pub fn new(config: config::Sandbox, scratch: Arc<ScratchSpace>) -> anyhow::Result<Self> {
        let own_binary =
            rustix::fs::open("/proc/self/exe", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
                .context("cannot open /proc/self/exe")?;
        let (generation, root, dismantling) = Default::default();
        Ok(Self {
            config,
            scratch,
            cgroups: Cgroups::adopt(),
            own_binary,
            generation,
            root,
            dismantling,
        })
    }

    /// `None` only if there is no usable cgroup and the operator has allowed for that.
    pub fn cgroups(&self) -> anyhow::Result<Option<&Cgroups>> {
        match &self.cgroups {
            Ok(cgroups) => Ok(Some(cgroups)),
            Err(_) if self.config.allow_without_cgroup => Ok(None),
            Err(cause) => bail!("{cause:#}"),
        }
    }

    pub async fn generation(&self) -> anyhow::Result<Generation> {
        let ask = async || {
            let help = Command::new(&self.config.bubblewrap).arg("--help").output().await;
            let help = help.context("cannot start bubblewrap")?;
            Ok(Generation::from_help(&String::from_utf8_lossy(&help.stdout)))
        };
        self.generation.get_or_try_init(ask).await.copied()
    }

    /// The sandbox dies with the thread that calls this, so it must be one of the runtime's own.
    pub async fn build(&self, plan: Plan) -> anyhow::Result<Vacant> {
        let (generation, root) = (self.generation().await?, self.root().await?);
        let started = Instant::now();
        let group = self.cgroups()?.map(|cgroups| cgroups.create(plan.limits)).transpose();
        let group = group.context("cannot create a cgroup")?.map(Arc::new);
        let joins = group.as_deref().map(Group::joins).transpose()?.unwrap_or_default();

        let (control, far_end) = std::os::unix::net::UnixStream::pair()?;
        control.set_nonblocking(true)?;
        let control = BufReader::new(UnixStream::from_std(control)?.take(MAX_REPORT_BYTES));
        let ((out, stdout), (err, stderr)) = (pipe::pipe()?, pipe::pipe()?);
        let (out, err) = (out.into_blocking_fd()?, err.into_blocking_fd()?);
        let kept = [self.own_binary.try_clone()?, far_end.into(), out, err];
        let [binary, for_init @ ..] = kept.each_ref().map(|fd| fd.as_raw_fd().to_string());
        let mut command = Command::new(&self.config.bubblewrap);
        command.args(bwrap::arguments(&plan, root.path(), generation));
        command.arg(format!("/proc/self/fd/{binary}")).arg("init").args(for_init);
        command.env_clear().current_dir("/").process_group(0).kill_on_drop(true);
        command.stdin(plan.stdin.map_or_else(Stdio::null, Stdio::from));
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        sys::confine_before_exec(&mut command, joins, kept);
        let bubblewrap = command.spawn().context("cannot start bubblewrap")?;
        // It holds the far end of `control`, which must close when the sandbox dies.
        drop(command);

        let orders = Orders {
            argv: plan.argv,
            environment: plan.environment,
            max_file_bytes: plan.max_file_bytes,
            writable: plan.writable.into_iter().map(|it| (it.mount.inside, it.links)).collect(),
            tunnel: !plan.listen.is_empty(),
            backstop: plan.timeout + BACKSTOP,
            without_cgroup: group.is_none().then_some(FallbackLimits {
                memory_bytes: u64::from(plan.limits.memory_mib) * MIB,
                processes: u64::from(plan.limits.processes) + cgroup::OWN_PROCESSES,
            }),
        };
        let sandbox = Sandbox {
            bubblewrap,
            control,
            group,
            _root: root,
            dismantling: self.dismantling.clone(),
            started,
            timeout: plan.timeout,
            landlock: false,
            sockets: None,
        };
        Ok(Vacant { sandbox, orders, listen: plan.listen, output: Pipes { stdout, stderr } })
    }

    /// Removes what was made for sandboxes, once the last has ended.
    pub async fn release(&self) {
        self.dismantling.close();
        self.dismantling.wait().await;
        self.root.lock().await.take();
        if let Ok(cgroups) = &self.cgroups {
            cgroups.release();
        }
    }

    async fn root(&self) -> anyhow::Result<Arc<Root>> {
        let mut cached = self.root.lock().await;
        if let Some(root) = cached.as_ref().filter(|root| root.is_current()) {
            return Ok(root.clone());
        }
        let scratch = self.scratch.clone();
        let root = tokio::task::spawn_blocking(move || Root::build(&scratch)).await??;
        Ok(cached.insert(Arc::new(root)).clone())
    }
}

impl Vacant {
    /// Returns once the init has confirmed that every layer is in place.
    pub async fn start(self) -> anyhow::Result<(Sandbox, Pipes)> {
        let Self { mut sandbox, orders, listen, output } = self;
        if let Ok(Ok(Confined { landlock })) =
            timeout(START_TIMEOUT, sandbox.begin(&orders, &listen)).await
        {
            sandbox.landlock = landlock;
            return Ok((sandbox, output));
        }
        let stderr = sandbox.bubblewrap.stderr.take();
        sandbox.stop().await;
        let mut complaint = Vec::new();
        if let Some(stderr) = stderr {
            stderr.take(MAX_REPORT_BYTES).read_to_end(&mut complaint).await?;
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
        let time_limit = sleep(self.timeout);
        let (ended, cut_short) = tokio::select! {
            biased;
            ended = self.receive::<Ended>() => (ended.ok(), None),
            ending = interruption => (None, Some(ending)),
            ending = watch_limits => (None, Some(ending)),
            () = time_limit => (None, Some(Ending::TimeLimit)),
        };
        // The init reports only once the command's processes are gone, and the cgroup must agree.
        let vacated =
            ended.is_some() && group.as_ref().is_some_and(|it| it.current_use().processes == 0);
        if !vacated {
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
        if vacated {
            // The kernel takes milliseconds over the empty namespaces, which nobody need wait for.
            self.dismantling.clone().spawn(async move { self.stop().await });
        }
        outcome
    }

    async fn begin(&mut self, orders: &Orders, listen: &[SocketAddr]) -> anyhow::Result<Confined> {
        let line = serde_json::to_string(orders)? + "\n";
        let control = self.control.get_mut().get_mut();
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
            group.kill(self.bubblewrap.id());
        }
        if timeout(START_TIMEOUT, self.bubblewrap.wait()).await.is_err() {
            let _ = self.bubblewrap.kill().await;
        }
        while self.group.as_ref().is_some_and(|group| group.kill(None)) {
            sleep(Duration::from_millis(2)).await;
        }
    }
}
