//! The gate's rules for commands and files, from every kind of loop.

use bulkhead_tests::{Asker, Reply, Site, assert_has};
use serde_json::{Value, json};

async fn asking_site() -> Site {
    Site::with_settings(json!({ "commands": { "enabled": true } })).await
}

fn append() -> Value {
    json!({ "command": "echo ran >> log" })
}

async fn runs(site: &Site, chat: &str) -> usize {
    site.admin.file(chat, "log").await.unwrap_or_default().lines().count()
}

#[tokio::test]
async fn workspace_tools_run_without_asking() {
    let site = Site::start().await;
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        for (tool, arguments, output) in [
            ("workspace_write", json!({ "path": "d/a.txt", "content": "one" }), "Wrote"),
            (
                "workspace_edit",
                json!({ "path": "/workspace/d/a.txt", "old_text": "one", "new_text": "two" }),
                "Edited",
            ),
            ("workspace_read", json!({ "path": "./d/a.txt" }), "two"),
            ("workspace_list", json!({}), "\"d/a.txt\" 3 bytes"),
            ("workspace_delete", json!({ "path": "d" }), "Deleted"),
        ] {
            let outcome = asker.call(&site, &chat, tool, arguments, "deny").await;
            assert!(
                outcome.approval.is_none() && outcome.result["ok"] == true,
                "{asker:?}: {outcome:?}"
            );
            assert_has(&outcome.result["output"], output);
        }
    }
}

#[tokio::test]
async fn commands_are_off_until_switched_on_and_then_ask_every_time() {
    let site = Site::start().await;
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        site.admin.change_settings(json!({ "commands": null })).await;
        let off = asker.call(&site, &chat, "run_command", append(), "once").await;
        assert_has(&off.result["output"], "switched off on this site");
        assert!(
            !site.fake.requests().last().unwrap().body["tools"].to_string().contains("run_command")
        );

        site.admin.change_settings(json!({ "commands": { "enabled": true } })).await;
        for (decision, total) in [("deny", 0), ("once", 1), ("deny", 1)] {
            let approval =
                asker.call(&site, &chat, "run_command", append(), decision).await.approval.unwrap();
            assert_eq!(
                (&approval["tool"], &approval["arguments"]),
                (&json!("run_command"), &append())
            );
            assert_eq!(runs(&site, &chat).await, total, "{asker:?}");
            assert_eq!(site.admin.answer(&approval, "once").await.status, 409);
        }
    }
}

#[tokio::test]
async fn dont_ask_again_covers_one_chat_until_it_is_withdrawn_or_outranked() {
    let site = asking_site().await;
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        let asks = async |decision| {
            asker.call(&site, &chat, "run_command", append(), decision).await.approval
        };
        assert_eq!(asks("chat").await.unwrap()["reason"], "command");
        assert!(asks("deny").await.is_none());
        assert_eq!(runs(&site, &chat).await, 2);

        site.admin.change_settings(json!({ "commands": { "always_ask": true } })).await;
        assert_eq!(asks("deny").await.unwrap()["reason"], "admin_chose_always");
        site.admin.change_settings(json!({ "commands": { "always_ask": false } })).await;
        site.admin.patch("/me/preferences", json!({ "ask_every_time": true })).await.ok();
        assert_eq!(asks("deny").await.unwrap()["reason"], "you_chose_always");
        site.admin.patch("/me/preferences", json!({ "ask_every_time": false })).await.ok();

        let other = asker.chat(&site).await;
        assert!(
            asker.call(&site, &other, "run_command", append(), "deny").await.approval.is_some()
        );
        let grant = site.admin.open(&chat).await["grants"][0]["id"].as_str().unwrap().to_owned();
        site.admin.delete(&format!("/chats/{chat}/grants/{grant}")).await.ok();
        assert!(asks("deny").await.is_some());
        assert_eq!(runs(&site, &chat).await, 2);
    }
}

#[tokio::test]
async fn access_withdrawn_while_an_approval_waits_stops_the_call() {
    let site = Site::start().await;
    let bob = site.admin.add_user("bob").await.get("/session").await.ok()["user"]["id"].clone();
    for asker in Asker::ALL {
        for (withdrawal, why) in [
            (json!({ "enabled": false }), "switched off"),
            (json!({ "only": [bob] }), "not open to"),
        ] {
            site.admin
                .change_settings(json!({ "commands": { "enabled": true, "only": null } }))
                .await;
            let chat = asker.chat(&site).await;
            asker.script(&site, "run_command", append());
            let mut events = site.admin.begin(&chat, "Go").await;
            let approval = events.wait_for("approval").await.data;
            site.admin.change_settings(json!({ "commands": withdrawal })).await;
            site.admin.answer(&approval, "once").await.ok();
            assert_has(&site.admin.settle(events, "deny").await.result["output"], why);
            assert_eq!(runs(&site, &chat).await, 0);
        }
    }
}

#[tokio::test]
async fn several_calls_are_asked_together_and_a_denial_carries_its_note() {
    let site = asking_site().await;
    let chat = site.admin.new_chat().await;
    let echo = |word| json!({ "command": format!("echo {word} >> log") });
    let calls = ["a", "b", "c"]
        .iter()
        .fold(Reply::new(), |reply, word| reply.tool_call("run_command", echo(word)));
    site.fake.push(calls).push(Reply::new().text("Done"));
    let mut events = site.admin.begin(&chat, "Go").await;
    events.wait_for("approval").await;
    let pending = site.admin.open(&chat).await["approvals"].take();

    let bob = site.admin.add_user("bob").await;
    assert_eq!(bob.answer(&pending[0], "once").await.status, 404);
    site.admin.answer(&pending[2], "once").await.ok();
    let denial = json!({ "decision": "deny", "note": "Not b, please." });
    site.admin
        .post(&format!("/approvals/{}", pending[1]["id"].as_str().unwrap()), denial)
        .await
        .ok();
    site.admin.answer(&pending[0], "chat").await.ok();
    events.finish().await;
    assert_eq!(site.admin.file(&chat, "log").await.unwrap(), "a\nc\n");
    assert_eq!(site.last_prompt()[4]["content"], "The user denied this call. Not b, please.");
}

#[tokio::test]
async fn allowing_for_the_chat_takes_down_the_questions_that_it_covers_while_it_counts() {
    let site = asking_site().await;
    let chat = site.admin.new_chat().await;
    let held = json!({ "command": "sleep 30", "timeout_seconds": 2 });
    let calls = Reply::new().tool_call("run_command", held);
    site.fake.push(calls.tool_call("run_command", append()).tool_call("run_command", append()));
    site.fake.push(Reply::new().text("Done"));
    let mut events = site.admin.begin(&chat, "Go").await;
    site.admin.answer(&events.wait_for("approval").await.data, "chat").await.ok();
    events.wait_for("changed").await;
    site.admin.change_settings(json!({ "commands": { "always_ask": true } })).await;
    assert_eq!(events.named("approval_answered").len(), 3);
    let shown = site.admin.open(&chat).await;
    assert_eq!((&shown["approvals"], &shown["grants"][0]["in_force"]), (&json!([]), &json!(false)));

    assert!(site.admin.settle(events, "deny").await.approval.is_some());
    assert_eq!(runs(&site, &chat).await, 0);
}

#[tokio::test]
async fn an_approval_dies_with_a_stop_and_after_a_day() {
    let mut site = asking_site().await;
    let chat = site.admin.new_chat().await;
    site.fake.push(Reply::new().tool_call("run_command", append()));
    let mut events = site.admin.begin(&chat, "Go").await;
    let approval = events.wait_for("approval").await.data;
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    assert_eq!(events.finish().await.data["status"], "stopped");
    assert_eq!(site.admin.answer(&approval, "once").await.status, 409);

    site.script_call("run_command", append());
    let approval = site.admin.begin(&chat, "Again").await.wait_for("approval").await;
    let db =
        rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    db.execute("UPDATE approvals SET created_at = created_at - 24 * 3600 * 1000", []).unwrap();
    drop(db);
    assert_eq!(site.admin.answer(&approval.data, "once").await.status, 409);
    site.instance.restart().await;
    let events = site.admin.events_after(&chat, &approval.id).await;
    assert_has(&site.admin.settle(events, "once").await.result["output"], "24 hours");
    assert_eq!(runs(&site, &chat).await, 0);
}

#[tokio::test]
async fn a_bad_call_gets_an_error_that_the_model_can_correct() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    for (tool, arguments, cause) in [
        ("format_disk", json!({}), "no tool named"),
        ("run_command", json!("{\"command\": "), "valid JSON"),
        ("run_command", json!({}), "missing field `command`"),
        ("run_command", json!({ "command": ["ls"] }), "command: invalid type"),
        ("run_command", json!({ "command": "ls", "user": "root" }), "unknown field `user`"),
        ("workspace_read", json!({ "path": "../other/a" }), "\"..\""),
        ("workspace_read", json!({ "path": "/etc/passwd" }), "relative"),
        ("spawn_subagent", json!({ "task": "x" }), "switched off"),
    ] {
        let result = site.call(&chat, tool, arguments).await;
        assert_eq!(result["ok"], false);
        assert_has(&result["output"], cause);
    }
    assert_eq!(site.call(&chat, "workspace_list", json!("")).await["ok"], true);
    site.admin.patch(&format!("/chats/{chat}"), json!({ "disabled": ["commands"] })).await.ok();
    assert_has(&site.call(&chat, "run_command", append()).await["output"], "in this chat");
}
