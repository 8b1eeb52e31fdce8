//! The self-check: proves each layer by trying it in a real sandbox. A failure means no commands.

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
use crate::config::MIB;
use crate::error::{Error, Result};
use crate::sandbox::plan::{OWN_BINARY, Plan};
use crate::sandbox::{Generation, Launcher, Outcome};
use crate::scratch::ScratchSpace;

/// After this a failed check is tried again, so that a fix needs no restart.
const RETRY_AFTER: Duration = Duration::from_secs(10);
const LIMITS: Limits = Limits { seconds: 60, memory_mib: 32, processes: 4, cpu_percent: 100 };
const SPIN_TIME: Duration = Duration::from_millis(80);
const SPIN_CPU_PERCENT: u32 = 25;
/// Far from both the limit and a whole CPU, since so short a run overshoots its share.
const SPIN_TOLERATED_PERCENT: u64 = 70;

const CGROUP_FIX: &str = "Start Bulkhead with `bulkhead up` or its systemd units, which give execd \
    a cgroup of its own (Delegate=yes). In a container, mount /sys/fs/cgroup writable. As a last \
    resort, set allow_without_cgroup = true under [sandbox] in execd.toml.";
const KERNEL_FIX: &str = "Use the distribution's own kernel (5.11 or later) and bubblewrap package, \
    and check `bubblewrap` under [sandbox] in execd.toml.";

/// What bubblewrap says when it cannot start, and the cure.
const START_FIXES: &[(&[&str], &str)] = &[
    (&["cannot start bubblewrap"], "Install it: `sudo apt install bubblewrap`."),
    (&["cannot create a cgroup"], CGROUP_FIX),
    (
        &["cannot join the cgroup"],
        "With cgroup v2, use Linux 5.16 or a kernel with the fix for CVE-2021-4197.",
    ),
    (&["not merged into /usr"], "Merge it: `sudo apt install usrmerge`."),
    (
        &["uid map", "RTM_NEWADDR"],
        "On Ubuntu, AppArmor restricts user namespaces: load Bulkhead's profile for bulkhead-execd, \
         which the package installs. Elsewhere, mount /proc without `hidepid`.",
    ),
    (
        &["namespace"],
        "Allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`, and on older Debian \
         `sudo sysctl kernel.unprivileged_userns_clone=1`. In Docker, add `--security-opt \
         seccomp=unconfined`.",
    ),
    (
        &["mount proc"],
        "Parts of /proc are masked here. In Docker, add `--security-opt systempaths=unconfined`; in \
         a systemd unit, remove ProtectKernelTunables, ProtectKernelLogs and ProcSubset.",
    ),
    (&["Permission denied"], "Let execd's account enter every folder above its state folder."),
];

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
        let checks = self.examine().await;
        for check in checks.iter().filter(|check| check.outcome() == Failed) {
            tracing::error!(
                "commands are refused. {}: {} {}",
                check.title,
                check.detail,
                check.fix
            );
        }
        let ok = checks.iter().all(|check| check.outcome() != Failed);
        last.insert((Instant::now(), Arc::new(Report { ok, checks }))).1.clone()
    }

    pub async fn require_healthy(&self) -> Result<()> {
        match self.report(false).await.checks.iter().find(|check| check.outcome() == Failed) {
            None => Ok(()),
            Some(Check { title, .. }) => Err(Error::Refused(format!(
                "Commands cannot run, because the sandbox failed its self-check ({title}). An admin \
                 finds the fix in the sandbox settings, or with `bulkheadctl doctor`."
            ))),
        }
    }

    async fn examine(&self) -> Vec<Check> {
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
            let mut checks = self.layers(layers?).await?;
            checks.splice(0..0, self.limits(memory?.outcome, processes?.outcome, spin?.outcome));
            anyhow::Ok(checks)
        };
        checks.extend(all.await.unwrap_or_else(|error| vec![did_not_start(&error)]));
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
        plan.show_programs(self.launcher.config.node.as_deref());
        let (sandbox, mut output) = self.launcher.build(plan).await?.start().await?;
        let (landlock, mut stdout) = (sandbox.landlock, Vec::new());
        let outcome = sandbox.wait(std::future::pending()).await;
        output.stdout.read_to_end(&mut stdout).await?;
        Ok(Trial { outcome, stdout, landlock })
    }

    fn cgroup(&self) -> Check {
        let (outcome, detail) = match self.launcher.cgroups() {
            Ok(Some(it)) => {
                (Passed, format!("execd has a cgroup of its own ({:?}).", it.version()))
            }
            Ok(None) => (Warning, "There is no usable cgroup, so only rlimits apply.".into()),
            Err(cause) => (Failed, format!("There is no usable cgroup: {cause}.")),
        };
        check("cgroup", "Control group", outcome, &detail, CGROUP_FIX)
    }

    fn limits(&self, memory: Outcome, processes: Outcome, spin: Outcome) -> Vec<Check> {
        let has_cgroup = self.launcher.cgroups().is_ok_and(|cgroups| cgroups.is_some());
        // An rlimit makes the attempt fail, where a cgroup ends the run.
        let stopped =
            |it: Outcome, ending| if has_cgroup { it.ending == ending } else { it.status != 0 };
        let hog =
            format!("A program that asks for {HOG_MIB} MiB is stopped at {}", LIMITS.memory_mib);
        let crowd =
            format!("A program that starts {THREADS} threads is stopped at {}", LIMITS.processes);
        let share = spin.wall_ms * SPIN_TOLERATED_PERCENT / 100;
        let mut checks = vec![
            proof("memory", "Memory limit", &hog, stopped(memory, Ending::MemoryLimit)),
            proof("processes", "Process limit", &crowd, stopped(processes, Ending::ProcessLimit)),
            proof(
                "time",
                "Time limit",
                "An endless loop is stopped",
                spin.ending == Ending::TimeLimit,
            ),
        ];
        if has_cgroup {
            let claim = "An endless loop is held to a share of one CPU";
            checks.push(proof("cpu", "CPU limit", claim, spin.cpu_ms <= share));
        }
        checks
    }

    async fn layers(&self, trial: Trial) -> anyhow::Result<Vec<Check>> {
        let status = trial.outcome.status;
        let found: Findings = serde_json::from_slice(&trial.stdout)
            .map_err(|_| anyhow!("the probe reported nothing and ended with status {status}"))?;
        let own = probe::namespaces().context("cannot read execd's namespaces")?;
        let apart = own.iter().all(|namespace| !found.namespaces.contains(namespace));

        let mut namespaces =
            proof("namespaces", "Namespaces", "A command shares no namespace with execd", apart);
        if apart && self.launcher.generation().await? == Generation::Old {
            let detail = "With bubblewrap before 0.8, seccomp alone bars new user namespaces.";
            namespaces = check(
                "namespaces",
                "Namespaces",
                Warning,
                detail,
                "Upgrade bubblewrap, and restart execd.",
            );
        }
        let claim = "A link in the workspace is refused";
        let mut links = proof("landlock", "Landlock", claim, found.link_refused);
        if found.link_refused && !trial.landlock {
            let detail = "The kernel has no usable Landlock, so seccomp refuses links everywhere, \
                which breaks Python virtual environments.";
            let fix = "Use Linux 5.19 or later, with `landlock` in its `lsm=` boot option.";
            links = check("landlock", "Landlock", Warning, detail, fix);
        }
        let view = found.host_hidden && found.only_workspace_writable;
        Ok(vec![
            namespaces,
            proof(
                "network",
                "No network",
                "A command has no interface but loopback",
                !found.has_network,
            ),
            proof(
                "view",
                "File system",
                "Host files are hidden and system folders are read-only",
                view,
            ),
            proof(
                "init",
                "Init",
                "A command cannot read the sandbox's init",
                found.init_out_of_reach,
            ),
            links,
            proof(
                "seccomp",
                "System call filter",
                "Forbidden system calls are refused",
                found.calls_filtered,
            ),
            tools(&found.tools),
        ])
    }
}

fn own_account() -> Check {
    let (outcome, detail) = match rustix::process::geteuid().as_raw() {
        0 => (Failed, "execd runs as root, so commands would too.".into()),
        uid => (Passed, format!("execd runs as uid {uid}.")),
    };
    let fix =
        "Start Bulkhead with `bulkhead up` or its systemd units, which use an account for execd.";
    check("account", "Unprivileged account", outcome, &detail, fix)
}

fn own_network() -> Check {
    let (outcome, detail) = match probe::has_network() {
        Ok(false) => (Passed, "execd itself has no interface but loopback."),
        _ => (Warning, "execd itself can reach a network, though commands cannot."),
    };
    let fix = "Start Bulkhead with `bulkhead up` or its systemd units (PrivateNetwork=yes).";
    check("execd-network", "No network for execd", outcome, detail, fix)
}

fn tools(found: &[String]) -> Check {
    let missing = TOOLS.into_iter().filter(|(tool, _)| !found.iter().any(|it| it == tool));
    let (missing, packages): (Vec<_>, Vec<_>) = missing.unzip();
    let (outcome, detail) = match missing.is_empty() {
        true => (Passed, format!("Commands can use {}.", found.join(", "))),
        false => (Warning, format!("Commands cannot use {}.", missing.join(", "))),
    };
    let fix = format!("Run `sudo apt install --no-install-recommends {}`.", packages.join(" "));
    check("tools", "Programs and document tools", outcome, &detail, &fix)
}

fn did_not_start(error: &anyhow::Error) -> Check {
    let cause = format!("{error:#}");
    let known = START_FIXES.iter().find(|(signs, _)| signs.iter().any(|sign| cause.contains(sign)));
    let detail = format!("A trial command failed: {cause}.");
    check("bubblewrap", "Starting a sandbox", Failed, &detail, known.map_or(KERNEL_FIX, |it| it.1))
}

fn proof(id: &str, title: &str, claim: &str, held: bool) -> Check {
    match held {
        true => check(id, title, Passed, &format!("{claim}."), ""),
        false => check(id, title, Failed, &format!("This did not hold: {claim}."), KERNEL_FIX),
    }
}

fn check(id: &str, title: &str, outcome: check::Outcome, detail: &str, fix: &str) -> Check {
    let fix = if outcome == Passed { "" } else { fix };
    let [id, title, detail, fix] = [id, title, detail, fix].map(String::from);
    Check { id, title, outcome: outcome.into(), detail, fix }
}
