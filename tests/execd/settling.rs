//! What commands can leave behind in a workspace.

use bulkhead_proto::wire::Ending;

use super::{Site, assert_says, changes};

#[tokio::test]
async fn permissions_are_restored_and_special_bits_stripped() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.output("mkdir -p a/b; echo in > a/b/c; touch suid; chmod 6755 suid; chmod 0 a/b/c a/b a; chmod 1000 .").await;
    assert_eq!(chat.read("a/b/c").await.unwrap(), "in\n");
    assert_eq!(chat.output("stat -c %a . a a/b a/b/c suid | xargs").await, "700 700 700 600 755\n");
}

#[tokio::test]
async fn a_change_is_found_despite_a_forged_time_and_a_touch_is_none() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.output("echo aaa > file; touch -d 2020-01-01 file").await;
    let forged =
        chat.run("echo bbb | dd of=file conv=notrunc; touch -d 2020-01-01 file").await.step();
    assert_eq!(changes(&forged), ["MODIFIED file"]);
    let touched =
        chat.run("touch -d @99999999999999 file; cp file copy; mv copy file").await.step();
    assert_eq!((touched.before, touched.after), (forged.after, forged.after));
}

#[tokio::test]
async fn hard_links_count_for_each_name_and_change_together() {
    let site = Site::with("[quota]\nworkspace_mib = 3").await;
    let chat = site.chat();
    let linked = chat.run("head -c 1M /dev/zero > a; ln a b").await.step().after;
    assert_eq!(changes(&chat.run("echo more >> a").await.step()), ["MODIFIED a", "MODIFIED b"]);
    assert_eq!(chat.run("ln a c").await.ending(), Ending::Quota);
    chat.restore(linked).await.unwrap();
    assert_eq!(chat.output("stat -c '%n %s' *").await, "a 1048576\nb 1048576\n");
}

#[tokio::test]
async fn a_sparse_file_counts_at_its_apparent_size() {
    let site = Site::start().await;
    let chat = site.chat();
    let ran = chat.run("truncate -s 1000M 1 2 3 4 5").await;
    assert_eq!(ran.ending(), Ending::Quota);
    assert_eq!(chat.output("ls").await, "");
}

#[tokio::test]
async fn a_tree_10000_deep_is_undone_and_one_1000_deep_is_kept() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("before", "kept").await.unwrap();
    let dig = |depth| {
        format!(
            "python3 -c 'import os\nfor _ in range({depth}): os.mkdir(\"d\"); os.chdir(\"d\"); os.chmod(\"..\", 0o300)'"
        )
    };
    let ran = chat.run(&dig(10_000)).await;
    assert_eq!(ran.ending(), Ending::Quota);
    assert_says(&ran.notes(), "Use fewer or shorter folders");
    assert_eq!(chat.output("ls; cat before").await, "before\nkept");

    chat.output(&dig(1000)).await;
    assert_eq!(chat.list().await.usage.unwrap().entries, 1001);
    chat.delete("d").await.unwrap();
    assert_eq!(chat.output("ls").await, "before\n");
}

#[tokio::test]
async fn names_that_are_not_utf8_are_respelled_and_nothing_is_lost() {
    let site = Site::start().await;
    let chat = site.chat();
    let script = r#"mkdir $'\xff'; echo inner > $'\xff/\xd6\xd0.txt'; echo stray > $'x\xfe'; echo plain > x%FE
        echo long > "$(printf '\xfd%.0s' {1..250}).csv""#;
    let ran = chat.run(script).await;
    assert_says(&ran.notes(), "\"%D6%D0.txt\"");
    assert_eq!(ran.step().total_changes, 4);
    assert_eq!(chat.read("%FF/%D6%D0.txt").await.unwrap(), "inner\n");
    assert_eq!(chat.output("cat x%FE *-x%FE *.csv").await, "plain\nstray\nlong\n");
}

#[tokio::test]
async fn long_paths_use_up_a_workspace_before_its_entries_do() {
    let site = Site::with("[quota]\nworkspace_entries = 20").await;
    let nest = |depth| format!("mkdir -p $(printf '%0200d/' {{1..{depth}}})");
    assert_eq!(site.chat().run(&nest(12)).await.ending(), Ending::Quota);
    site.chat().output(&nest(8)).await;
}
