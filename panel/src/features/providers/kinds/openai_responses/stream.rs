//! The events of a Responses reply.

use serde::Deserialize;
use serde_json::Value;

use super::request::is_call;
use crate::features::providers::fault::Fault;
use crate::features::providers::kinds::Decoder;
use crate::features::providers::kinds::wire::{count, parse, reported_cost, text_of, weight};
use crate::features::providers::reply::{Ending, Reply, push_block};
use crate::features::providers::{Finish, Image, RawCall, Usage};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: std::borrow::Cow<'a, str>,
    delta: Option<Value>,
    item: Option<Value>,
    response: Option<Response>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Response {
    output: Option<Vec<Value>>,
    usage: Option<Value>,
    error: Option<Value>,
    incomplete_details: Option<Value>,
}

#[derive(Default)]
pub struct Stream {
    items: Vec<Value>,
    has_text: bool,
    has_reasoning: bool,
    end: Option<(Finish, Option<Value>)>,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault> {
        if data == "[DONE]" {
            return Err(Fault::ended_early());
        }
        let event: Event = parse(data)?;
        let delta = event.delta.as_ref().map_or("", text_of);
        let response = event.response.unwrap_or_default();
        if let Some(error) = event.error.or(response.error) {
            return Err(Fault::from_event(&error));
        }
        match event.kind.trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => {
                self.has_text = true;
                reply.text(delta)?;
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.has_reasoning = true;
                reply.reasoning(delta)?;
            }
            "reasoning_summary_part.added" if self.has_reasoning => reply.reasoning("\n\n")?,
            // Only here is an item's encrypted content whole.
            "output_item.done" => self.add(event.item.unwrap_or_default(), reply)?,
            "completed" => {
                if self.items.is_empty() {
                    let mut items = response.output.into_iter().flatten();
                    items.try_for_each(|item| self.add(item, reply))?;
                }
                self.end = Some((Finish::Done, response.usage));
            }
            "incomplete" => {
                let details = response.incomplete_details.unwrap_or_default();
                let filtered = details["reason"] == "content_filter";
                let finish = if filtered { Finish::Filtered } else { Finish::Length };
                self.end = Some((finish, response.usage));
            }
            "error" => return Err(Fault::from_event(&parse(data)?)),
            "failed" => return Err(Fault::ended_early()),
            _ => {}
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.end.is_some()
    }

    fn finish(&mut self, _: &mut Reply) -> Result<Ending, Fault> {
        let (finish, usage) = self.end.take().ok_or_else(Fault::ended_early)?;
        let calls = self.items.iter().filter(|item| is_call(item)).map(|item| RawCall {
            tool: text_of(&item["name"]).to_owned(),
            arguments: text_of(&item["arguments"]).to_owned(),
        });
        let details = usage.as_ref().map_or(&Value::Null, |usage| &usage["input_tokens_details"]);
        // Text that came only in deltas would be missing from a replay.
        let whole = !self.has_text || self.items.iter().any(|item| item["type"] == "message");
        Ok(Ending {
            finish,
            calls: calls.collect(),
            cost: usage.as_ref().and_then(reported_cost),
            unknown_finish: None,
            cache_write_tokens: count(&details["cache_write_tokens"]),
            usage: usage.as_ref().map(|usage| Usage {
                input_tokens: count(&usage["input_tokens"]),
                cached_tokens: count(&details["cached_tokens"]),
                output_tokens: count(&usage["output_tokens"]),
            }),
            replay: whole.then(|| self.items.drain(..).collect()),
        })
    }
}

impl Stream {
    fn add(&mut self, item: Value, reply: &mut Reply) -> Result<(), Fault> {
        match text_of(&item["type"]) {
            "message" if !self.has_text => {
                for part in item["content"].as_array().into_iter().flatten() {
                    reply.text(text_of(&part["text"]))?;
                }
            }
            "message" | "function_call" => {}
            "image_generation_call" => {
                return reply.image(Image::from_base64("image/png", text_of(&item["result"])));
            }
            // Without its content it only refers to something that was not stored.
            "reasoning"
                if item["encrypted_content"].is_string() || item["content"][0].is_object() => {}
            _ => return Ok(()),
        }
        reply.keep(weight(&item))?;
        push_block(&mut self.items, item)
    }
}
