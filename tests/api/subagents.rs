//! Subagents run the same loop, side by side, under their parent.

use bulkhead_tests::{Asker, Daemon, Reply, Site, assert_has};
use serde_json::json;

async fn site() -> Site {
    Site::with_settings(
        json!({ "commands": { "enabled": true }, "subagents": { "enabled": true } }),
    )
    .await
}

fn spawn(count: usize) -> Reply {
    (0..count).fold(Reply::new(), |reply, n| {
        reply.tool_call("spawn_subagent", json!({ "task": format!("Task {n}") }))
    })
}

#[tokio::test]
async fn four_run_side_by_side_with_only_their_task_and_a_fifth_is_refused() {
    let site = site().await;
    let chat = site.admin.new_chat().await;
    site.fake.push(spawn(5).usage(10, 1));
    for _ in 0..4 {
        site.fake.push(Reply::new().gate("all").text("Report").usage(100, 10));
    }
    site.fake.push(Reply::new().text("Summary").usage(10, 1));
    let mut events = site.admin.begin(&chat, "A private question").await;
    for request in &site.fake.wait_for_requests(5).await[1..] {
        assert_has(&request.body["messages"][1]["content"], "Task ");
        let body = request.body.to_string();
        assert!(
            body.contains("run_command")
                && !body.contains("spawn_subagent")
                && !body.contains("private")
        );
    }
    site.fake.release("all");

    assert_eq!(events.finish().await.data["stats"]["usage"]["input_tokens"], 420);
    assert_eq!(events.text(), "Summary");
    assert_eq!(
        events.named("subagent").iter().filter(|data| data["event"]["text"] == "Report").count(),
        4
    );
    let prompt = site.last_prompt();
    assert!(prompt[3..7].iter().all(|result| result["content"] == "Report"));
    assert_has(&prompt[7]["content"], "at most 4");
    let view = site.admin.open(&chat).await;
    assert_eq!(
        (view["messages"].as_array().unwrap().len(), view["subagents"].as_array().unwrap().len()),
        (2, 4)
    );
}

#[tokio::test]
async fn starting_one_needs_no_approval_in_a_saved_or_a_temporary_chat() {
    let site = site().await;
    for asker in [Asker::Main, Asker::TemporaryChat] {
        let chat = asker.chat(&site).await;
        site.fake.push(spawn(1)).push(Reply::new().text("Report")).push(Reply::new().text("Done"));
        let outcome = site.admin.settle(site.admin.begin(&chat, "Go").await, "deny").await;
        assert_eq!((outcome.approval, &outcome.result["output"]), (None, &json!("Report")));
    }
}

#[tokio::test]
async fn a_subagent_cannot_start_another() {
    let site = site().await;
    let chat = site.admin.new_chat().await;
    let outcome = Asker::Subagent
        .call(&site, &chat, "spawn_subagent", json!({ "task": "Deeper" }), "once")
        .await;
    assert_has(&outcome.result["output"], "not available to a subagent");
}

#[tokio::test]
async fn they_stop_with_their_parent() {
    let site = site().await;
    let chat = site.admin.new_chat().await;
    site.fake.push(spawn(2)).push(Reply::new().hang()).push(Reply::new().hang());
    let mut events = site.admin.begin(&chat, "Go").await;
    site.fake.wait_for_requests(3).await;
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    assert_eq!(events.finish().await.data["status"], "stopped");
    site.fake.wait_until_idle().await;
    let subagents = site.admin.open(&chat).await["subagents"].take();
    assert_eq!(
        (&subagents[0]["status"], &subagents[1]["status"]),
        (&json!("stopped"), &json!("stopped"))
    );
}

#[tokio::test]
async fn their_approval_outlives_a_crash_and_their_changes_count_for_the_turn() {
    let site = site().await;
    let chat = site.admin.new_chat().await;
    Asker::Subagent.script(&site, "run_command", json!({ "command": "echo ran >> log" }));
    let approval = site.admin.begin(&chat, "Go").await.wait_for("approval").await;
    site.instance.crash(Daemon::Panel).await;

    let mut events = site.admin.events_after(&chat, &approval.id).await;
    site.admin.answer(&approval.data, "once").await.ok();
    let done = events.finish().await.data;
    assert_eq!(
        (&done["status"], &done["changes"]["files"][0]["path"]),
        (&json!("completed"), &json!("log"))
    );
    assert_eq!(site.admin.file(&chat, "log").await.unwrap(), "ran\n");
    assert_eq!(site.fake.requests().len(), 4);
}

#[tokio::test]
async fn each_has_its_own_shell_and_variables_and_leaves_the_news_to_its_parent() {
    let commands = json!({ "enabled": true, "confirm": false });
    let site =
        Site::with_settings(json!({ "commands": commands, "subagents": { "enabled": true } }))
            .await;
    let chat = site.admin.new_chat().await;
    site.call(&chat, "run_command", json!({ "command": "true" })).await;
    site.admin.delete(&format!("/chats/{chat}/computer")).await.ok();
    let look = || {
        let shell =
            Reply::new().tool_call("run_command", json!({ "command": "echo in $PWD; cd /tmp" }));
        shell.tool_call("run_python", json!({ "code": "print('knows', 'x' in dir()); x = 1" }))
    };
    for _ in 0..2 {
        site.fake.push(spawn(1)).push(look()).push(Reply::new().text("Report"));
    }
    site.fake.push(look()).push(Reply::new().text("Done"));
    site.admin.turn(&chat, "Go").await;

    let requests = site.fake.requests();
    for (back, is_main) in [(0, true), (2, false), (5, false)] {
        let messages = requests[requests.len() - 1 - back].body["messages"].to_string();
        assert!(
            messages.contains("in /workspace") && messages.contains("knows False"),
            "{messages}"
        );
        assert_eq!(messages.contains("This is a new computer"), is_main, "{messages}");
    }
}
