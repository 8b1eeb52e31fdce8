//! The workspace API.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bulkhead_proto::wire::write_request::{Header, Part};
use bulkhead_proto::wire::{Ending, ListRequest, ReadRequest, WriteRequest};
use bulkhead_tests::execd::Workspace;
use bulkhead_tests::{account, as_account, open_folder};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use tonic::Code;

use super::{MIB, Site, assert_refused, changes};

async fn pages(chat: &Workspace, path: &str, recursive: bool, limit: u32) -> Vec<String> {
    let mut request = ListRequest {
        target: chat.target(),
        path: path.into(),
        recursive,
        limit,
        after: String::new(),
    };
    let mut pages = Vec::new();
    loop {
        let page = chat.client().list(request.clone()).await.unwrap().into_inner();
        pages.push(page.entries.iter().map(|it| it.path.as_str()).collect::<Vec<_>>().join(" "));
        if page.next.is_empty() {
            return pages;
        }
        request.after = page.next;
    }
}

#[tokio::test]
async fn files_keep_their_names_and_bytes() {
    let site = Site::start().await;
    let chat = site.chat();
    let names = [".gitignore", "REPORT.PDF", "a#b?c%.txt", "new\nline/-x", "中文报告 (最终版).txt"];
    let data: Vec<u8> = (0..MIB + 7).map(|n| (n % 251) as u8).collect();
    for name in names {
        assert_eq!(changes(&chat.write(name, &data).await.unwrap()), [format!("ADDED {name}")]);
        let (info, read) =
            chat.read_with(ReadRequest { path: name.into(), ..Default::default() }).await.unwrap();
        assert!(info.size == data.len() as u64 && read == data, "{name}");
    }
    let listed = chat.list().await;
    assert!(listed.entries.iter().filter(|it| !it.folder).map(|it| &it.path).eq(names));
    assert_eq!(listed.usage.map(|it| (it.bytes, it.entries)), Some((5 * data.len() as u64, 6)));
    assert_eq!(chat.run("true").await.step().total_changes, 0);
}

#[tokio::test]
async fn a_range_can_be_read() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("digits", "0123456789").await.unwrap();
    for (offset, length, expected) in
        [(2, 3, "234"), (7, 0, "789"), (8, u64::MAX, "89"), (u64::MAX, 1, "")]
    {
        let request = ReadRequest { path: "digits".into(), offset, length, ..Default::default() };
        let (info, data) = chat.read_with(request).await.unwrap();
        assert_eq!((info.size, data.as_slice()), (10, expected.as_bytes()));
    }
}

#[tokio::test]
async fn listings_are_paged() {
    let site = Site::start().await;
    let chat = site.chat();
    assert_eq!((chat.list().await.checkpoint, site.state("workspaces/chat").exists()), (1, false));
    chat.output("mkdir -p a/b a0; touch a.txt a/1 a/b/2 a/b.c z").await;
    assert_eq!(pages(&chat, "", false, 2).await, ["a a.txt", "a0 z"]);
    assert_eq!(pages(&chat, "", true, 3).await, ["a a.txt a/1", "a/b a/b.c a/b/2", "a0 z"]);
    assert_eq!(pages(&chat, "a", false, 1).await, ["a/1", "a/b", "a/b.c"]);

    let step = chat.run("mkdir many; cd many; touch {1..1500}").await.step();
    assert_eq!((step.changes.len(), step.total_changes), (200, 1500));
    let many = pages(&chat, "many", false, u32::MAX).await;
    assert!(many.iter().map(|page| page.split(' ').count()).eq([1000, 500]));
}

#[tokio::test]
async fn folders_are_made_moved_and_deleted_with_their_contents() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.output(
        "mkdir -p old/deep; echo 'echo ran' > old/deep/x.sh; chmod +x old/deep/x.sh; touch old.txt",
    )
    .await;
    chat.write("old/deep/x.sh", "echo edited").await.unwrap();
    let moved = chat.client().r#move(chat.from_to("old", "new/place")).await.unwrap();
    assert_eq!(changes(moved.get_ref()), ["ADDED new/place/deep/x.sh", "DELETED old/deep/x.sh"]);
    chat.client().make_folder(chat.at("empty/too")).await.unwrap();

    let ran = chat.run("new/place/deep/x.sh; ls -d empty/*").await;
    assert_eq!((ran.stdout.as_str(), ran.step().before), ("edited\nempty/too\n", ran.step().after));
    assert_eq!(changes(&chat.delete("new").await.unwrap()), ["DELETED new/place/deep/x.sh"]);
    assert_eq!(chat.paths().await, ["empty", "empty/too", "old.txt"]);
}

#[tokio::test]
async fn a_mistaken_request_is_explained_and_changes_nothing() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("folder/file", "1").await.unwrap();
    let before = chat.write("other", "2").await.unwrap().after;
    let mut client = chat.client();

    assert_refused(chat.read("missing").await, Code::NotFound, "\"missing\" does not exist");
    assert_refused(chat.read("folder").await, Code::InvalidArgument, "is a folder");
    assert_refused(chat.write("folder", "").await, Code::InvalidArgument, "is a folder");
    assert_refused(chat.write("", "").await, Code::InvalidArgument, "Name a file");
    assert_refused(chat.write("other/x", "").await, Code::AlreadyExists, "\"other\" is a file");
    assert_refused(chat.delete("").await, Code::InvalidArgument, "empty");
    assert_refused(chat.delete("missing").await, Code::NotFound, "does not exist");
    assert_refused(client.make_folder(chat.at("other")).await, Code::AlreadyExists, "is a file");
    assert_refused(
        client.r#move(chat.from_to("other", "folder/file")).await,
        Code::AlreadyExists,
        "exists",
    );
    assert_refused(
        client.r#move(chat.from_to("folder", "folder/in")).await,
        Code::InvalidArgument,
        "itself",
    );
    assert_eq!(chat.list().await.checkpoint, before);
}

#[tokio::test]
async fn an_edit_of_a_file_that_changed_meanwhile_is_refused() {
    let site = Site::start().await;
    let chat = site.chat();
    let version = async || {
        chat.read_with(ReadRequest { path: "a".into(), ..Default::default() })
            .await
            .unwrap()
            .0
            .version
    };
    chat.write("a", "one").await.unwrap();
    chat.write_if("a", b"two", &version().await).await.unwrap();
    let stale = version().await;
    chat.output("printf six > a").await;
    assert_refused(chat.write_if("a", b"ten", &stale).await, Code::Aborted, "Read it again");
    assert_eq!(chat.read("a").await.unwrap(), "six");
}

#[tokio::test]
async fn a_cut_off_upload_replaces_nothing() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("a", "whole").await.unwrap();
    let header = Header { target: chat.target(), path: "a".into(), if_version: String::new() };
    let parts =
        [Part::Header(header), Part::Data("half".into())].map(|it| WriteRequest { part: Some(it) });
    assert_refused(
        chat.client().write(tokio_stream::iter(parts)).await,
        Code::InvalidArgument,
        "nothing was changed",
    );
    assert_eq!(chat.read("a").await.unwrap(), "whole");
}

#[tokio::test]
async fn erasing_ends_the_command_and_leaves_nothing() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("secret", "old version").await.unwrap();
    let running = chat.hold("echo new > secret; mkdir closed; chmod 0 closed").await;
    for _ in 0..2 {
        chat.client().erase(chat.target.clone()).await.unwrap();
    }
    assert_eq!(running.finish().await.unwrap().ending(), Ending::Cancelled);
    assert_eq!(fs::read_dir(site.state("workspaces")).unwrap().count(), 0);
    assert_eq!(fs::read_dir(site.state("tmp")).unwrap().count(), 1, "only the sandboxes' root");
    assert_refused(chat.read_at("secret", 2).await, Code::NotFound, "no checkpoint 2");
    assert_eq!(site.ctl(&["--json", "workspaces"]).await.ok(), "[]\n");
    assert_eq!(chat.write("again", "").await.unwrap().before, 1);
}

#[tokio::test]
async fn a_fifo_or_link_planted_from_the_host_is_never_opened() {
    let site = Site::start().await;
    let chat = site.chat();
    chat.write("real", "data").await.unwrap();
    let files = site.state("workspaces/chat/files");
    nix::unistd::mkfifo(&files.join("fifo"), nix::sys::stat::Mode::from_bits_truncate(0o666))
        .unwrap();
    symlink("real", files.join("link")).unwrap();
    for path in ["fifo", "link"] {
        assert_refused(chat.read(path).await, Code::InvalidArgument, "link or special file");
    }
    let notes = chat.run("true").await.notes();
    assert!(notes.contains("\"fifo\""), "{notes}");
    assert_eq!(chat.output("ls").await, "link\nreal\n");
}

#[tokio::test]
async fn swapping_folders_for_links_never_leads_outside() {
    let (site, outside) = (Site::start().await, open_folder());
    let chat = site.chat();
    // execd's account could read and write all of this, were it led here.
    let secret = outside.path().join("file");
    fs::write(&secret, "outside").unwrap();
    fs::set_permissions(&secret, fs::Permissions::from_mode(0o666)).unwrap();
    fs::set_permissions(outside.path(), fs::Permissions::from_mode(0o777)).unwrap();
    chat.write("folder/file", "inside").await.unwrap();

    let (folder, spare) =
        (site.state("workspaces/chat/files/folder"), site.state("workspaces/chat/spare"));
    let (done, target) = (Arc::new(AtomicBool::new(false)), outside.path().to_owned());
    let swapping = done.clone();
    let swap_until_done = move || {
        while !swapping.load(Ordering::Relaxed) {
            // Settling removes a link that it finds, and a write then makes the folder anew.
            if !spare.is_symlink() && !folder.is_symlink() {
                let _ = fs::remove_dir_all(&spare);
                let _ = symlink(&target, &spare);
            }
            let _ = renameat_with(CWD, &folder, CWD, &spare, RenameFlags::EXCHANGE);
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
    };
    let swapper = std::thread::spawn(|| as_account(account("bulkhead-exec"), swap_until_done));

    let (mut succeeded, mut met_a_link) = (0, 0);
    for round in 0..10_000 {
        let result = match round % 4 {
            0 => chat.write("folder/file", "inside").await.map(drop),
            _ => chat.read("folder/file").await.map(|text| assert_eq!(text, "inside")),
        };
        succeeded += usize::from(result.is_ok());
        met_a_link += usize::from(result.is_err_and(|it| it.message().contains("link")));
    }
    done.store(true, Ordering::Relaxed);
    swapper.join().unwrap();

    assert!(
        succeeded > 50 && met_a_link > 50,
        "no race: {succeeded} succeeded, {met_a_link} met a link"
    );
    assert_eq!(fs::read_to_string(secret).unwrap(), "outside");
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
}
