//! Bulkhead with its default settings, `source` as its model, and an admin who keeps a connection.

use bulkhead_tests::{Client, Daemon, Instance, Options, Site};
use nix::unistd::Pid;
use serde_json::json;

use crate::source;
use crate::stamps::Reader;

pub const MODEL: &str = "source/model";

pub struct Panel {
    pub instance: Instance,
    pub admin: Client,
    pub pid: Pid,
    pub source: String,
}

impl Panel {
    pub async fn start() -> Self {
        Self::start_with(Options::default()).await
    }

    pub async fn start_with(options: Options) -> Self {
        let site = Site::start_with(options).await;
        site.admin.change_settings(json!({ "chats": { "titles": false } })).await;
        let source = source::start();
        let provider = json!({
            "name": "source",
            "kind": "openai-chat",
            "base_url": format!("{source}/v1"),
            "api_key": "sk-bench-0123456789abcdef",
            "models": ["model"],
        });
        let id = site.admin.post("/admin/providers", provider).await.id();
        site.set_model(&id, json!({ "context_tokens": 1_000_000 })).await;
        let (instance, admin) = (site.instance, site.admin.keeping_connections());
        Self { pid: instance.pid(Daemon::Panel).await, instance, admin, source }
    }

    pub async fn new_chat(&self) -> String {
        self.admin.post("/chats", json!({ "model": MODEL })).await.id()
    }

    pub async fn follow(&self, chat: &str) -> Reader {
        let cookie = self.admin.cookie();
        let request = format!(
            "GET /api/v1/chats/{chat}/events HTTP/1.1\r\nhost: x\r\ncookie: {cookie}\r\n\r\n"
        );
        Reader::send(&self.instance.url(), &request).await
    }
}
