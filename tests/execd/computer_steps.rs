//! Checkpoints of a workspace that processes go on changing.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use bulkhead_proto::wire::checkpoints_client::CheckpointsClient;
use bulkhead_proto::wire::job::Kind;
use bulkhead_proto::wire::{Author, Command, Ending, HistoryRequest, Process, TerminalSize};
use bulkhead_tests::execd::{Ran, Running, Workspace};
use tonic::Code;

use super::{MIB, Site, assert_says, changes};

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
    fs::set_permissions(outside.path(), Permissions::from_mode(0o777)).unwrap();
    fs::write(outside.path().join("secret"), "outside").unwrap();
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
        fs::read_dir(outside.path()).unwrap().map(|it| it.unwrap().file_name()).collect();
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

/// A person's, who has typed in it.
async fn terminal(chat: &Workspace) -> Running {
    let (terminal, label) = (Some(TerminalSize { rows: 24, columns: 80 }), "terminal".into());
    let background_author = Some(Author { turn: 0, label });
    let kind = Kind::Process(Process { terminal, background_author, background: true });
    let mut terminal = chat.send(chat.job(kind, "exec bash --norc")).await.unwrap();
    terminal.type_in("echo up$((1 + 1))\r").await;
    terminal.until_printed("up2").await;
    terminal
}

/// A model's command does `first`, the person types a line, and the command goes on with `then`.
async fn beside_a_terminal(chat: &Workspace, first: &str, typed: &str, then: &str) -> Ran {
    let terminal = terminal(chat).await;
    let script = format!(
        "{first}; echo up; until rm /tmp/typed 2> /dev/null; do sleep 0.01; done; sleep 0.02; {then}"
    );
    let mut command =
        chat.send(chat.job(Kind::Process(Process::default()), &script)).await.unwrap();
    command.until_printed("up").await;
    terminal.type_in(&format!("{typed}; touch /tmp/typed\r")).await;
    command.finish().await.unwrap()
}

#[tokio::test]
async fn what_a_person_saves_in_a_terminal_outlasts_a_command_that_goes_over_a_quota() {
    let site =
        Site::with("quota = { workspace_mib = 8, workspace_entries = 50, user_mib = 12 }").await;
    let floods = [
        "head -c 9M /dev/zero > old; cp old big",
        "mkdir many; touch many/{1..80}",
        "for part in {1..12}; do head -c 1M /dev/urandom > $part; done",
    ];
    for (index, flood) in floods.into_iter().enumerate() {
        let mut chat = site.execd.workspace(&format!("user{index}"), &format!("chat{index}"));
        chat.write("old", "old").await.unwrap();
        chat.write("notes", "first").await.unwrap();
        let _computer = chat.in_turn(1).computer().await;
        let typed = "echo second > notes; mkdir -p new/empty; echo third > new/draft";
        let ran = beside_a_terminal(&chat, "touch early", typed, flood).await;
        assert_eq!(ran.ending(), Ending::Quota, "{flood}");
        assert_says(&ran.notes(), "These were undone");
        let left = chat.output("cat old notes new/draft; ls -d new/empty early").await;
        assert_eq!(left, "oldsecond\nthird\nearly\nnew/empty\n", "{flood}");
        assert_eq!(chat.read_at("notes", ran.step().after).await.unwrap(), "second\n");
    }

    // Here it is the earlier version that leaves no room, which only settling finds.
    let mut chat = site.chat();
    chat.write("data", vec![1; 7 * MIB]).await.unwrap();
    let _computer = chat.in_turn(1).computer().await;
    let ran =
        beside_a_terminal(&chat, "head -c 6M /dev/zero > data", "echo mine > notes", ":").await;
    assert_eq!(ran.ending(), Ending::Quota);
    assert_eq!(chat.output("cat notes; wc -c < data").await, format!("mine\n{}\n", 7 * MIB));
}

#[tokio::test]
async fn a_quota_beside_a_terminal_costs_no_file_that_was_there_before() {
    let site = Site::with("quota.workspace_mib = 8").await;
    let mut chat = site.chat();
    for path in ["data.gz", "moved/in/a", "folder/b", "file", "hidden", "piped"] {
        chat.write(path, "x").await.unwrap();
    }
    let _computer = chat.in_turn(1).computer().await;
    let first = "mv moved out; rm -r data.gz folder file piped; touch folder; mkfifo piped
        mkdir file node_modules; mv hidden node_modules";
    let ran = beside_a_terminal(&chat, first, "echo mine > notes", "truncate -s 9M data").await;
    assert_eq!(ran.ending(), Ending::Quota);
    for named in ["and are back: \"data.gz\"", "\"node_modules\"", "\"data\""] {
        assert_says(&ran.notes(), named);
    }
    assert_eq!(changes(&ran.step()), ["ADDED notes", "ADDED out/in/a"]);
    let left = chat.output("cat data.gz moved/in/a folder/b file hidden piped notes").await;
    assert_eq!(left, "xxxxxxmine\n");
}

#[tokio::test]
async fn a_busy_terminal_is_ended_for_its_own_excess_and_not_for_anothers() {
    let site = Site::with("quota.workspace_mib = 8").await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    let mut terminal = terminal(&chat).await;
    terminal.type_in("until [ -e stop ]; do sleep 0.01; done; echo alive$((1 + 1))\r").await;
    let fill = "truncate -s 9M big; while :; do sleep 0.01; done";
    let filled = chat.background(&format!("echo up; {fill}")).await.finish().await.unwrap();
    assert_eq!(filled.ending(), Ending::Quota);
    chat.write("stop", "").await.unwrap();
    terminal.until_printed("alive2").await;

    terminal.type_in(&format!("echo mine > notes; {fill}\r")).await;
    assert_eq!(terminal.finish().await.unwrap().ending(), Ending::Quota);
    assert_eq!(chat.output("ls").await, "notes\nstop\n");
}

#[tokio::test]
async fn neither_a_step_beside_a_terminal_nor_the_end_of_a_turn_is_evicted() {
    let site = Site::with("quota.checkpoints = 1").await;
    let mut chat = site.chat();
    chat.in_turn(1).write("notes", "left by the turn").await.unwrap();
    chat.checkpoints().keep(chat.target.clone()).await.unwrap();
    let computer = chat.computer().await;
    let saved = beside_a_terminal(&chat, "touch made", "echo mine > notes", ":").await.step().after;
    computer.cancel().await;
    let _computer = chat.computer().await;
    for version in ["1", "2", "3", "4"] {
        chat.write("notes", version).await.unwrap();
    }
    assert_eq!(chat.read_at("notes", 2).await.unwrap(), "left by the turn");
    assert_eq!(chat.read_at("notes", saved).await.unwrap(), "mine\n");
    assert!(chat.read_at("notes", saved + 1).await.is_err());
}

#[tokio::test]
async fn a_job_in_a_terminal_stays_the_persons_after_a_models_command() {
    let site = Site::start().await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    let mut terminal = terminal(&chat).await;
    terminal.type_in("echo on$((1 + 1)); until [ -e go ]; do sleep 0.01; done; touch export; echo out$((1 + 1))\r").await;
    terminal.until_printed("on2").await;
    let background_author = Some(Author { turn: 7, label: "later".into() });
    let kind = Kind::Process(Process { background_author, ..Process::default() });
    chat.try_run(chat.job(kind, "ls")).await.unwrap();
    chat.write("go", "").await.unwrap();
    terminal.until_printed("out2").await;
    assert_eq!(site.steps(&chat).await[1], ("terminal".into(), vec!["ADDED export".into()]));
}

#[tokio::test]
async fn a_write_that_fails_does_not_undo_what_the_computer_does_next() {
    let site = Site::start().await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    let mut maker = chat.background("echo up; read; touch made; echo done; read").await;
    let set_mode = |mode| {
        fs::set_permissions(site.state("workspaces/chat/copies"), Permissions::from_mode(mode))
    };
    set_mode(0o500).unwrap();
    chat.write("half/upload", "text").await.unwrap_err();
    set_mode(0o700).unwrap();
    maker.type_in("\n").await;
    maker.until_printed("done").await;
    assert_eq!(chat.output("ls").await, "made\n");
}

#[tokio::test]
async fn an_approval_covers_rebuildable_folders_and_packages() {
    let site = Site::start().await;
    let (chat, _computer) = (site.chat(), site.chat().computer().await);
    chat.process_output(
        "mkdir -p node_modules/a /opt/packages/b; echo 0 | tee node_modules/a/x /opt/packages/b/x",
    )
    .await;
    let script = r#"python3 -c 'import mmap, os, sys
mapped = mmap.mmap(os.open("node_modules/a/x", os.O_RDWR), 1); mapped[0] = 49; print("up")
for number, line in enumerate(sys.stdin): exec(line); print("done", number)'"#;
    let mut process = chat.background(script).await;
    let changes = [
        ("os.system('touch /tmp/a node_modules/brief; rm node_modules/brief')", None),
        ("mapped[0] = 50", Some(Code::Aborted)),
        ("os.system('echo 1 > /opt/packages/b/x')", Some(Code::Aborted)),
        ("os.system('rm node_modules/a/x')", Some(Code::Aborted)),
    ];
    for (number, (change, refusal)) in changes.into_iter().enumerate() {
        let seen = chat.checkpoints().take_fingerprint(chat.target.clone()).await.unwrap();
        process.type_in(&format!("import time; time.sleep(0.02); {change}\n")).await;
        process.until_printed(&format!("done {number}")).await;
        let only_with_rebuildable = seen.into_inner().rebuildable;
        let command = Command { only_with_rebuildable, ..Command::default() };
        let ran = chat.try_run(chat.command_with(command, "true")).await;
        assert_eq!(ran.err().map(|it| it.code()), refusal, "{change}");
    }
}
