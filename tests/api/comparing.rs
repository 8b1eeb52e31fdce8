//! A second model's version of a reply.

use bulkhead_tests::{FakeProvider, MODEL, Reply, Site, assert_has};
use serde_json::{Value, json};

const RIVAL: &str = "rival/large";

async fn add_rival(site: &Site) -> FakeProvider {
    let rival = FakeProvider::start().await;
    let provider = json!({
        "name": "rival", "kind": "openai-chat", "base_url": rival.base_url(), "models": ["large"],
    });
    site.admin.post("/admin/providers", provider).await.ok();
    rival
}

#[tokio::test]
async fn compared_replies_take_turns_at_the_files_and_the_kept_one_has_its_own() {
    let site = Site::with_commands().await;
    let (person, rival) = (&site.admin, add_rival(&site).await);
    for keeps_second in [false, true] {
        let chat = person.new_chat().await;
        let post = async |action: &str, body: Value| {
            person.post(&format!("/chats/{chat}/{action}"), body).await
        };
        person.put_bytes(&format!("/chats/{chat}/files/log"), "given\n").await.ok();
        let command = json!({ "command": "echo first >> log; touch first; sleep 999 &" });
        site.fake.push(Reply::new().tool_call("run_command", command).usage(1, 1));
        site.fake.push(Reply::new().text("One.").usage(1, 2));
        let mut events = person.turn(&chat, "Go").await;
        let first = events.named("done")[0]["message"].clone();
        assert!(events.named("tool_result")[0]["process"].is_u64());

        let (gate, command) =
            (format!("{keeps_second}"), json!({ "command": "echo second >> log; cat log; ls" }));
        rival.push(Reply::new().gate(&gate).tool_call("run_command", command).usage(1, 10));
        rival.push(Reply::new().text("Two.").usage(1, 20));
        let second =
            post("compare", json!({ "message": first, "model": RIVAL })).await.ok()["message"]
                .take();
        assert_eq!(post("keep", json!({ "message": first })).await.status, 409);
        assert_eq!(post("compare", json!({ "message": second, "model": RIVAL })).await.status, 409);
        let computer = person.get(&format!("/chats/{chat}/computer")).await.ok();
        assert_eq!(computer["running"], false);
        rival.release(&gate);
        assert_has(&events.wait_for("tool_result").await.data["output"], "given\nsecond\nlog\n");
        let done = events.finish().await.data;
        assert_eq!(
            (&done["model"], &done["stats"]["usage"]["output_tokens"]),
            (&json!(RIVAL), &json!(30))
        );
        let open = person.open(&chat).await;
        assert_eq!(open["comparison"], json!({ "first": first, "second": second, "model": RIVAL }));
        assert_eq!(open["messages"][1]["siblings"], json!([first, second]));

        let (kept, model, log, tokens) = match keeps_second {
            true => (second, RIVAL.to_owned(), "given\nsecond\n", 30),
            false => (first, format!("fake/{MODEL}"), "given\nfirst\n", 3),
        };
        post("keep", json!({ "message": kept })).await.ok();
        assert_eq!(post("keep", json!({ "message": kept })).await.status, 409);
        let open = person.open(&chat).await;
        assert_eq!(
            [&open["leaf"], &open["options"]["model"], &open["comparison"]],
            [&kept, &json!(model), &Value::Null]
        );
        assert_eq!(open["messages"][1]["outcome"]["stats"]["usage"]["output_tokens"], tokens);
        assert_eq!(person.file(&chat, "log").await.unwrap(), log);
        assert_eq!(person.file(&chat, "first").await.is_none(), keeps_second);
    }
}

#[tokio::test]
async fn a_comparison_loses_no_edit_needs_access_and_ends_with_the_next_message() {
    let site = Site::start().await;
    let (rival, person) = (add_rival(&site).await, site.admin.add_user("member").await);
    let chat = person.new_chat().await;
    let (path, file) = (format!("/chats/{chat}/compare"), format!("/chats/{chat}/files/a.txt"));
    site.script_call("workspace_write", json!({ "path": "a.txt", "content": "written" }));
    let mut events = person.turn(&chat, "Go").await;
    let asked = json!({ "message": events.named("done")[0]["message"], "model": RIVAL });

    site.admin.put("/admin/model-access", json!({ "model": RIVAL, "only": [] })).await.ok();
    assert_eq!(person.post(&path, asked.clone()).await.status, 403);
    assert_eq!(person.file(&chat, "a.txt").await.unwrap(), "written");
    site.admin.put("/admin/model-access", json!({ "model": RIVAL, "only": null })).await.ok();
    person.put_bytes(&file, "edited").await.ok();
    assert_has(&person.post(&path, asked.clone()).await.body["detail"], "a.txt");
    assert_eq!(person.file(&chat, "a.txt").await.unwrap(), "edited");

    person.put_bytes(&file, "written").await.ok();
    rival.push(Reply::new().text("Two."));
    person.post(&path, asked.clone()).await.ok();
    events.finish().await;
    site.fake.push(Reply::new().text("Three."));
    assert_eq!(person.turn(&chat, "On").await.text(), "Three.");
    assert_eq!(site.last_prompt()[2]["content"], "Two.");
    assert_eq!(person.open(&chat).await["comparison"], Value::Null);
    assert_has(&person.post(&path, asked).await.body["detail"], "last reply");
}
