//! A disk that something else has filled to the last byte.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bulkhead_proto::wire::{Ending, Job, Server, job};
use bulkhead_tests::execd::Execd;
use bulkhead_tests::{Daemon, Instance, Options, Site, assert_has, eventually, open_folder};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use serde_json::json;

use super::{assert_sound, assert_works, do_as_told};

#[test]
fn a_full_disk_gives_clear_errors_loses_nothing_and_heals_without_a_restart() {
    on_a_small_disk(fill_and_free);
}

#[test]
fn a_command_that_fills_the_disk_is_stopped_and_no_other() {
    on_a_small_disk(async |disk| {
        let instance = start_on(disk, "free_disk_mib = 128").await;
        let execd = Execd::connect(&instance).await;
        let (alice, bob) = (execd.workspace("alice", "a"), execd.workspace("bob", "b"));
        let bystander = alice.hold("head -c 2M /dev/zero > result").await;
        let hog = bob.run("exec 3> hidden; rm hidden; head -c 128M /dev/zero >&3; sleep 50").await;
        assert!(hog.notes().contains("128 MiB of its disk free"), "{}", hog.notes());
        let ran = bystander.cancel().await;
        assert_eq!((ran.ending(), ran.step().total_changes), (Ending::Cancelled, 1));
    });
}

#[test]
fn an_import_leaves_room_on_the_disk_for_the_database() {
    on_a_small_disk(async |disk| {
        let site = Site::on(start_on(disk, "free_disk_mib = 8").await).await;
        let import = site.admin.request(reqwest::Method::POST, "/me/import");
        // The refusal may come before all is sent, and then breaks the connection.
        let _ = import.body(vec![b' '; 17 << 20]).send().await;
        assert_has(&site.admin.get("/me/import").await.ok()["failure"], "disk is full");
    });
}

/// In a mount namespace of its own, so that the host never sees the small disk.
fn on_a_small_disk(test: impl AsyncFnOnce(&Path) + Send) {
    let disk = open_folder();
    let mounted = || {
        let none = None::<&str>;
        unshare(CloneFlags::CLONE_NEWNS).unwrap();
        mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none).unwrap();
        mount(
            Some("tmpfs"),
            disk.path(),
            Some("tmpfs"),
            MsFlags::empty(),
            Some("size=256m,mode=755"),
        )
        .unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.unwrap().block_on(test(disk.path()));
    };
    std::thread::scope(|scope| scope.spawn(mounted).join().unwrap());
}

async fn start_on(disk: &Path, quota: &str) -> Instance {
    let folder = tempfile::tempdir_in(disk).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    let execd_toml = Some(format!("[quota]\n{quota}"));
    Instance::start_in(folder, Options { execd_toml, ..Options::default() }).await
}

async fn fill_and_free(disk: &Path) {
    let site = Site::on(start_on(disk, "free_disk_mib = 8").await).await;
    let (admin, panel) = (&site.admin, site.instance.pid(Daemon::Panel).await);
    admin.change_settings(json!({ "commands": { "enabled": true, "confirm": false } })).await;
    site.fake.improvise(do_as_told);
    assert_works(admin).await;
    let (chat, busy) = (admin.new_chat().await, admin.new_chat().await);
    admin.upload(&chat, "kept", "old").await;
    let mut waiting = admin.begin(&busy, "Wait").await;
    waiting.wait_for("text").await;

    // Enough open runs that recording their ends needs a new block.
    let execd = Execd::connect(&site.instance).await;
    let mut servers = Vec::new();
    for number in 0..20 {
        let server = execd.workspace(&format!("user{number}"), "server");
        let kind = Some(job::Kind::Server(Server::default()));
        let start = Job { kind, ..server.command("echo up; sleep 999") };
        servers.push(server.send(start).await.unwrap());
        servers[number].until_printed("up").await;
    }

    let filler = disk.join("filler");
    let fill = || {
        io::copy(&mut io::repeat(0), &mut File::options().append(true).create(true).open(&filler)?)
    };
    assert_eq!(fill().unwrap_err().kind(), io::ErrorKind::StorageFull);
    // The database may still have room inside its files.
    let refusal = eventually("a write to be refused", async || {
        let change =
            json!({ "instructions": format!("{:?} ", std::time::Instant::now()).repeat(300) });
        Some(admin.patch(&format!("/chats/{chat}"), change).await).filter(|it| it.status >= 400)
    })
    .await;
    assert_has(&refusal.body["detail"], "disk is full");
    let upload = admin.put_bytes(&format!("/chats/{chat}/files/kept"), "new").await;
    assert_has(&upload.body["detail"], "disk");
    site.fake.release("wait");
    let told = waiting.wait_for("part").await;
    assert_has(&told.data["part"]["cause"], "disk is full");

    // Reading goes on, even through a restart of execd.
    site.instance.crash(Daemon::Execd).await;
    admin.open(&chat).await;
    let kept = format!("/chats/{chat}/files/kept");
    eventually("the file", async || (admin.get(&kept).await.text() == "old").then_some(())).await;

    fs::remove_file(&filler).unwrap();
    waiting.finish().await;
    assert_eq!(admin.open(&busy).await["messages"][1]["parts"][0]["text"], "Half and half");
    eventually("commands to run again", async || {
        let events = admin.turn(&chat, &super::command("true")).await;
        (events.named("tool_result")[0]["ok"] == true).then_some(())
    })
    .await;
    assert_works(admin).await;
    assert_eq!(site.instance.pid(Daemon::Panel).await, panel);
    assert_sound(&site.instance).await;
}
