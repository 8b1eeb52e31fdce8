//! A turn belongs to the server: it outlives tabs, slow readers and restarts.

use bulkhead_tests::{Daemon, Events, Reply, Site, assert_has, eventually};
use futures_util::future::join_all;
use serde_json::{Value, json};

fn numbers(events: &Events) -> Vec<u64> {
    events.seen.iter().map(|event| event.id.parse().unwrap()).collect()
}

async fn last_message(site: &Site, chat: &str) -> Value {
    site.admin.open(chat).await["messages"].as_array().unwrap().last().unwrap().clone()
}

#[tokio::test]
async fn a_reply_streams_as_numbered_events_and_is_saved_with_its_stats() {
    let site = Site::start().await;
    site.set_model(&site.fake_id, json!({ "prices": { "input": 1.0, "output": 10.0 } })).await;
    let chat = site.admin.new_chat().await;
    site.fake
        .push(Reply::new().reasoning("Hm").text("Hel").delay_ms(80).text("lo").usage(1000, 100));
    let events = site.admin.turn(&chat, "Hi").await;
    assert_eq!(events.text(), "Hello");
    assert_eq!(numbers(&events), Vec::from_iter(1..=events.seen.len() as u64));

    let reply = last_message(&site, &chat).await;
    let parts = json!([{ "type": "reasoning", "text": "Hm" }, { "type": "text", "text": "Hello" }]);
    assert_eq!((&reply["status"], &reply["parts"]), (&json!("completed"), &parts));
    let stats = &reply["outcome"]["stats"];
    assert_eq!((&stats["usage"]["output_tokens"], &stats["cost"]), (&json!(100), &json!(0.002)));
    assert!(stats["first_token_ms"].is_u64());
    assert_eq!(&events.named("done")[0]["stats"], stats);
}

#[tokio::test]
async fn closing_the_tab_changes_nothing_and_any_event_can_be_resumed_from() {
    let mut site = Site::with_settings(json!({ "chats": { "titles": false } })).await;
    let chat = site.admin.new_chat().await;
    site.fake.push(Reply::new().text("one ").gate("g").text("two ").text("three"));
    let mut other_tab = site.admin.events(&chat).await;
    site.admin.begin(&chat, "Count").await.wait_for("text").await;
    site.fake.release("g");
    other_tab.finish().await;
    assert_eq!(other_tab.text(), "one two three");

    site.instance.restart().await;
    for seen in 0..other_tab.seen.len() {
        let mut resumed = site.admin.events_after(&chat, seen).await;
        resumed.finish().await;
        assert_eq!(resumed.seen, other_tab.seen[seen..]);
    }
    let mut ahead = site.admin.events_after(&chat, 5000).await;
    assert_eq!(ahead.next().await.unwrap().name, "reset");
}

#[tokio::test]
async fn a_snapshot_and_the_events_after_it_make_the_whole_reply() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let words: Vec<_> = (0..150).map(|n| format!("{n} ")).collect();
    let script = words.iter().fold(Reply::new(), |reply, word| reply.text(word).delay_ms(10));
    site.fake.push(script.gate("end"));
    site.admin.say(&chat, "Count").await;
    let (snapshot, start) = eventually("saved text", async || {
        let snapshot = site.admin.open(&chat).await;
        let start = snapshot["messages"][1]["parts"][0]["text"].as_str()?.to_owned();
        Some((snapshot, start))
    })
    .await;
    let mut events = site.admin.events_after(&chat, &snapshot["last_event"]).await;
    site.fake.release("end");
    events.finish().await;
    assert_eq!(start + &events.text(), words.concat());
}

#[tokio::test]
async fn a_reader_that_stalls_holds_nothing_up_and_later_misses_nothing() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let chunks: Vec<_> = (0..1500).map(|n| format!("{n:1000}")).collect();
    site.fake.push(chunks.iter().fold(Reply::new(), Reply::text));
    let mut stalled = site.admin.begin(&chat, "Go on at length").await;
    eventually("the end of the turn", async || {
        (last_message(&site, &chat).await["status"] == "completed").then_some(())
    })
    .await;
    stalled.finish().await;
    assert!(stalled.text() == chunks.concat());
    assert_eq!(numbers(&stalled), Vec::from_iter(1..=stalled.seen.len() as u64));
}

#[tokio::test]
async fn stop_keeps_the_text_and_hangs_up_on_the_provider() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.fake.push(Reply::new().text("So far").hang());
    let mut events = site.admin.begin(&chat, "Hi").await;
    events.wait_for("text").await;
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    assert_eq!(events.finish().await.data["status"], "stopped");
    assert_eq!(last_message(&site, &chat).await["parts"][0]["text"], "So far");
    site.fake.wait_until_idle().await;
}

#[tokio::test]
async fn stop_kills_the_command_and_every_call_gets_a_result() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    let calls = Reply::new()
        .tool_call(
            "run_command",
            json!({ "command": "touch begun; echo up; sleep 50; touch late" }),
        )
        .tool_call("workspace_write", json!({ "path": "second", "content": "x" }));
    site.fake.push(calls).push(Reply::new().text("Understood"));
    let mut events = site.admin.begin(&chat, "Work").await;
    assert_eq!(events.wait_for("tool_output").await.data["text"], "up\n");
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    site.admin.say(&chat, "Never mind").await;

    let done = events.finish().await.data;
    assert_eq!(
        (&done["status"], &done["changes"]["files"][0]["path"]),
        (&json!("stopped"), &json!("begun"))
    );
    assert_eq!(events.named("tool_result")[0]["command"]["ending"], "cancelled");
    assert_eq!(events.finish().await.data["status"], "completed");
    let prompt = site.last_prompt();
    let roles: Vec<_> = prompt.iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "assistant", "user"]);
    assert_has(&prompt[3]["content"], "cancelled");
    assert_has(&prompt[4]["content"], "cancelled");
    assert_eq!(site.admin.file(&chat, "second").await, None);
}

#[tokio::test]
async fn a_repeated_send_makes_one_message() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.fake.push(Reply::new().gate("g").text("A")).push(Reply::new().text("B"));
    let (mut events, path) = (site.admin.events(&chat).await, format!("/chats/{chat}/messages"));
    let send = |id| site.admin.post(&path, json!({ "text": id, "request_id": id }));
    for id in ["first", "second"] {
        let replies = join_all([send(id), send(id), send(id)]).await;
        assert!(replies.iter().all(|reply| reply.status == 202 && reply.body == replies[0].body));
    }
    site.fake.release("g");
    events.finish().await;
    events.finish().await;
    send("second").await.ok();
    assert_eq!(site.admin.open(&chat).await["messages"].as_array().unwrap().len(), 4);
    assert_eq!(site.fake.requests().len(), 2);
}

#[tokio::test]
async fn messages_typed_during_a_turn_wait_in_order_and_can_be_taken_back() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.fake
        .push(Reply::new().gate("g").text("1"))
        .push(Reply::new().text("2"))
        .push(Reply::new().text("3"));
    let mut events = site.admin.begin(&chat, "a").await;
    for text in ["b", "mistake", "c"] {
        site.admin.say(&chat, text).await;
    }
    let mistake = &site.admin.open(&chat).await["queue"][1]["id"];
    site.admin.delete(&format!("/chats/{chat}/queue/{mistake}")).await.ok();
    site.fake.release("g");
    for _ in 0..3 {
        events.finish().await;
    }
    let said: Vec<_> =
        site.last_prompt()[1..].iter().map(|message| message["content"].clone()).collect();
    assert_eq!(said, ["a", "1", "b", "2", "c"]);
}

#[tokio::test]
async fn an_approval_outlives_a_crash_and_the_turn_goes_on() {
    let site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    let chat = site.admin.new_chat().await;
    site.script_call("run_command", json!({ "command": "echo ran >> log" }));
    let approval = site.admin.begin(&chat, "Go").await.wait_for("approval").await;
    site.instance.crash(Daemon::Panel).await;

    assert_eq!(site.admin.open(&chat).await["approvals"][0]["id"], approval.data["id"]);
    assert_eq!(site.admin.get("/chats").await.ok()["items"][0]["needs_you"], true);
    let mut events = site.admin.events_after(&chat, &approval.id).await;
    site.admin.answer(&approval.data, "once").await.ok();
    assert_eq!(events.finish().await.data["status"], "completed");
    assert!(events.named("reset").is_empty());
    assert_eq!(site.admin.file(&chat, "log").await.unwrap(), "ran\n");
}

#[tokio::test]
async fn a_reply_cut_off_by_a_crash_keeps_its_text_and_can_be_continued() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.fake.push(Reply::new().text("Once upon").hang()).push(Reply::new().text(" a time"));
    let seen = site.admin.begin(&chat, "A story").await.wait_for("text").await;
    eventually("saved text", async || last_message(&site, &chat).await["parts"].get(0).cloned())
        .await;
    site.instance.crash(Daemon::Panel).await;

    let mut events = site.admin.events_after(&chat, &seen.id).await;
    assert_eq!(events.finish().await.data["status"], "interrupted");
    let reply = last_message(&site, &chat).await;
    assert_eq!(reply["parts"][0]["text"], "Once upon");
    site.admin
        .post(&format!("/chats/{chat}/continue"), json!({ "message": reply["id"] }))
        .await
        .ok();
    assert_eq!(events.finish().await.data["status"], "completed");
    let prompt = site.last_prompt();
    assert_eq!(prompt[2]["content"], "Once upon");
    assert_has(&prompt[3]["content"], "Continue");
}

#[tokio::test]
async fn a_command_cut_off_by_a_crash_is_reported_as_unknown_and_never_run_again() {
    let site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    let chat = site.admin.new_chat().await;
    let calls = Reply::new()
        .tool_call("run_command", json!({ "command": "echo ran >> log; echo up; sleep 50" }))
        .tool_call("run_command", json!({ "command": "cat log" }));
    site.fake.push(calls).push(Reply::new().text("Done"));
    let mut events = site.admin.begin(&chat, "Go").await;
    let (first, second) = (events.wait_for("approval").await, events.wait_for("approval").await);
    site.admin.answer(&first.data, "once").await.ok();
    events.wait_for("tool_output").await;
    site.instance.crash(Daemon::Panel).await;

    let mut events = site.admin.events_after(&chat, &second.id).await;
    site.admin.answer(&second.data, "once").await.ok();
    events.finish().await;
    let results = events.named("tool_result");
    assert_has(&results[0]["output"], "outcome is unknown");
    assert!(results[1]["output"].as_str().unwrap().starts_with("ran\n[This is a new computer"));
}

#[tokio::test]
async fn a_turn_pauses_after_fifty_rounds_and_goes_on_when_asked() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    for _ in 0..50 {
        site.fake.push(Reply::new().tool_call("workspace_list", json!({})));
    }
    site.fake.push(Reply::new().text("Finished"));
    let mut events = site.admin.begin(&chat, "Loop").await;
    let done = events.finish().await.data;
    assert_eq!((&done["status"], site.fake.requests().len()), (&json!("round_limit"), 50));
    site.admin
        .post(&format!("/chats/{chat}/continue"), json!({ "message": done["message"] }))
        .await
        .ok();
    assert_eq!(events.finish().await.data["status"], "completed");
    assert_eq!(site.last_prompt().last().unwrap()["role"], "tool");
}

#[tokio::test]
async fn while_execd_is_down_chat_works_and_tools_say_why_they_cannot() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    site.instance.keep_execd_down().await;
    let result = site.call(&chat, "run_command", json!({ "command": "echo hi" })).await;
    assert_eq!(result["ok"], false);
    assert_has(&result["output"], "bulkhead-execd");
    assert_eq!(last_message(&site, &chat).await["status"], "completed");
    assert_eq!(site.admin.put_bytes(&format!("/chats/{chat}/files/a"), "x").await.status, 503);

    site.instance.revive_execd().await;
    assert_eq!(
        site.call(&chat, "run_command", json!({ "command": "echo hi" })).await["output"],
        "hi\n"
    );
}
