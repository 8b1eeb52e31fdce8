//! Model providers, through the real panel.

mod admin;
mod aimock;
mod clouds;
mod conversation;
mod costs;
mod embeddings;
mod failures;
mod generated_images;
mod images;
mod listing;
mod mock;
mod model_api;
mod refusals;
mod secrets;
mod strict;
mod tasks;
mod voice;
mod wire;

use axum::Router;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bulkhead_tests::{Client, Events, FakeProvider, Instance};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const KINDS: [&str; 5] = ["openai-chat", "openai-responses", "anthropic", "gemini", "vertex"];
/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// A panel with the fake provider, and its admin.
struct Site {
    instance: Instance,
    admin: Client,
    fake: FakeProvider,
    fake_id: String,
}

impl Site {
    async fn start() -> Self {
        let (instance, fake) = (Instance::start().await, FakeProvider::start().await);
        let admin = instance.set_up().await;
        let fake_id = admin.add_provider(&fake).await;
        Self { instance, admin, fake, fake_id }
    }

    /// Adds a provider whose one model is `m`.
    async fn add(&self, name: &str, kind: &str, base_url: &str, api_key: &str) -> String {
        let body = json!({
            "name": name, "kind": kind, "base_url": base_url, "api_key": api_key, "models": ["m"],
        });
        self.admin.post("/admin/providers", body).await.id()
    }

    async fn provider(&self, id: &str) -> Value {
        let all = self.admin.get("/admin/providers").await.ok();
        all["items"].as_array().unwrap().iter().find(|item| item["id"] == id).unwrap().clone()
    }

    /// Changes some settings of a provider's first model.
    async fn set_model(&self, id: &str, changes: Value) {
        let mut settings = self.provider(id).await["models"][0].take();
        settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.admin.put(&format!("/admin/providers/{id}/model"), settings).await.ok();
    }

    async fn chat_with(&self, model: &str) -> String {
        self.admin.post("/chats", json!({ "model": model })).await.id()
    }

    /// Sends a message and reads the whole turn, which must end with `status`.
    async fn turn(&self, chat: &str, text: &str, status: &str) -> Events {
        let mut events = self.admin.events(chat).await;
        self.admin.say(chat, text).await;
        assert_eq!(events.finish().await.data["status"], status, "{:#?}", events.seen);
        events
    }

    /// One turn that starts with [`PNG`] attached.
    async fn show_image(&self, chat: &str) -> Events {
        let image = STANDARD.decode(PNG).unwrap();
        self.admin.put_bytes(&format!("/chats/{chat}/files/dot.png"), image).await.ok();
        let mut events = self.admin.events(chat).await;
        let message = json!({ "text": "Look", "attachments": ["dot.png"] });
        self.admin.post(&format!("/chats/{chat}/messages"), message).await.ok();
        assert_eq!(events.finish().await.data["status"], "completed", "{:#?}", events.seen);
        events
    }

    /// One turn in a new chat with the fake provider.
    async fn ask(&self, status: &str) -> Events {
        self.turn(&self.admin.new_chat().await, "Hi", status).await
    }
}

/// Serves until the test ends. Returns `http://127.0.0.1:PORT`.
async fn serve(routes: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    origin
}

fn reasoning(events: &Events) -> String {
    events.named("reasoning").iter().map(|data| data["text"].as_str().unwrap()).collect()
}

/// All that a person following the chat was sent.
fn shown(events: &Events) -> String {
    events.seen.iter().map(|event| event.data.to_string()).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text}");
}
