//! The chunks of a Chat Completions reply.

use serde::Deserialize;
use serde_json::{Value, json};

use super::call_fragments::{Calls, Fragment};
use super::think_tags::ThinkTags;
use crate::features::providers::fault::Fault;
use crate::features::providers::kinds::Decoder;
use crate::features::providers::kinds::wire::{
    count, extend_field, parse, reported_cost, text_of, weight,
};
use crate::features::providers::reply::{Ending, Reply, push_block};
use crate::features::providers::{Finish, Image, Usage};

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
    /// Where Groq may put the usage.
    x_groq: Option<Value>,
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
    images: Option<Vec<Value>>,
}

#[derive(Default)]
pub struct Stream {
    think_tags: ThinkTags,
    reasoning_content: Option<String>,
    reasoning: String,
    reasoning_details: Vec<Value>,
    /// Mistral's part of that type.
    thinking: Option<Value>,
    unknown_finish: Option<String>,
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
        let from_groq = chunk.x_groq.and_then(|extra| extra.get("usage").cloned());
        self.usage = chunk.usage.or(from_groq).or(self.usage.take());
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
            Some("stop" | "tool_calls") => Some(Finish::Done),
            Some(other) => {
                self.unknown_finish = Some(other.to_owned());
                Some(Finish::Done)
            }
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
            cost: usage.as_ref().and_then(reported_cost),
            unknown_finish: self.unknown_finish.take(),
            cache_write_tokens: count(&details["cache_write_tokens"]),
            usage: usage.as_ref().map(|usage| Usage {
                input_tokens: count(&usage["prompt_tokens"]),
                cached_tokens: count(&details["cached_tokens"])
                    .max(count(&usage["prompt_cache_hit_tokens"])),
                output_tokens: output_tokens(usage),
            }),
        })
    }
}

/// xAI and Gemini leave reasoning out of `completion_tokens`, which the total shows.
fn output_tokens(usage: &Value) -> u32 {
    let completion = count(&usage["completion_tokens"]);
    let reasoning = count(&usage["completion_tokens_details"]["reasoning_tokens"]);
    let by_parts =
        if reasoning > completion { completion.saturating_add(reasoning) } else { completion };
    by_parts.max(count(&usage["total_tokens"]).saturating_sub(count(&usage["prompt_tokens"])))
}

/// As OpenRouter and LiteLLM send one that the model made.
fn image(part: &Value) -> Option<Image> {
    Image::from_data_url(part["image_url"]["url"].as_str()?)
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
        if !self.reasoning.is_empty()
            || self.reasoning_content.as_ref().is_some_and(|text| !text.is_empty())
        {
            self.think_tags.note_reasoning();
        }
        match delta.content {
            Some(Value::String(text)) => self.think_tags.push(&text, reply)?,
            // Mistral's reasoning models send typed parts.
            Some(Value::Array(parts)) => {
                for part in parts {
                    if part["thinking"].is_array() {
                        self.add_thinking(&part, reply)?;
                    } else if part["type"] == "image_url" {
                        reply.image(image(&part))?;
                    }
                    self.think_tags.push(text_of(&part["text"]), reply)?;
                }
            }
            _ => {}
        }
        delta.images.iter().flatten().try_for_each(|part| reply.image(image(part)))?;
        reply.text(&delta.refusal.unwrap_or_default())?;
        delta
            .tool_calls
            .into_iter()
            .flatten()
            .try_for_each(|fragment| self.calls.add(fragment, reply))
    }

    fn add_thinking(&mut self, part: &Value, reply: &mut Reply) -> Result<(), Fault> {
        let whole = self.thinking.get_or_insert_with(
            || json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "" }] }),
        );
        for thought in part["thinking"].as_array().into_iter().flatten() {
            reply.reasoning(text_of(&thought["text"]))?;
            extend_field(&mut whole["thinking"][0], "text", text_of(&thought["text"]));
        }
        if let Some(signature) = part["signature"].as_str() {
            whole["signature"] = signature.into();
        }
        Ok(())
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
        if let Some(thinking) = self.thinking.take() {
            replay.insert("thinking".into(), thinking);
        }
        if !self.calls.is_empty() {
            replay.insert("calls".into(), self.calls.replay());
        }
        (!replay.is_empty()).then_some(replay.into())
    }
}
