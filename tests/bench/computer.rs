//! What a command costs in a running computer, and what idle computers cost.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use bulkhead_proto::wire::job::Kind;
use bulkhead_proto::wire::{Ending, Job, Process};
use bulkhead_tests::execd::{Execd, Workspace};
use bulkhead_tests::{Daemon, Instance, Options, eventually, footprint, open_folder};
use nix::unistd::Pid;
use serde_json::json;

use crate::commands::{bare_bubblewrap, execute};
use crate::panel::Panel;
use crate::timing::{Samples, cpu_time, memory_mib, report_ratio};
use crate::{first_token, source};

const SHELL: &str = include_str!("../../panel/src/features/computers/inside/shell.sh");
const PACKAGES: &str = include_str!("../../panel/src/features/computers/inside/packages.sh");
const ENVIRONMENT: &str = include_str!("../../panel/src/features/computers/inside/environment.sh");
const CALLS_PER_TURN: usize = 11;
const IDLE_COMPUTERS: usize = 100;
const MEMORY_MIB: [(&str, f64); 2] =
    [("memory.usage_in_bytes", 1_048_576.0), ("memory.current", 1_048_576.0)];
const CPU_SECONDS: [(&str, f64); 2] = [("cpuacct.usage", 1e9), ("cpu.stat", 1e6)];
const IDLE: Duration = Duration::from_secs(20);

/// Open WebUI's Open Terminal, which runs commands without a sandbox.
struct OpenTerminal {
    _server: bulkhead_tests::Process,
    client: reqwest::Client,
    url: String,
}

pub async fn run(rounds: u32, open_terminal: Option<&Path>) {
    commands(rounds, open_terminal).await;
    let options = Options {
        execd_toml: Some("computers.running_per_user = 128".into()),
        ..Options::default()
    };
    let panel = Panel::start_with(options).await;
    panel.admin.change_settings(json!({ "commands": { "enabled": true, "confirm": false } })).await;
    model_rounds(&panel, rounds).await;
    idle(&panel, rounds).await;
}

async fn commands(rounds: u32, open_terminal: Option<&Path>) {
    let (instance, folder) = (Instance::start().await, open_folder());
    let execd = Execd::connect(&instance).await;
    let (empty, full) = (execd.workspace("user", "empty"), execd.workspace("user", "full"));
    let _computers = (empty.computer().await, full.computer().await);
    for workspace in [&empty, &full] {
        for (name, script) in
            [("shell", SHELL), ("packages", PACKAGES), ("environment", ENVIRONMENT)]
        {
            let script = script.replace("source /helpers/", "source /tmp/");
            workspace.process_output(&format!("cat > /tmp/{name}.sh <<'END'\n{script}END")).await;
        }
    }
    let fill = "mkdir node_modules; cd $_; for i in {1..500}; do mkdir $i; for j in {1..99}; do echo $j > $i/$j; done; done";
    full.process_output(fill).await;
    let peer = match open_terminal {
        Some(program) => Some(OpenTerminal::start(program, folder.path()).await),
        None => None,
    };

    // In turn, so that a change in the machine's load falls on all of them alike.
    let (mut bare, mut samples) = (bare_bubblewrap(folder.path()), <[Samples; 5]>::default());
    for _ in 0..rounds {
        samples[0].time(execute(&mut bare)).await;
        samples[1].time(run_true(&empty, false)).await;
        samples[2].time(run_true(&empty, true)).await;
        samples[3].time(run_true(&full, true)).await;
        if let Some(peer) = &peer {
            samples[4].time(peer.run_true()).await.unwrap();
        }
    }
    let [bare, alone, in_shell, with_modules] = [0, 1, 2, 3].map(|it| samples[it].median());
    report_ratio("true in a computer / bare bubblewrap", alone, bare, "ms");
    report_ratio("the same in bash, keeping its folder and variables", in_shell, bare, "ms");
    if peer.is_some() {
        report_ratio("true in Open Terminal / bare bubblewrap", samples[4].median(), bare, "ms");
    }
    println!("  added by a node_modules of 50,000 files: {:.2} ms", with_modules - in_shell);
}

/// `in_shell` starts it as the panel starts a model's command.
async fn run_true(workspace: &Workspace, in_shell: bool) {
    let job = workspace.job(Kind::Process(Process::default()), "true");
    let shell =
        [("BASH_ENV", "/tmp/shell.sh"), ("BULKHEAD_SHELL", "/tmp/state"), ("BULKHEAD_KEEP", "all")];
    let job = match in_shell {
        true => Job { environment: shell.map(|(name, it)| (name.into(), it.into())).into(), ..job },
        false => Job { argv: vec!["true".into()], ..job },
    };
    let ran = workspace.try_run(job).await.unwrap();
    assert_eq!((ran.ending(), ran.finished.status, ran.stderr.as_str()), (Ending::Exited, 0, ""));
}

/// From the end of a reply that calls `true` to the model's next request.
async fn model_rounds(panel: &Panel, rounds: u32) {
    let (folder, mut samples) = (open_folder(), <[Samples; 2]>::default());
    let mut bare = bare_bubblewrap(folder.path());
    while samples[1].count() < rounds as usize {
        let chat = panel.new_chat().await;
        panel.admin.turn(&chat, &source::calls(CALLS_PER_TURN)).await;
        // The first starts the computer.
        for gap in source::take_gaps().into_iter().skip(1) {
            samples[0].time(execute(&mut bare)).await;
            samples[1].push(gap);
        }
        panel.admin.delete(&format!("/chats/{chat}")).await.ok();
    }
    let [bare, round] = samples.each_ref().map(Samples::median);
    report_ratio("added to a model's round / bare bubblewrap", round, bare, "ms");
}

async fn idle(panel: &Panel, rounds: u32) {
    let execd = panel.instance.pid(Daemon::Execd).await;
    let memory = || memory_mib(panel.pid, "RssAnon") + of_cgroup(execd, MEMORY_MIB);
    let (first_token_before, memory_before) =
        (first_token::added(panel, 0, rounds).await, memory());
    let (mut starts, mut chats) = (Samples::default(), Vec::new());
    for _ in 0..IDLE_COMPUTERS {
        chats.push(panel.new_chat().await);
        panel.admin.turn(&chats[chats.len() - 1], &source::calls(1)).await;
        starts.push(source::take_gaps()[0]);
    }
    println!("  a round that starts a computer: {:.1} ms", starts.median());

    let cpu = || cpu_time(panel.pid).as_secs_f64() + of_cgroup(execd, CPU_SECONDS);
    let (cpu_before, began) = (cpu(), Instant::now());
    tokio::time::sleep(IDLE).await;
    let percent =
        (cpu() - cpu_before) / began.elapsed().as_secs_f64() * 100.0 / IDLE_COMPUTERS as f64;
    let mib = (memory() - memory_before) / IDLE_COMPUTERS as f64;
    println!("  each of {IDLE_COMPUTERS} idle computers: {mib:.2} MiB, {percent:.3}% of a core");
    let first_token = first_token::added(panel, 0, rounds).await;
    report_ratio(
        "added before the first token, with them / without",
        first_token,
        first_token_before,
        "ms",
    );
    for chat in chats {
        assert_eq!(panel.admin.get(&format!("/chats/{chat}/computer")).await.ok()["running"], true);
    }
}

/// The first number in a file of execd's cgroup, which covers execd, every sandbox, and what the
/// kernel holds for them. `files` has the name and the unit for version 1, then for version 2.
fn of_cgroup(execd: Pid, files: [(&str, f64); 2]) -> f64 {
    let (file, unit) = files[usize::from(Path::new("/sys/fs/cgroup/cgroup.controllers").exists())];
    let folders = footprint::cgroup_parents(execd);
    let text = folders.iter().find_map(|folder| fs::read_to_string(folder.join(file)).ok());
    text.unwrap().split_whitespace().find_map(|word| word.parse::<f64>().ok()).unwrap() / unit
}

impl OpenTerminal {
    async fn start(program: &Path, home: &Path) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new(program);
        command.args([
            "run",
            "--host",
            "127.0.0.1",
            "--api-key",
            "bench",
            "--port",
            &port.to_string(),
        ]);
        let peer = Self {
            _server: bulkhead_tests::Process::spawn(command.current_dir(home).env("HOME", home)),
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
            url: format!("http://127.0.0.1:{port}/execute?wait=10"),
        };
        eventually("Open Terminal to answer", async || peer.run_true().await.ok()).await;
        peer
    }

    async fn run_true(&self) -> reqwest::Result<()> {
        let request =
            self.client.post(&self.url).bearer_auth("bench").json(&json!({ "command": "true" }));
        let result: serde_json::Value = request.send().await?.json().await?;
        assert_eq!(result["exit_code"], 0, "{result}");
        Ok(())
    }
}
