//! What execd adds to a command, beyond bubblewrap itself.

use std::path::Path;
use std::process::{Command, Stdio};

use bulkhead_proto::wire::{Ending, Job};
use bulkhead_tests::execd::{Execd, Workspace};
use bulkhead_tests::{Instance, binary, open_folder};

use crate::timing::{Samples, report_ratio};

/// The least that gives a command its own namespaces, `/usr` and a workspace.
const BARE: &str = "--unshare-all --unshare-user --disable-userns --die-with-parent --new-session \
    --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
    --proc /proc --dev /dev --tmpfs /tmp";

pub async fn run(rounds: u32, peers: Option<&Path>) {
    let instance = Instance::start().await;
    let execd = Execd::connect(&instance).await;
    let (empty, full) = (execd.workspace("user", "empty"), execd.workspace("user", "full"));
    empty.output("true").await;
    full.output(
        "for i in {1..100}; do mkdir $i; for j in {1..100}; do echo $i $j > $i/$j; done; done",
    )
    .await;

    let bare_workspace = open_folder();
    let mut bare = bare_bubblewrap(bare_workspace.path());
    let mut ctl = Command::new(binary("bulkheadctl"));
    ctl.arg("--socket").arg(instance.operator_socket());
    ctl.args(["run", "--workspace", "empty", "--", "true"]);
    let mut find = stat_everything(&instance.data_dir().join("execd/workspaces/full/files"));

    // In turn, so that a change in the machine's load falls on all of them alike.
    let mut samples: [Samples; 5] = Default::default();
    for _ in 0..rounds {
        samples[0].time(execute(&mut bare)).await;
        samples[1].time(run_true(&empty)).await;
        samples[2].time(execute(&mut ctl)).await;
        samples[3].time(run_true(&full)).await;
        samples[4].time(execute(&mut find)).await;
    }
    let [bare, grpc, ctl, with_files, find] = samples.each_ref().map(Samples::median);
    report_ratio("true through gRPC / bare bubblewrap", grpc, bare, "ms");
    report_ratio("true through bulkheadctl / bare bubblewrap", ctl, bare, "ms");
    report_ratio("added by 10,000 unchanged files / find", with_files - grpc, find, "ms");
    if let Some(folder) = peers {
        time_peers(folder, rounds.min(50), bare).await;
    }
}

async fn time_peers(folder: &Path, rounds: u32, bare: f64) {
    let home = open_folder();
    let peer = |program: &Path| {
        let mut command = Command::new(program);
        command.current_dir(home.path()).env("HOME", home.path());
        command
    };
    let mut codex = peer(&folder.join("node_modules/.bin/codex"));
    codex.args(["sandbox", "--", "true"]).stderr(Stdio::null());
    let codex = Samples::of(rounds, async || execute(&mut codex).await).await.median();
    report_ratio("codex sandbox / bare bubblewrap", codex, bare, "ms");

    let mut library = peer(Path::new("node"));
    library.args(["--input-type=module", "-e", include_str!("sandbox_runtime.mjs")]);
    let output = library.arg(folder).arg(rounds.to_string()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let median = String::from_utf8_lossy(&output.stdout).trim().parse().unwrap();
    report_ratio("sandbox-runtime as a library / bare bubblewrap", median, bare, "ms");
}

pub fn bare_bubblewrap(workspace: &Path) -> Command {
    let mut bare = Command::new("/usr/bin/bwrap");
    bare.args(BARE.split(' ')).arg("--bind").arg(workspace).args(["/workspace", "/usr/bin/true"]);
    bare
}

fn stat_everything(folder: &Path) -> Command {
    let mut find = Command::new("/usr/bin/find");
    find.arg(folder).args(["-size", "+1G"]);
    find
}

pub async fn execute(command: &mut Command) {
    assert!(command.stdin(Stdio::null()).status().unwrap().success());
}

async fn run_true(workspace: &Workspace) {
    let ran = workspace.try_run(Job { argv: vec!["true".into()], ..workspace.command("") }).await;
    assert_eq!(ran.map(|ran| (ran.ending(), ran.finished.status)).unwrap(), (Ending::Exited, 0));
}
