//! What an archive holds, where it goes, and what a restore refuses.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use bulkhead_tests::{Reply, account, eventually};
use tokio::io::AsyncReadExt;

use super::*;

fn unpacked(archive: &Path) -> String {
    let output = Command::new("tar").arg("-xzvOf").arg(archive).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned()
}

#[tokio::test]
async fn an_archive_holds_no_temporary_chat_and_the_key_only_on_request() {
    let site = Site::with_commands().await;
    let (kept, temporary) = (site.admin.new_chat().await, temporary_chat(&site.admin).await);
    for (chat, word) in [(&kept, "lasting"), (&temporary, "fleeting")].repeat(2) {
        shell(&site, chat, &format!("echo {word}-file | tee {word}.txt")).await;
        site.fake.push(Reply::new().text(format!("{word}-reply ").repeat(2000)));
        site.admin.turn(chat, &format!("{word}-question")).await;
    }
    let key = fs::read_to_string(site.instance.data_dir().join("panel/secret.key")).unwrap();

    let backup = Backup::of(&site.instance, &[]).await;
    let file = backup.file.metadata().unwrap();
    assert_eq!((file.uid(), file.mode() & 0o777), (0, 0o600));
    let contents = unpacked(&backup.file);
    for part in ["lasting-reply", "lasting-question", &format!("workspaces/{kept}/lasting.txt")] {
        assert!(contents.contains(part), "{part} is missing");
    }
    for part in ["fleeting", &temporary, key.trim()] {
        assert!(!contents.contains(part), "{part} is in the backup");
    }
    assert!(site.admin.open(&temporary).await.to_string().contains("fleeting-reply"));
    assert!(!site.instance.data_dir().join("panel/backup").exists());
    assert!(
        unpacked(&Backup::of(&site.instance, &["--include-key"]).await.file).contains(key.trim())
    );
    assert!(site.admin.get("/admin/audit").await.text().contains(r#""action":"backup""#));
}

#[tokio::test]
async fn old_archives_go_only_after_a_new_one_is_whole() {
    let (instance, folder) = (Instance::start().await, open_folder());
    let (data, place) = (instance.data_dir(), folder.path().join("nightly"));
    let mut made = Vec::new();
    for _ in 0..3 {
        let printed = run("backup", data, &["--keep", "2"], &place).await.unwrap();
        made.push(printed.trim_end().rsplit('/').next().unwrap().to_owned());
        fs::write(place.join("bulkhead-before-upgrade.tar.gz"), "mine").unwrap();
    }
    let expected = [&made[1], &made[2], "bulkhead-before-upgrade.tar.gz"];
    assert_eq!(names_in(&place), expected);

    let (earlier, other) = (place.join(expected[0]), place.join(expected[2]));
    run("backup", data, &[], &earlier).await.unwrap();
    assert!(run("backup", data, &[], &other).await.unwrap_err().contains("not an earlier backup"));
    assert!(run("backup", data, &[], &place).await.unwrap_err().contains("add --keep"));
    assert_eq!(fs::read(other).unwrap(), b"mine");

    let before = fs::read(&earlier).unwrap();
    instance.keep_execd_down().await;
    for (options, to) in [(&["--keep", "1"][..], &place), (&[], &earlier)] {
        assert!(
            run("backup", data, options, to).await.unwrap_err().contains("execd does not answer")
        );
    }
    assert_eq!(names_in(&place), expected);
    assert!(fs::read(&earlier).unwrap() == before);
}

#[tokio::test]
async fn a_restore_refuses_damage_and_never_overwrites() {
    let mut site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.admin.put_bytes(&format!("/chats/{chat}/files/a.txt"), "first").await.ok();
    let (backup, target, copies) =
        (Backup::of(&site.instance, &[]).await, open_folder(), open_folder());
    let whole = fs::read(&backup.file).unwrap();
    let mut wrong_checksum = whole.clone();
    wrong_checksum[whole.len() - 6] ^= 1;

    let damaged = [
        (&b"a note"[..], "not a Bulkhead backup"),
        (&whole[..whole.len() / 2], "its check failed"),
        (&wrong_checksum, "checksum"),
    ];
    for (bytes, cause) in damaged {
        fs::write(copies.path().join("copy"), bytes).unwrap();
        let refusal =
            run("restore", target.path(), &[], copies.path().join("copy")).await.unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
        assert!(["panel", "execd"].iter().all(|it| names_in(&target.path().join(it)).is_empty()));
    }
    run("restore", target.path(), &[], &backup.file).await.unwrap();
    for (path, owner) in [("panel/bulkhead.db", "bulkhead"), ("execd/workspaces", "bulkhead-exec")]
    {
        let found = target.path().join(path).metadata().unwrap();
        assert_eq!((found.uid(), found.mode() & 0o077), (account(owner).0, 0));
    }

    site.admin.put_bytes(&format!("/chats/{chat}/files/a.txt"), "second").await.ok();
    let data = site.instance.data_dir().to_owned();
    assert!(
        run("restore", &data, &[], &backup.file).await.unwrap_err().contains("already running")
    );
    site.instance.stop().await;
    assert!(
        run("restore", &data, &[], &backup.file).await.unwrap_err().contains("never overwrites")
    );
    site.instance.restart().await;
    assert_eq!(site.admin.file(&chat, "a.txt").await.unwrap(), "second");
}

#[tokio::test]
async fn the_panel_removes_what_a_killed_backup_left() {
    let mut instance = Instance::start().await;
    let (left, (uid, gid)) = (instance.data_dir().join("panel/backup"), account("bulkhead"));
    fs::create_dir(&left).unwrap();
    fs::write(left.join("whole.db"), "a temporary chat").unwrap();
    std::os::unix::fs::chown(&left, Some(uid), Some(gid)).unwrap();
    instance.restart().await;
    eventually("the copy to go", async || (!left.exists()).then_some(())).await;
}

#[tokio::test]
async fn a_workspace_that_is_erased_during_a_backup_is_in_it_whole() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    shell(&site, &chat, "head -c 12M /dev/urandom > a.bin; echo the-last-file > z.txt").await;

    // It waits in the middle of the first file until its output is read.
    let mut program = tokio::process::Command::new(binary("bulkhead"));
    program.args(["backup", "-", "--data-dir"]).arg(site.instance.data_dir()).kill_on_drop(true);
    let mut backup = program.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut output, mut bytes) = (backup.stdout.take().unwrap(), vec![0; 1 << 20]);
    within("a beginning", output.read_exact(&mut bytes)).await.unwrap();
    let (data, folder) = (site.instance.data_dir(), open_folder());
    let file = folder.path().join("backup");
    assert!(run("backup", data, &[], &file).await.unwrap_err().contains("another backup"));
    site.admin.delete(&format!("/chats/{chat}")).await.ok();
    assert_eq!(names_in(&data.join("execd/workspaces")), [""; 0]);

    within("the rest", output.read_to_end(&mut bytes)).await.unwrap();
    assert!(backup.wait().await.unwrap().success());
    fs::write(&file, bytes).unwrap();
    let last = Command::new("tar")
        .arg("-xzOf")
        .arg(&file)
        .arg(format!("workspaces/{chat}/z.txt"))
        .output();
    assert_eq!(last.unwrap().stdout, b"the-last-file\n");
    let holds_copy = || {
        Command::new("grep")
            .args(["-rqD", "skip", "^the-last-file"])
            .arg(data.join("execd"))
            .status()
    };
    eventually("the copies to go", async || (!holds_copy().unwrap().success()).then_some(())).await;
}
