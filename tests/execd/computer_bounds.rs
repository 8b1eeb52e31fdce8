//! Nothing in a computer outlives it, and no caller holds more of them than the operator allows.

use bulkhead_proto::wire::computers_client::ComputersClient;
use bulkhead_proto::wire::job::Kind;
use bulkhead_proto::wire::{Empty, Ending, Job, Limits, Process, TerminalSize};
use bulkhead_tests::execd::{Running, Workspace};
use bulkhead_tests::footprint::{processes_named, sandbox_cgroups};
use bulkhead_tests::{Daemon, eventually};
use tonic::Code;

use super::{Site, assert_refused, assert_says};

/// A computer with a process that has left its session, and is known by `name`.
async fn busy_computer(chat: &Workspace, name: &str) -> (Running, Running) {
    let computer = chat.computer().await;
    let script =
        format!("setsid bash -c 'exec -a {name} sleep 999' & until pgrep -f ^{name}; do :; done");
    let (_, left) = chat.process(&script).await;
    assert_eq!(processes_named(name), 1);
    (computer, left)
}

#[tokio::test]
async fn nothing_left_running_survives_deletion_pause_a_successor_or_its_caller() {
    let site = Site::start().await;
    let (chat, execd) = (site.chat(), site.instance.pid(Daemon::Execd).await);
    let name = format!("left-in-{execd}-");
    let gone = async || {
        let is_gone = || processes_named(&name) == 0 && sandbox_cgroups(execd) == 0;
        eventually("the computer to go", async || is_gone().then_some(())).await;
    };

    let held = busy_computer(&chat, &name).await;
    chat.client().erase(chat.target.clone()).await.unwrap();
    assert_eq!(processes_named(&name), 0);
    assert_eq!(held.0.finish().await.unwrap().ending(), Ending::Cancelled);
    gone().await;

    let held = busy_computer(&chat, &name).await;
    site.ctl(&["pause"]).await.ok();
    assert_eq!(held.0.finish().await.unwrap().ending(), Ending::KilledByOperator);
    gone().await;
    assert_refused(chat.try_computer().await.map(drop), Code::FailedPrecondition, "paused");
    site.ctl(&["resume"]).await.ok();

    let first = busy_computer(&chat, &name).await;
    let (second, _left) = busy_computer(&chat, &name).await;
    assert_eq!(first.0.finish().await.unwrap().ending(), Ending::Cancelled);
    drop(second);
    gone().await;
}

#[tokio::test]
async fn a_killed_execd_takes_its_computers_along_even_frozen_ones() {
    let site = Site::start().await;
    let (chat, other) = (site.chat(), site.execd.workspace("bob", "other"));
    let name = format!("left-by-{}-", site.instance.pid(Daemon::Execd).await);
    let _frozen = (busy_computer(&chat, &format!("{name}a")).await, chat.hold("").await);
    let _running = busy_computer(&other, &format!("{name}b")).await;
    let _writer = other.background("echo kept > late; echo up; sleep 999").await;

    site.instance.crash(Daemon::Execd).await;
    site.execd.answering().await;
    eventually("the processes to die", async || (processes_named(&name) == 0).then_some(())).await;
    assert_eq!(other.output("cat late").await, "kept\n");
    assert_eq!(other.paths().await, ["late"]);
}

#[tokio::test]
async fn no_caller_holds_more_computers_processes_or_memory_than_the_caps() {
    let caps =
        "computers = { running = 3, running_per_user = 2, background = 1, memory_mib = 100 }";
    let site = Site::with(caps).await;
    let [a, b, c] = ["a", "b", "c"].map(|id| site.execd.workspace("alice", id));
    let [bob, carol] = ["bob", "carol"].map(|user| site.execd.workspace(user, user));
    let _held = (a.computer().await, b.computer().await, bob.computer().await);
    assert_refused(
        c.try_computer().await.map(drop),
        Code::ResourceExhausted,
        "already have 2 computers",
    );
    assert_refused(carol.try_computer().await.map(drop), Code::ResourceExhausted, "3 computers");

    let _only = a.background("echo up; sleep 999").await;
    let background = Kind::Process(Process { background: true, ..Process::default() });
    assert_refused(
        b.try_run(b.job(background, "true")).await,
        Code::ResourceExhausted,
        "background",
    );
    assert_says(&b.process("sleep 999 &").await.0.notes(), "What it left running was ended");
    assert_eq!(b.process("pgrep -c sleep").await.0.stdout, "0\n");

    // Each computer may have 512 MiB, and a process cannot ask for more or bring a bundle along.
    a.process_output("head -c 60M /dev/zero > /tmp/held").await;
    let greedy = Job {
        limits: Some(Limits { memory_mib: 4096, ..Limits::default() }),
        ..bob.job(Kind::Process(Process::default()), "python3 -c 'b\"x\" * (60 << 20)'")
    };
    let ran = bob.try_run(greedy.clone()).await.unwrap();
    assert_eq!(ran.ending(), Ending::MemoryLimit);
    assert_says(&ran.notes(), "all computers");
    let used =
        ComputersClient::new(site.execd.0.clone()).measure(Empty {}).await.unwrap().into_inner();
    assert_eq!((used.running, used.max_memory_bytes), (3, 100 << 20));
    assert!((55 << 20..100 << 20).contains(&used.memory_bytes), "{used:?}");
    assert_refused(
        bob.try_run(Job { helpers: "x".into(), ..greedy }).await,
        Code::InvalidArgument,
        "its computer",
    );
}

#[tokio::test]
async fn the_operator_can_show_a_toolchain_and_allow_tracing_of_all_but_the_init() {
    let toolchain = bulkhead_tests::open_folder();
    let (top, program) = (toolchain.path().display(), toolchain.path().join("bin/compile"));
    std::fs::create_dir(toolchain.path().join("bin")).unwrap();
    std::fs::write(&program, "#!/bin/sh\necho compiled with $TOOL_HOME\n").unwrap();
    std::fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let settings = format!(
        "[sandbox]\nptrace = true\ntoolchains = ['{top}']\nenvironment.TOOL_HOME = '{top}'"
    );
    let (site, plain) = tokio::join!(Site::with(&settings), Site::start());
    let (chat, _computer) = (site.chat(), site.chat().computer().await);

    assert_eq!(chat.process_output("compile").await, format!("compiled with {top}\n"));
    assert_says(&chat.process(&format!("touch {top}/x")).await.0.stderr, "Read-only");
    let seize = "python3 -c 'import ctypes, errno, subprocess
libc, child = ctypes.CDLL(None, use_errno=True), subprocess.Popen([\"sleep\", \"9\"])
for pid in child.pid, 1: print(libc.ptrace(0x4206, pid, 0, 0) and errno.errorcode[ctypes.get_errno()])
child.kill()'";
    assert_eq!(chat.process_output(seize).await, "0\nEPERM\n");
    assert_eq!(plain.chat().output(seize).await, "ENOSYS\nENOSYS\n");
}

#[tokio::test]
async fn one_users_input_cannot_fill_the_audit_log() {
    let site = Site::start().await;
    let (chat, bob) = (site.chat(), site.execd.workspace("bob", "other"));
    let _computers = (chat.computer().await, bob.computer().await);
    let sink = chat.background("echo up; cat > /dev/null").await;
    // The log takes six bytes for each.
    for _ in 0..86 {
        sink.type_in(&"\u{1}".repeat(1 << 16)).await;
    }
    assert_says(&sink.finish().await.unwrap().notes(), "32 MiB a day");
    assert!(site.state("audit/commands/chat").metadata().unwrap().len() < 32 << 20);

    // With the rest used up, not even keys without Enter get through.
    let sink = chat.background("echo up; cat > /dev/null").await;
    sink.type_in(&"\u{1}".repeat(14_500)).await;
    sink.type_in("too much").await;
    assert_says(&sink.finish().await.unwrap().notes(), "32 MiB a day");
    let terminal = Some(TerminalSize { rows: 24, columns: 80 });
    let process = Process { terminal, background: true, background_author: None };
    let job = chat.job(Kind::Process(process), "echo up; read -n 1; echo got");
    let mut terminal = chat.send(job).await.unwrap();
    terminal.until_printed("up").await;
    terminal.type_in("x").await;
    let ended = terminal.finish().await.unwrap();
    assert_says(&ended.notes(), "32 MiB a day");
    assert!(!ended.stdout.contains("got"));

    let mut echo = bob.background("echo up; cat").await;
    echo.type_in(&format!("{}end", "\u{1}".repeat(1 << 16))).await;
    echo.until_printed("end").await;
}
