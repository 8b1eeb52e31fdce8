//! Anthropic Messages.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Decoder, Messages, base64, count, extend_field, object, own_blocks, parse, received_ids,
    text_of, thinking_budget, weight,
};
use crate::features::providers::fault::Fault;
use crate::features::providers::prompt::{Call, Prompt, Turn};
use crate::features::providers::reply::{Ending, Reply, push_block};
use crate::features::providers::{Finish, Image, Purpose, RawCall, Usage};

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

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: std::borrow::Cow<'a, str>,
    index: Option<u64>,
    delta: Option<Delta>,
    content_block: Option<Value>,
    message: Option<Value>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Delta {
    text: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    partial_json: Option<String>,
    stop_reason: Option<String>,
}

struct Block {
    index: Option<u64>,
    /// An object.
    value: Value,
    arguments: String,
}

#[derive(Default)]
pub struct Stream {
    blocks: Vec<Block>,
    /// Fresh input, input written to the cache, input read from it, and output.
    tokens: Option<[u32; 4]>,
    finish: Option<Finish>,
    over: bool,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault> {
        let event: Event = parse(data)?;
        if let Some(error) = event.error {
            return Err(Fault::from_event(&error));
        }
        let delta = event.delta.unwrap_or_default();
        match &*event.kind {
            "message_start" => self.add_usage(&event.message.unwrap_or_default()["usage"]),
            "content_block_start" => {
                let value = event.content_block.filter(Value::is_object).unwrap_or(json!({}));
                reply.keep(weight(&value))?;
                reply.reasoning(text_of(&value["thinking"]))?;
                reply.text(text_of(&value["text"]))?;
                let block = Block { index: event.index, value, arguments: String::new() };
                push_block(&mut self.blocks, block)?;
            }
            "content_block_delta" => {
                let block = self.blocks.iter_mut().rfind(|block| block.index == event.index);
                block.ok_or_else(|| Fault::unreadable("a delta of no block"))?.add(delta, reply)?;
            }
            "message_delta" => {
                self.add_usage(&event.usage.unwrap_or_default());
                self.finish = delta.stop_reason.map(finish).transpose()?.or(self.finish);
            }
            "message_stop" => self.over = true,
            _ => {}
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.over
    }

    fn finish(&mut self, _: &mut Reply) -> Result<Ending, Fault> {
        if !self.over {
            return Err(Fault::ended_early());
        }
        let mut calls = Vec::new();
        let mut replay = Vec::new();
        for Block { mut value, mut arguments, .. } in self.blocks.drain(..) {
            match text_of(&value["type"]) {
                "tool_use" => {
                    if arguments.is_empty() && value["input"].is_object() {
                        arguments = value["input"].to_string();
                    }
                    value["input"] =
                        parse(&arguments).ok().filter(Value::is_object).unwrap_or(json!({}));
                    calls.push(RawCall { tool: text_of(&value["name"]).to_owned(), arguments });
                }
                // The API sends blank text blocks, but does not take them back.
                "text" if !text_of(&value["text"]).trim().is_empty() => {}
                "thinking" | "redacted_thinking" => {}
                _ => continue,
            }
            replay.push(value);
        }
        Ok(Ending {
            finish: self.finish.unwrap_or(Finish::Done),
            calls,
            usage: self.tokens.map(|[fresh, written, read, output]| Usage {
                input_tokens: fresh.saturating_add(written).saturating_add(read),
                cached_tokens: read,
                output_tokens: output,
            }),
            cache_write_tokens: self.tokens.map_or(0, |[_, written, ..]| written),
            replay: Some(replay.into()),
        })
    }
}

impl Stream {
    /// Counts are totals so far; one that is missing has not changed.
    fn add_usage(&mut self, usage: &Value) {
        let fields = [
            "input_tokens",
            "cache_creation_input_tokens",
            "cache_read_input_tokens",
            "output_tokens",
        ];
        for (position, field) in fields.into_iter().enumerate() {
            if usage[field].is_number() {
                self.tokens.get_or_insert_default()[position] = count(&usage[field]);
            }
        }
    }
}

impl Block {
    fn add(&mut self, delta: Delta, reply: &mut Reply) -> Result<(), Fault> {
        if let Some(text) = delta.text {
            reply.text(&text)?;
            extend_field(&mut self.value, "text", &text);
        }
        if let Some(thinking) = delta.thinking {
            reply.reasoning(&thinking)?;
            extend_field(&mut self.value, "thinking", &thinking);
        }
        if let Some(signature) = delta.signature {
            reply.keep(signature.len())?;
            extend_field(&mut self.value, "signature", &signature);
        }
        if let Some(json) = delta.partial_json {
            reply.keep(json.len())?;
            self.arguments.push_str(&json);
        }
        Ok(())
    }
}

fn finish(stop_reason: String) -> Result<Finish, Fault> {
    match stop_reason.as_str() {
        // A paused turn goes on the same way as one that was cut off.
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => Ok(Finish::Length),
        "refusal" => Ok(Finish::Filtered),
        "schema_enforcement_failed" => Err(Fault::discarded(stop_reason)),
        _ => Ok(Finish::Done),
    }
}
