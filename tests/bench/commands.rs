//! What execd adds to a command, beyond bubblewrap itself.

use std::path::Path;
use std::process::{Command, Stdio};

use bulkhead_proto::wire::{Ending, Start};
use bulkhead_tests::execd::{Execd, Workspace};
use bulkhead_tests::{Instance, binary, open_folder};

use crate::timing::{Samples, report};

/// The least that gives a command its own namespaces, `/usr` and a workspace.
const BARE: &str = "--unshare-all --unshare-user --disable-userns --die-with-parent --new-session \
    --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
    --proc /proc --dev /dev --tmpfs /tmp";

pub async fn run(rounds: u32) {
    let instance = Instance::start().await;
    let execd = Execd::connect(&instance).await;
    let (empty, full) = (execd.workspace("user", "empty"), execd.workspace("user", "full"));
    empty.output("true").await;
    full.output(
        "for i in {1..100}; do mkdir $i; for j in {1..100}; do echo $i $j > $i/$j; done; done",
    )
    .await;

    let bare_workspace = open_folder();
    let mut bare = Command::new("/usr/bin/bwrap");
    bare.args(BARE.split(' '))
        .arg("--bind")
        .arg(bare_workspace.path())
        .args(["/workspace", "/usr/bin/true"]);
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
    let [bare, grpc, ctl, with_files, find] = samples.each_ref().map(Samples::milliseconds);
    report("true through gRPC / bare bubblewrap", grpc, bare, 1.5);
    report("true through bulkheadctl / bare bubblewrap", ctl, bare, 2.0);
    let added = [0, 1].map(|at| with_files[at] - grpc[at]);
    report("added by 10,000 unchanged files / find", added, find, 1.5);
}

fn stat_everything(folder: &Path) -> Command {
    let mut find = Command::new("/usr/bin/find");
    find.arg(folder).args(["-size", "+1G"]);
    find
}

async fn execute(command: &mut Command) {
    assert!(command.stdin(Stdio::null()).status().unwrap().success());
}

async fn run_true(workspace: &Workspace) {
    let ran = workspace.try_run(Start { argv: vec!["true".into()], ..workspace.command("") }).await;
    assert_eq!(ran.map(|ran| (ran.ending(), ran.finished.status)).unwrap(), (Ending::Exited, 0));
}
