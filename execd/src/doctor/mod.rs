//! The self-check: proves each layer by trying it in a real sandbox. A failure means no commands.
//!
//! It reports what it saw. The sentences and fixes are in `bulkhead-advice`, for its callers.

mod probe;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use bulkhead_proto::wire::check::Outcome::{Failed, Passed, Warning};
use bulkhead_proto::wire::{Check, Ending, Limits, Report, check};
use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;

pub use self::probe::Probe;
use self::probe::{Findings, HOG_MIB, THREADS, TOOLS};
use crate::base::config::MIB;
use crate::base::error::{Error, Result};
use crate::base::scratch::ScratchSpace;
use crate::sandbox::plan::{OWN_BINARY, Plan};
use crate::sandbox::{Generation, Launcher, Outcome};

/// After this a failed check is tried again, so that a fix needs no restart.
const RETRY_AFTER: Duration = Duration::from_secs(10);
const LIMITS: Limits = Limits { seconds: 60, memory_mib: 32, processes: 4, cpu_percent: 100 };
const SPIN_TIME: Duration = Duration::from_millis(80);
const SPIN_CPU_PERCENT: u32 = 25;
/// Far from both the limit and a whole CPU, since so short a run overshoots its share.
const SPIN_TOLERATED_PERCENT: u64 = 70;

pub struct Doctor {
    launcher: Arc<Launcher>,
    scratch: Arc<ScratchSpace>,
    last: Mutex<Option<(Instant, Arc<Report>)>>,
}

struct Trial {
    outcome: Outcome,
    stdout: Vec<u8>,
    landlock: bool,
}

impl Doctor {
    pub fn new(launcher: Arc<Launcher>, scratch: Arc<ScratchSpace>) -> Self {
        Self { launcher, scratch, last: Mutex::default() }
    }

    /// Waits for a check that is under way. Must run to its end, or a sandbox is cut off untidily.
    pub async fn report(&self, fresh: bool) -> Arc<Report> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        if let Some((made, report)) = &*last
            && (*made > asked || !fresh && (report.ok || made.elapsed() < RETRY_AFTER))
        {
            return report.clone();
        }
        let mut report = Report::default();
        let checks = self.examine(&mut report).await;
        for Check { id, seen, .. } in checks.iter().filter(|check| check.outcome() == Failed) {
            tracing::error!(
                "commands are refused, as the check \"{id}\" failed {seen:?}. `bulkheadctl doctor` \
                 has the fix."
            );
        }
        let ok = checks.iter().all(|check| check.outcome() != Failed);
        last.insert((Instant::now(), Arc::new(Report { ok, checks, ..report }))).1.clone()
    }

    pub async fn require_healthy(&self) -> Result<()> {
        match self.report(false).await.checks.iter().find(|check| check.outcome() == Failed) {
            None => Ok(()),
            Some(Check { id, .. }) => Err(Error::Refused(format!(
                "Commands cannot run, because the sandbox failed its self-check ({id}). An admin \
                 finds the fix in the sandbox settings, or with `bulkheadctl doctor`."
            ))),
        }
    }

    /// Adds to `report` what is installed.
    async fn examine(&self, report: &mut Report) -> Vec<Check> {
        let mut checks = vec![own_account(), own_network(), self.cgroup()];
        if checks.iter().any(|check| check.outcome() == Failed) {
            return checks;
        }
        let spin = Limits { cpu_percent: SPIN_CPU_PERCENT, ..LIMITS };
        let (layers, memory, processes, spin) = tokio::join!(
            self.try_probe("layers", LIMITS, None),
            self.try_probe("memory", LIMITS, None),
            self.try_probe("processes", LIMITS, None),
            self.try_probe("spin", spin, Some(SPIN_TIME)),
        );
        let all = async {
            let mut checks = self.layers(layers?, report).await?;
            checks.splice(0..0, self.limits(memory?.outcome, processes?.outcome, spin?.outcome));
            anyhow::Ok(checks)
        };
        checks.extend(
            all.await
                .unwrap_or_else(|error| vec![check("bubblewrap", Failed, [format!("{error:#}")])]),
        );
        checks
    }

    async fn try_probe(
        &self,
        probe: &str,
        limits: Limits,
        timeout: Option<Duration>,
    ) -> anyhow::Result<Trial> {
        let workspace = self.scratch.folder()?;
        let mut plan =
            Plan::new(vec![OWN_BINARY.into(), "probe".into(), probe.into()], limits, MIB);
        plan.timeout = timeout.unwrap_or(plan.timeout);
        plan.workspace = Some(workspace.path().to_owned());
        plan.show_programs(&self.launcher.config);
        let (sandbox, mut output) = self.launcher.build(plan).await?.start().await?;
        let (landlock, mut stdout) = (sandbox.landlock, Vec::new());
        let outcome = sandbox.wait(std::future::pending()).await;
        output.stdout.read_to_end(&mut stdout).await?;
        Ok(Trial { outcome, stdout, landlock })
    }

    fn cgroup(&self) -> Check {
        match self.launcher.cgroups() {
            Ok(Some(it)) => check("cgroup", Passed, [format!("{:?}", it.version())]),
            Ok(None) => warning("cgroup"),
            Err(cause) => check("cgroup", Failed, [cause]),
        }
    }

    fn limits(&self, memory: Outcome, processes: Outcome, spin: Outcome) -> Vec<Check> {
        let has_cgroup = self.launcher.cgroups().is_ok_and(|cgroups| cgroups.is_some());
        // An rlimit makes the attempt fail, where a cgroup ends the run.
        let stopped = |it: Outcome, ending| {
            verdict(if has_cgroup { it.ending == ending } else { it.status != 0 })
        };
        let mut checks = vec![
            check("memory", stopped(memory, Ending::MemoryLimit), [HOG_MIB, LIMITS.memory_mib]),
            check(
                "processes",
                stopped(processes, Ending::ProcessLimit),
                [THREADS, LIMITS.processes],
            ),
            proof("time", spin.ending == Ending::TimeLimit),
        ];
        if has_cgroup {
            checks.push(proof("cpu", spin.cpu_ms <= spin.wall_ms * SPIN_TOLERATED_PERCENT / 100));
        }
        checks
    }

    async fn layers(&self, trial: Trial, report: &mut Report) -> anyhow::Result<Vec<Check>> {
        let status = trial.outcome.status;
        let found: Findings = serde_json::from_slice(&trial.stdout)
            .map_err(|_| anyhow!("the probe reported nothing and ended with status {status}"))?;
        (report.programs, report.python_modules) = (found.programs, found.python_modules);
        let own = probe::namespaces().context("cannot read execd's namespaces")?;
        let apart = own.iter().all(|namespace| !found.namespaces.contains(namespace));
        let is_old = self.launcher.generation().await? == Generation::Old;
        Ok(vec![
            if apart && is_old { warning("namespaces") } else { proof("namespaces", apart) },
            proof("network", !found.has_network),
            proof("view", found.host_hidden && found.only_workspace_writable),
            proof("init", found.init_out_of_reach),
            match found.link_refused {
                true if !trial.landlock => warning("landlock"),
                refused => proof("landlock", refused),
            },
            proof("seccomp", found.calls_filtered),
            match found.missing_tools.is_empty() {
                true => check("tools", Passed, TOOLS),
                false => check("tools", Warning, found.missing_tools),
            },
        ])
    }
}

fn own_account() -> Check {
    let uid = rustix::process::geteuid().as_raw();
    check("account", verdict(uid != 0), [uid])
}

fn own_network() -> Check {
    match probe::has_network() {
        Ok(false) => proof("execd-network", true),
        _ => warning("execd-network"),
    }
}

fn verdict(held: bool) -> check::Outcome {
    if held { Passed } else { Failed }
}

fn proof(id: &str, held: bool) -> Check {
    check(id, verdict(held), None::<&str>)
}

fn warning(id: &str) -> Check {
    check(id, Warning, None::<&str>)
}

fn check(id: &str, outcome: check::Outcome, seen: impl IntoIterator<Item: ToString>) -> Check {
    let seen = seen.into_iter().map(|it| it.to_string()).collect();
    Check { id: id.into(), outcome: outcome.into(), seen }
}
