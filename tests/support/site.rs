//! The usual starting point: both daemons, an admin, and a scripted model.

use serde_json::{Value, json};

use crate::{Client, Events, FakeProvider, Instance, Options, Reply};

pub struct Site {
    pub instance: Instance,
    pub admin: Client,
    pub fake: FakeProvider,
    /// The id of the provider that `fake` is.
    pub fake_id: String,
}

impl Site {
    pub async fn start() -> Self {
        Self::start_with(Options::default()).await
    }

    pub async fn start_with(options: Options) -> Self {
        Self::on(Instance::start_with(options).await).await
    }

    pub async fn on(instance: Instance) -> Self {
        let (admin, fake) = (instance.set_up().await, FakeProvider::start().await);
        let fake_id = admin.add_provider(&fake).await;
        Self { instance, admin, fake, fake_id }
    }

    pub async fn with_settings(patch: Value) -> Self {
        let site = Self::start().await;
        site.admin.change_settings(patch).await;
        site
    }

    /// Commands are on and run without asking.
    pub async fn with_commands() -> Self {
        Self::with_settings(json!({ "commands": { "enabled": true, "confirm": false } })).await
    }

    /// Scripts a turn in which the model makes one call and then says "Done."
    pub fn script_call(&self, tool: &str, arguments: Value) {
        self.fake.push(Reply::new().tool_call(tool, arguments)).push(Reply::new().text("Done."));
    }

    /// Has the model make one call in the admin's chat. Returns the `tool_result` event's data.
    pub async fn call(&self, chat: &str, tool: &str, arguments: Value) -> Value {
        self.script_call(tool, arguments);
        self.admin.turn(chat, "Go").await.named("tool_result")[0].clone()
    }

    /// The `messages` of the newest request that the model got.
    pub fn last_prompt(&self) -> Vec<Value> {
        self.fake.requests().last().unwrap().body["messages"].as_array().unwrap().clone()
    }

    pub async fn provider(&self, id: &str) -> Value {
        let all = self.admin.get("/admin/providers").await.ok();
        all["items"].as_array().unwrap().iter().find(|item| item["id"] == id).unwrap().clone()
    }

    /// Changes some settings of a provider's first model.
    pub async fn set_model(&self, id: &str, changes: Value) {
        let mut settings = self.provider(id).await["models"][0].take();
        settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.admin.put(&format!("/admin/providers/{id}/model"), settings).await.ok();
    }
}

impl Client {
    /// Sends a message and follows the chat from just before it.
    pub async fn begin(&self, chat: &str, text: &str) -> Events {
        let events = self.events(chat).await;
        self.say(chat, text).await;
        events
    }

    /// Sends a message and reads the turn to its end.
    pub async fn turn(&self, chat: &str, text: &str) -> Events {
        let mut events = self.begin(chat, text).await;
        events.finish().await;
        events
    }

    pub async fn open(&self, chat: &str) -> Value {
        self.get(&format!("/chats/{chat}")).await.ok()
    }

    /// `approval` is the data of an `approval` event.
    pub async fn answer(&self, approval: &Value, decision: &str) -> crate::Response {
        let path = format!("/approvals/{}", approval["id"].as_str().unwrap());
        self.post(&path, json!({ "decision": decision })).await
    }

    /// A workspace file's text, or none if it does not exist.
    pub async fn file(&self, chat: &str, path: &str) -> Option<String> {
        let response = self.get(&format!("/chats/{chat}/files/{path}")).await;
        assert!([200, 404].contains(&response.status), "{}", response.text());
        (response.status == 200).then(|| response.text())
    }
}

/// Asserts that a JSON string holds some text.
#[track_caller]
pub fn assert_has(value: &Value, part: &str) {
    assert!(value.as_str().is_some_and(|text| text.contains(part)), "{part:?} is not in {value}");
}
