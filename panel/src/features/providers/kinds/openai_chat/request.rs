//! A prompt as a Chat Completions request.

use serde_json::{Value, json};

use crate::features::providers::Image;
use crate::features::providers::kinds::wire::{data_url, object};
use crate::features::providers::prompt::{Call, Prompt, Turn};

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];
/// Mistral takes no other length.
const OWN_CALL_ID_CHARS: usize = 9;

pub fn body(prompt: &Prompt) -> Value {
    let mut body = object! {
        "model": prompt.model.name.as_str(),
        "messages": messages(prompt),
        "stream": true,
        "stream_options": json!({ "include_usage": true }),
    };
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            json!({ "type": "function", "function": {
                "name": tool.name, "description": tool.description, "parameters": tool.parameters,
            }})
        });
        body["tools"] = tools.collect();
    }
    let openai = super::is_openai(prompt.address);
    if let Some(limit) = prompt.max_output_tokens {
        body[if openai { "max_completion_tokens" } else { "max_tokens" }] = limit.into();
    }
    if let Some(effort) = prompt.effort {
        body["reasoning_effort"] = json!(effort);
    }
    if prompt.address.host() == "openrouter.ai" && prompt.model.name.starts_with("anthropic/") {
        // These models cache only when asked to.
        body["cache_control"] = json!({ "type": "ephemeral" });
    }
    body
}

fn messages(prompt: &Prompt) -> Vec<Value> {
    // DeepSeek wants the field on every assistant message, also on those of other models.
    let needs_reasoning = prompt.address.host() == "api.deepseek.com"
        || prompt.turns.iter().any(|turn| {
            matches!(turn, Turn::Assistant { replay: Some(own), .. } if own["reasoning_content"].is_string())
        });
    let mut messages = Vec::with_capacity(prompt.turns.len() + 1);
    if !prompt.system.is_empty() {
        messages.push(object! { "role": "system", "content": prompt.system });
    }
    for turn in &prompt.turns {
        match turn {
            Turn::User { text, images } => messages.push(user(text, images)),
            Turn::Assistant { text, calls, replay } => {
                let replay = replay.unwrap_or(&Value::Null);
                let mut message = object! { "role": "assistant", "content": &**text };
                if needs_reasoning {
                    message["reasoning_content"] = "".into();
                }
                for field in REASONING_FIELDS {
                    if let Some(reasoning) = replay.get(field) {
                        message[field] = reasoning.clone();
                    }
                }
                add_round(&mut messages, message, calls, &replay["calls"]);
            }
        }
    }
    messages
}

fn add_round(messages: &mut Vec<Value>, mut message: Value, calls: &[Call], received: &Value) {
    let mut requests = Vec::new();
    let mut results = Vec::new();
    for (position, call) in calls.iter().enumerate() {
        let own_id = call.id.get(..OWN_CALL_ID_CHARS).unwrap_or(call.id);
        let id = received[position]["id"].as_str().unwrap_or(own_id);
        let function = object! { "name": call.tool, "arguments": call.arguments.to_string() };
        let mut request = object! { "id": id, "type": "function", "function": function };
        if let Some(extra) = received[position].get("extra_content") {
            request["extra_content"] = extra.clone();
        }
        requests.push(request);
        results.push(object! { "role": "tool", "tool_call_id": id, "content": &*call.output });
    }
    if !requests.is_empty() {
        message["tool_calls"] = requests.into();
    }
    messages.push(message);
    messages.append(&mut results);
    // A tool message can hold only text.
    let images: Vec<_> = calls.iter().flat_map(|call| call.images).collect();
    if !images.is_empty() {
        messages.push(user("The images from the tool results above:", &images));
    }
}

fn user(text: &str, images: &[&Image]) -> Value {
    if images.is_empty() {
        return object! { "role": "user", "content": text };
    }
    let text = (!text.is_empty()).then(|| object! { "type": "text", "text": text });
    let images = images.iter().map(|image| {
        object! { "type": "image_url", "image_url": object! { "url": data_url(image) } }
    });
    object! { "role": "user", "content": Value::from_iter(text.into_iter().chain(images)) }
}
