//! bulkheadctl.

use std::process::Stdio;

use bulkhead_proto::wire::{Empty, Ending};
use bulkhead_tests::{eventually, open_folder, within};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{Printed, Site, assert_says, ctl};

#[tokio::test]
async fn run_passes_on_output_and_status() {
    let site = Site::with("[quota]\nworkspace_entries = 5").await;
    let run = async |options: &[&str], script| {
        site.ctl(&[&["run", "--workspace", "new"], options, &["--", "sh", "-c", script]].concat())
            .await
    };
    let printed = run(&[], "printf out; echo err >&2; exit 42").await;
    assert_eq!(
        (printed.status, printed.stdout.as_str(), printed.stderr.as_str()),
        (42, "out", "err\n")
    );
    let printed = run(&["--timeout", "1"], "sleep 999").await;
    assert_eq!(printed.status, 124);
    assert_says(&printed.stderr, "time limit of 1 s");
    assert_eq!(run(&[], "touch 1 2 3 4 5 6").await.status, 137);

    let result = run(&["--json"], "echo hi | tee a").await.json();
    assert_eq!([&result["ending"], &result["stdout"]], ["exited", "hi\n"]);
    assert_eq!(result["changes"], json!([{ "path": "a", "kind": "added", "size": 3 }]));
    site.ctl(&["pause"]).await.ok();
    assert_eq!(run(&[], "true").await.status, 125);
}

#[tokio::test]
async fn ps_shows_live_use_and_kill_ends_a_command() {
    let site = Site::start().await;
    let running = site.chat().hold("head -c 20M /dev/zero > /tmp/a; sleep 999 &").await;
    let mut waiting = site.chat().start("true").await;
    waiting.next().await.unwrap();
    let runs = site.ctl(&["ps", "--json"]).await.json();
    assert_eq!([&runs[0]["user"], &runs[0]["workspace"]], ["alice", "chat"]);
    assert!(
        runs[0]["memory_bytes"].as_u64() > Some(20 << 20)
            && runs[0]["processes"].as_u64() > Some(1)
    );
    let table = site.ctl(&["ps"]).await.ok();
    let columns: Vec<_> =
        table.lines().map(|line| line.find("COMMAND").or(line.find("bash -c"))).collect();
    assert_eq!(columns, [columns[0]; 3], "{table}");
    assert_says(&table, "waiting (1)");

    site.ctl(&["kill", "--all"]).await.ok();
    let ran = running.finish().await.unwrap();
    assert_eq!(
        (ran.ending(), waiting.finish().await.unwrap().ending()),
        (Ending::KilledByOperator, Ending::KilledByOperator)
    );
    assert_says(&ran.notes(), "operator");
    assert_says(&site.ctl(&["audit"]).await.ok(), "kill    operator");
    let again = site.ctl(&["kill", &runs[0]["run"].to_string()]).await;
    assert_eq!(again.status, 1);
    assert_says(&again.stderr, "bulkheadctl ps");
}

#[tokio::test]
async fn workspaces_can_be_listed_and_read() {
    let site = Site::start().await;
    site.chat().write("docs/a.txt", "first").await.unwrap();
    site.chat().write("docs/a.txt", "\x1b exact\r\n").await.unwrap();
    site.ctl(&["run", "--workspace", "chat", "touch", "b"]).await.ok();

    let listed = site.ctl(&["--json", "workspaces", "--user", "alice"]).await.json();
    assert_eq!(
        [&listed[0]["bytes"], &listed[0]["entries"], &listed[0]["history_bytes"]],
        [9, 3, 5]
    );
    let table = site.ctl(&["ls", "-R", "chat"]).await.ok();
    assert!(table.lines().map(|line| line.rsplit(' ').next().unwrap()).eq([
        "PATH",
        "b",
        "docs/",
        "docs/a.txt"
    ]));
    assert_eq!(site.ctl(&["cat", "chat", "docs/a.txt"]).await.ok(), "\x1b exact\r\n");
    assert_eq!(site.ctl(&["cat", "chat", "docs/a.txt", "--checkpoint", "2"]).await.ok(), "first");
    assert_says(&site.ctl(&["ls", "caht"]).await.stderr, "no workspace caht");

    let make = "ln -s /etc/passwd notes; mkdir node_modules; touch node_modules/a";
    site.ctl(&["run", "--workspace", "chat", "--", "sh", "-c", make]).await.ok();
    let table = site.ctl(&["ls", "-R", "chat"]).await.ok();
    assert_says(&table, "notes -> /etc/passwd");
    assert_says(&table, "node_modules/ (rebuildable");
}

#[tokio::test]
async fn control_characters_never_reach_the_terminal_in_listings() {
    let site = Site::start().await;
    let hostile = "a\x1b[2J\r\x07\x7f\u{9b}\u{202e}z";
    site.chat().write(hostile, "").await.unwrap();
    let _running = site.chat().hold(&format!("# {hostile}")).await;
    let mut printed = vec![site.ctl(&["cat", "chat", &format!("{hostile}/z")]).await.stderr];
    for listing in [&["ls", "chat"][..], &["ps"], &["audit"]] {
        printed.push(site.ctl(listing).await.ok());
        printed.push(site.ctl(&[listing, &["--json"]].concat()).await.ok());
    }
    for text in &printed {
        assert_says(text, "[2J");
        assert!(text.chars().all(|c| c == '\n' || c == ' ' || c.is_ascii_graphic()), "{text:?}");
    }
    assert!(site.instance.log().chars().all(|c| c == '\n' || !c.is_control()));
    assert_eq!(site.ctl(&["ls", "chat", "--json"]).await.json()[0]["path"], hostile);
}

#[tokio::test]
async fn audit_takes_ages_and_dates_and_can_follow() {
    let site = Site::start().await;
    site.chat().run("echo first").await;
    for (since, lines) in [
        ("2h", 2),
        ("3 days", 2),
        ("2001-02-03", 2),
        ("2999-01-01 14:00", 0),
        ("2001-02-03T04:05:06Z", 2),
    ] {
        assert_eq!(
            site.ctl(&["audit", "--since", since]).await.ok().lines().count(),
            lines,
            "{since}"
        );
    }
    assert_eq!(site.ctl(&["audit", "--since", "soon"]).await.status, 2);

    let mut follow = ctl(&site.instance.operator_socket(), &["audit", "--follow", "--user", "bob"]);
    let mut follower = follow.stdout(Stdio::piped()).spawn().unwrap();
    site.execd.workspace("bob", "b").run("echo second").await;
    let line =
        within("a record", BufReader::new(follower.stdout.take().unwrap()).lines().next_line())
            .await;
    assert_says(&line.unwrap().unwrap(), "bob  b  bash -c \"echo second\"");
}

#[tokio::test]
async fn ending_bulkheadctl_ends_its_command() {
    let site = Site::start().await;
    let running = async |count| {
        let status = async || {
            site.execd
                .daemon()
                .status(Empty {})
                .await
                .ok()
                .filter(|it| it.get_ref().running == count)
        };
        eventually("the count of commands", status).await;
    };
    let arguments = ["run", "--workspace", "w", "--timeout", "999", "sleep", "999"];
    let child = ctl(&site.instance.operator_socket(), &arguments).spawn().unwrap();
    running(1).await;
    drop(child);
    running(0).await;
}

#[tokio::test]
async fn without_a_daemon_it_says_so_and_still_documents_itself() {
    let folder = open_folder();
    let socket = folder.path().join("operator.sock");
    let offline =
        async |arguments: &[&str]| Printed::from(ctl(&socket, arguments).output().await.unwrap());
    let printed = offline(&["status"]).await;
    assert_eq!(printed.status, 3);
    assert_says(&printed.stderr, "execd is not listening");
    assert_says(&offline(&["completions", "bash"]).await.ok(), "workspaces");
    assert_says(&offline(&["man"]).await.ok(), ".TH bulkheadctl 1");
    offline(&["man", "--out", folder.path().to_str().unwrap()]).await.ok();
    assert!(folder.path().join("bulkheadctl-audit-verify.1").exists());
}

#[tokio::test]
async fn a_refused_account_is_told_who_may_connect() {
    let site = Site::start().await;
    // To exec.sock, root is as much a stranger as anyone.
    let printed =
        Printed::from(ctl(&site.instance.exec_socket(), &["status"]).output().await.unwrap());
    assert_eq!(printed.status, 3);
    assert_says(&printed.stderr, "root and the operator group");
}

#[tokio::test]
async fn rm_erases_the_operators_workspace_and_no_chats() {
    let site = Site::start().await;
    site.chat().write("kept", "").await.unwrap();
    for workspace in ["own", "chat"] {
        site.ctl(&["run", "--workspace", workspace, "--", "touch", "file"]).await.ok();
    }
    site.ctl(&["rm", "own"]).await.ok();
    assert!(!site.state("workspaces/own").exists());
    assert_says(&site.ctl(&["rm", "own"]).await.stderr, "There is no workspace own");
    assert_says(&site.ctl(&["rm", "chat"]).await.stderr, "is a chat's");
    assert_eq!(site.chat().paths().await, ["file", "kept"]);
}
