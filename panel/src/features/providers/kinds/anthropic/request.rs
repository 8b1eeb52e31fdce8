//! A prompt as a Messages request.

use serde_json::{Value, json};

use crate::features::providers::kinds::wire::{
    Messages, base64, object, own_blocks, received_ids, text_of, thinking_budget,
};
use crate::features::providers::prompt::{Call, Prompt, Turn};
use crate::features::providers::{Image, Purpose};

/// The protocol demands a limit.
const DEFAULT_OUTPUT_TOKENS: u32 = 16_384;
const MIN_THINKING_TOKENS: u32 = 1024;

pub fn body(prompt: &Prompt) -> Value {
    let mut messages = Messages::default();
    for turn in &prompt.turns {
        match turn {
            Turn::User { text, images } => {
                messages.join("user", content(text, images.iter().copied()));
            }
            Turn::Assistant { text, calls, replay } => {
                add_round(&mut messages, text, calls, *replay)
            }
        }
    }
    let max_tokens = prompt.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS.min(prompt.room));
    let mut body =
        object! { "model": prompt.model.name.as_str(), "max_tokens": max_tokens, "stream": true };
    add_thinking(&mut body, prompt, &messages, max_tokens);
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters })
        });
        body["tools"] = tools.collect();
    }
    let mut system = content(prompt.system, std::iter::empty());
    // Writing the cache costs extra, and nothing continues a title or a summary. The last mark
    // writes it; the one before finds the previous request's entry, however many blocks came since.
    if prompt.purpose == Purpose::Reply {
        let users = messages.0.iter_mut().rev().filter(|(role, _)| *role == "user").take(2);
        for block in users.filter_map(|(_, blocks)| blocks.last_mut()).chain(system.last_mut()) {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
    if !system.is_empty() {
        body["system"] = system.into();
    }
    body["messages"] = messages.into_json("content");
    body
}

fn add_thinking(body: &mut Value, prompt: &Prompt, messages: &Messages, max_tokens: u32) {
    if !prompt.model.effort_as_budget {
        if prompt.model.effort && prompt.purpose == Purpose::Reply {
            body["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
        }
        if let Some(effort) = prompt.effort {
            body["output_config"] = json!({ "effort": effort });
        }
        return;
    }
    // These models cannot start thinking in the middle of a run of tool calls.
    let assistants = messages.0.iter().rev().filter(|(role, _)| *role == "assistant");
    let run_start = assistants.take_while(|(_, blocks)| blocks.iter().any(is_call)).last();
    let may_think =
        run_start.is_none_or(|(_, blocks)| text_of(&blocks[0]["type"]).ends_with("thinking"));
    let budget = prompt.effort.map_or(0, thinking_budget).min(max_tokens / 4 * 3);
    if may_think && budget >= MIN_THINKING_TOKENS {
        body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
    }
}

fn add_round(messages: &mut Messages, text: &str, calls: &[Call], replay: Option<&Value>) {
    let own = own_blocks(replay, calls, is_call)
        .and_then(|blocks| Some((blocks.to_vec(), received_ids(blocks, is_call, "id")?)));
    let (blocks, ids) = own.unwrap_or_else(|| {
        let mut blocks = content(text, std::iter::empty());
        blocks.extend(calls.iter().map(|call| {
            object! { "type": "tool_use", "id": call.id, "name": call.tool, "input": call.arguments.clone() }
        }));
        (blocks, calls.iter().map(|call| call.id).collect())
    });
    messages.join("assistant", blocks);
    let results = calls.iter().zip(ids).map(|(call, id)| {
        let content: Value = match call.images {
            [] => call.output.as_ref().into(),
            images => content(&call.output, images.iter()).into(),
        };
        object! { "type": "tool_result", "tool_use_id": id, "content": content, "is_error": !call.ok }
    });
    messages.join("user", results.collect());
}

fn content<'a>(text: &str, images: impl Iterator<Item = &'a Image>) -> Vec<Value> {
    let images = images.map(|image| {
        let source = object! {
            "type": "base64", "media_type": image.media_type.as_str(), "data": base64(image),
        };
        object! { "type": "image", "source": source }
    });
    let text = (!text.trim().is_empty()).then(|| object! { "type": "text", "text": text });
    images.chain(text).collect()
}

fn is_call(block: &Value) -> bool {
    block["type"] == "tool_use"
}
