//! What lasts in a computer, and what a limit costs.

use bulkhead_proto::wire::computers_client::ComputersClient;
use bulkhead_proto::wire::job::Kind;
use bulkhead_proto::wire::reach_request::{Part, Port};
use bulkhead_proto::wire::{
    Command, ComputerState, Empty, Ending, Limits, Process, ReachRequest, TerminalSize, run_request,
};
use bulkhead_tests::eventually;
use bulkhead_tests::execd::Workspace;
use tokio_stream::StreamExt;
use tonic::{Code, Status};

use super::{MIB, Site, assert_refused, assert_says};

/// Holds this many MiB, and answers each line of its input.
fn holder(mib: u32) -> String {
    format!(
        "python3 -c 'import sys; held = b\"x\" * ({mib} << 20); print(\"up\")\nfor line in sys.stdin: print(\"got\", line)'"
    )
}

impl Site {
    pub(super) async fn inspect(&self, chat: &Workspace) -> Result<ComputerState, Status> {
        let mut computers = ComputersClient::new(self.execd.0.clone());
        Ok(computers.inspect(chat.target.clone()).await?.into_inner())
    }

    /// The reply to a request for `/`.
    pub(super) async fn get(&self, chat: &Workspace, port: u32) -> Result<String, Status> {
        let port = Part::Port(Port { target: chat.target(), port });
        let parts = [port, Part::Data("GET / HTTP/1.0\r\n\r\n".into())];
        let requests = tokio_stream::iter(parts.map(|part| ReachRequest { part: Some(part) }));
        let replies = ComputersClient::new(self.execd.0.clone()).reach(requests).await?;
        let data: Vec<_> = replies.into_inner().map(|it| it.unwrap().data).collect().await;
        Ok(String::from_utf8(data.concat()).unwrap())
    }
}

#[tokio::test]
async fn tmp_home_and_processes_last_until_the_computer_ends() {
    let (site, script) = (Site::start().await, "cat /tmp/a ~/b; pgrep -c sleep");
    let (chat, computer) = (site.chat(), site.chat().computer().await);
    let (ran, mut left) = chat
        .process("echo 1 > /tmp/a; echo 2 > ~/b; (sleep 0.3; echo late; exec sleep 999) & echo now")
        .await;
    assert_eq!((ran.ending(), ran.stdout.as_str()), (Ending::Exited, "now\n"));
    left.until_printed("late").await;
    assert_eq!(chat.process_output(script).await, "1\n2\n1\n");
    assert_eq!(chat.run(script).await.stdout, "0\n", "a command has a sandbox of its own");

    assert_eq!(computer.cancel().await.ending(), Ending::Cancelled);
    left.finish().await.unwrap();
    let process = chat.job(Kind::Process(Process::default()), "true");
    assert_refused(chat.try_run(process).await, Code::FailedPrecondition, "has just ended");
    let _computer = chat.computer().await;
    assert_eq!(chat.process(script).await.0.stdout, "0\n");
}

#[tokio::test]
async fn a_process_has_every_layer_and_cannot_end_the_computer() {
    let site = Site::start().await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    let layers = "grep -E '^(Cap|Seccomp|NoNewPrivs|SigBlk)' /proc/self/status; id; ls /proc/self/fd; ulimit -a; \
        cat /proc/1/environ 2>&1; touch /usr/a 2>&1; unshare -U true 2>&1; env | sort; true";
    let command = chat.command_with(Command { packages: true, ..Command::default() }, layers);
    assert_eq!(chat.process(layers).await.0.stdout, chat.try_run(command).await.unwrap().stdout);
    assert_eq!(
        chat.process("kill -9 -1; kill -9 1; kill -9 0").await.0.ending(),
        Ending::Signalled
    );
    let (missing, _) = chat.process("exec no-such-program").await;
    assert_eq!(missing.finished.status, 127);
    assert_eq!(chat.process_output("python -c 'print(6 * 7)'").await, "42\n");
}

#[tokio::test]
async fn a_process_that_started_in_a_crowd_gets_its_room_back() {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits = Limits { processes: 24, ..Limits::default() };
    let _computer = chat.computer().await;
    let crowd = chat.background("for i in {1..20}; do sleep 999 & done; echo up; wait").await;
    let script = "echo up; read; sleep 2; for i in {1..12}; do sleep 999 & done; echo grown; wait";
    let mut late = chat.background(script).await;
    crowd.cancel().await;
    late.type_in("\n").await;
    late.until_printed("grown").await;
    assert_eq!(late.cancel().await.ending(), Ending::Cancelled);
}

#[tokio::test]
async fn each_limit_ends_the_offending_process_and_no_other() {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits = Limits { memory_mib: 200, processes: 24, ..Limits::default() };
    let _computer = chat.computer().await;
    // Larger than the offender can get, so the kernel would choose it if left alone.
    let mut bystander = chat.background(&holder(120)).await;

    let (memory, _) = chat.process(&format!("{}; sleep 999", holder(150))).await;
    assert_eq!(memory.ending(), Ending::MemoryLimit);
    assert_says(&memory.notes(), "200 MiB");
    let (processes, _) = chat.process("for i in {1..40}; do sleep 999 & done; wait").await;
    assert_eq!(processes.ending(), Ending::ProcessLimit);
    chat.limits.seconds = 1;
    let (time, _) = chat.process("trap '' TERM; setsid sleep 999 & sleep 999").await;
    assert_eq!(time.ending(), Ending::TimeLimit);

    chat.limits.seconds = 0;
    assert_eq!(chat.process("pgrep -c sleep").await.0.stdout, "0\n");
    bystander.type_in("through\n").await;
    bystander.until_printed("got through").await;
    bystander.cancel().await;

    let mut small = chat.background(&holder(10)).await;
    let leak = chat.background(&format!("echo up; {}", holder(300))).await;
    assert_eq!(leak.finish().await.unwrap().ending(), Ending::MemoryLimit);
    small.type_in("through\n").await;
    small.until_printed("got through").await;
}

#[tokio::test]
async fn ports_and_memory_can_be_seen_and_chats_cannot_reach_each_others_ports() {
    let site = Site::start().await;
    let (chat, other) = (site.chat(), site.execd.workspace("alice", "other"));
    let _computers = (chat.computer().await, other.computer().await);
    chat.write("index.html", "mine").await.unwrap();
    let serve = |port, address| format!("echo up; exec python3 -m http.server {port} -b {address}");
    let _servers = (
        chat.background(&serve(8000, "127.0.0.1")).await,
        chat.background(&serve(8001, "::1")).await,
    );
    let big = chat.background(&holder(50)).await;

    let state = eventually("both ports", async || {
        site.inspect(&chat).await.ok().filter(|it| it.ports == [8000, 8001])
    })
    .await;
    assert!(
        (50..70).contains(&(state.process_memory_bytes[&big.number()] / MIB as u64)),
        "{state:?}"
    );
    assert!(state.memory_bytes > state.process_memory_bytes[&big.number()]);
    for port in [8000, 8001] {
        assert!(site.get(&chat, port).await.unwrap().ends_with("mine"));
    }

    assert!(site.inspect(&other).await.unwrap().ports.is_empty());
    assert_refused(site.get(&other, 8000).await, Code::NotFound, "port 8000");
    let knock = "exec 3<>/dev/tcp/127.0.0.1/8000";
    chat.process_output(knock).await;
    assert_says(&other.process(knock).await.0.stderr, "Connection refused");
    assert_says(&chat.run(knock).await.stderr, "Connection refused");
}

#[tokio::test]
async fn a_terminal_has_a_size_and_job_control_and_every_input_is_audited() {
    let site = Site::start().await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    let kind =
        Process { terminal: Some(TerminalSize { rows: 24, columns: 80 }), ..Process::default() };
    let mut terminal = chat.send(chat.job(Kind::Process(kind), "exec bash --norc")).await.unwrap();
    for key in ["stty", " size", "\r"] {
        terminal.type_in(key).await;
    }
    terminal.until_printed("24 80").await;
    terminal.send(run_request::Part::Resize(TerminalSize { rows: 30, columns: 100 })).await;
    terminal.type_in("sh -c 'stty size; exec sleep 999'\r").await;
    terminal.until_printed("30 100").await;
    terminal.type_in("\u{3}").await;
    terminal.until_printed("^C").await;
    terminal.type_in("read -sp $'Pass\\x77ord' word; echo got $word\r").await;
    terminal.until_printed("Password").await;
    for keys in ["sec", "ret\rtrue\r"] {
        terminal.type_in(keys).await;
    }
    terminal.until_printed("got secret").await;
    terminal.type_in("echo at$((1 + 1))\r").await;
    terminal.until_printed("at2").await;
    terminal.type_in("exit 3\r").await;
    assert_eq!(terminal.finish().await.unwrap().finished.status, 3);

    let piped = chat.background("echo up; cat; sleep 0.2; echo .").await;
    piped.type_in("no line end").await;
    piped.send(run_request::Part::InputEnd(Empty {})).await;
    piped.type_in("too late").await;
    assert_eq!(piped.finish().await.unwrap().stdout, "up\nno line end.\n");

    let log = site.ctl(&["audit", "--json"]).await.ok();
    let records = log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let inputs: Vec<_> =
        records.filter(|it| it["event"] == "input").map(|it| it["argv"][0].clone()).collect();
    assert_eq!(
        inputs,
        [
            "stty size\r",
            "sh -c 'stty size; exec sleep 999'\r",
            "\u{3}read -sp $'Pass\\x77ord' word; echo got $word\r",
            "[6 hidden bytes]\rtrue\r",
            "echo at$((1 + 1))\r",
            "exit 3\r",
            "no line end"
        ]
    );
    site.ctl(&["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn the_operator_sees_and_ends_a_process_or_its_computer() {
    let site = Site::start().await;
    let (chat, computer) = (site.chat(), site.chat().computer().await);
    let (first, second) =
        (chat.background(&holder(20)).await, chat.background("echo up; sleep 999").await);
    let listed = site.ctl(&["ps", "--json"]).await.json();
    let lanes: Vec<_> = listed.as_array().unwrap().iter().map(|it| &it["lane"]).collect();
    assert_eq!(lanes, ["computer", "background", "background"]);
    assert!(listed[1]["memory_bytes"].as_u64() > Some(19 << 20), "{listed}");

    site.ctl(&["kill", &first.number().to_string()]).await.ok();
    assert_eq!(first.finish().await.unwrap().ending(), Ending::KilledByOperator);
    assert_eq!(chat.process_output("pgrep -c sleep").await, "1\n");
    site.ctl(&["kill", &computer.number().to_string()]).await.ok();
    assert_eq!(computer.finish().await.unwrap().ending(), Ending::KilledByOperator);
    assert_eq!(second.finish().await.unwrap().ending(), Ending::ComputerEnded);
}
