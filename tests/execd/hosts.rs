//! Hosts that lack something, and the self-check that notices.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use bulkhead_advice::Finding;
use bulkhead_proto::wire::check::Outcome;
use bulkhead_proto::wire::{DoctorRequest, Ending};
use bulkhead_tests::execd::Execd;
use bulkhead_tests::{Process, binary, eventually, open_folder};
use nix::libc;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::Signal;
use rustix::thread::{Gid, Uid};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use tempfile::TempDir;
use tonic::Code;

use super::{Site, assert_refused, assert_says};

const EXECD_UID: u32 = 61_001;
const OPERATOR_GID: u32 = 61_002;
const STRANGER: u32 = 61_003;
const RLIMITS_ONLY: &str = "[sandbox]\nallow_without_cgroup = true";

/// execd started by hand, so without a cgroup of its own. Root stands in for the panel.
struct Alone {
    process: Process,
    folder: TempDir,
}

impl Alone {
    fn spawn(config: &str, uid: u32) -> Self {
        Self::spawn_in(open_folder(), config, uid)
    }

    fn spawn_in(folder: TempDir, config: &str, uid: u32) -> Self {
        chown(folder.path(), Some(uid), None).unwrap();
        fs::write(folder.path().join("execd.toml"), config).unwrap();
        // By descriptor, since the account may be unable to enter the build folder.
        let program = File::open(binary("bulkhead-execd")).unwrap();
        let mut command = Command::new(format!("/proc/self/fd/{}", program.as_raw_fd()));
        command.args(
            "serve --config execd.toml --state-dir state --run-dir run --panel-user root"
                .split(' '),
        );
        command.args(["--operator-group", &OPERATOR_GID.to_string()]);
        Self {
            process: Process::spawn(command.current_dir(folder.path()).uid(uid).gid(uid)),
            folder,
        }
    }

    fn socket(&self, name: &str) -> PathBuf {
        self.folder.path().join("run").join(name)
    }

    async fn connect(&self) -> Execd {
        let execd = Execd(bulkhead_proto::connect(&self.socket("exec.sock")).unwrap());
        execd.answering().await;
        execd
    }
}

async fn checks(execd: &Execd) -> BTreeMap<String, Finding> {
    let report = execd.daemon().doctor(DoctorRequest { fresh: true }).await.unwrap().into_inner();
    assert_eq!(report.ok, report.checks.iter().all(|check| check.outcome() != Outcome::Failed));
    report.checks.iter().map(|check| (check.id.clone(), check.into())).collect()
}

async fn assert_fails_closed(execd: &Execd, id: &str, fix: &str) {
    let checks = checks(execd).await;
    assert_eq!(checks[id].outcome, Outcome::Failed, "{checks:#?}");
    assert_says(&checks[id].fix, fix);
    let chat = execd.workspace("alice", "chat");
    assert_refused(
        chat.try_run(chat.command("true")).await,
        Code::FailedPrecondition,
        "self-check",
    );
    chat.write("files", "still work").await.unwrap();
}

/// A host that lacks one layer must not cost a command any other.
async fn assert_view_and_filter_hold(alone: &Alone, execd: &Execd) {
    let config = alone.folder.path().join("execd.toml");
    let script = format!(
        "touch /tmp/a && echo control; cat {config:?}; touch /usr/a /a && echo wrote
        unshare --user echo unshared; grep -c : /proc/net/dev; grep Seccomp: /proc/self/status"
    );
    let ran = execd.workspace("alice", "view").run(&script).await;
    assert_eq!(ran.stdout, "control\n1\nSeccomp:\t2\n");
    assert_says(&ran.stderr, "Function not implemented");
}

#[tokio::test]
async fn the_self_check_proves_every_layer() {
    let site = Site::start().await;
    let checks = checks(&site.execd).await;
    let passed = checks.values().filter(|it| it.outcome == Outcome::Passed && it.id != "tools");
    assert_eq!(
        passed.map(|check| check.id.as_str()).collect::<Vec<_>>().join(" "),
        "account cgroup cpu execd-network init landlock memory namespaces network processes seccomp time view"
    );
}

#[tokio::test]
async fn a_missing_or_weakened_bubblewrap_means_no_commands_until_it_is_fixed() {
    let folder = open_folder();
    let wrapper = folder.path().join("bwrap");
    let site = Site::with(&format!("[sandbox]\nbubblewrap = {wrapper:?}")).await;
    assert_fails_closed(&site.execd, "bubblewrap", "apt install bubblewrap").await;
    assert_eq!(site.ctl(&["doctor"]).await.status, 1);

    let install = |script: &str| {
        fs::write(&wrapper, format!("#!/bin/bash\n{script}\n")).unwrap();
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    };
    let real = "exec /usr/bin/bwrap";
    for (script, id, fix) in [
        (
            format!("{real} --unshare-uts \"${{@/#--unshare-all/--unshare-pid}}\""),
            "namespaces",
            "bubblewrap",
        ),
        (format!("{real} \"${{@/#--ro-bind/--bind}}\""), "view", "bubblewrap"),
        (
            "echo 'bwrap: setting up uid map: Permission denied' >&2".into(),
            "bubblewrap",
            "AppArmor",
        ),
        ("echo \"bwrap: Can't mount proc on /newroot/proc\" >&2".into(), "bubblewrap", "masked"),
    ] {
        install(&script);
        assert_fails_closed(&site.execd, id, fix).await;
    }
    install(&format!("{real} \"$@\""));
    site.ctl(&["doctor"]).await.ok();
    assert_eq!(site.chat().output("cat files").await, "still work");
}

#[tokio::test]
async fn without_a_cgroup_or_as_root_commands_are_refused() {
    let alone = Alone::spawn("", EXECD_UID);
    assert_fails_closed(&alone.connect().await, "cgroup", "allow_without_cgroup").await;
    let as_root = Alone::spawn(RLIMITS_ONLY, 0);
    assert_fails_closed(&as_root.connect().await, "account", "bulkhead up").await;
}

#[tokio::test]
async fn the_operator_can_opt_into_rlimits_alone() {
    let mut alone = Alone::spawn(RLIMITS_ONLY, EXECD_UID);
    let execd = alone.connect().await;
    assert_eq!(checks(&execd).await["cgroup"].outcome, Outcome::Warning);
    assert_view_and_filter_hold(&alone, &execd).await;
    let mut chat = execd.workspace("alice", "chat");
    (chat.limits.memory_mib, chat.limits.processes) = (64, 4);
    assert_says(&chat.run("python3 -c 'b\"x\" * 100_000_000'").await.stderr, "MemoryError");
    let crowd = "python3 -c 'import subprocess; [subprocess.Popen([\"sleep\", \"999\"]) for _ in range(9)]'";
    assert_says(&chat.run(crowd).await.stderr, "Resource temporarily unavailable");

    let _running = chat.hold("").await;
    alone.process.signal(Signal::SIGTERM);
    assert!(alone.process.exit().await.success());
}

#[tokio::test]
async fn without_landlock_links_are_refused_everywhere() {
    let without_landlock = || {
        let rules = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
        let (missing, arch) = (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH);
        let filter =
            SeccompFilter::new(rules, SeccompAction::Allow, missing, arch.try_into().unwrap());
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        Alone::spawn(&format!("{RLIMITS_ONLY}\nlinks = false"), EXECD_UID)
    };
    let alone = std::thread::spawn(without_landlock).join().unwrap();
    let execd = alone.connect().await;
    assert_eq!(checks(&execd).await["landlock"].outcome, Outcome::Warning);
    assert_view_and_filter_hold(&alone, &execd).await;

    let chat = execd.workspace("alice", "chat");
    let script = "for path in a /tmp/a; do ln -s b $path || mkfifo $path || echo refused; done
        python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"socket\")'";
    let ran = chat.run(script).await;
    assert_eq!(ran.stdout, "refused\nrefused\n");
    assert_says(&ran.notes(), "removed: \"socket\"");
    assert_eq!(chat.output("ls").await, "");
}

/// In a mount namespace of its own, so that the host never sees the small disk.
fn on_a_small_disk(size: &'static str) -> Alone {
    let spawn = move || {
        let (folder, none) = (open_folder(), None::<&str>);
        let (state, options) = (folder.path().join("state"), format!("{size},uid={EXECD_UID}"));
        fs::create_dir(&state).unwrap();
        unshare(CloneFlags::CLONE_NEWNS).unwrap();
        mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none).unwrap();
        mount(Some("tmpfs"), &state, Some("tmpfs"), MsFlags::empty(), Some(options.as_str()))
            .unwrap();
        Alone::spawn_in(folder, &format!("{RLIMITS_ONLY}\n[quota]\nfree_disk_mib = 64"), EXECD_UID)
    };
    std::thread::spawn(spawn).join().unwrap()
}

#[tokio::test]
async fn empty_files_cannot_use_up_the_disks_inodes() {
    let alone = on_a_small_disk("size=128m,nr_inodes=5000");
    let mut chat = alone.connect().await.workspace("alice", "chat");
    chat.limits.seconds = 999;
    let ran = chat.run("touch {1..5000}; sleep 999").await;
    assert_says(&ran.notes(), "keep 64 MiB of its disk free");
    assert_eq!(chat.output("touch a; ls").await, "a\n");
}

#[tokio::test]
async fn a_deleted_file_that_is_still_open_cannot_fill_the_disk() {
    let alone = on_a_small_disk("size=128m");
    let mut chat = alone.connect().await.workspace("alice", "chat");
    chat.limits.seconds = 999;
    chat.write("kept", "old").await.unwrap();
    let ran =
        chat.run("exec 3> hidden; rm hidden kept; head -c 80M /dev/zero >&3; sleep 999").await;
    assert_eq!(ran.ending(), Ending::Quota);
    assert_says(&ran.notes(), "keep 64 MiB of its disk free");
    assert_eq!(chat.output("cat kept").await, "old");
}

#[tokio::test]
async fn the_operator_socket_admits_root_execd_and_the_group_only() {
    let alone = Alone::spawn("", EXECD_UID);
    eventually("both sockets", async || {
        let mode = fs::metadata(alone.socket("operator.sock")).ok()?.permissions().mode();
        (mode & 0o777 == 0o666).then_some(())
    })
    .await;
    let admits = |socket: &str, uid: u32, gid: u32, other_group: u32| {
        let (uid, gid, socket) = (Uid::from_raw(uid), Gid::from_raw(gid), alone.socket(socket));
        let knock = move || {
            rustix::thread::set_thread_groups(&[Gid::from_raw(other_group)]).unwrap();
            rustix::thread::set_thread_res_gid(gid, gid, gid).unwrap();
            rustix::thread::set_thread_res_uid(uid, uid, uid).unwrap();
            // An HTTP/2 server speaks first.
            UnixStream::connect(socket).unwrap().read(&mut [0]).unwrap() == 1
        };
        std::thread::spawn(knock).join().unwrap()
    };
    assert!(admits("operator.sock", 0, 0, STRANGER));
    assert!(admits("operator.sock", EXECD_UID, STRANGER, STRANGER));
    assert!(admits("operator.sock", STRANGER, OPERATOR_GID, STRANGER));
    assert!(admits("operator.sock", STRANGER, STRANGER, OPERATOR_GID));
    assert!(!admits("operator.sock", STRANGER, STRANGER, STRANGER));
    assert!(!admits("exec.sock", STRANGER, OPERATOR_GID, OPERATOR_GID));
    assert!(!admits("exec.sock", EXECD_UID, EXECD_UID, EXECD_UID));
}

#[tokio::test]
async fn a_mistake_in_the_config_stops_execd_and_is_pointed_at() {
    let mut alone = Alone::spawn("[quota]\nworkspace_gib = 1", EXECD_UID);
    assert_eq!(alone.process.exit().await.code(), Some(1));
    for words in ["execd.toml", "line 2", "workspace_gib", "workspace_mib"] {
        assert_says(&alone.process.log(), words);
    }
}
