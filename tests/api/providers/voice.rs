//! Dictation, and recordings as attachments.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bulkhead_tests::{Client, Reply, Response};
use serde_json::{Value, json};

use super::mock::{Asked, Mock, refusal, whole};
use super::{Site, assert_has};

const KEY: &str = "sk-listener-0123456789abcdef";
const OGG: &[u8] = b"OggS and some sound";

async fn dictate(user: &Client, recording: impl Into<reqwest::Body>) -> Response {
    user.send(user.request(reqwest::Method::POST, "/transcriptions").body(recording)).await
}

impl Site {
    async fn hear_with(&self, model: &str) {
        self.admin.change_settings(json!({ "task_models": { "transcription": model } })).await;
    }

    /// A new chat in which a recording has been sent, with its events.
    async fn send_recording(&self) -> (String, bulkhead_tests::Events) {
        let chat = self.admin.new_chat().await;
        self.admin.put_bytes(&format!("/chats/{chat}/files/Memo.MP3"), OGG).await.ok();
        let events = self.admin.events(&chat).await;
        let message = json!({ "text": "", "attachments": ["Memo.MP3"] });
        self.admin.post(&format!("/chats/{chat}/messages"), message).await.ok();
        (chat, events)
    }

    fn last_request(&self) -> String {
        self.fake.requests().last().unwrap().body["messages"].to_string()
    }
}

#[tokio::test]
async fn dictation_is_checked_charged_and_free_of_the_key() {
    let mock = Mock::start(|asked: &Asked| {
        let text = format!(" 你好 {KEY}\n");
        whole(match asked.path.ends_with(":generateContent") {
            true => json!({ "candidates": [{ "content": { "parts": [{ "text": text }] } }] }),
            false => json!({ "text": text, "usage": { "type": "duration", "seconds": 30 } }),
        })
    });
    let (site, mock) = (Site::start().await, mock.await);
    let admin = &site.admin;
    assert_eq!(admin.get("/session").await.ok()["transcribes"], false);
    assert_has(&dictate(admin, OGG).await.text(), "An admin can name one");

    for kind in ["gemini", "openai-chat"] {
        let id = site.add(kind, kind, &mock.origin, KEY).await;
        site.set_model(&id, json!({ "prices": { "input": 0, "output": 0, "per_minute": 3 } }))
            .await;
        site.hear_with(&format!("{kind}/m")).await;
        let text = dictate(admin, OGG).await.ok()["text"].to_string();
        assert!(text.starts_with("\"你好") && !text.contains(KEY), "{text}");
    }
    let [gemini, openai] = &mock.take()[..] else { panic!("not asked twice") };
    assert_eq!(gemini.body["contents"][0]["parts"][1]["inlineData"]["mimeType"], "audio/ogg");
    assert_eq!(openai.path, "/v1/audio/transcriptions");
    assert_has(
        &openai.text,
        "filename=\"1.ogg\"\r\nContent-Type: audio/ogg\r\n\r\nOggS and some sound\r\n--",
    );
    assert_eq!(admin.get("/me/usage").await.ok()["models"][1]["dollars"], 1.5);

    assert_has(&dictate(admin, "just text").await.text(), "not a recording");
    assert_eq!(
        dictate(admin, [OGG, &vec![0; (25 << 20) + 1 - OGG.len()]].concat()).await.status,
        413
    );
    admin
        .put("/admin/limits", json!({ "subject": "everyone", "each": { "dollars": 1 } }))
        .await
        .ok();
    assert_eq!(dictate(admin, OGG).await.status, 429);
    assert!(mock.take().is_empty());
}

#[tokio::test]
async fn a_recording_is_transcribed_once_and_a_failure_is_told_and_tried_again() {
    let down = Arc::new(AtomicBool::new(true));
    let is_down = down.clone();
    let mock = Mock::start(move |_: &Asked| match is_down.load(Ordering::SeqCst) {
        true => refusal(400, "The model is asleep"),
        false => whole(json!({ "text": "Buy more tea." })),
    });
    let (site, mock) = (Site::start().await, mock.await);
    site.add("p", "openai-chat", &mock.origin, KEY).await;
    site.hear_with("p/whisper").await;
    site.fake.push(Reply::new().text("I could not hear it."));
    let (chat, mut events) = site.send_recording().await;
    assert_eq!(events.finish().await.data["status"], "completed");
    assert_has(&site.last_request(), "The model is asleep");

    down.store(false, Ordering::SeqCst);
    mock.take();
    site.fake.push(Reply::new().tool_call("workspace_read", json!({ "path": "Memo.MP3" })));
    site.fake.push(Reply::new().text("Tea."));
    let (mut events, opened) = (site.admin.events(&chat).await, site.admin.open(&chat).await);
    let again = json!({ "message": opened["messages"][1]["id"] });
    site.admin.post(&format!("/chats/{chat}/regenerate"), again).await.ok();
    events.finish().await;
    assert_eq!(site.last_request().matches("Buy more tea.").count(), 2);
    assert!(!site.last_request().contains("asleep"));
    assert_eq!(mock.take().len(), 1);
    let parts = site.admin.open(&chat).await["messages"][0]["parts"].take();
    let transcript = json!({ "type": "transcript", "path": "Memo.MP3", "text": "Buy more tea.", "problem": Value::Null });
    assert_eq!(parts.as_array().unwrap()[2..], [transcript]);
}

#[tokio::test]
async fn an_address_in_a_recording_is_not_one_that_the_user_typed() {
    let mock = Mock::start(|asked: &Asked| {
        let host = asked.headers["host"].to_str().unwrap();
        whole(json!({ "text": format!("Open http://{host}/page") }))
    });
    let (site, mock) = (Site::start().await, mock.await);
    site.add("p", "openai-chat", &mock.origin, KEY).await;
    site.hear_with("p/whisper").await;
    let host = mock.origin.trim_start_matches("http://");
    site.admin
        .change_settings(json!({ "web": { "enabled": true, "private_hosts": [host] } }))
        .await;
    let address = format!("{}/page", mock.origin);
    site.fake.push(Reply::new().tool_call("web_fetch", json!({ "url": address })));
    let (_, mut events) = site.send_recording().await;
    let card = events.wait_for("approval").await.data;
    assert_eq!(card["reason"], "unknown_address");
    assert_eq!(card["targets"][0]["origin"]["kind"], "recording");
    assert_has(&site.last_request(), &address);
}
