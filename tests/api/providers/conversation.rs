//! One tool-using conversation on every kind, against a provider that forgives nothing.

use std::sync::atomic::Ordering;

use bulkhead_tests::Client;
use reqwest::Method;
use serde_json::json;

use super::strict::{CHANGED_PREFIX, Strict};
use super::{KINDS, PNG, Site, assert_has, reasoning};

/// With a provider of each kind, named after it.
async fn start() -> (Site, Strict) {
    let (site, strict) = (Site::start().await, Strict::start().await);
    for kind in KINDS {
        let id = site.add(kind, kind, &strict.origin, &strict.credential(kind)).await;
        site.set_model(&id, json!({ "effort": true })).await;
    }
    (site, strict)
}

async fn write_two_files(site: &Site, chat: &str) {
    let events = site.turn(chat, "Write two files", "completed").await;
    assert_eq!(reasoning(&events), "HmHm");
    assert_eq!(events.text().matches("Answer").count(), 2);
    assert_eq!(events.named("tool_result").len(), 2);
    for call in events.named("tool_call") {
        let path = call["arguments"]["path"].as_str().unwrap();
        assert_eq!(site.admin.get(&format!("/chats/{chat}/files/{path}")).await.text(), "你好🦀");
    }
}

#[tokio::test]
async fn signed_reasoning_goes_back_as_received() {
    let (site, strict) = start().await;
    for kind in KINDS {
        let chat = site.chat_with(&format!("{kind}/m")).await;
        write_two_files(&site, &chat).await;
        write_two_files(&site, &chat).await;
        assert_eq!(strict.refusals(), [""; 0], "{kind}");
    }
    assert_eq!(strict.google.sign_ins.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn a_chat_moves_through_every_kind_and_back() {
    let (site, strict) = start().await;
    let chat = site.admin.new_chat().await;
    for kind in KINDS.iter().chain(&KINDS) {
        let model = json!({ "model": format!("{kind}/m") });
        site.admin.patch(&format!("/chats/{chat}"), model).await.ok();
        write_two_files(&site, &chat).await;
        assert_eq!(strict.refusals(), [""; 0], "{kind}");
    }
    assert_eq!(strict.last_request().2.to_string().matches("Answer").count(), 19);
}

#[tokio::test]
async fn a_changed_prefix_costs_one_refusal_and_only_the_older_reasoning() {
    let (site, strict) = start().await;
    let chat = site.chat_with("anthropic/m").await;
    write_two_files(&site, &chat).await;
    site.admin.patch(&format!("/chats/{chat}"), json!({ "instructions": "Be brief." })).await.ok();
    write_two_files(&site, &chat).await;
    write_two_files(&site, &chat).await;
    assert_eq!(strict.refusals(), [CHANGED_PREFIX]);
    assert_eq!(strict.last_request().2.to_string().matches(r#""signature""#).count(), 3);
}

#[tokio::test]
async fn the_strict_provider_refuses_a_missing_or_altered_signature_and_a_changed_prefix() {
    let (site, strict) = start().await;
    let client = Client::new(&strict.origin);
    for kind in KINDS {
        write_two_files(&site, &site.chat_with(&format!("{kind}/m")).await).await;
        let (uri, mut headers, body) = strict.last_request();
        headers.remove("content-length");
        let body = body.to_string();
        let signature = body.split('"').find(|text| text.starts_with("signed-")).unwrap();
        for (from, to) in [(signature, ""), ("+/=", "+/"), ("Write two files", "Write")] {
            let request = client.bare(Method::POST, &uri.to_string()).headers(headers.clone());
            let response = client.send(request.body(body.replace(from, to))).await;
            assert_eq!(response.status, 400, "{kind}: {from}");
        }
    }
}

#[tokio::test]
async fn each_kind_gets_images_effort_and_caching_in_its_own_words() {
    let (site, strict) = start().await;
    let google = [
        format!(r#"{{"inlineData":{{"mimeType":"image/png","data":"{PNG}"}}}}"#),
        r#""thinkingConfig":{"includeThoughts":true,"thinkingLevel":"HIGH"}"#.into(),
    ];
    let expected: [&[String]; 5] = [
        &[format!(r#""image_url":{{"url":"data:image/png;base64,{PNG}"}}"#), r#""reasoning_effort":"high""#.into()],
        &[
            format!(r#""type":"input_image","image_url":"data:image/png;base64,{PNG}""#),
            r#""reasoning":{"summary":"auto","effort":"high"}"#.into(),
            r#""prompt_cache_key":"#.into(),
        ],
        &[
            format!(r#""source":{{"type":"base64","media_type":"image/png","data":"{PNG}"}}"#),
            r#""thinking":{"type":"adaptive","display":"summarized"},"output_config":{"effort":"high"}"#.into(),
            r#""is_error":false,"cache_control":{"type":"ephemeral"}"#.into(),
        ],
        &google,
        &google,
    ];
    for (kind, parts) in KINDS.into_iter().zip(expected) {
        let chat = site.chat_with(&format!("{kind}/m")).await;
        site.admin.patch(&format!("/chats/{chat}"), json!({ "effort": "high" })).await.ok();
        site.show_image(&chat).await;
        let body = strict.last_request().2.to_string();
        parts.iter().for_each(|part| assert_has(&body, part));
    }
}
