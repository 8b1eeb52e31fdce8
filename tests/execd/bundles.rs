//! Skills and project documents.

use bulkhead_proto::wire::{BundleRequest, Command, Job};
use bulkhead_tests::eventually;
use bulkhead_tests::execd::Workspace;
use tonic::Code;

use super::{Site, assert_refused};

fn with_skill(chat: &Workspace, name: &str, bundle: &str, script: &str) -> Job {
    let skills = [(name.into(), bundle.into())].into();
    chat.command_with(Command { skills, ..Command::default() }, script)
}

#[tokio::test]
async fn a_command_sees_only_the_bundles_it_was_given_and_cannot_change_them() {
    let site = Site::start().await;
    let chat = site.chat();
    site.execd
        .publish("s1", &[("SKILL.md", "how\n"), ("scripts/go.sh", "echo went")])
        .await
        .unwrap();
    site.execd.publish("s2", &[("SKILL.md", "private")]).await.unwrap();
    site.execd.publish("p1", &[("docs/计划.md", "plan\n")]).await.unwrap();
    let script = "ls /skills; cat /skills/pdf/SKILL.md /project/docs/*; /skills/pdf/scripts/go.sh
        for path in /skills/new /skills/pdf/SKILL.md /project/new; do touch $path && echo wrote; done";
    let (skills, project) = ([("pdf".into(), "s1".into())].into(), "p1".into());
    let start = chat.command_with(Command { skills, project, ..Command::default() }, script);
    assert_eq!(chat.try_run(start).await.unwrap().stdout, "pdf\nhow\nplan\nwent\n");
    assert_eq!(chat.output("find /skills /project -mindepth 1").await, "");

    site.execd.bundles().remove(BundleRequest { bundle: "s1".into() }).await.unwrap();
    site.execd.bundles().remove(BundleRequest { bundle: "s1".into() }).await.unwrap();
    assert_refused(
        chat.try_run(with_skill(&chat, "pdf", "s1", "")).await,
        Code::NotFound,
        "Publish it",
    );
}

#[tokio::test]
async fn a_running_command_keeps_the_version_that_it_started_with() {
    let site = Site::start().await;
    let chat = site.chat();
    site.execd.publish("s", &[("old", "1")]).await.unwrap();
    let script = "echo waiting; until test -e go; do sleep 0.05; done; ls /skills/s";
    let mut running = chat.send(with_skill(&chat, "s", "s", script)).await.unwrap();
    running.until_printed("waiting").await;
    site.execd.publish("s", &[("new", "2")]).await.unwrap();
    std::fs::write(site.state("workspaces/chat/files/go"), "").unwrap();
    assert_eq!(running.finish().await.unwrap().stdout, "waiting\nold\n");

    assert_eq!(
        chat.try_run(with_skill(&chat, "s", "s", "ls /skills/s")).await.unwrap().stdout,
        "new\n"
    );
    let only_the_root =
        async || (std::fs::read_dir(site.state("tmp")).unwrap().count() == 1).then_some(());
    eventually("the old version to be removed", only_the_root).await;
}

#[tokio::test]
async fn a_faulty_bundle_does_not_replace_a_good_one() {
    let site = Site::with("[quota]\nworkspace_entries = 2").await;
    let chat = site.chat();
    site.execd.publish("s", &[("good", "")]).await.unwrap();
    assert_refused(
        site.execd.publish("s", &[("a", ""), ("a/b", "")]).await,
        Code::InvalidArgument,
        "clashes",
    );
    assert_refused(
        site.execd.publish("s", &[("a/b/c", "")]).await,
        Code::ResourceExhausted,
        "2 files",
    );
    assert_eq!(
        chat.try_run(with_skill(&chat, "s", "s", "ls /skills/s")).await.unwrap().stdout,
        "good\n"
    );
}
