//! The chunks of a Chat Completions reply.

use serde::Deserialize;
use serde_json::Value;

use super::call_fragments::{Calls, Fragment};
use super::think_tags::ThinkTags;
use crate::features::providers::fault::Fault;
use crate::features::providers::kinds::Decoder;
use crate::features::providers::kinds::wire::{count, extend_field, parse, text_of, weight};
use crate::features::providers::reply::{Ending, Reply, push_block};
use crate::features::providers::{Finish, Usage};

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    /// From a server that does not stream.
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Fragment>>,
}

#[derive(Default)]
pub struct Stream {
    think_tags: ThinkTags,
    reasoning_content: Option<String>,
    reasoning: String,
    reasoning_details: Vec<Value>,
    calls: Calls,
    usage: Option<Value>,
    finish: Option<Finish>,
    over: bool,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault> {
        if data == "[DONE]" {
            self.over = true;
            return Ok(());
        }
        let chunk: Chunk = parse(data)?;
        if let Some(error) = chunk.error {
            return Err(Fault::from_event(&error));
        }
        self.usage = chunk.usage.or(self.usage.take());
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        if let Some(delta) = choice.delta.or(choice.message) {
            self.delta(delta, reply)?;
        }
        self.finish = match choice.finish_reason.as_deref() {
            None | Some("") => self.finish,
            Some("length" | "model_length") => Some(Finish::Length),
            Some("content_filter") => Some(Finish::Filtered),
            Some("error" | "abort" | "insufficient_system_resource") => {
                return Err(Fault::ended_early());
            }
            Some(_) => Some(Finish::Done),
        };
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.over
    }

    fn finish(&mut self, reply: &mut Reply) -> Result<Ending, Fault> {
        self.think_tags.finish(reply)?;
        let finish =
            self.finish.or(self.over.then_some(Finish::Done)).ok_or_else(Fault::ended_early)?;
        let usage = self.usage.take();
        let details = usage.as_ref().map_or(&Value::Null, |usage| &usage["prompt_tokens_details"]);
        Ok(Ending {
            finish,
            replay: self.replay(),
            calls: self.calls.take(),
            cache_write_tokens: count(&details["cache_write_tokens"]),
            usage: usage.as_ref().map(|usage| Usage {
                input_tokens: count(&usage["prompt_tokens"]),
                cached_tokens: count(&details["cached_tokens"])
                    .max(count(&usage["prompt_cache_hit_tokens"])),
                output_tokens: count(&usage["completion_tokens"]),
            }),
        })
    }
}

impl Stream {
    fn delta(&mut self, delta: Delta, reply: &mut Reply) -> Result<(), Fault> {
        // Some servers send the same reasoning under both names.
        match (delta.reasoning_content, delta.reasoning) {
            (Some(text), other) if !text.is_empty() || other.is_none() => {
                reply.reasoning(&text)?;
                self.reasoning_content.get_or_insert_default().push_str(&text);
            }
            (_, Some(text)) => {
                reply.reasoning(&text)?;
                self.reasoning.push_str(&text);
            }
            _ => {}
        }
        for detail in delta.reasoning_details.into_iter().flatten().filter(Value::is_object) {
            reply.keep(weight(&detail))?;
            self.add_detail(detail)?;
        }
        match delta.content {
            Some(Value::String(text)) => self.think_tags.push(&text, reply)?,
            // Mistral's reasoning models send typed parts.
            Some(Value::Array(parts)) => {
                for part in parts {
                    for thought in part["thinking"].as_array().into_iter().flatten() {
                        reply.reasoning(text_of(&thought["text"]))?;
                    }
                    self.think_tags.push(text_of(&part["text"]), reply)?;
                }
            }
            _ => {}
        }
        reply.text(&delta.refusal.unwrap_or_default())?;
        delta
            .tool_calls
            .into_iter()
            .flatten()
            .try_for_each(|fragment| self.calls.add(fragment, reply))
    }

    /// OpenRouter streams each block of reasoning in pieces, with its signature last.
    fn add_detail(&mut self, mut detail: Value) -> Result<(), Fault> {
        let field = if detail["type"] == "reasoning.summary" { "summary" } else { "text" };
        let open = self.reasoning_details.last_mut().filter(|last| {
            last[field].is_string()
                && text_of(&last["signature"]).is_empty()
                && ["type", "index"].iter().all(|key| last[key] == detail[key])
        });
        let Some(open) = open else { return push_block(&mut self.reasoning_details, detail) };
        extend_field(open, field, text_of(&detail[field].take()));
        for (key, value) in detail.as_object().into_iter().flatten() {
            if !value.is_null() {
                open[key] = value.clone();
            }
        }
        Ok(())
    }

    /// The text and the calls are rebuilt from the chat; this is only what the chat lacks.
    fn replay(&mut self) -> Option<Value> {
        let mut replay = serde_json::Map::new();
        if let Some(reasoning) = self.reasoning_content.take() {
            replay.insert("reasoning_content".into(), reasoning.into());
        }
        if !self.reasoning_details.is_empty() {
            replay.insert("reasoning_details".into(), self.reasoning_details.drain(..).collect());
        } else if !self.reasoning.is_empty() && !self.calls.is_empty() {
            replay.insert("reasoning".into(), std::mem::take(&mut self.reasoning).into());
        }
        if !self.calls.is_empty() {
            replay.insert("calls".into(), self.calls.replay());
        }
        (!replay.is_empty()).then_some(replay.into())
    }
}
