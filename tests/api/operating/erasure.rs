//! What was deleted is nowhere: not in the data folder, a later backup or the log.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use bulkhead_tests::{Asker, Instance, Options, PASSWORD, Reply, Site, eventually, open_folder};
use serde_json::json;

use super::{Backup, names_in, temporary_chat};
use crate::api::shares::share;

/// An index stores a word without the letters that it shares with the word before it.
const SOUGHT: &str = "canarywombat";
const WORD: &str = "zqxcanarywombat";
const KEPT: &str = "zqykeptplatypus";

fn files_with(word: &str, folder: &Path) -> String {
    let grep = Command::new("grep").args(["-rlaiF", word]).arg(folder).output().unwrap();
    let find = Command::new("find").arg(folder).args(["-name", &format!("*{word}*")]).output();
    String::from_utf8([grep.stdout, find.unwrap().stdout].concat()).unwrap()
}

async fn backed_up_with(word: &str, instance: &Instance) -> String {
    let (backup, unpacked) = (Backup::of(instance, &[]).await, open_folder());
    let mut tar = Command::new("tar");
    assert!(tar.arg("-xzf").arg(&backup.file).current_dir(&unpacked).status().unwrap().success());
    files_with(word, unpacked.path())
}

/// Puts the word wherever a chat can: its title, text, files, commands, approvals and hosts.
async fn fill(site: &Site, chat: &str) {
    let path = format!("/chats/{chat}");
    site.admin.patch(&path, json!({ "title": WORD, "instructions": WORD })).await.ok();
    site.admin.put_bytes(&format!("{path}/files/{WORD}.txt"), WORD).await.ok();
    let script = format!(
        "cat > letter.txt <<END\nDear {WORD}\nEND\ngetent hosts {WORD}.test; cat /project/*"
    );
    site.script_call("run_command", json!({ "command": script, "network": true }));
    site.admin.settle(site.admin.begin(chat, WORD).await, "once").await;
}

#[tokio::test]
async fn the_words_of_a_deleted_chat_project_or_document_are_nowhere() {
    let execd_toml = Some("[audit]\nkeep_deleted_hours = 0".into());
    let site = Site::start_with(Options { execd_toml, ..Options::default() }).await;
    let (admin, data) = (&site.admin, site.instance.data_dir());
    let commands = json!({ "enabled": true, "network_hosts": ["127.0.0.1:9"] });
    admin.change_settings(json!({ "commands": commands })).await;

    let project = admin.post("/projects", json!({ "name": WORD, "instructions": WORD })).await.id();
    let other =
        format!("/projects/{}", admin.post("/projects", json!({ "name": "Kept" })).await.id());
    let (document, replaced) =
        (format!("{other}/documents/{WORD}.md"), format!("{other}/documents/notes.md"));
    for path in [&format!("/projects/{project}/documents/{WORD}.md"), &document, &replaced] {
        admin.put_bytes(path, format!("It is {WORD}.")).await.ok();
    }
    let (chat, temporary, kept) =
        (admin.new_chat().await, temporary_chat(admin).await, admin.new_chat().await);
    admin.patch(&format!("/chats/{chat}"), json!({ "project": project })).await.ok();
    fill(&site, &chat).await;
    fill(&site, &temporary).await;
    Asker::Main.call(&site, &kept, "run_command", json!({ "command": KEPT }), "once").await;
    let places = files_with(SOUGHT, data);
    for place in ["bulkhead.db", "execd/audit", "execd/bundles", "execd/workspaces"] {
        assert!(places.contains(place), "{place} is not among {places}");
    }
    assert!(admin.get("/admin/connections").await.text().contains(WORD));

    admin.put_bytes(&replaced, KEPT).await.ok();
    let chats = [chat, temporary].map(|chat| format!("/chats/{chat}"));
    for path in chats.into_iter().chain([format!("/projects/{project}"), document]) {
        assert_eq!(admin.delete(&path).await.status, 204);
    }
    assert_eq!(backed_up_with(SOUGHT, &site.instance).await, "");
    eventually("the words to go", async || files_with(SOUGHT, data).is_empty().then_some(())).await;
    assert!(!site.instance.log().contains(SOUGHT));
    let places = files_with(KEPT, data);
    assert!(places.contains("bulkhead.db") && places.contains("execd/audit"), "{places}");
}

#[tokio::test]
async fn a_backup_lacks_a_project_whose_deletion_was_cut_off() {
    let mut site = Site::start().await;
    let project = site.admin.post("/projects", json!({ "name": WORD })).await.id();
    site.admin.put_bytes(&format!("/projects/{project}/documents/a.md"), WORD).await.ok();
    // As a crash after the deletion's first step leaves it.
    let db = rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db"));
    let first_step = "PRAGMA secure_delete = ON;
                      INSERT INTO loose_documents (document_id, project_id, erase_at)
                      SELECT id, project_id, 0 FROM project_documents;
                      UPDATE project_documents SET project_id = NULL; DELETE FROM projects";
    db.unwrap().execute_batch(first_step).unwrap();
    assert_eq!(backed_up_with(SOUGHT, &site.instance).await, "");

    site.instance.restart().await;
    let is_gone = || files_with(SOUGHT, site.instance.data_dir()).is_empty();
    eventually("the deletion to end", async || is_gone().then_some(())).await;
}

#[tokio::test]
async fn after_a_clean_stop_the_database_file_alone_has_every_chat_and_no_deleted_one() {
    let mut site = Site::start().await;
    let (kept, deleted) = (site.admin.new_chat().await, site.admin.new_chat().await);
    for (chat, title) in [(&kept, KEPT), (&deleted, WORD)] {
        site.admin.patch(&format!("/chats/{chat}"), json!({ "title": title })).await.ok();
    }
    site.admin.delete(&format!("/chats/{deleted}")).await;
    site.instance.stop().await;
    assert_eq!(files_with(SOUGHT, site.instance.data_dir()), "");

    let folder = open_folder();
    let copy = folder.path().join("copy.db");
    fs::copy(site.instance.data_dir().join("panel/bulkhead.db"), &copy).unwrap();
    let copy = rusqlite::Connection::open(copy).unwrap();
    let title = copy.query_one("SELECT title FROM chats", [], |row| row.get::<_, String>(0));
    assert_eq!(title.unwrap(), KEPT);
}

#[tokio::test]
async fn the_copy_from_before_an_upgrade_goes_after_a_day() {
    let mut instance = Instance::start().await;
    instance.stop().await;
    let state = instance.data_dir().join("panel");
    for (format, hours) in [(1, 25), (2, 23)] {
        let copy = File::create(state.join(format!("bulkhead.db.format-{format}"))).unwrap();
        copy.set_modified(SystemTime::now() - Duration::from_secs(hours * 60 * 60)).unwrap();
    }
    instance.start_again().await;
    let has = |name: &str| names_in(&state).iter().any(|it| it == name);
    eventually("the copy to go", async || (!has("bulkhead.db.format-1")).then_some(())).await;
    assert!(has("bulkhead.db.format-2") && has("bulkhead.db"));
}

#[tokio::test]
async fn shares_notes_and_prompts_are_in_a_backup_and_go_with_their_account() {
    let mut site = Site::start().await;
    let leaver = site.admin.add_user("leaver").await;
    let (chat, user) = (leaver.new_chat().await, leaver.get("/me").await.id());
    leaver.post("/me/prompts", json!({ "name": WORD, "text": WORD })).await.ok();
    site.script_call("remember", json!({ "text": WORD }));
    leaver.turn(&chat, WORD).await;
    leaver.patch(&format!("/chats/{chat}"), json!({ "title": WORD })).await.ok();
    leaver.put_bytes(&format!("/chats/{chat}/files/{WORD}.txt"), WORD).await.ok();
    site.fake.push(Reply::new().text(format!("See [it]({WORD}.txt).")));
    leaver.turn(&chat, "Where?").await;
    let shared = share(&leaver, &chat, "admin").await;
    // So that the backup has a later checkpoint than the one that was shared.
    leaver.put_bytes(&format!("/chats/{chat}/files/later.txt"), KEPT).await.ok();

    Backup::of(&site.instance, &[]).await.replace(&mut site, &[]).await;
    assert_eq!(site.admin.get(&format!("{shared}/files/{WORD}.txt")).await.text(), WORD);
    let leaver = site.instance.visitor();
    leaver.log_in("leaver", PASSWORD).await.ok();
    for path in ["/me/memory", "/me/prompts"] {
        assert_eq!(leaver.get(path).await.ok()["items"][0]["text"], WORD);
    }

    site.admin.delete(&format!("/admin/users/{user}")).await.ok();
    assert_eq!(site.admin.get(&shared).await.status, 404);
    let is_gone = || files_with(SOUGHT, site.instance.data_dir()).is_empty();
    eventually("the words to go", async || is_gone().then_some(())).await;
}
