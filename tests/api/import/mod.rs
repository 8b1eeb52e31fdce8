//! Moving in from Open WebUI, ChatGPT and Claude, and from Bulkhead's own exports.

mod archives;
mod folder;
mod upload;

use bulkhead_tests::Client;
use serde_json::{Value, json};

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// Each message is its id, its parent's id, and its other fields. A `q` starts a person's id.
fn history(current: &str, messages: &[(&str, Option<&str>, Value)]) -> Value {
    let mut tree = json!({});
    for (second, (id, parent, fields)) in messages.iter().enumerate().rev() {
        tree[id] = json!({
            "parentId": parent,
            "role": if id.starts_with('q') { "user" } else { "assistant" },
            "content": id,
            "timestamp": 1_700_000_000 + second,
        });
        tree[id].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }
    json!({ "models": ["elsewhere:7b"], "history": { "currentId": current, "messages": tree }, "messages": [] })
}

async fn open_titled(user: &Client, title: &str) -> Value {
    let found = user.get(&format!("/chats?q={title}")).await.ok();
    user.open(found["items"][0]["id"].as_str().unwrap()).await
}

/// The parts of the branch on show, in short.
fn transcript(chat: &Value) -> Vec<String> {
    let describe = |part: &Value| match part["type"].as_str().unwrap() {
        "text" => part["text"].as_str().unwrap().to_owned(),
        "tool" => format!("{} {} {}", part["tool"], part["arguments"], part["result"]["output"]),
        "attachment" => format!("attachment {}", part["path"]),
        kind => format!("{kind} {}", part["text"]),
    };
    let messages = chat["messages"].as_array().unwrap();
    messages.iter().flat_map(|message| message["parts"].as_array().unwrap()).map(describe).collect()
}
