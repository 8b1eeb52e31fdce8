//! What a release stored opens whole in this one. `make_sample.rs` wrote the samples.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use bulkhead_tests::{
    Client, FakeProvider, Instance, Reply, Site, assert_has, binary, eventually, open_folder,
};
use rusqlite::config::DbConfig;
use serde_json::{Value, json};
use tempfile::TempDir;

/// `BULKHEAD_SAMPLE` names another folder with the same story, such as one from another build.
fn sample() -> PathBuf {
    let ours = || Path::new(env!("CARGO_MANIFEST_DIR")).join("formats/format-1");
    env::var_os("BULKHEAD_SAMPLE").map_or_else(ours, PathBuf::from)
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// One test, since both need the provider's port.
#[tokio::test]
async fn a_data_folder_and_a_backup_of_format_1_open_whole() {
    let (unpacked, restored) = (open_folder(), open_folder());
    let restore = ["restore", "--data-dir"];
    run(Command::new(binary("bulkhead"))
        .args(restore)
        .arg(restored.path())
        .arg(sample().join("backup.tar.gz")));
    // After the restore, which makes the two accounts that own these files.
    run(Command::new("tar").arg("-xzf").arg(sample().join("data.tar.gz")).current_dir(&unpacked));

    let site = Sample::open(unpacked).await;
    site.has_everything().await;
    site.can_undo_an_old_step().await;
    site.has_its_audit_chain().await;
    site.close().await;

    Sample::open(restored).await.has_everything().await;
}

#[tokio::test]
async fn a_chat_export_of_format_1_imports() {
    let site = Site::start().await;
    let upload = site.admin.request(reqwest::Method::POST, "/me/import");
    site.admin.send(upload.body(include_str!("format-1/export.json"))).await.ok();
    let found = site.admin.get("/chats?q=lighthouse").await.ok();
    let chat = site.admin.open(found["items"][0]["id"].as_str().unwrap()).await;
    assert_old_reply(&chat["messages"][1]);
}

fn assert_old_reply(reply: &Value) {
    let parts = &reply["parts"];
    assert_has(&parts[0]["arguments"]["command"], "echo second > notes.txt");
    assert_eq!(parts[1]["result"]["output"], "calls=1 env=20 arg=42");
    assert_eq!(parts[2]["text"], "The lighthouse is lit.");
}

struct Sample {
    facts: Value,
    instance: Instance,
    fake: FakeProvider,
    admin: Client,
    user: Client,
}

impl Sample {
    async fn open(folder: TempDir) -> Self {
        let facts: Value =
            serde_json::from_slice(&fs::read(sample().join("facts.json")).unwrap()).unwrap();
        ask_again_today(&folder.path().join("panel/bulkhead.db"));
        let fake = FakeProvider::on_port(facts["provider_port"].as_u64().unwrap() as u16).await;
        let instance = Instance::start_in(folder, Default::default()).await;
        let (admin, user) = (instance.visitor(), instance.visitor());
        for (person, name) in [(&admin, "root-admin"), (&user, "bea")] {
            person.log_in(name, facts["password"].as_str().unwrap()).await.ok();
        }
        Self { facts, instance, fake, admin, user }
    }

    async fn close(mut self) {
        drop(self.fake);
        self.instance.stop().await;
    }

    /// An id, without the path that a chat's has in front.
    fn id(&self, fact: &str) -> &str {
        self.facts[fact].as_str().unwrap().trim_start_matches("/chats/")
    }

    async fn has_everything(&self) {
        self.has_its_branches_and_finds_them().await;
        self.has_its_files().await;
        self.has_its_question_and_its_key().await;
        self.has_its_skill_project_and_server().await;
    }

    async fn has_its_branches_and_finds_them(&self) {
        let talk = self.id("talk");
        let reply = self.user.open(talk).await["messages"][1].take();
        let versions = reply["siblings"].as_array().unwrap();
        assert_eq!((versions.len(), &versions[1]), (2, &reply["id"]));
        self.user
            .post(&format!("/chats/{talk}/branch"), json!({ "message": versions[0] }))
            .await
            .ok();
        let first = self.user.open(talk).await["messages"][1].take();
        assert_eq!(
            (&first["id"], &first["parts"][0]["text"]),
            (&versions[0], &json!("One answer about pelicans."))
        );

        assert_eq!(self.user.get("/chats?q=pelic").await.ok()["items"][0]["id"], talk);
        assert_eq!(self.admin.get("/chats?q=pelic").await.ok()["items"], json!([]));
        assert_eq!(
            self.admin.get("/chats?q=lighthouse").await.ok()["items"][0]["id"],
            self.id("work")
        );
        assert_old_reply(&self.admin.open(self.id("work")).await["messages"][1]);
    }

    async fn has_its_files(&self) {
        let work = self.id("work");
        assert_eq!(self.admin.file(work, "notes.txt").await.unwrap(), "second\n");
        let look = json!({ "command": "test -x run.sh -a -d empty && echo whole" });
        // "Allow in this chat" still stands, or this would wait for an answer.
        self.fake
            .push(Reply::new().tool_call("run_command", look))
            .push(Reply::new().text("Done."));
        assert_eq!(
            self.admin.turn(work, "Look").await.named("tool_result")[0]["output"],
            "whole\n"
        );
    }

    async fn has_its_question_and_its_key(&self) {
        let waiting = self.id("waiting");
        let question = self.user.open(waiting).await["approvals"][0].take();
        assert_eq!(question["id"], self.id("approval"));
        self.fake.push(Reply::new().text("Written."));
        let mut events = self.user.events(waiting).await;
        self.user.answer(&question, "once").await.ok();
        assert_eq!(events.finish().await.data["status"], "completed");
        assert_eq!(self.user.file(waiting, "late.txt").await.unwrap(), "approved\n");
        let sent = self.fake.requests().pop().unwrap();
        assert_eq!(sent.headers["authorization"], format!("Bearer {}", self.id("provider_key")));
    }

    async fn has_its_skill_project_and_server(&self) {
        let calls = [
            ("load_skill", json!({ "skill": "tides" }), "High water comes twice a day."),
            ("project_search", json!({ "query": "mooring" }), "inspected every spring"),
            ("probe__count", json!({}), "calls=2 env=20 arg=42"),
        ];
        for (tool, arguments, expected) in calls {
            self.fake
                .push(Reply::new().tool_call(tool, arguments))
                .push(Reply::new().text("Done."));
            let turn = self.admin.begin(self.id("work"), "Go").await;
            let outcome = self.admin.settle(turn, "once").await;
            assert_has(&outcome.result["output"], expected);
            assert!(outcome.approval.is_none(), "what was allowed in the chat still stands");
        }
        let database = fs::read(self.instance.data_dir().join("panel/bulkhead.db")).unwrap();
        assert!(!String::from_utf8_lossy(&database).contains("sample-password"));
        let sent = self.fake.requests().pop().unwrap();
        assert_has(&sent.body["messages"][0]["content"], "Answer in knots.");
    }

    /// A backup holds no earlier checkpoints, so only the data folder can.
    async fn can_undo_an_old_step(&self) {
        let work = self.id("work");
        self.admin
            .post(&format!("/chats/{work}/undo"), json!({ "step": self.facts["step"] }))
            .await
            .ok();
        assert_eq!(self.admin.file(work, "notes.txt").await.unwrap(), "first\n");
        assert_eq!(self.admin.file(work, "run.sh").await, None);
    }

    /// With its commands, which have moved out of the chain so that they can be erased.
    async fn has_its_audit_chain(&self) {
        let audit = |arguments: &[&str]| {
            let mut ctl = Command::new(binary("bulkheadctl"));
            ctl.arg("--socket").arg(self.instance.operator_socket()).arg("audit").args(arguments);
            ctl.output().unwrap()
        };
        let folder = self.instance.data_dir().join("execd/audit");
        eventually("the upgrade", async || folder.join("format-2").exists().then_some(())).await;
        assert!(audit(&["verify"]).status.success());
        let (command, chain) = ("echo second", folder.join("000000000001.jsonl"));
        assert!(String::from_utf8(audit(&[]).stdout).unwrap().contains(command));
        let records = fs::read_to_string(&chain).unwrap();
        assert!(!records.contains(command));

        fs::write(chain, records.replacen("panel", "other", 1)).unwrap();
        assert!(String::from_utf8(audit(&["verify"]).stderr).unwrap().contains("altered"));
    }
}

/// A question lapses after a day, and the sample is older. The log stays beside the database.
fn ask_again_today(database: &Path) {
    let db = rusqlite::Connection::open(database).unwrap();
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    let sql = "UPDATE approvals SET created_at = unixepoch() * 1000 WHERE decision IS NULL";
    assert_eq!(db.execute(sql, []).unwrap(), 1);
}
