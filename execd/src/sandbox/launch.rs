//! What all sandboxes share, and starting bubblewrap for one.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, bail};
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::Command;
use tokio::sync::{Mutex, OnceCell};
use tokio_util::task::TaskTracker;

use super::bwrap::{self, Generation};
use super::cgroup::{self, Cgroups, Group};
use super::init::{self, FallbackLimits, Orders};
use super::plan::Plan;
use super::root::Root;
use super::running::{BACKSTOP, Bubblewrap, MAX_REPORT_BYTES, Pipes, Prepared, Sandbox};
use super::seccomp::Filters;
use crate::base::config::{self, MIB};
use crate::base::scratch::ScratchSpace;

pub struct Launcher {
    pub config: config::Sandbox,
    scratch: Arc<ScratchSpace>,
    cgroups: anyhow::Result<Arc<Cgroups>>,
    /// The binary may be in a folder that this account cannot enter, or since have been replaced.
    own_binary: File,
    tools: Option<Arc<File>>,
    filters: Filters,
    generation: OnceCell<Generation>,
    root: Mutex<Option<Arc<Root>>>,
    dismantling: TaskTracker,
}

impl Launcher {
    pub fn new(
        config: config::Sandbox,
        state: &Path,
        tools: &Path,
        scratch: Arc<ScratchSpace>,
    ) -> anyhow::Result<Self> {
        let own_binary = File::open("/proc/self/exe").context("cannot open /proc/self/exe")?;
        let missing = |error: &_| {
            tracing::warn!(
                "archives and documents cannot be read without {}: {error}",
                tools.display()
            )
        };
        let (generation, root, dismantling) = Default::default();
        Ok(Self {
            scratch,
            cgroups: Cgroups::adopt(state).map(Arc::new),
            own_binary,
            tools: File::open(tools).inspect_err(missing).ok().map(Arc::new),
            filters: Filters::compile(config.ptrace)
                .context("cannot compile the seccomp filters")?,
            config,
            generation,
            root,
            dismantling,
        })
    }

    /// `None` only if there is no usable cgroup and the operator has allowed for that.
    pub fn cgroups(&self) -> anyhow::Result<Option<&Arc<Cgroups>>> {
        match &self.cgroups {
            Ok(cgroups) => Ok(Some(cgroups)),
            Err(_) if self.config.allow_without_cgroup => Ok(None),
            Err(cause) => bail!("{cause:#}"),
        }
    }

    /// A computer must be frozen for each checkpoint.
    pub fn can_run_computers(&self) -> bool {
        self.cgroups.as_ref().is_ok_and(|cgroups| cgroups.can_freeze())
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
    pub async fn build(&self, plan: Plan) -> anyhow::Result<Prepared> {
        let (generation, root) = (self.generation().await?, self.root().await?);
        let started = Instant::now();
        let (cgroups, limits, computer) = (self.cgroups()?.cloned(), plan.limits, plan.computer);
        // The init joins it, so it can be made while bubblewrap starts.
        let group = tokio::task::spawn_blocking(move || {
            let group = cgroups.map(|cgroups| match computer {
                None => cgroups.create(limits),
                Some(total_bytes) => cgroups.create_computer(limits, total_bytes),
            });
            let group = group.transpose()?;
            let joins = group.as_ref().map(Group::joins).transpose()?.unwrap_or_default();
            std::io::Result::Ok((group.map(Arc::new), joins))
        });

        let (control, far_end) = std::os::unix::net::UnixStream::pair()?;
        control.set_nonblocking(true)?;
        let control = BufReader::new(UnixStream::from_std(control)?.take(MAX_REPORT_BYTES));
        // All goes through the standard descriptors: any other would take a hook, and so a fork.
        let bubblewrap = Command::new(&self.config.bubblewrap)
            .args(bwrap::arguments(&plan, root.path(), generation))
            .args(["/proc/self/fd/1", init::ARGUMENT])
            .stdin(OwnedFd::from(far_end))
            .stdout(self.own_binary.try_clone()?)
            .stderr(Stdio::piped())
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .spawn()
            .map(Bubblewrap)
            .context("cannot start bubblewrap")?;

        let (group, joins) = group.await?.context("cannot create a cgroup")?;
        let stdin = plan.stdin.map_or_else(|| File::open("/dev/null").map(OwnedFd::from), Ok)?;
        let ((out, stdout), (err, stderr)) = (pipe::pipe()?, pipe::pipe()?);
        let mut descriptors = vec![stdin, out.into_blocking_fd()?, err.into_blocking_fd()?];
        descriptors.extend(joins);

        let orders = Orders {
            argv: if computer.is_some() { Vec::new() } else { plan.argv },
            environment: plan.environment,
            max_file_bytes: plan.max_file_bytes,
            links: plan.links,
            writable: plan.writable.into_iter().map(|it| (it.mount.inside, it.links)).collect(),
            filters: match plan.writes_to_host {
                true => self.filters.without_set_id()?,
                false => self.filters.clone(),
            },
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
            is_computer: computer.is_some(),
            landlock: false,
            sockets: None,
        };
        Ok(Prepared {
            sandbox,
            descriptors,
            orders,
            listen: plan.listen,
            output: Pipes { stdout, stderr },
        })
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
        let (scratch, tools) = (self.scratch.clone(), self.tools.clone());
        let toolchains = self.config.toolchains.clone();
        let build = move || Root::build(&scratch, tools.as_deref(), &toolchains);
        let root = tokio::task::spawn_blocking(build).await??;
        Ok(cached.insert(Arc::new(root)).clone())
    }
}
