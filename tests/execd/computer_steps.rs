//! Checkpoints of a workspace that processes go on changing.

use bulkhead_proto::wire::checkpoints_client::CheckpointsClient;
use bulkhead_proto::wire::job::Kind;
use bulkhead_proto::wire::{Author, Ending, HistoryRequest, Process};
use bulkhead_tests::execd::Workspace;

use super::{Site, assert_says, changes};

impl Site {
    /// Each step's label and changes, once the background is settled.
    async fn steps(&self, chat: &Workspace) -> Vec<(String, Vec<String>)> {
        let request = HistoryRequest { target: chat.target(), after: 1, when_settled: true };
        let history = CheckpointsClient::new(self.execd.0.clone()).list_steps(request).await;
        let steps = history.unwrap().into_inner().steps.into_iter();
        steps.map(|it| (it.author.unwrap().label, changes(&it.step.unwrap()))).collect()
    }
}

#[tokio::test]
async fn what_changes_in_the_background_is_a_step_of_its_own() {
    let site = Site::start().await;
    let (chat, computer) = (site.chat(), site.chat().computer().await);
    let background_author = Some(Author { turn: 7, label: "later".into() });
    let kind = Kind::Process(Process { background: true, background_author, terminal: None });
    let script = "while read name; do touch $name; echo made $name; done";
    let mut maker = chat.send(chat.job(kind, script)).await.unwrap();
    let mut make = async |name: &str| {
        maker.type_in(&format!("{name}\n")).await;
        maker.until_printed(&format!("made {name}")).await;
    };

    make("a").await;
    assert_eq!(changes(&chat.process("touch b").await.0.step()), ["ADDED b"]);
    make("c").await;
    assert_eq!(changes(&chat.write("d", "").await.unwrap()), ["ADDED d"]);
    make("e").await;
    computer.cancel().await;
    assert_eq!(chat.paths().await, ["a", "b", "c", "d", "e"]);
    let labels: Vec<_> = site.steps(&chat).await.into_iter().map(|(label, _)| label).collect();
    assert_eq!(labels, ["later", "", "later", "", "later"]);
}

#[tokio::test]
async fn a_computer_is_frozen_while_a_command_runs_or_the_host_writes() {
    let site = Site::start().await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    let mut counter =
        chat.background("echo up; while :; do echo >> ticks; sleep 0.005; done").await;
    let still = "before=$(wc -l < ticks); sleep 0.3; test $before = $(wc -l < ticks)";
    chat.process_output("until [ -s ticks ]; do sleep 0.01; done").await;
    assert_eq!(chat.output(still).await, "");
    chat.process_output(": > ticks; until [ -s ticks ]; do sleep 0.01; done").await;

    // Nothing new starts in it either, even when it is empty.
    counter.cancel().await;
    let command = chat.hold("").await;
    let kind = Kind::Process(Process { background: true, ..Process::default() });
    counter = chat.send(chat.job(kind, "touch early; echo up")).await.unwrap();
    tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    assert_eq!(command.cancel().await.step().total_changes, 0);
    counter.until_printed("up").await;
}

#[tokio::test]
async fn a_live_process_swapping_folders_for_links_never_leads_execd_outside() {
    let site = Site::start().await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    let outside = bulkhead_tests::open_folder();
    std::fs::set_permissions(outside.path(), std::os::unix::fs::PermissionsExt::from_mode(0o777))
        .unwrap();
    std::fs::write(outside.path().join("secret"), "outside").unwrap();
    let swap = format!(
        "echo up; while :; do rm -rf d; ln -s {} d; rm -f d; mkdir d; echo inside > d/secret; done 2>/dev/null",
        outside.path().display()
    );
    let _swapper = chat.background(&swap).await;
    for round in 0..40 {
        let _ = chat.write("d/planted", "x").await;
        let _ = chat.delete("d/secret").await;
        let _ = chat.restore(2 + round / 2).await;
        assert_ne!(chat.read("d/secret").await.unwrap_or_default(), "outside");
    }
    let left: Vec<_> =
        std::fs::read_dir(outside.path()).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert_eq!(left, ["secret"]);
    assert!(site.steps(&chat).await.len() > 10);
}

#[tokio::test]
async fn writes_through_mmap_are_checkpointed() {
    let site = Site::start().await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    chat.write("data", "0").await.unwrap();
    let script = "python3 -c 'import mmap, sys
file = open(\"data\", \"r+b\"); mapped = mmap.mmap(file.fileno(), 1); print(\"up\")
for line in sys.stdin:
    mapped[:] = line[0].encode()
    if line[0] == \"3\": mapped.close()
    print(\"stored\", line)'";
    let mut writer = chat.background(script).await;
    for digit in ["1", "2", "3"] {
        writer.type_in(&format!("{digit}\n")).await;
        writer.until_printed(&format!("stored {digit}")).await;
        let checkpoint = chat.process("true").await.0.step().after;
        assert_eq!(chat.read_at("data", checkpoint).await.unwrap(), digit);
    }
}

#[tokio::test]
async fn a_background_process_over_quota_is_ended_and_undone_and_no_other() {
    let site = Site::with("quota.workspace_mib = 8").await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    chat.write("kept", "kept").await.unwrap();
    let mut waiting = chat.background("echo up; read; echo alive").await;
    let fill = "echo up; for ((i = 0; ; i++)); do head -c 1M /dev/zero > part$i; sleep 0.02; done";
    let filled = chat.background(fill).await.finish().await.unwrap();
    assert_eq!(filled.ending(), Ending::Quota);
    assert_says(&filled.notes(), "8 MiB");

    let (next, _) = chat.process("ls").await;
    assert_eq!(next.stdout, "kept\n");
    assert_says(&next.notes(), "undone");
    waiting.type_in("\n").await;
    waiting.until_printed("alive").await;
}
