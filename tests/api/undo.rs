//! Reverting, restoring and freeing, and what the person and the model are then told.

use bulkhead_tests::{Client, Daemon, Options, Reply, Response, Site, assert_has};
use serde_json::{Value, json};

struct Chat<'a> {
    site: &'a Site,
    id: String,
}

impl<'a> Chat<'a> {
    async fn new(site: &'a Site) -> Self {
        Self { site, id: site.admin.new_chat().await }
    }

    fn person(&self) -> &Client {
        &self.site.admin
    }

    async fn get(&self, path: &str) -> Value {
        self.person().get(&format!("/chats/{}{path}", self.id)).await.ok()
    }

    async fn post(&self, path: &str, body: Value) -> Response {
        self.person().post(&format!("/chats/{}{path}", self.id), body).await
    }

    async fn put(&self, path: &str, contents: impl Into<reqwest::Body>) -> Response {
        self.person().put_bytes(&format!("/chats/{}/files/{path}", self.id), contents).await
    }

    async fn delete(&self, path: &str) -> Value {
        self.person().delete(&format!("/chats/{}/files/{path}", self.id)).await.ok()
    }

    async fn paths(&self) -> Vec<String> {
        names(&self.get("/files?recursive=true").await["items"])
    }

    async fn last_reply(&self) -> Value {
        self.get("").await["messages"].as_array_mut().unwrap().pop().unwrap()
    }

    /// One reply that runs each command. Returns its id.
    async fn run(&self, commands: &[&str]) -> Value {
        commands.iter().for_each(|script| _ = self.site.fake.push(command(script)));
        self.site.fake.push(Reply::new().text("Done."));
        self.person().turn(&self.id, "Go").await;
        self.last_reply().await["id"].take()
    }

    /// Sends a message, and returns it as the model saw it.
    async fn told(&self, message: Value) -> String {
        self.site.fake.push(Reply::new().text("Seen."));
        let mut events = self.person().events(&self.id).await;
        self.post("/messages", message).await.ok();
        events.finish().await;
        self.site.last_prompt().pop().unwrap()["content"].as_str().unwrap().into()
    }
}

fn command(script: &str) -> Reply {
    Reply::new().tool_call("run_command", json!({ "command": script }))
}

fn names(files: &Value) -> Vec<String> {
    files.as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap().into()).collect()
}

async fn with_quota(quota: &str) -> Site {
    let options = Options { execd_toml: Some(format!("[quota]\n{quota}")), ..Options::default() };
    let site = Site::start_with(options).await;
    site.admin.change_settings(json!({ "commands": { "enabled": true, "confirm": false } })).await;
    site
}

#[tokio::test]
async fn no_number_of_a_models_steps_evicts_what_a_person_gave() {
    let mut site = with_quota("checkpoints = 2").await;
    let chat = Chat::new(&site).await;
    let upload = chat.put("thesis.txt", "the only copy").await.ok();
    let steps = ["rm thesis.txt", "echo 1 > n", "echo 2 > n", "echo 3 > n", "echo 4 > n"];
    let (reply, id) = (chat.run(&steps).await, chat.id);
    site.instance.restart().await;
    let chat = Chat { site: &site, id };
    let later = chat.run(&steps[1..]).await;

    let history = chat.get("/workspace/history").await["items"].take();
    let stored = |step: &Value| step["can_restore"] == true;
    assert_eq!(history.as_array().unwrap().iter().filter(|step| !stored(step)).count(), 5);
    assert_eq!(
        chat.get(&format!("/text/thesis.txt?checkpoint={}", upload["after"])).await["text"],
        "the only copy"
    );
    for message in [later, reply] {
        chat.post("/revert", json!({ "message": message })).await.ok();
    }
    assert_eq!(chat.paths().await, ["thesis.txt"]);
}

#[tokio::test]
async fn the_files_of_each_reply_are_kept_while_an_earlier_ones_process_writes() {
    let site = with_quota("checkpoints = 1").await;
    let chat = Chat::new(&site).await;
    chat.run(&["echo > log; while :; do echo >> log; done > /dev/null 2>&1 &"]).await;
    let mut checkpoints = Vec::new();
    for _ in 0..6 {
        chat.run(&[]).await;
        checkpoints.push(chat.last_reply().await["checkpoint"].take());
    }
    assert_ne!(checkpoints[0], checkpoints[5]);
    for checkpoint in checkpoints {
        let path = format!("/chats/{}/files/log?checkpoint={checkpoint}", chat.id);
        assert_eq!(chat.person().get(&path).await.status, 200);
    }
}

#[tokio::test]
async fn a_batch_of_uploads_is_one_step() {
    let site = with_quota("checkpoints = 2").await;
    let chat = Chat::new(&site).await;
    chat.put("earlier", "1").await.ok();
    let uploads = (0..210).map(|number| format!("photos/{number}?batch=holiday"));
    for some in uploads.collect::<Vec<_>>().chunks(6) {
        futures_util::future::join_all(
            some.iter().map(async |path| chat.put(path, "x").await.ok()),
        )
        .await;
    }
    let history = chat.get("/workspace/history").await["items"].take();
    assert_eq!(
        (history.as_array().unwrap().len(), &history[0]["changes"]["total"]),
        (2, &json!(210))
    );
    chat.post("/revert", json!({ "step": history[0]["changes"]["before"] })).await.ok();
    assert_eq!(chat.paths().await, ["earlier"]);
    assert_has(&chat.put("a?batch=no%20spaces", "x").await.body["detail"], "1 to 64 letters");
}

#[tokio::test]
async fn a_revert_takes_back_only_its_own_paths_or_names_those_that_changed() {
    let site = Site::with_commands().await;
    let chat = Chat::new(&site).await;
    for path in ["old/a", "b"] {
        chat.put(path, path).await.ok();
    }
    let deleted = chat.delete("old/a").await;
    chat.delete("old").await;
    chat.delete("b").await;
    chat.put("c", "c").await.ok();
    for total in [1, 0] {
        assert_eq!(
            chat.post("/revert", json!({ "step": deleted["before"] })).await.ok()["total"],
            total
        );
    }
    assert_eq!(chat.paths().await, ["c", "old", "old/a"]);

    let reply = json!({ "message": chat.run(&["mkdir new; echo 1 > new/made; echo 2 > c"]).await });
    chat.put("new/mine", "mine").await.ok();
    let edit = chat.put("c", "edited").await.ok();
    let refusal = chat.post("/revert", reply.clone()).await;
    assert_eq!(refusal.status, 409);
    assert_has(&refusal.body["detail"], "changed since: \"c\".");
    assert!(chat.paths().await.contains(&"new/made".into()));

    chat.post("/revert", json!({ "step": edit["before"] })).await.ok();
    chat.post("/revert", reply).await.ok();
    assert_eq!(chat.paths().await, ["c", "new", "new/mine", "old", "old/a"]);
    assert_eq!(chat.post("/revert", json!({})).await.status, 400);
    assert_eq!(chat.post("/revert", json!({ "step": 999 })).await.status, 404);
}

#[tokio::test]
async fn an_upload_during_a_turn_is_not_the_models() {
    let site = Site::with_commands().await;
    let chat = Chat::new(&site).await;
    let second =
        Reply::new().gate("uploaded").tool_call("run_command", json!({ "command": "touch b" }));
    site.fake.push(command("touch a")).push(second).push(Reply::new().text("Done."));
    let mut events = site.admin.begin(&chat.id, "Go").await;
    events.wait_for("tool_result").await;
    chat.put("mine", "mine").await.ok();
    site.fake.release("uploaded");
    assert_eq!(names(&events.finish().await.data["changes"]["files"]), ["a", "b"]);

    let reply = chat.last_reply().await["id"].take();
    let told = chat.told(json!({ "text": "Next" })).await;
    assert_eq!(told, "Next\n\n[In the workspace, the user added \"mine\"]");
    chat.post("/revert", json!({ "message": reply })).await.ok();
    assert_eq!(chat.paths().await, ["mine"]);
}

#[tokio::test]
async fn a_chat_knows_which_replies_are_undone() {
    let site = Site::with_commands().await;
    let chat = Chat::new(&site).await;
    let (first, second) = (chat.run(&["touch a", "touch b"]).await, chat.run(&["touch c"]).await);
    let undone_after = async |path: &str, body: Value| {
        let changes = chat.post(path, body).await.ok();
        (chat.get("").await["undone"].take(), changes["before"].clone())
    };
    assert_eq!(undone_after("/revert", json!({ "message": first })).await.0, json!([first]));
    let (undone, before) = undone_after("/undo", json!({ "step": 1 })).await;
    assert_eq!(undone, json!([first, second]));
    assert_eq!(undone_after("/undo", json!({ "step": before })).await.0, json!([first]));
    let (undone, before) = undone_after("/revert", json!({ "message": first, "redo": true })).await;
    assert_eq!((undone, chat.paths().await), (json!([]), ["a", "b", "c"].map(String::from).into()));
    assert_eq!(undone_after("/revert", json!({ "step": before })).await.0, json!([first]));

    let stale = chat.post("/undo", json!({ "step": 1, "only_at": before })).await;
    assert_eq!((stale.status, chat.paths().await), (409, vec!["c".to_owned()]));
}

#[tokio::test]
async fn a_command_that_a_crash_cuts_off_is_a_step_of_its_reply() {
    let site = Site::with_commands().await;
    for daemon in [Daemon::Panel, Daemon::Execd] {
        let chat = Chat::new(&site).await;
        chat.put("report", "original").await.ok();
        site.fake.push(command("rm report; touch half; echo go; sleep 999"));
        let mut events = site.admin.begin(&chat.id, "Go").await;
        events.wait_for("tool_output").await;
        if daemon == Daemon::Execd {
            site.fake.push(Reply::new().gate("back").text("Done."));
        }
        site.instance.crash(daemon).await;
        if daemon == Daemon::Execd {
            site.fake.release("back");
            events.finish().await;
        }
        let reply = bulkhead_tests::eventually("the reply to have its changes", async || {
            chat.person().get(&format!("/chats/{}/workspace/history", chat.id)).await;
            Some(chat.last_reply().await).filter(|reply| !reply["outcome"]["changes"].is_null())
        })
        .await;
        assert_eq!(names(&reply["outcome"]["changes"]["files"]), ["half", "report"]);
        assert_eq!(
            (&reply["parts"][0]["result"]["step"], &reply["checkpoint"]),
            (&json!(2), &json!(3))
        );
        let step = chat.get("/workspace/history").await["items"][0].take();
        assert_eq!((&step["cause"], &step["by_model"]), (&json!("command"), &json!(true)));
        chat.post("/revert", json!({ "message": reply["id"] })).await.ok();
        assert_eq!(chat.paths().await, ["report"]);
    }
}

#[tokio::test]
async fn the_model_is_told_how_the_files_differ_from_what_its_branch_knew() {
    let site = Site::with_commands().await;
    let chat = Chat::new(&site).await;
    chat.run(&["echo 1 > w.txt"]).await;
    let deleted = chat.delete("w.txt").await;
    chat.post("/undo", json!({ "step": deleted["before"] })).await.ok();
    assert_eq!(chat.told(json!({ "text": "Same" })).await, "Same");

    chat.run(&["touch other"]).await;
    let question = chat.last_reply().await["parent"].take();
    let edited = json!({ "text": "Again", "replaces": question });
    let told = chat.told(edited.clone()).await;
    assert_eq!(told, "Again\n\n[In the workspace, work outside this branch added \"other\"]");
    chat.post("/undo", json!({ "step": deleted["before"] })).await.ok();
    assert_eq!(chat.told(edited).await, "Again");
}

#[tokio::test]
async fn a_message_can_be_edited_after_its_attachment_is_gone() {
    let site = Site::start().await;
    let chat = Chat::new(&site).await;
    chat.put("a.csv", "1,2").await.ok();
    let mut message = json!({ "text": "Look", "attachments": ["a.csv"] });
    chat.told(message.clone()).await;
    chat.post("/workspace/move", json!({ "from": "a.csv", "to": "b.csv" })).await.ok();
    assert_has(&chat.post("/messages", message.clone()).await.body["detail"], "attach it again");

    message["replaces"] = chat.last_reply().await["parent"].take();
    assert!(chat.told(message).await.ends_with("the user deleted \"a.csv\", added \"b.csv\"]"));
}

#[tokio::test]
async fn kept_versions_that_fill_the_quota_refuse_writes_until_they_are_freed() {
    let site = with_quota("user_mib = 2").await;
    let chat = Chat::new(&site).await;
    let version = |byte: u8| vec![byte; 900 << 10];
    for byte in [b'1', b'2'] {
        chat.put("big", version(byte)).await.ok();
    }
    assert_has(&chat.put("big", version(b'3')).await.body["detail"], "Free those under Storage");
    let reply = chat.run(&["tr 2 4 < big > /tmp/new; cp /tmp/new big"]).await;
    assert_has(&chat.last_reply().await["parts"][0]["result"]["output"], "were undone");
    assert_eq!(chat.post("/revert", json!({ "message": reply })).await.ok()["total"], 0);
    let age = async || chat.get("/workspace/age?path=big&checkpoint=2").await;
    assert_eq!(age().await, "changed");
    chat.post("/undo", json!({ "step": 2 })).await.ok();
    assert_eq!(age().await, "current");

    let storage = site.admin.get("/me/storage").await.ok();
    let largest = &storage["chats"][0];
    assert_eq!(
        (&storage["bytes"], &largest["kept_bytes"]),
        (&json!(1800 << 10), &json!(900 << 10))
    );
    chat.post("/workspace/free", json!({ "before": largest["checkpoint"] })).await.ok();
    assert_eq!(age().await, "unknown");
    let then = async |at| {
        site.admin
            .get(&format!("/chats/{}/files/big?checkpoint={at}&or_current=true", chat.id))
            .await
    };
    assert_eq!(then(3).await.status, 409, "a later file must not pass for that one");
    chat.put("small", "1").await.ok();
    chat.post("/workspace/free", json!({ "before": 5 })).await.ok();
    assert_eq!(then(4).await.bytes[0], b'1');
    assert!(
        chat.told(json!({ "text": "Next" })).await.ends_with("modified \"big\", added \"small\"]")
    );
    chat.put("big", version(b'3')).await.ok();
}

#[tokio::test]
async fn what_the_operator_does_to_a_workspace_reaches_its_history() {
    let site = Site::start().await;
    let chat = Chat::new(&site).await;
    let ctl = |arguments: &[&str]| {
        let mut ctl = std::process::Command::new(bulkhead_tests::binary("bulkheadctl"));
        assert!(
            ctl.arg("--socket")
                .arg(site.instance.operator_socket())
                .args(arguments)
                .status()
                .unwrap()
                .success()
        );
    };
    let causes = async || {
        let steps = chat.get("/workspace/history").await["items"].take();
        Value::from_iter(steps.as_array().unwrap().iter().map(|step| step["cause"].clone()))
    };
    chat.put("a", "1").await.ok();
    ctl(&["run", "--workspace", &chat.id, "--", "touch", "b"]);
    assert_eq!(causes().await, json!(["outside", "write"]));

    // As when execd's state folder is lost, and the numbers begin again.
    let lost =
        bulkhead_tests::execd::Execd::connect(&site.instance).await.workspace("any", &chat.id);
    lost.client().erase(lost.target.clone()).await.unwrap();
    chat.put("c", "1").await.ok();
    assert_eq!(causes().await, json!(["write"]));
}

#[tokio::test]
async fn the_model_is_not_told_of_what_it_has_since_changed_itself() {
    let site = Site::with_commands().await;
    let chat = Chat::new(&site).await;
    let later = Reply::new()
        .gate("changed")
        .tool_call("run_command", json!({ "command": "echo 2 | tee w f" }));
    site.fake.push(command("touch w")).push(later).push(Reply::new().text("Done."));
    let mut events = site.admin.begin(&chat.id, "Go").await;
    events.wait_for("tool_result").await;
    chat.delete("w").await;
    chat.put("f", "1").await.ok();
    site.fake.release("changed");
    events.finish().await;
    chat.delete("f").await;
    assert_eq!(
        chat.told(json!({ "text": "Next" })).await,
        "Next\n\n[In the workspace, the user deleted \"f\"]"
    );
}

#[tokio::test]
async fn a_reply_that_ends_while_execd_is_down_still_has_its_changes() {
    let site = Site::start().await;
    let chat = Chat::new(&site).await;
    let write = |content| {
        Reply::new().tool_call("workspace_write", json!({ "path": "a", "content": content }))
    };
    site.fake.push(write("1")).push(write("2")).push(Reply::new().text("Done").gate("down"));
    let mut events = site.admin.begin(&chat.id, "Go").await;
    events.wait_for("text").await;
    site.instance.keep_execd_down().await;
    site.fake.release("down");
    let changes = events.finish().await.data["changes"].take();
    assert_eq!(changes["files"], json!([{ "path": "a", "kind": "added", "size": 1 }]));
}

#[tokio::test]
async fn a_long_list_of_what_a_restore_would_do_begins_with_its_removals() {
    let site = Site::with_commands().await;
    let chat = Chat::new(&site).await;
    chat.run(&["touch {1..250}", "rm *"]).await;
    chat.put("thesis", "mine").await.ok();
    let first = chat.get("/workspace/changes?before=4&after=2").await["files"][0].take();
    assert_eq!(first, json!({ "path": "thesis", "kind": "deleted", "size": 4 }));
}
