//! Twelve real projects: their own install, build and test commands, in a chat and on the host.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use bulkhead_tests::{Options, Site, open_folder};
use serde::Deserialize;
use serde_json::json;

const PROJECTS: &str = include_str!("projects.json");
/// The first fills the caches of both sides. The quickest of the others counts.
const ROUNDS: usize = 3;
/// Like a sandbox's account, it is not root, which some tests can tell.
const NOBODY: u32 = 65534;
/// Leaves the sources of `$2` in `project.tar`, by the manager `$1`.
const FETCH: &str = r#"set -e; rm -rf fetched; mkdir fetched; cd fetched
    case $1 in
    pip) python3 -m pip download -q --no-deps --no-binary "${2%%=*}" "$2" ;;
    npm) npm pack --silent "$2" ;;
    cargo) CARGO_HOME=$PWD/home cargo info -q "$2"; mv home/registry/cache/*/*.crate .; rm -r home ;;
    esac
    mv ./* ../project.tar"#;
const UNPACK: &str =
    "rm -rf project && mkdir project && tar -xf project.tar -C project --strip-components=1";

#[derive(Deserialize)]
struct Project {
    name: String,
    kind: String,
    from: [String; 2],
    commands: String,
    /// For `grep -E`: the words in which its tests give their results.
    results: String,
}

#[derive(Default)]
struct Side {
    seconds: Vec<f64>,
    results: Vec<String>,
}

pub async fn run(only: &[String]) {
    // A sandbox has a /tmp of its own, and cannot enter the home folder that holds the original.
    let toolchain = tempfile::Builder::new().prefix("bulkhead-").tempdir_in("/opt").unwrap();
    let copy = r#"cd "$(rustc --print sysroot)" && cp -r bin lib "$0" && chmod -R a+rX "$0""#;
    printed(Command::new("sh").args(["-c", copy]).arg(toolchain.path()));
    let execd_toml = Some(format!("sandbox.toolchains = [{:?}]", toolchain.path()));
    let site = Site::start_with(Options { execd_toml, ..Options::default() }).await;
    let limits =
        json!({ "seconds": 600, "memory_mib": 2048, "processes": 512, "cpu_percent": 200 });
    site.admin.change_settings(json!({ "commands": { "enabled": true, "limits": limits } })).await;

    println!(
        "| Project | With | Results | The same | Questions | Chat | Host | Ratio |\n{}|",
        "|---".repeat(8)
    );
    let is_chosen =
        |it: &Project| only.is_empty() || only.iter().any(|name| it.name.contains(name));
    for project in
        serde_json::from_str::<Vec<Project>>(PROJECTS).unwrap().into_iter().filter(is_chosen)
    {
        compare(&site, &project, toolchain.path()).await;
    }
}

async fn compare(site: &Site, project: &Project, toolchain: &Path) {
    let (home, chat) = (open_folder(), site.admin.new_chat().await);
    printed(
        Command::new("bash").args(["-c", FETCH, "fetch"]).args(&project.from).current_dir(&home),
    );
    std::os::unix::fs::chown(&home, Some(NOBODY), Some(NOBODY)).unwrap();
    let archive = std::fs::read(home.path().join("project.tar")).unwrap();
    site.admin.put_bytes(&format!("/chats/{chat}/files/project.tar"), archive).await.ok();

    let Project { name, kind, commands, results, .. } = project;
    let script = format!("(cd project && {commands}) > log 2>&1");
    let summary =
        format!("grep -oE '{results}' log | xargs | grep . || {{ echo FAILED; tail -20 log; }}");
    let (mut in_chat, mut on_host, mut questions) = (Side::default(), Side::default(), 0);
    for _ in 0..ROUNDS {
        let mut say = async |command: &str| {
            let (output, seconds, asked) = call(site, &chat, command).await;
            questions += asked;
            (output, seconds)
        };
        say(UNPACK).await;
        in_chat.seconds.push(say(&script).await.1);
        in_chat.results.push(say(&summary).await.0);

        let directly = |command: &str| {
            printed(host_shell(home.path(), toolchain).arg(format!("{command}; true")))
        };
        directly(UNPACK);
        let started = Instant::now();
        directly(&script);
        on_host.seconds.push(started.elapsed().as_secs_f64());
        on_host.results.push(directly(&summary));
    }
    site.admin.delete(&format!("/chats/{chat}")).await.ok();

    let due = on_host.results[0].trim();
    let is_same = !due.starts_with("FAILED") && in_chat.results.iter().all(|it| it.trim() == due);
    let [chat, host] =
        [&in_chat, &on_host].map(|it| it.seconds[1..].iter().copied().fold(f64::MAX, f64::min));
    let same = if is_same { "yes".into() } else { format!("no: {:#?}", in_chat.results) };
    println!(
        "| {name} | {kind} | {due} | {same} | {questions} | {chat:.1} s | {host:.1} s | {:.2}x |",
        chat / host
    );
}

/// Returns the output, the seconds from the start of the call to its checkpoint, and how many
/// questions were asked. The chat is polled, since a build may be silent for minutes.
async fn call(site: &Site, chat: &str, command: &str) -> (String, f64, usize) {
    site.script_call("run_command", json!({ "command": command }));
    site.admin.say(chat, "Go").await;
    for questions in 0.. {
        loop {
            let now = site.admin.open(chat).await;
            let reply = now["messages"].as_array().unwrap().last().unwrap();
            if let Some(approval) = now["approvals"].get(0) {
                site.admin.answer(approval, "chat").await.ok();
                break;
            } else if reply["status"] != "running" {
                let result = &reply["parts"][0]["result"];
                let seconds = result["duration_ms"].as_f64().unwrap() / 1000.0;
                return (result["output"].as_str().unwrap().into(), seconds, questions);
            }
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        }
    }
    unreachable!()
}

/// With the programs that a sandbox has, and a home folder whose caches last.
fn host_shell(home: &Path, toolchain: &Path) -> Command {
    let mut bash = Command::new("bash");
    let of_network = |name: &str| name.contains("CERT") || name.to_lowercase().ends_with("_proxy");
    bash.env_clear().envs(std::env::vars().filter(|(name, _)| of_network(name)));
    bash.env("PATH", format!("{}/bin:/usr/local/bin:/usr/bin:/bin", toolchain.display()));
    bash.env("HOME", home)
        .env("LANG", "C.UTF-8")
        .env("npm_package_config_node_gyp_nodedir", "/usr");
    bash.env("npm_config_audit", "false").env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
    bash.current_dir(home).uid(NOBODY).gid(NOBODY).arg("-c");
    bash
}

fn printed(command: &mut Command) -> String {
    let ran = command.output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8_lossy(&ran.stdout).into_owned()
}
