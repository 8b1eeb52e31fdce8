use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use bulkhead_tests::{Instance, account, binary};
use rusqlite::{Connection, params};
use tempfile::TempDir;

use super::*;

const OLD_PASSWORD: &str = "the old password";
const BCRYPT: &str = "$2b$04$MsjqRouPT1aX41c6zyKkbeHoGNd27XfPnsb3V2.zdJelyYxfgvRZm";

/// A data folder that only root can read, whose rows are all still in the write-ahead log.
struct OpenWebui {
    db: Connection,
    folder: TempDir,
}

impl OpenWebui {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700)).unwrap();
        fs::create_dir(folder.path().join("uploads")).unwrap();
        let db = Connection::open(folder.path().join("webui.db")).unwrap();
        db.execute_batch(
            r#"PRAGMA journal_mode = WAL;
            CREATE TABLE user (id PRIMARY KEY, email, role);
            CREATE TABLE auth (id PRIMARY KEY, password, active);
            CREATE TABLE chat (id PRIMARY KEY, user_id, title, chat, pinned, archived, folder_id, updated_at);
            CREATE TABLE file (id PRIMARY KEY, user_id, path);
            CREATE TABLE folder (id, user_id, parent_id, name, data);
            INSERT INTO user VALUES ('ann', 'Ann@Example.com', 'user'), ('pat', 'pat@example.com', 'pending'),
                                    ('root', 'admin', 'user');
            INSERT INTO folder VALUES ('inner', 'ann', 'outer', 'Q1', '{"system_prompt": "Be brief"}'),
                                      ('outer', 'ann', NULL, 'Work', 'null');"#,
        )
        .unwrap();
        db.execute("INSERT INTO auth SELECT id, ?, 1 FROM user", [BCRYPT]).unwrap();
        Self { db, folder }
    }

    fn save_chat(&self, title: &str, owner: &str, chat: impl ToString) {
        let sql = "REPLACE INTO chat VALUES (?1, ?2, ?1, ?3, 0, 0, NULL, 1700000000)";
        self.db.execute(sql, params![title, owner, chat.to_string()]).unwrap();
    }

    /// Returns where its contents belong, and how a message refers to it.
    fn upload(&self, id: &str, owner: &str, name: &str) -> (PathBuf, Value) {
        let row = [id, owner, &format!("/app/backend/data/uploads/{id}_file")];
        self.db.execute("INSERT INTO file VALUES (?, ?, ?)", row).unwrap();
        let path = self.folder.path().join(format!("uploads/{id}_file"));
        (path, json!({ "type": "file", "id": id, "name": name }))
    }

    fn import(&self, instance: &Instance, options: &[&str]) -> Result<String, String> {
        import(instance, self.folder.path(), options)
    }

    /// Without opening a file, which would drop this process's locks on the database.
    fn stamps(&self) -> BTreeMap<PathBuf, (u64, i64, i64)> {
        let entries = fs::read_dir(self.folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let stamp = |path: PathBuf| {
            let found = path.metadata().unwrap();
            (path, (found.len(), found.ctime(), found.ctime_nsec()))
        };
        entries.chain([self.folder.path().to_owned()]).map(stamp).collect()
    }
}

fn import(instance: &Instance, folder: &Path, options: &[&str]) -> Result<String, String> {
    let mut command = Command::new(binary("bulkhead"));
    command.args(["import", "open-webui", "--data-dir"]).arg(instance.data_dir());
    let output = command.args(options).arg(folder).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(text) } else { Err(text) }
}

/// Users, projects, chats, messages and attachments.
fn counts(report: &str) -> Vec<u32> {
    report
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split_once(": ")?.1.parse().ok())
        .collect()
}

async fn ann(instance: &Instance) -> Client {
    let ann = instance.visitor();
    ann.log_in("ann@example.com", OLD_PASSWORD).await.ok();
    ann
}

#[tokio::test]
async fn a_closed_folder_is_imported_whole_while_the_daemons_run_and_left_untouched() {
    let (instance, source) = (Instance::start().await, OpenWebui::new());
    let admin = instance.set_up().await;
    let (small, large) =
        (source.upload("s", "ann", "报告 (1).txt"), source.upload("l", "ann", "报告 (1).txt"));
    fs::write(small.0, "small").unwrap();
    fs::write(large.0, "x".repeat(5 << 20)).unwrap();
    let messages = [
        ("q1", None, json!({ "files": [small.1, large.1] })),
        ("a1", Some("q1"), json!({})),
        ("a2", Some("q1"), json!({})),
        ("q2", None, json!({ "files": [small.1] })),
    ];
    source.save_chat("Branches", "ann", history("a1", &messages));
    source.save_chat("Old", "ann", json!({ "messages": [{ "role": "user", "content": "Flat" }] }));
    source.save_chat("Merged", "root", history("q1", &[("q1", None, json!({}))]));
    source.save_chat("Shared", "shared-Old", history("q1", &[("q1", None, json!({}))]));
    let shelve = "UPDATE chat SET pinned = 1, folder_id = 'inner' WHERE id = 'Branches';
                  UPDATE chat SET archived = 1 WHERE id = 'Old'";
    source.db.execute_batch(shelve).unwrap();
    let before = source.stamps();

    assert_eq!(counts(&source.import(&instance, &["--dry-run"]).unwrap()), [2, 2, 3, 6, 2]);
    assert_eq!(admin.get("/admin/users").await.ok()["items"].as_array().unwrap().len(), 1);
    // As in a home folder, which the panel's account cannot enter. execd is already running there.
    chown(instance.data_dir(), None, Some(account("bulkhead-exec").1)).unwrap();
    fs::set_permissions(instance.data_dir(), fs::Permissions::from_mode(0o750)).unwrap();
    let report = source.import(&instance, &[]);
    fs::set_permissions(instance.data_dir(), fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(counts(&report.unwrap()), [2, 2, 3, 6, 2]);
    assert_eq!(source.stamps(), before);
    for file in fs::read_dir(instance.data_dir().join("panel")).unwrap().flatten() {
        assert!(file.metadata().unwrap().uid() != 0 && file.file_name() != "import", "{file:?}");
    }

    let ann = ann(&instance).await;
    for refused in ["pat@example.com", "admin"] {
        assert!(instance.visitor().log_in(refused, OLD_PASSWORD).await.status >= 400, "{refused}");
    }
    assert_eq!(transcript(&open_titled(&admin, "Merged").await), ["q1"]);
    let old = open_titled(&ann, "Old").await;
    assert_eq!((transcript(&old), &old["archived"]), (vec!["Flat".to_owned()], &json!(true)));

    let chat = open_titled(&ann, "Branches").await;
    let id = chat["id"].as_str().unwrap();
    assert_eq!(
        transcript(&chat),
        ["q1", r#"attachment "报告 (1).txt""#, r#"attachment "报告 (1) (2).txt""#, "a1"]
    );
    assert_eq!(
        (&chat["pinned"], &chat["updated_at"]),
        (&json!(true), &json!(1_700_000_000_000_i64))
    );
    assert!(chat["messages"].as_array().unwrap().iter().all(|message| message["siblings"][0]
        == message["id"]
        && message["siblings"][1].is_number()));
    assert_eq!(ann.file(id, "报告 (1).txt").await.unwrap(), "small");
    assert_eq!(ann.file(id, "报告 (1) (2).txt").await.unwrap().len(), 5 << 20);
    let project = ann
        .get(&format!("/projects/{}", chat["options"]["project"].as_str().unwrap()))
        .await
        .text();
    assert!(project.contains("Work / Q1") && project.contains("Be brief"), "{project}");
}

#[tokio::test]
async fn a_repeat_adds_only_what_is_new_and_brings_back_nothing_that_was_deleted() {
    let (instance, source) = (Instance::start().await, OpenWebui::new());
    let admin = instance.set_up().await;
    let (path, file) = source.upload("f", "ann", "a.txt");
    fs::write(path, "text").unwrap();
    let mut messages = vec![("q1", None, json!({}))];
    source.save_chat("Unwanted", "ann", history("q1", &messages));
    source.save_chat("Pending", "pat", history("q1", &messages));
    messages[0].2 = json!({ "files": [file] });
    source.save_chat("Growing", "ann", history("q1", &messages));

    instance.keep_execd_down().await;
    assert!(source.import(&instance, &[]).unwrap_err().contains("run it again"));
    instance.revive_execd().await;
    assert_eq!(counts(&source.import(&instance, &[]).unwrap()), [0, 0, 0, 1, 1]);

    let ann = ann(&instance).await;
    let unwanted = open_titled(&ann, "Unwanted").await;
    ann.delete(&format!("/chats/{}", unwanted["id"].as_str().unwrap())).await.ok();
    let pat = admin.get("/admin/users").await.ok()["items"][2]["id"].take();
    admin.delete(&format!("/admin/users/{}", pat.as_str().unwrap())).await.ok();
    messages.push(("a1", Some("q1"), json!({})));
    source.save_chat("Growing", "ann", history("a1", &messages));
    assert_eq!(counts(&source.import(&instance, &[]).unwrap()), [0, 0, 0, 1, 0]);
    assert_eq!(
        transcript(&open_titled(&ann, "Growing").await),
        ["q1", r#"attachment "a.txt""#, "a1"]
    );
}

#[tokio::test]
async fn a_chat_gets_only_its_owners_regular_files_and_a_damaged_one_spares_the_rest() {
    let (instance, source) = (Instance::start().await, OpenWebui::new());
    let empty = tempfile::tempdir().unwrap();
    assert!(import(&instance, empty.path(), &[]).unwrap_err().contains("has no webui.db"));
    fs::write(empty.path().join("webui.db"), "not a database").unwrap();
    assert!(import(&instance, empty.path(), &[]).unwrap_err().contains("not a database of"));

    let uploads = [("theirs", "pat"), ("link", "ann"), ("gone", "ann"), ("own", "ann")];
    let [theirs, link, gone, own] =
        uploads.map(|(id, owner)| source.upload(id, owner, &format!("../{id}")));
    fs::write(&theirs.0, "private").unwrap();
    symlink("theirs_file", link.0).unwrap();
    fs::write(own.0, "mine").unwrap();
    source.save_chat("Damaged", "ann", "{\"history\": ");
    let files = json!({ "files": [theirs.1, link.1, gone.1, own.1] });
    source.save_chat("Files", "ann", history("q1", &[("q1", None, files)]));

    let report = source.import(&instance, &[]).unwrap_err();
    assert_eq!(counts(&report), [3, 2, 1, 1, 1]);
    for note in ["Damaged: left out", "no such upload", "symbolic link", "There is no uploads/gone"]
    {
        assert!(report.contains(note), "{report}");
    }
    let ann = ann(&instance).await;
    let chat = open_titled(&ann, "Files").await;
    let files = ann.get(&format!("/chats/{}/files", chat["id"].as_str().unwrap())).await.ok();
    assert_eq!((&files["items"][0]["path"], &files["items"][1]), (&json!("own"), &Value::Null));
}

#[tokio::test]
async fn whoever_took_a_users_name_here_gets_their_chats_only_if_the_operator_says_so() {
    let (instance, source) = (Instance::start().await, OpenWebui::new());
    let namesake = instance.set_up().await.add_user("ann@example.com").await;
    source.save_chat("Diary", "ann", history("q1", &[("q1", None, json!({}))]));

    assert!(source.import(&instance, &[]).unwrap_err().contains("--into-existing"));
    assert_eq!(namesake.get("/chats").await.ok()["items"], json!([]));
    assert_eq!(counts(&source.import(&instance, &["--into-existing"]).unwrap()), [0, 2, 1, 1, 0]);
    assert_eq!(transcript(&open_titled(&namesake, "Diary").await), ["q1"]);
}

#[tokio::test]
async fn a_folder_brings_the_files_and_the_project_that_an_upload_lacked() {
    let (instance, source) = (Instance::start().await, OpenWebui::new());
    let admin = instance.set_up().await;
    let (path, file) = source.upload("s", "ann", "notes.txt");
    fs::write(path, "kept").unwrap();
    let chat =
        history("a1", &[("q1", None, json!({ "files": [file] })), ("a1", Some("q1"), json!({}))]);
    source.save_chat("Plans", "ann", &chat);
    source.db.execute("UPDATE chat SET folder_id = 'inner'", []).unwrap();
    let ann = admin.add_user("ann@example.com").await;
    ann.post("/me/import", json!([{ "id": "Plans", "title": "Plans", "chat": chat }])).await.ok();
    let before = open_titled(&ann, "Plans").await;
    assert_eq!(transcript(&before), ["q1", "[Attachment not imported: \"notes.txt\"]", "a1"]);

    let run = |more: &[&str]| {
        counts(&source.import(&instance, &[&["--into-existing"], more].concat()).unwrap())
    };
    assert_eq!(run(&["--dry-run"]), [1, 2, 0, 0, 1]);
    assert_eq!(open_titled(&ann, "Plans").await, before);
    assert_eq!(run(&[]), [1, 2, 0, 0, 1]);
    let after = open_titled(&ann, "Plans").await;
    let (id, project) =
        (after["id"].as_str().unwrap(), after["options"]["project"].as_str().unwrap());
    assert_eq!(transcript(&after), ["q1", "attachment \"notes.txt\"", "a1"]);
    assert_eq!(ann.file(id, "notes.txt").await.unwrap(), "kept");
    assert_eq!(ann.get(&format!("/projects/{project}/chats")).await.ok()["items"][0]["id"], id);
    assert_eq!(after["updated_at"], before["updated_at"]);
    assert_eq!(after["messages"][1]["checkpoint"], after["checkpoint"]);

    ann.patch(&format!("/chats/{id}"), json!({ "project": null })).await.ok();
    assert_eq!(run(&[]), [0; 5]);
    assert_eq!(ann.open(id).await["options"]["project"], Value::Null);
}
