//! Credentials go to their provider and nowhere else.

use bulkhead_tests::{FakeProvider, Reply};
use serde_json::json;

use super::strict::Strict;
use super::{Site, assert_has, shown};

const KEY: &str = FakeProvider::KEY;
const HEADER_TOKEN: &str = "gateway-canary-9876543210";

#[tokio::test]
async fn an_echoed_credential_reaches_no_response_log_or_file() {
    let site = Site::start().await;
    let path = format!("/admin/providers/{}", site.fake_id);
    let headers = json!({ "headers": { "X-Gateway": format!("Bearer {HEADER_TOKEN}") } });
    let mut seen = site.admin.patch(&path, headers).await.text();
    assert_has(&seen, "x-gateway");

    let echo = Reply::new().reasoning(HEADER_TOKEN).text(&KEY[..10]).delay_ms(20).text(&KEY[10..]);
    site.fake.push(echo.tool_call("workspace_write", json!({ "path": "key", "content": KEY })));
    // The error is shortened in the middle of the key.
    site.fake.push(Reply::error(400, &format!("{HEADER_TOKEN} {} {KEY}", "x".repeat(471))));
    let chat = site.admin.new_chat().await;
    let events = site.turn(&chat, "Hi", "failed").await;
    assert_eq!(events.text(), "sk-[redacted]");
    assert_eq!(site.admin.get(&format!("/chats/{chat}/files/key")).await.text(), "sk-[redacted]");
    let sent = &site.fake.requests()[0].headers;
    assert_eq!(sent["authorization"], format!("Bearer {KEY}"));
    assert_eq!(sent["x-gateway"], format!("Bearer {HEADER_TOKEN}"));

    site.fake.set_models(&[KEY]);
    site.fake.push(Reply::error(401, KEY));
    for call in ["test", "models"] {
        let draft = json!({ "id": site.fake_id });
        seen += &site.admin.post(&format!("/admin/providers/{call}"), draft).await.ok().to_string();
    }
    for path in ["/admin/providers", "/models", &format!("/chats/{chat}")] {
        seen += &site.admin.get(path).await.ok().to_string();
    }
    seen += &(shown(&events) + &site.instance.log());
    for file in std::fs::read_dir(site.instance.data_dir().join("panel")).unwrap() {
        seen += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap_or_default());
    }
    assert_has(&seen, "SQLite format 3");
    assert!(!seen.contains(&KEY[..10]) && !seen.contains(&HEADER_TOKEN[..10]));
}

#[tokio::test]
async fn a_new_address_gets_no_stored_credential() {
    let (site, other) = (Site::start().await, FakeProvider::start().await);
    let path = format!("/admin/providers/{}", site.fake_id);
    site.admin.patch(&path, json!({ "headers": { "x-gateway": HEADER_TOKEN } })).await.ok();
    site.admin.patch(&path, json!({ "base_url": site.fake.base_url() + "/" })).await.ok();

    let mut moved = json!({ "base_url": other.base_url() });
    assert_has(&site.admin.patch(&path, moved.clone()).await.text(), "enter the API key again");
    for call in ["test", "models"] {
        let draft = json!({ "id": site.fake_id, "base_url": other.base_url() });
        let refusal = site.admin.post(&format!("/admin/providers/{call}"), draft).await;
        assert_has(&refusal.text(), "enter the API key again");
    }
    moved["api_key"] = "".into();
    assert_has(&site.admin.patch(&path, moved.clone()).await.text(), "x-gateway again");
    moved["headers"] = json!({ "X-Gateway": null });
    site.admin.patch(&path, moved).await.ok();

    other.push(Reply::new().text("Hello"));
    site.ask("completed").await;
    let sent = &other.requests()[0].headers;
    assert!(!sent.contains_key("authorization") && !sent.contains_key("x-gateway"), "{sent:?}");
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let (site, other) = (Site::start().await, FakeProvider::start().await);
    site.fake
        .push(Reply::error(307, "").header("location", &(other.base_url() + "/chat/completions")));
    assert_has(&shown(&site.ask("failed").await), "redirects to another address");
    assert!(other.all_requests().is_empty());
}

#[tokio::test]
async fn a_service_account_cannot_choose_whom_the_panel_calls() {
    let (site, strict) = (Site::start().await, Strict::start().await);
    let key_file = strict.google.key_file(&strict.origin.replace("127.0.0.1", "localhost"));
    let draft = json!({ "kind": "vertex", "base_url": strict.origin, "api_key": key_file });
    assert_has(
        &site.admin.post("/admin/providers/test", draft).await.text(),
        "neither Google's nor",
    );
}

#[tokio::test]
async fn a_placeholder_key_leaves_replies_alone() {
    let site = Site::start().await;
    site.add("local", "openai-chat", &site.fake.base_url(), "ollama").await;
    site.fake.push(Reply::new().text("Run ollama pull"));
    let events = site.turn(&site.chat_with("local/m").await, "Hi", "completed").await;
    assert_eq!(events.text(), "Run ollama pull");
}
