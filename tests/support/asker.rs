//! Makes the same call from each kind of loop, since the gate must treat them alike.

use serde_json::{Value, json};

use crate::{Client, Events, MODEL, Reply, Site};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Asker {
    Main,
    Subagent,
    TemporaryChat,
}

/// What became of one call.
#[derive(Debug)]
pub struct Outcome {
    /// The data of the `approval` event, if the gate asked.
    pub approval: Option<Value>,
    /// The data of the `tool_result` event.
    pub result: Value,
}

impl Asker {
    pub const ALL: [Self; 3] = [Self::Main, Self::Subagent, Self::TemporaryChat];

    /// A new chat of the admin's, with subagents switched on if they are needed.
    pub async fn chat(self, site: &Site) -> String {
        if self == Self::Subagent {
            site.admin.change_settings(json!({ "subagents": { "enabled": true } })).await;
        }
        let new =
            json!({ "model": format!("fake/{MODEL}"), "temporary": self == Self::TemporaryChat });
        site.admin.post("/chats", new).await.id()
    }

    /// Scripts a turn in which this kind of loop makes the call.
    pub fn script(self, site: &Site, tool: &str, arguments: Value) {
        if self == Self::Subagent {
            site.fake.push(Reply::new().tool_call("spawn_subagent", json!({ "task": "Do it" })));
        }
        site.script_call(tool, arguments);
        if self == Self::Subagent {
            site.fake.push(Reply::new().text("The subagent is done."));
        }
    }

    /// Makes the call in the admin's chat, answering with `decision` if the gate asks.
    pub async fn call(
        self,
        site: &Site,
        chat: &str,
        tool: &str,
        arguments: Value,
        decision: &str,
    ) -> Outcome {
        self.script(site, tool, arguments);
        site.admin.settle(site.admin.begin(chat, "Go").await, decision).await
    }
}

impl Client {
    /// Reads a turn to its end, answering every approval. Reports on its first finished call.
    pub async fn settle(&self, mut events: Events, decision: &str) -> Outcome {
        let (mut approval, mut result) = (None, None);
        loop {
            let event = events.next().await.expect("the stream ended before the turn");
            let data = if event.name == "subagent" { &event.data["event"] } else { &event.data };
            if event.name == "approval" {
                self.answer(data, decision).await.ok();
                approval.get_or_insert(data.clone());
            } else if data["type"] == "tool_result" {
                result.get_or_insert(data.clone());
            } else if event.name == "done" {
                return Outcome {
                    approval,
                    result: result.unwrap_or_else(|| panic!("no result: {data}")),
                };
            }
        }
    }
}
