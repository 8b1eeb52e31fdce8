//! Commands under execd's unit, whose restrictions reach into every sandbox.

use bulkhead_proto::wire::open_request::Host;
use bulkhead_proto::wire::tunnels_client::TunnelsClient;
use bulkhead_proto::wire::{Ending, Install, Job, OpenRequest, job, knock};
use bulkhead_tests::execd::Workspace;
use bulkhead_tests::within;

use crate::machine::{EXECD, execd, pid, property};

/// The calls of the sandbox's table that the unit refuses, as part of systemd's `@resources`, and
/// `ptrace`, which an operator must allow in both places.
const REFUSED_BY_THE_UNIT: [&str; 6] = [
    "ptrace",
    "sched_setaffinity",
    "sched_setparam",
    "sched_setscheduler",
    "setpriority",
    "setrlimit",
];

async fn workspace() -> Workspace {
    let mut workspace = execd().await.workspace("alice", "chat");
    workspace.limits.seconds = 600;
    workspace
}

pub async fn limits_end_the_command_and_spare_execd() {
    let (mut chat, execd) = (workspace().await, pid(EXECD));
    (chat.limits.memory_mib, chat.limits.processes) = (32, 4);
    let hog = chat.run("dd if=/dev/zero of=/dev/null bs=64M count=1").await;
    assert_eq!(hog.ending(), Ending::MemoryLimit, "{hog:?}");
    let crowd = chat.run("for i in {1..4}; do sleep 999 & done").await;
    assert_eq!(crowd.ending(), Ending::ProcessLimit, "{crowd:?}");
    assert_eq!(pid(EXECD), execd);
}

pub async fn ordinary_programs_work() {
    let script = r#"whoami; hostname; nice echo niced; ulimit -n 99
        touch a; chmod 700 a; cp -a a b; tar cf /tmp/all.tar a b; tar xf /tmp/all.tar -C /tmp
        python3 -S -c 'if True:
            import _multiprocessing, _socket, mmap, os
            server, client = _socket.socket(), _socket.socket()
            server.bind(("localhost", 8000)); server.listen(); client.connect(server.getsockname())
            _multiprocessing.SemLock(1, 1, 1, "/lock", True); os.openpty()
            mmap.mmap(-1, 4096, prot=mmap.PROT_WRITE | mmap.PROT_EXEC)
            print("python")'"#;
    assert_eq!(workspace().await.output(script).await, "sandbox\nsandbox\nniced\npython\n");
}

/// Without pip, which takes minutes under emulation.
pub async fn an_install_is_shown_to_later_commands() {
    let chat = workspace().await;
    let kind = Some(job::Kind::Install(Install { bundle: "installed".into(), venv: true }));
    let install = chat.command("mkdir /opt/venv/bin; ln -s /usr/bin/whoami /opt/venv/bin/me");
    let ran = chat.try_run(Job { kind, ..install }).await.unwrap();
    assert_eq!(ran.finished.status, 0, "{ran:?}");
    let later = Job { venv: "installed".into(), ..chat.command("me") };
    assert_eq!(chat.try_run(later).await.unwrap().stdout, "sandbox\n");
}

/// execd puts the address on the sandbox's own loopback, and nothing dials it for real.
pub async fn a_granted_address_answers() {
    let (chat, hosts) =
        (workspace().await, vec![Host { name: "192.0.2.7".into(), port: 80, gateway: false }]);
    let open = OpenRequest { tunnel: "granted".into(), hosts, ..OpenRequest::default() };
    let mut knocks = TunnelsClient::new(execd().await.0).open(open).await.unwrap().into_inner();
    let start = Job { tunnel: "granted".into(), ..chat.command("exec 3<>/dev/tcp/192.0.2.7/80") };
    let ran = chat.try_run(start).await.unwrap();
    assert_eq!(ran.finished.status, 0, "{ran:?}");
    let knock = within("a knock", knocks.message()).await.unwrap().unwrap();
    assert_eq!(knock.door, Some(knock::Door::Host(0)));
}

pub async fn the_unit_allows_the_calls_that_the_sandbox_does() {
    let allowed = property(EXECD, "SystemCallFilter");
    let table = include_str!("../../execd/src/sandbox/seccomp/table.rs");
    let words = table.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let calls = words.filter_map(|word| word.strip_prefix("SYS_"));
    let mut refused: Vec<_> =
        calls.filter(|call| !allowed.split(' ').any(|it| it == *call)).collect();
    refused.sort_unstable();
    assert_eq!(refused, REFUSED_BY_THE_UNIT);
}
