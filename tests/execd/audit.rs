//! The audit log.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bulkhead_proto::wire::{AuditRecord, AuditRequest};
use bulkhead_tests::{eventually, within};
use tokio_stream::StreamExt;

use super::{Site, assert_says};

const SMALL_FILES: &str = "[audit]\nfile_kib = 1";

async fn records(site: &Site, request: AuditRequest) -> Vec<AuditRecord> {
    let stream = site.execd.daemon().read_audit(request).await.unwrap().into_inner();
    stream.collect::<Result<_, _>>().await.unwrap()
}

fn files(site: &Site) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(site.state("audit")).unwrap().map(|it| it.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|it| it == "jsonl"));
    files.sort();
    files
}

async fn run_several(site: &Site) {
    for user in ["alice", "bob"].repeat(4) {
        site.execd.workspace(user, &format!("{user}-chat")).run("true").await;
    }
}

#[tokio::test]
async fn the_whole_command_is_on_record_while_it_runs() {
    let site = Site::start().await;
    let long = format!("# {}", "x".repeat(100_000));
    let running = site.chat().hold(&long).await;
    let [start] = &records(&site, AuditRequest::default()).await[..] else {
        panic!("not one record")
    };
    assert_eq!(
        [&start.event, &start.caller, &start.user, &start.workspace],
        ["start", "panel", "alice", "chat"]
    );
    assert!(start.argv[2].starts_with(&long));
    let (journal, chain) = (site.instance.log(), fs::read_to_string(&files(&site)[0]).unwrap());
    for text in [journal, chain] {
        assert!(start.digest.len() == 64 && text.contains(&start.digest) && !text.contains("xxx"));
    }

    let ran = running.cancel().await;
    let finish = records(&site, AuditRequest::default()).await.pop().unwrap();
    assert_eq!((finish.run, finish.ending.as_str(), finish.status), (start.run, "cancelled", 137));
    assert_eq!(finish.wall_ms, ran.finished.wall_ms);
}

#[tokio::test]
async fn a_command_that_cannot_be_recorded_does_not_run() {
    let site = Site::with(SMALL_FILES).await;
    let chat = site.chat();
    site.ctl(&["resume"]).await.ok();
    while fs::metadata(&files(&site)[0]).unwrap().len() < 1024 {
        site.ctl(&["resume"]).await.ok();
    }
    // The next record needs a new file, which execd's account then cannot make.
    std::os::unix::fs::chown(site.state("audit"), Some(0), None).unwrap();
    chat.try_run(chat.command("touch ran")).await.unwrap_err();
    assert!(!site.state("workspaces/chat/files/ran").exists());
}

#[tokio::test]
async fn records_are_filtered_and_followed_across_files() {
    let site = Site::with(SMALL_FILES).await;
    run_several(&site).await;
    assert!(files(&site).len() > 3);
    let numbers = async |request| {
        records(&site, request).await.iter().map(|it| it.number).collect::<Vec<_>>()
    };
    let all = records(&site, AuditRequest::default()).await;
    assert!(all.iter().map(|it| it.number).eq(1..=16));
    assert_eq!(
        numbers(AuditRequest { user: "alice".into(), last: 5, ..Default::default() }).await,
        [6, 9, 10, 13, 14]
    );
    assert_eq!(
        numbers(AuditRequest { workspace: "bob-chat".into(), last: 99, ..Default::default() })
            .await
            .len(),
        8
    );
    assert!(
        numbers(AuditRequest { since_ms: all[9].time_ms, ..Default::default() })
            .await
            .into_iter()
            .eq(10..=16)
    );

    let request = AuditRequest { last: 1, follow: true, ..Default::default() };
    let mut followed = site.execd.daemon().read_audit(request).await.unwrap().into_inner();
    assert_eq!(followed.next().await.unwrap().unwrap().number, 16);
    run_several(&site).await;
    for number in 17..=32 {
        assert_eq!(within("a record", followed.next()).await.unwrap().unwrap().number, number);
    }
}

#[tokio::test]
async fn verify_finds_any_edit_across_rotation_and_restarts() {
    let mut site = Site::with(SMALL_FILES).await;
    run_several(&site).await;
    site.instance.stop().await;
    let last = files(&site).pop().unwrap();
    fs::write(&last, fs::read_to_string(&last).unwrap() + "{\"record\":{\"torn by a cra").unwrap();
    site.restart().await;
    run_several(&site).await;
    assert_says(&site.ctl(&["audit", "verify"]).await.ok(), "Records 1 to 32 are intact");

    let files = files(&site);
    type Edit = fn(&str) -> String;
    let edits: [(usize, Edit, &str); 6] = [
        (1, |text| text.replacen("alice", "carol", 1), "altered"),
        (1, |text| text.split_once('\n').unwrap().1.into(), "removed"),
        (1, |text| format!("noise\n{text}"), "damaged"),
        (2, |_| String::new(), "removed"),
        (0, |_| String::new(), "had not expired"),
        (files.len() - 1, |_| String::new(), "are missing"),
    ];
    for (index, edit, words) in edits {
        let original = fs::read_to_string(&files[index]).unwrap();
        fs::write(&files[index], edit(&original)).unwrap();
        let printed = site.ctl(&["audit", "verify"]).await;
        assert_eq!(printed.status, 1);
        assert_says(&printed.stderr, words);
        fs::write(&files[index], original).unwrap();
    }
    let commands = site.state("audit/commands/bob-chat");
    for edited in [fs::read_to_string(&commands).unwrap().replace("true", "halt"), String::new()] {
        fs::write(&commands, edited).unwrap();
        assert_says(&site.ctl(&["audit", "verify"]).await.stderr, "record 3 is missing or altered");
    }
}

#[tokio::test]
async fn only_age_deletes_records_and_the_chain_says_so() {
    let site = Site::with(SMALL_FILES).await;
    run_several(&site).await;
    let before = files(&site);
    let long_ago = SystemTime::now() - Duration::from_secs(366 * 24 * 60 * 60);
    fs::File::open(&before[0]).unwrap().set_modified(long_ago).unwrap();
    run_several(&site).await;
    assert_eq!(files(&site)[0], before[1]);
    assert!(site.ctl(&["--json", "audit", "verify"]).await.json()["first"].as_u64().unwrap() > 1);
}

#[tokio::test]
async fn a_commands_text_outlasts_its_workspace_by_the_hold_and_no_longer() {
    let mut site = Site::start().await;
    let age = |site: &Site, name: &str| {
        let file = fs::File::open(site.state("audit/commands").join(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(25)).unwrap();
    };
    for name in ["kept", "lately", "long-ago"] {
        let workspace = site.execd.workspace("alice", name);
        workspace.run(&format!(": in-{name}")).await;
        age(&site, name);
        if name != "kept" {
            workspace.client().erase(workspace.target().unwrap()).await.unwrap();
        }
    }
    assert_says(&site.ctl(&["audit"]).await.ok(), "in-long-ago");

    age(&site, "long-ago");
    site.restart().await;
    let is_there = || site.state("audit/commands/long-ago").exists();
    eventually("the text to go", async || (!is_there()).then_some(())).await;
    // Its name can be used again.
    site.execd.workspace("alice", "long-ago").run(": in-reborn").await;
    let printed = site.ctl(&["audit"]).await.ok();
    for words in ["in-kept", "in-lately", "(erased)", "the commands of long-ago", "in-reborn"] {
        assert_says(&printed, words);
    }
    assert!(!printed.contains("in-long-ago") && printed.matches("in-reborn").count() == 1);
    assert_says(&site.ctl(&["audit", "verify"]).await.ok(), "Records 1 to 9 are intact");
}
