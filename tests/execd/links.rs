//! Links are data, and rebuildable folders stay out of checkpoints.

use bulkhead_proto::wire::Ending;
use tonic::Code;

use super::{Site, assert_refused, assert_says, changes};

#[tokio::test]
async fn links_are_listed_checkpointed_and_restored_but_never_followed() {
    let mut site = Site::start().await;
    let chat = site.chat();
    let made = chat
        .run("mkdir real; echo in > real/a; ln -s real folder; ln -s /etc/passwd file")
        .await
        .step();
    assert_eq!(changes(&made), ["ADDED file", "ADDED folder", "ADDED real/a"]);
    assert_eq!(chat.list().await.entries[0].link_target, "/etc/passwd");
    for checkpoint in [0, made.after] {
        assert_refused(
            chat.read_at("file", checkpoint).await,
            Code::InvalidArgument,
            "a link to \"/etc/passwd\"",
        );
        assert_refused(
            chat.read_at("folder/a", checkpoint).await,
            Code::InvalidArgument,
            "a link to \"real\"",
        );
    }
    for path in ["file", "folder/a"] {
        assert_refused(chat.write(path, "x").await, Code::InvalidArgument, "is a link to");
    }
    chat.client().r#move(chat.from_to("file", "moved")).await.unwrap();
    chat.delete("folder").await.unwrap();
    assert_eq!(chat.run("true").await.step().total_changes, 0);

    let swapped = chat
        .run("ln -sfn other moved; rm -r real; ln -s /tmp real; printf /etc/passwd > file")
        .await;
    assert_eq!(
        changes(&swapped.step()),
        ["ADDED file", "MODIFIED moved", "ADDED real", "DELETED real/a"]
    );
    site.restart().await;
    chat.restore(made.after).await.unwrap();
    assert_eq!(
        chat.output("readlink file folder; cat folder/a; ls | xargs").await,
        "/etc/passwd\nreal\nin\nfile folder real\n"
    );
}

#[tokio::test]
async fn a_venv_and_node_modules_work_and_are_neither_changes_nor_undone() {
    let mut site = Site::with("[quota]\nworkspace_entries = 10").await;
    let chat = site.chat();
    let install = "python3 -m venv --without-pip .venv; mkdir -p app/node_modules/.bin
        touch app/main.js app/node_modules/{1..50}; ln -s ../1 app/node_modules/.bin/tool";
    let installed = chat.run(install).await.step();
    assert_eq!(changes(&installed), ["ADDED app/main.js"]);
    assert_eq!(chat.run("rm app/node_modules/50").await.step().after, installed.after);
    chat.write("app/main.js", "edited").await.unwrap();
    site.restart().await;
    let rebuildable = async || {
        Vec::from_iter(
            chat.list().await.entries.into_iter().filter(|it| it.rebuildable).map(|it| it.path),
        )
    };
    assert_eq!(rebuildable().await, [".venv", "app/node_modules"]);
    assert_refused(
        chat.write("app/node_modules/1", "x").await,
        Code::FailedPrecondition,
        "tools rebuild",
    );

    chat.restore(installed.after).await.unwrap();
    assert_eq!(
        chat.output(".venv/bin/python -c 'print(6 * 7)'; ls app/node_modules | wc -l").await,
        "42\n49\n"
    );
    chat.client().r#move(chat.from_to("app", "site")).await.unwrap();
    chat.delete(".venv").await.unwrap();
    assert_eq!(rebuildable().await, ["site/node_modules"]);
    assert_eq!(chat.output("ls -A").await, "site\n");
}

#[tokio::test]
async fn a_marker_cannot_exempt_a_persons_files_from_undo() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("node_modules/mine", "mine").await.unwrap();
    let given = chat.write("thesis/deep/one", "one").await.unwrap().after;
    let marked = chat
        .run("touch CACHEDIR.TAG thesis/pyvenv.cfg; echo x | tee thesis/deep/one node_modules/mine")
        .await;
    assert_eq!(marked.step().total_changes, 4);
    chat.output("rm -r thesis").await;
    let again = chat.run("mkdir thesis; touch thesis/CACHEDIR.TAG").await;
    assert_eq!(changes(&again.step()), ["ADDED thesis/CACHEDIR.TAG"]);
    chat.restore(given).await.unwrap();
    assert_eq!(chat.output("cat thesis/deep/one node_modules/mine").await, "onemine");
}

#[tokio::test]
async fn rebuildable_folders_count_against_the_install_quota_and_the_users() {
    let site = Site::with("[quota]\ninstall_mib = 40\nuser_mib = 50").await;
    let (chat, other) = (site.chat(), site.execd.workspace("alice", "other"));
    let fill = |name: &str| {
        format!("mkdir -p node_modules/deep; head -c 30M /dev/zero > node_modules/deep/{name}")
    };
    chat.output(&format!("touch kept; {}", fill("a"))).await;
    other.output("mkdir node_modules").await;
    assert_says(&other.run(&fill("a")).await.notes(), "were removed: \"node_modules\"");
    assert_eq!(other.output("ls").await, "");
    let ran = chat.run("truncate -s 30M node_modules/b").await;
    assert_eq!(ran.ending(), Ending::Quota);
    assert_says(&ran.notes(), "limited to 40 MiB");
    assert_eq!(chat.output("ls").await, "kept\n");
}

#[tokio::test]
async fn a_git_folder_is_checkpointed_and_shown_as_one_change() {
    let site = Site::start().await;
    let chat = site.chat();
    let commit = "git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Step";
    let first = chat.run(&format!("git init -q; touch .git-x a; {commit}")).await.step();
    assert_eq!(changes(&first), ["ADDED .git/", "ADDED .git-x", "ADDED a"]);
    assert_eq!(
        changes(&chat.run(&format!("echo 2 > a; {commit}")).await.step()),
        ["MODIFIED .git/", "MODIFIED a"]
    );
    chat.restore(first.after).await.unwrap();
    assert_eq!(chat.output("git rev-list --count HEAD; git status --short").await, "1\n");
}
