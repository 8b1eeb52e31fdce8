//! What a provider refuses is left out, remembered and shown.

use bulkhead_tests::{Reply, eventually};
use serde_json::{Value, json};

use super::mock::{Asked, Mock, hello, refusal};
use super::{Site, assert_has, shown};

/// A provider `p` that refuses each request whose text has one of these parts.
async fn refusing(site: &Site, kind: &str, rules: &'static [(&str, u16, &str)]) -> (Mock, String) {
    let mock = Mock::start(move |asked: &Asked| {
        match rules.iter().find(|(part, ..)| asked.text.contains(part)) {
            Some((_, status, message)) => refusal(*status, message),
            None => hello(asked),
        }
    })
    .await;
    site.admin.change_settings(json!({ "chats": { "titles": false } })).await;
    let id = site.add("p", kind, &mock.origin, "").await;
    (mock, id)
}

async fn refused(site: &Site, id: &str) -> Value {
    site.provider(id).await["models"][0]["refused"].take()
}

#[tokio::test]
async fn named_parts_are_left_out_for_good_until_an_admin_tries_them_again() {
    let site = Site::start().await;
    let rules = &[
        ("encrypted_content", 400, "Encrypted content is not supported with this model."),
        (
            r#""summary""#,
            400,
            "Your organization must be verified to generate reasoning summaries.",
        ),
    ];
    let (mock, id) = refusing(&site, "openai-responses", rules).await;
    site.set_model(&id, json!({ "effort": true })).await;
    let chat = site.chat_with("p/m").await;
    for requests in [3, 1] {
        let events = site.turn(&chat, "Hi", "completed").await;
        assert_eq!((mock.take().len(), events.named("part").len()), (requests, 0));
    }
    assert_eq!(refused(&site, &id).await, json!(["reasoning_summary", "encrypted_reasoning"]));

    site.set_model(&id, json!({ "refused": ["encrypted_reasoning"] })).await;
    site.turn(&chat, "Hi", "completed").await;
    assert_has(&mock.take()[0].text, r#""summary":"auto""#);
}

#[tokio::test]
async fn a_refusal_that_names_nothing_blames_only_the_part_that_ended_it() {
    let site = Site::start().await;
    let rules = &[("cache_control", 400, "Bad request"), ("forbidden", 400, "Bad words")];
    let (mock, id) = refusing(&site, "anthropic", rules).await;
    let chat = site.chat_with("p/m").await;
    // Once could be a stray refusal.
    for remembered in [json!([]), json!(["cache_hints"])] {
        site.turn(&chat, "Hi", "completed").await;
        assert_eq!(refused(&site, &id).await, remembered);
    }
    mock.take();
    site.turn(&chat, "Hi", "completed").await;
    assert_has(&mock.take()[0].text, r#""eager_input_streaming":true"#);

    assert_has(&shown(&site.turn(&chat, "forbidden", "failed").await), "Bad words");
    assert_eq!(refused(&site, &id).await, json!(["cache_hints"]));
}

#[tokio::test]
async fn the_test_call_meets_a_limit_for_each_minute_as_a_chat_would() {
    let site = Site::start().await;
    const OVER: &str =
        "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 65610";
    let (mock, id) =
        refusing(&site, "openai-chat", &[("max_tokens", 413, OVER), ("Long", 413, OVER)]).await;
    site.set_model(&id, json!({ "max_output_tokens": 65_536, "context_tokens": 131_072 })).await;
    site.turn(&site.chat_with("p/m").await, &"word ".repeat(6000), "completed").await;
    assert_eq!((mock.take().len(), refused(&site, &id).await), (2, json!([])));
    let check = site.admin.post("/admin/providers/test", json!({ "id": id })).await.ok();
    assert_eq!(json!([check["ok"], check["refused"]]), json!([true, ["output_limit"]]));
    assert_eq!(mock.take()[0].body["max_tokens"], 65_536);

    site.turn(&site.chat_with("p/m").await, "hi", "completed").await;
    assert_eq!(mock.take().len(), 1);
    site.admin.change_settings(json!({ "chats": { "titles": true } })).await;
    let chat = site.chat_with("p/m").await;
    site.turn(&chat, "hi", "completed").await;
    let is_titled = async || {
        (site.admin.get(&format!("/chats/{chat}")).await.ok()["title"] != "hi").then_some(())
    };
    eventually("a title, which is asked for without a limit too", is_titled).await;
    assert_has(
        &shown(&site.turn(&site.chat_with("p/m").await, "Long", "failed").await),
        "may use in a minute",
    );
}

#[tokio::test]
async fn a_refused_effort_gives_way_to_the_nearest_and_is_no_longer_offered() {
    let site = Site::start().await;
    let rules = &[
        (r#""max""#, 400, "reasoning_effort: max is unknown"),
        (r#""xhigh""#, 400, "reasoning_effort: xhigh is unknown"),
    ];
    let (mock, id) = refusing(&site, "openai-chat", rules).await;
    site.set_model(&id, json!({ "effort": true })).await;
    let chat = site.admin.post("/chats", json!({ "model": "p/m", "effort": "max" })).await.id();
    assert_has(&shown(&site.turn(&chat, "Hi", "completed").await), "without the chosen effort");
    assert_eq!(mock.take().pop().unwrap().body["reasoning_effort"], "high");
    let models = site.admin.get("/models").await.ok();
    assert_eq!(models["items"][1]["efforts"], json!(["none", "low", "medium", "high"]));
}

#[tokio::test]
async fn a_chat_s_temperature_outranks_the_model_s_and_an_odd_one_teaches_nothing() {
    let site = Site::start().await;
    let (mock, id) =
        refusing(&site, "openai-chat", &[(":0.9", 422, "temperature is above 0.8")]).await;
    let extra = json!({ "provider": { "zdr": true } });
    site.set_model(&id, json!({ "temperature": 0.2, "extra_body": extra })).await;
    let chat = site.chat_with("p/m").await;
    for (chosen, sent) in
        [(json!(null), json!(0.2)), (json!(0.7), json!(0.7)), (json!(0.9), json!(null))]
    {
        site.admin.patch(&format!("/chats/{chat}"), json!({ "temperature": chosen })).await.ok();
        site.turn(&chat, "Hi", "completed").await;
        let body = mock.take().pop().unwrap().body;
        assert_eq!((&body["temperature"], &body["provider"]), (&sent, &extra["provider"]));
    }
    assert_eq!(refused(&site, &id).await, json!([]));

    assert_has(
        &site.admin.patch(&format!("/chats/{chat}"), json!({ "temperature": 3 })).await.text(),
        "between 0 and 2",
    );
    let mut settings = site.provider(&id).await["models"][0].take();
    settings["extra_body"] = json!({ "tools": [{ "type": "web_search" }] });
    assert_has(
        &site.admin.put(&format!("/admin/providers/{id}/model"), settings).await.text(),
        "field tools",
    );
}

#[tokio::test]
async fn silence_ends_a_call_at_the_model_s_own_limit_and_keep_alives_are_not_silence() {
    let site = Site::start().await;
    site.set_model(&site.fake_id, json!({ "max_silence_seconds": 2 })).await;
    let slow = (0..6).fold(Reply::new(), |reply, _| reply.raw(": alive\n\n").delay_ms(400));
    site.fake.push(slow.text("Hello")).push(Reply::new().hang());
    site.ask("completed").await;
    assert_has(&shown(&site.ask("failed").await), "sent nothing for 2 seconds");
}

#[tokio::test]
async fn a_refusal_of_one_chat_s_messages_changes_nothing_for_the_model() {
    let site = Site::start().await;
    let (_mock, id) = refusing(
        &site,
        "anthropic",
        &[("adaptive", 400, "messages.1.content.0: thinking must come first")],
    )
    .await;
    site.set_model(&id, json!({ "effort": true })).await;
    site.turn(&site.chat_with("p/m").await, "Hi", "completed").await;
    assert_eq!(refused(&site, &id).await, json!([]));
}
