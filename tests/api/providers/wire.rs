//! What servers and people really send.

use bulkhead_tests::{FakeProvider, Reply, Step};
use serde_json::{Value, json};

use super::{PNG, Site, assert_has, reasoning, shown};

fn frame(delta: Value) -> String {
    format!("data: {}\n\n", json!({ "choices": [{ "delta": delta }] }))
}

/// Each call's id and its result, from the newest request.
fn results(site: &Site) -> Vec<(String, String)> {
    let body = site.fake.requests().pop().unwrap().body;
    let messages = body["messages"].as_array().unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let calls = messages.iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
    let results = calls.map(|call| {
        assert!(
            serde_json::from_str::<Value>(&text(&call["function"]["arguments"]))
                .unwrap()
                .is_object()
        );
        let result = messages.iter().find(|message| message["tool_call_id"] == call["id"]).unwrap();
        (text(&call["id"]), text(&result["content"]))
    });
    results.collect()
}

#[tokio::test]
async fn single_bytes_crlf_comments_and_a_usage_only_chunk_are_understood() {
    let site = Site::start().await;
    site.set_model(
        &site.fake_id,
        json!({ "prices": { "input": 2, "output": 10, "cache_read": 1 } }),
    )
    .await;
    let usage = json!({ "usage": {
        "prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": { "cached_tokens": 600 },
    } });
    let text = frame(json!({ "content": "你好🦀" }));
    let stream =
        format!(": ping\n\ndata:\n\n{text}data: {usage}\n\ndata: [DONE]\n\n").replace('\n', "\r\n");
    site.fake.push(
        stream
            .bytes()
            .fold(Reply::new(), |reply, byte| reply.delay_ms(1).step(Step::Bytes(vec![byte]))),
    );
    let events = site.ask("completed").await;
    assert_eq!(events.text(), "你好🦀");
    let stats = &events.named("done")[0]["stats"];
    assert_eq!(
        stats["usage"],
        json!({ "input_tokens": 1000, "cached_tokens": 600, "output_tokens": 100 })
    );
    assert_eq!(stats["cost"], 0.0024);
}

#[tokio::test]
async fn calls_without_ids_or_with_the_same_id_each_get_their_own() {
    let site = Site::start().await;
    let calls = [json!(null), json!("same"), json!("same")].into_iter().enumerate().map(|(n, id)| {
        let arguments = json!({ "path": format!("file{n}"), "content": "" }).to_string();
        frame(json!({ "tool_calls": [{ "id": id, "function": { "name": "workspace_write", "arguments": arguments } }] }))
    });
    site.fake
        .push(Reply::new().raw(calls.collect::<String>()).text(""))
        .push(Reply::new().text("Done"));
    let events = site.ask("completed").await;
    assert!(events.named("tool_call").iter().all(|call| call["call"] != "same"));
    let results = results(&site);
    assert_eq!(results.len(), 3);
    for (n, (_, result)) in results.iter().enumerate() {
        assert_has(result, &format!("file{n}"));
    }
}

#[tokio::test]
async fn calls_that_end_with_stop_are_run_and_bad_arguments_become_a_result() {
    let site = Site::start().await;
    let calls = Reply::new()
        .tool_call("workspace_list", json!(""))
        .tool_call("workspace_read", json!(r#"{"path": "#))
        .tool_call("made up!", json!({}));
    site.fake.push(calls.finish_reason("stop")).push(Reply::new().text("Done"));
    let events = site.ask("completed").await;
    let ok: Vec<_> = events.named("tool_result").iter().map(|result| &result["ok"]).collect();
    assert_eq!(ok, [true, false, false]);
    assert_has(&results(&site)[1].1, "JSON");
}

#[tokio::test]
async fn think_tags_are_split_from_the_text() {
    let site = Site::start().await;
    site.fake.push(Reply::new().text("<th").text("ink>Hm").text("m</think>An").text("swer"));
    let events = site.ask("completed").await;
    assert_eq!((reasoning(&events), events.text()), ("Hmm".into(), "Answer".into()));
}

#[tokio::test]
async fn an_error_or_an_end_in_mid_stream_fails_the_turn_and_keeps_the_text() {
    let site = Site::start().await;
    let error = "data: {\"error\":{\"message\":\"GPU on fire\",\"code\":500}}\n\n";
    for (ending, cause) in [(error, "GPU on fire"), ("", "broke off")] {
        site.fake.push(Reply::new().text("Half").raw(ending));
        let chat = site.admin.new_chat().await;
        let mut events = site.turn(&chat, "Hi", "failed").await;
        assert_has(&shown(&events), cause);
        assert_has(&site.admin.get(&format!("/chats/{chat}")).await.text(), "Half");

        site.fake.push(Reply::new().text("Whole"));
        let retry = json!({ "message": events.named("done")[0]["message"] });
        site.admin.post(&format!("/chats/{chat}/regenerate"), retry).await.ok();
        assert_eq!(events.finish().await.data["status"], "completed");
    }
}

#[tokio::test]
async fn a_call_that_was_stopped_has_a_result_in_the_next_request() {
    let site = Site::start().await;
    site.admin.change_settings(json!({ "commands": { "enabled": true } })).await;
    site.fake.push(Reply::new().tool_call("run_command", json!({ "command": "true" })));
    let chat = site.admin.new_chat().await;
    let mut events = site.admin.events(&chat).await;
    site.admin.say(&chat, "Run it").await;
    events.wait_for("approval").await;
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    events.finish().await;

    site.fake.push(Reply::new().text("Fine"));
    site.turn(&chat, "Never mind", "completed").await;
    assert_has(&results(&site)[0].1.to_lowercase(), "cancelled");
}

#[tokio::test]
async fn a_base_url_and_a_key_work_however_they_were_pasted() {
    let site = Site::start().await;
    let origin = site.fake.base_url().replace("/v1", "").replace("127.0.0.1", "localhost");
    let key = format!(" {}\r\n", FakeProvider::KEY);
    for (n, end) in
        ["", "/", "/v1", "/v1/ \n", "/v1/chat/completions", "/chat/completions/"].iter().enumerate()
    {
        site.add(&format!("p{n}"), "openai-chat", &format!("{origin}{end}"), &key).await;
        site.fake.push(Reply::new().text("Hello"));
        site.turn(&site.chat_with(&format!("p{n}/m")).await, "Hi", "completed").await;
        assert_eq!(
            site.fake.requests()[n].headers["authorization"],
            format!("Bearer {}", FakeProvider::KEY)
        );
    }
}

#[tokio::test]
async fn an_api_with_no_version_in_its_path_and_no_streaming_works() {
    let site = Site::start().await;
    let whole =
        json!({ "choices": [{ "message": { "content": "Hello" }, "finish_reason": "stop" }] });
    let answer = axum::routing::post(async || axum::Json(whole));
    let origin = super::serve(axum::Router::new().route("/chat/completions", answer)).await;
    site.add("bare", "openai-chat", &origin, "").await;
    assert_eq!(site.turn(&site.chat_with("bare/m").await, "Hi", "completed").await.text(), "Hello");
}

#[tokio::test]
async fn a_small_model_without_tools_or_vision_can_take_over_a_chat() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.fake
        .push(Reply::new().tool_call("workspace_list", json!({})))
        .push(Reply::new().text("Seen"));
    site.show_image(&chat).await;

    let limits = json!({ "context_tokens": 4096, "max_output_tokens": 4096, "tools": false, "vision": false });
    site.set_model(&site.fake_id, limits).await;
    site.fake.push(Reply::new().text("Yes"));
    site.turn(&chat, "Still there?", "completed").await;
    let body = site.fake.requests().pop().unwrap().body;
    let sent = body.to_string();
    assert_has(&sent, "Called workspace_list");
    assert!(["\"tools\"", "tool_call", PNG].iter().all(|part| !sent.contains(part)), "{sent}");
    assert!(sent.len() as u64 / 3 + body["max_tokens"].as_u64().unwrap() <= 4096, "{sent}");
}

#[tokio::test]
async fn a_model_that_refuses_images_answers_without_them_and_says_so() {
    let site = Site::start().await;
    site.fake
        .push(Reply::error(400, "m is not a multimodal model"))
        .push(Reply::new().text("Text"));
    let events = site.show_image(&site.admin.new_chat().await).await;
    assert_has(&shown(&events), "cannot read images");
    let sent: Vec<_> =
        site.fake.requests().iter().map(|request| request.body.to_string()).collect();
    assert!(sent[0].contains(PNG) && !sent[1].contains(PNG));
    assert_has(&sent[1], "An image is left out");
}

#[tokio::test]
async fn text_before_a_lone_closing_tag_is_stored_as_reasoning() {
    let site = Site::start().await;
    site.fake
        .push(Reply::new().text("Let me see.\n").delay_ms(20).text("</th").text("ink>\n\nFour"));
    let chat = site.admin.new_chat().await;
    assert_eq!(site.turn(&chat, "2 + 2?", "completed").await.named("text_was_reasoning").len(), 1);
    assert_eq!(
        site.admin.open(&chat).await["messages"][1]["parts"],
        json!([{ "type": "reasoning", "text": "Let me see.\n" }, { "type": "text", "text": "Four" }]),
    );
}

#[tokio::test]
async fn mistral_s_thinking_goes_back_as_a_part_of_the_content() {
    let site = Site::start().await;
    let thinking =
        |text| json!({ "type": "thinking", "thinking": [{ "type": "text", "text": text }] });
    let pieces = ["H", "m"].map(|text| frame(json!({ "content": [thinking(text)] })));
    site.fake.push(Reply::new().raw(pieces.concat()).text("Yes")).push(Reply::new().text("Yes"));
    let chat = site.admin.new_chat().await;
    site.turn(&chat, "Hi", "completed").await;
    site.turn(&chat, "Hi", "completed").await;
    let sent = &site.fake.requests()[1].body["messages"][2]["content"];
    assert_eq!(*sent, json!([thinking("Hm"), { "type": "text", "text": "Yes" }]));
}
