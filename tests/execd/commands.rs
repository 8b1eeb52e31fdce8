//! What a caller gets back from a command.

use bulkhead_proto::wire::{Ending, Job, Limits};
use tonic::Code;

use super::{Site, assert_refused, assert_says, changes};

#[tokio::test]
async fn a_result_has_the_output_status_use_and_changed_files() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("in.csv", "1\n2\n").await.unwrap();
    let script = "python3 -c 'x = b\"x\" * 50_000_000; sum(range(3_000_000))'
        wc -l < in.csv | tee out.txt; echo oops > /dev/stderr; exit 3";
    let ran = chat.run(script).await;

    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("2\n", "oops\n"));
    assert_eq!((ran.ending(), ran.finished.status), (Ending::Exited, 3));
    assert_eq!(
        ran.limits,
        Limits { seconds: 60, memory_mib: 512, processes: 64, cpu_percent: 100 }
    );
    assert!(ran.finished.peak_memory_bytes > 50_000_000 && ran.finished.cpu_ms > 0, "{ran:?}");
    assert_eq!((ran.step().before, ran.step().after), (2, 3));
    assert_eq!(changes(&ran.step()), ["ADDED out.txt"]);
    assert_eq!((ran.notes().as_str(), chat.read("out.txt").await.unwrap().as_str()), ("", "2\n"));
}

#[tokio::test]
async fn a_signal_is_told_apart_from_an_exit_status() {
    let site = Site::start().await;
    let (killed, exited) =
        (site.chat().run("kill -TERM $$").await, site.chat().run("exit 143").await);
    assert_eq!((killed.ending(), killed.finished.status), (Ending::Signalled, 143));
    assert_eq!((exited.ending(), exited.finished.status), (Ending::Exited, 143));
}

#[tokio::test]
async fn output_streams_and_a_cancelled_command_keeps_its_work() {
    let site = Site::start().await;
    let chat = site.chat();
    let running = chat.hold("echo half > work").await;
    assert_eq!(chat.read("work").await.unwrap(), "half\n", "reads do not wait for a command");
    let ran = running.cancel().await;
    assert_eq!(ran.ending(), Ending::Cancelled);
    assert_eq!(changes(&ran.step()), ["ADDED work"]);
}

#[tokio::test]
async fn a_write_waits_for_the_running_command() {
    let site = Site::start().await;
    let chat = site.chat();
    let running = chat.hold("echo command > shared").await;
    let writer = chat.clone();
    let write = tokio::spawn(async move { writer.write("shared", "upload").await.unwrap() });
    chat.list().await;
    let command = running.cancel().await.step();
    assert_eq!(write.await.unwrap().before, command.after);
    assert_eq!(chat.read_at("shared", command.after).await.unwrap(), "command\n");
    assert_eq!(chat.read("shared").await.unwrap(), "upload");
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let site = Site::start().await;
    let chat = site.chat();
    let ran =
        chat.try_run(Job { argv: vec!["no-such-tool".into()], ..chat.command("") }).await.unwrap();
    assert_eq!(ran.finished.status, 127);
    assert_says(&ran.stderr, "no-such-tool: command not found");
}

#[tokio::test]
async fn a_command_of_100_kb_runs_and_unusable_ones_are_refused() {
    let site = Site::start().await;
    let chat = site.chat();
    let text = "é\"\\\n".repeat(21_000);
    assert_eq!(chat.output(&format!("cat <<'END'\n{text}END")).await, text);

    let refused = async |start, words| {
        assert_refused(chat.try_run(start).await, Code::InvalidArgument, words)
    };
    refused(chat.command(&"#".repeat(500_000)), "Write it to a file").await;
    refused(chat.command("echo \0"), "NUL").await;
    refused(Job { argv: vec![], ..chat.command("") }, "empty").await;
    refused(Job { target: None, ..chat.command("true") }, "workspace").await;
}

#[tokio::test]
async fn a_script_without_a_first_line_runs_by_its_name() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.output("echo 'echo ran' > script; chmod +x script").await;
    let environment = [("PATH".into(), "/workspace".into())].into();
    let start = Job { argv: vec!["script".into()], environment, ..chat.command("") };
    assert_eq!(chat.try_run(start).await.unwrap().stdout, "ran\n");
}
