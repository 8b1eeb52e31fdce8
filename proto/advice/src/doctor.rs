//! What each check of execd's self-check tried, and the fix if it did not pass.

use bulkhead_proto::wire::Check;
use bulkhead_proto::wire::check::Outcome::{self, Failed, Passed, Warning};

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

const NETWORK_FIX: &str =
    "Start Bulkhead with `bulkhead up` or its systemd units (PrivateNetwork=yes).";
const ACCOUNT_FIX: &str =
    "Start Bulkhead with `bulkhead up` or its systemd units, which use an account for execd.";

/// The programs whose Debian package has another name.
const PACKAGES: [(&str, &str); 4] = [
    ("node", "nodejs"),
    ("pdftotext", "poppler-utils"),
    ("soffice", "libreoffice-writer"),
    ("tesseract", "tesseract-ocr"),
];

#[derive(Debug)]
pub struct Finding {
    pub id: String,
    pub title: String,
    pub outcome: Outcome,
    /// What was tried and seen.
    pub detail: String,
    /// Empty if the check passed.
    pub fix: String,
}

impl From<&Check> for Finding {
    fn from(check: &Check) -> Self {
        let (outcome, (detail, fix)) = (check.outcome(), detail_and_fix(check));
        let fix = if outcome == Passed { String::new() } else { fix };
        Self { id: check.id.clone(), title: title(&check.id).into(), outcome, detail, fix }
    }
}

fn title(id: &str) -> &str {
    match id {
        "account" => "Unprivileged account",
        "execd-network" => "No network for execd",
        "cgroup" => "Control group",
        "bubblewrap" => "Starting a sandbox",
        "memory" => "Memory limit",
        "processes" => "Process limit",
        "time" => "Time limit",
        "cpu" => "CPU limit",
        "namespaces" => "Namespaces",
        "network" => "No network",
        "view" => "File system",
        "init" => "Init",
        "landlock" => "Landlock",
        "seccomp" => "System call filter",
        "tools" => "Programs and document tools",
        other => other,
    }
}

fn detail_and_fix(check: &Check) -> (String, String) {
    let seen = |index: usize| check.seen.get(index).map_or("", String::as_str);
    let (first, second, all) = (seen(0), seen(1), check.seen.join(", "));
    let say = |detail: &str, fix: &str| (detail.to_owned(), fix.to_owned());
    let proof = |claim: &str| match check.outcome() {
        Passed => say(&format!("{claim}."), ""),
        Warning | Failed => say(&format!("This did not hold: {claim}."), KERNEL_FIX),
    };
    match (check.id.as_str(), check.outcome()) {
        ("account", Passed) => proof(&format!("execd runs as uid {first}")),
        ("account", _) => say("execd runs as root, so commands would too.", ACCOUNT_FIX),
        ("execd-network", Passed) => proof("execd itself has no interface but loopback"),
        ("execd-network", _) => {
            say("execd itself can reach a network, though commands cannot.", NETWORK_FIX)
        }
        ("cgroup", Passed) => proof(&format!("execd has a cgroup of its own ({first})")),
        ("cgroup", Warning) => say("There is no usable cgroup, so only rlimits apply.", CGROUP_FIX),
        ("cgroup", Failed) => say(&format!("There is no usable cgroup: {first}."), CGROUP_FIX),
        ("bubblewrap", _) => say(&format!("A trial command failed: {first}."), start_fix(first)),
        ("memory", _) => {
            proof(&format!("A program that asks for {first} MiB is stopped at {second}"))
        }
        ("processes", _) => {
            proof(&format!("A program that starts {first} threads is stopped at {second}"))
        }
        ("time", _) => proof("An endless loop is stopped"),
        ("cpu", _) => proof("An endless loop is held to a share of one CPU"),
        ("namespaces", Warning) => say(
            "With bubblewrap before 0.8, seccomp alone bars new user namespaces.",
            "Upgrade bubblewrap, and restart execd.",
        ),
        ("namespaces", _) => proof("A command shares no namespace with execd"),
        ("network", _) => proof("A command has no interface but loopback"),
        ("view", _) => proof("Host files are hidden and system folders are read-only"),
        ("init", _) => proof("A command cannot read the sandbox's init"),
        ("landlock", Warning) => say(
            "The kernel has no usable Landlock, so commands can make FIFOs and sockets in a \
             workspace, and `links = false` refuses links everywhere.",
            "Use Linux 5.19 or later, with `landlock` in its `lsm=` boot option.",
        ),
        ("landlock", _) => proof("Special files can be kept out of a workspace"),
        ("seccomp", _) => proof("Forbidden system calls are refused"),
        ("tools", Passed) => proof(&format!("Commands can use {all}")),
        ("tools", _) => say(&format!("Commands cannot use {all}."), &install_fix(&check.seen)),
        (other, _) => proof(other),
    }
}

fn start_fix(cause: &str) -> &'static str {
    let known = START_FIXES.iter().find(|(signs, _)| signs.iter().any(|sign| cause.contains(sign)));
    known.map_or(KERNEL_FIX, |(_, fix)| fix)
}

fn install_fix(programs: &[String]) -> String {
    let packages = programs.iter().map(|program| {
        let named = PACKAGES.iter().find(|(it, _)| it == program);
        named.map_or(program.as_str(), |(_, package)| package)
    });
    format!(
        "Run `sudo apt install --no-install-recommends {}`.",
        Vec::from_iter(packages).join(" ")
    )
}
