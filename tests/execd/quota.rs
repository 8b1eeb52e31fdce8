//! Disk limits. Going over one never costs a file that was there before.

use bulkhead_proto::wire::{Ending, FreeRequest, Install, Job, WriteRequest, job, write_request};
use bulkhead_tests::eventually;
use futures_util::StreamExt;
use futures_util::future::select_all;
use tonic::Code;

use super::{MIB, Site, assert_refused, assert_says};

#[tokio::test]
async fn a_command_over_quota_is_killed_while_it_runs_and_rolled_back() {
    let site = Site::with("[quota]\nworkspace_mib = 4\nworkspace_entries = 50\nfile_mib = 2").await;
    let mut chat = site.chat();
    chat.limits.seconds = 999;
    chat.output("mkdir folder; echo 1 > folder/deleted; echo 2 > edited; echo 3 > replaced").await;
    let damage = "rm -r folder replaced; echo more >> edited; mkdir replaced";
    for (script, words) in [
        ("for i in 1 2 3 4 5; do head -c 1M /dev/zero > $i; done", "limited to 4 MiB"),
        ("mkdir hidden; truncate -s 2M hidden/{1..3}; chmod 0 hidden", "limited to 4 MiB"),
        ("touch {1..60}", "limited to 50 files and folders"),
        ("cat /dev/zero > big", "A file is limited to 2 MiB"),
    ] {
        let ran = chat.run(&format!("{damage}; {script}; sleep 999")).await;
        assert_eq!((ran.ending(), ran.step().after), (Ending::Quota, 2));
        assert_says(&ran.notes(), words);
        assert_eq!(
            chat.output("ls | xargs; cat folder/deleted edited replaced").await,
            "edited folder replaced\n1\n2\n3\n"
        );
    }
    chat.output("head -c 2M /dev/zero > just-fits").await;
}

#[tokio::test]
async fn an_upload_over_a_limit_is_refused_and_the_old_file_stays() {
    let site = Site::with("[quota]\nworkspace_mib = 3\nworkspace_entries = 3\nfile_mib = 2").await;
    let chat = site.chat();
    chat.write("a", vec![1; 2 * MIB]).await.unwrap();
    chat.write("a", vec![2; 2 * MIB]).await.unwrap();
    chat.write("b", "old").await.unwrap();
    assert_refused(
        chat.write("a", vec![3; 2 * MIB + 1]).await,
        Code::ResourceExhausted,
        "file is limited to 2 MiB",
    );
    assert_refused(
        chat.write("b", vec![3; MIB + 1]).await,
        Code::ResourceExhausted,
        "limited to 3 MiB",
    );
    assert_refused(chat.write("c/d", "").await, Code::ResourceExhausted, "3 files and folders");
    assert_eq!(chat.output("ls; cat b").await, "a\nb\nold");
}

#[tokio::test]
async fn user_and_site_quotas_span_workspaces_and_restarts() {
    let mut site = Site::with("[quota]\nuser_mib = 3\nsite_mib = 5").await;
    let (first, second) =
        (site.execd.workspace("alice", "a1"), site.execd.workspace("alice", "a2"));
    let bob = site.execd.workspace("bob", "b");
    first.write("a", vec![1; 2 * MIB]).await.unwrap();
    site.restart().await;
    assert_refused(
        second.write("a", vec![1; 2 * MIB]).await,
        Code::ResourceExhausted,
        "Your workspaces together",
    );
    assert_says(&second.run("head -c 2M /dev/zero > a").await.notes(), "Your workspaces together");
    bob.write("a", vec![1; 3 * MIB]).await.unwrap();
    assert_refused(second.write("a", "1").await, Code::ResourceExhausted, "site's workspaces");

    first.client().erase(first.target.clone()).await.unwrap();
    second.write("a", vec![1; 2 * MIB]).await.unwrap();
}

#[tokio::test]
async fn a_models_intermediate_steps_in_any_workspace_make_way_for_a_users_files() {
    let site = Site::with("[quota]\nuser_mib = 4").await;
    let (mut old, new) =
        (site.execd.workspace("alice", "old"), site.execd.workspace("alice", "new"));
    let mut bob = site.execd.workspace("bob", "b");
    let (old, bob) = (old.in_turn(1), bob.in_turn(1));
    for version in 1..=3 {
        bob.write("a", vec![version; MIB]).await.unwrap();
        old.write("a", vec![version; MIB]).await.unwrap();
    }
    new.write("a", vec![9; 2 * MIB]).await.unwrap();

    assert_refused(old.restore(2).await, Code::FailedPrecondition, "evicted");
    assert_eq!(std::fs::read_dir(site.state("workspaces/old/copies")).unwrap().count(), 2);
    assert_eq!(old.read_at("a", 3).await.unwrap().as_bytes()[0], 2);
    bob.restore(2).await.unwrap();
}

#[tokio::test]
async fn room_is_made_where_it_is_needed_and_from_the_largest_versions() {
    let site = Site::with("[quota]\nuser_mib = 4").await;
    let (mut quiet, mut busy) = (site.execd.workspace("alice", "quiet"), site.chat());
    for chat in [quiet.in_turn(1), busy.in_turn(1)] {
        for text in ["draft", "final"] {
            chat.write("note", text).await.unwrap();
        }
    }
    for version in 0..8 {
        busy.write("log", vec![version; MIB]).await.unwrap();
    }
    assert_refused(busy.restore(4).await, Code::FailedPrecondition, "evicted");
    for chat in [quiet, busy] {
        assert_eq!(chat.read_at("note", 2).await.unwrap(), "draft");
    }
}

#[tokio::test]
async fn work_elsewhere_does_not_evict_where_a_turn_began() {
    let mut site = Site::with("[quota]\nuser_mib = 4").await;
    let mut busy = site.execd.workspace("alice", "busy");
    let began = busy.in_turn(1).write("a", vec![1; 2 * MIB]).await.unwrap().after;
    busy.in_turn(2).delete("a").await.unwrap();
    site.restart().await;
    let elsewhere = site.execd.workspace("alice", "other").write("a", vec![2; 3 * MIB]).await;
    assert_refused(elsewhere, Code::ResourceExhausted, "kept for undo");
    assert_eq!(busy.read_at("a", began).await.unwrap().len(), 2 * MIB);
}

#[tokio::test]
async fn unfinished_uploads_count_against_the_user_until_they_end() {
    use write_request::{Header, Part};
    let site = Site::with("[quota]\nuser_mib = 2\nfile_mib = 1").await;
    let chat = site.execd.workspace("alice", "chat");
    let stall = |_| {
        let header = Header { target: chat.target(), path: "a".into(), ..Header::default() };
        let data = std::iter::repeat_n(Part::Data(vec![0; MIB / 16].into()), 16);
        let parts = [Part::Header(header)].into_iter().chain(data);
        let requests = tokio_stream::iter(parts.map(|part| WriteRequest { part: Some(part) }));
        let mut client = chat.client();
        let endless = requests.chain(tokio_stream::pending());
        tokio::spawn(async move { client.write(endless).await })
    };
    let (refused, _, stalled) = select_all((0..3).map(stall)).await;
    assert_refused(refused.unwrap(), Code::ResourceExhausted, "2 MiB");
    site.execd.workspace("bob", "b").write("a", vec![0; MIB]).await.unwrap();
    stalled.iter().for_each(|upload| upload.abort());
    eventually("room for an upload", async || chat.write("a", vec![0; MIB]).await.ok()).await;
}

#[tokio::test]
async fn a_workspace_over_budget_gets_no_commands_but_can_delete() {
    let mut site = Site::start().await;
    let chat = site.chat();
    for name in ["a", "b", "c"] {
        chat.write(name, vec![1; 2 * MIB]).await.unwrap();
    }
    std::fs::write(
        site.instance.data_dir().join("execd.toml"),
        "[quota]\nworkspace_mib = 3\nfile_mib = 1",
    )
    .unwrap();
    site.restart().await;
    for name in ["a", "b"] {
        assert_refused(
            chat.try_run(chat.command("")).await,
            Code::ResourceExhausted,
            "until there is room",
        );
        chat.delete(name).await.unwrap();
    }
    assert_eq!(chat.output("wc -c *").await, "2097152 c\n");
}

#[tokio::test]
async fn the_free_disk_floor_stops_commands_and_uploads_but_not_deletion() {
    let mut site = Site::start().await;
    let chat = site.chat();
    chat.write("a", "1").await.unwrap();
    std::fs::write(
        site.instance.data_dir().join("execd.toml"),
        "[quota]\nfree_disk_mib = 4000000000",
    )
    .unwrap();
    site.restart().await;
    for contents in ["2", ""] {
        assert_refused(
            chat.write("b", contents).await,
            Code::ResourceExhausted,
            "of its disk free",
        );
    }
    let folder = chat.client().make_folder(chat.at("b")).await;
    assert_refused(folder, Code::ResourceExhausted, "of its disk free");
    assert_refused(
        chat.try_run(chat.command("")).await,
        Code::ResourceExhausted,
        "of its disk free",
    );
    assert_refused(
        site.execd.publish("skill", &[("a", "1")]).await,
        Code::ResourceExhausted,
        "of its disk free",
    );
    assert_eq!(chat.read("a").await.unwrap(), "1");
    chat.delete("a").await.unwrap();
}

#[tokio::test]
async fn an_install_with_too_many_files_is_not_kept() {
    let site = Site::with("[quota]\ninstall_entries = 5").await;
    let chat = site.chat();
    for (count, ending, kept) in [(6, Ending::Quota, false), (5, Ending::Exited, true)] {
        let kind = Some(job::Kind::Install(Install { bundle: "made".into(), venv: false }));
        let start = Job { kind, ..chat.command(&format!("touch /opt/packages/{{1..{count}}}")) };
        assert_eq!(chat.try_run(start).await.unwrap().ending(), ending);
        assert_eq!(site.state("bundles/made").exists(), kept);
    }
}

#[tokio::test]
async fn a_history_of_many_paths_is_evicted_before_its_count_is_reached() {
    let site = Site::with("[quota]\nworkspace_entries = 20\ncheckpoints = 50").await;
    let mut chat = site.chat();
    let chat = chat.in_turn(1);
    let rewrite =
        async |round: u32| chat.run(&format!("echo {round} | tee {{1..20}}")).await.step();
    let first = rewrite(0).await.after;
    for round in 1..12 {
        rewrite(round).await;
    }
    assert_refused(chat.restore(first).await, Code::FailedPrecondition, "evicted");
}

#[tokio::test]
async fn a_history_that_is_all_kept_refuses_more_until_it_is_freed() {
    let site = Site::with("[quota]\nworkspace_entries = 20\ncheckpoints = 1").await;
    let mut chat = site.chat();
    for turn in 1..=7 {
        let ran = chat.in_turn(turn).run(&format!("echo {turn} | tee {{1..20}}")).await;
        assert_eq!(ran.notes().contains("limited to 101 changed paths"), turn == 7);
    }
    let checkpoint = chat.in_turn(0).restore(2).await.unwrap().after;
    chat.checkpoints().free(FreeRequest { target: chat.target(), checkpoint }).await.unwrap();
    assert_eq!(chat.in_turn(8).run("echo 8 > 1").await.step().total_changes, 1);
}
