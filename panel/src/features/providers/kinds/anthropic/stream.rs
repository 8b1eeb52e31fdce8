//! The events of a Messages reply.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::features::providers::fault::Fault;
use crate::features::providers::kinds::Decoder;
use crate::features::providers::kinds::wire::{count, extend_field, parse, text_of, weight};
use crate::features::providers::reply::{Ending, Reply, push_block};
use crate::features::providers::{Finish, RawCall, Usage};

const USUAL_STOPS: [&str; 3] = ["end_turn", "tool_use", "stop_sequence"];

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
    stop_reason: Option<String>,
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
                self.stop_reason = delta.stop_reason.or(self.stop_reason.take());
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
            finish: self.stop_reason.as_deref().map_or(Ok(Finish::Done), finish)?,
            unknown_finish: self
                .stop_reason
                .take()
                .filter(|reason| !USUAL_STOPS.contains(&reason.as_str())),
            cost: None,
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

fn finish(stop_reason: &str) -> Result<Finish, Fault> {
    match stop_reason {
        // A paused turn goes on the same way as one that was cut off.
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => Ok(Finish::Length),
        "refusal" => Ok(Finish::Filtered),
        "schema_enforcement_failed" => Err(Fault::discarded(stop_reason.to_owned())),
        _ => Ok(Finish::Done),
    }
}
