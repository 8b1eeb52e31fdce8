//! OpenAI Responses, with nothing stored at the provider.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Decoder, count, data_url, object, own_blocks, parse, received_ids, text_of, weight};
use crate::features::providers::fault::Fault;
use crate::features::providers::prompt::{Call, Prompt, Turn};
use crate::features::providers::reply::{Ending, Reply, push_block};
use crate::features::providers::{Finish, Image, RawCall, Usage};

const MIN_OUTPUT_TOKENS: u32 = 16;

pub fn body(prompt: &Prompt) -> Value {
    let mut input = Vec::with_capacity(prompt.turns.len());
    for turn in &prompt.turns {
        match turn {
            Turn::User { text, images } => {
                let content = content(text, images.iter().copied());
                input.push(object! { "role": "user", "content": content });
            }
            Turn::Assistant { text, calls, replay } => add_round(&mut input, text, calls, *replay),
        }
    }
    let mut body = object! {
        "model": prompt.model.name.as_str(),
        "instructions": prompt.system,
        "input": input,
        "stream": true,
        "store": false,
    };
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            json!({
                "type": "function", "name": tool.name, "description": tool.description,
                "parameters": tool.parameters, "strict": false,
            })
        });
        body["tools"] = tools.collect();
    }
    if let Some(limit) = prompt.max_output_tokens {
        body["max_output_tokens"] = limit.max(MIN_OUTPUT_TOKENS).into();
    }
    if prompt.model.effort {
        body["reasoning"] = json!({ "summary": "auto" });
    }
    if let Some(effort) = prompt.effort {
        body["reasoning"]["effort"] = json!(effort);
    }
    // These are the models that refuse to be asked for reasoning.
    if !["gpt-3", "gpt-4"].iter().any(|old| prompt.model.name.starts_with(old)) {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if !prompt.cache_key.is_empty() {
        body["prompt_cache_key"] = prompt.cache_key.into();
    }
    body
}

fn add_round(input: &mut Vec<Value>, text: &str, calls: &[Call], replay: Option<&Value>) {
    let own = own_blocks(replay, calls, is_call)
        .and_then(|items| Some((items, received_ids(items, is_call, "call_id")?)));
    let ids = match own {
        Some((items, ids)) => {
            input.extend_from_slice(items);
            ids
        }
        None => {
            if !text.trim().is_empty() {
                input.push(object! { "role": "assistant", "content": text });
            }
            input.extend(calls.iter().map(|call| {
                object! {
                    "type": "function_call", "call_id": call.id, "name": call.tool,
                    "arguments": call.arguments.to_string(),
                }
            }));
            calls.iter().map(|call| call.id).collect()
        }
    };
    input.extend(calls.iter().zip(ids).map(|(call, id)| {
        let output = content(&call.output, call.images.iter());
        object! { "type": "function_call_output", "call_id": id, "output": output }
    }));
}

fn content<'a>(text: &str, images: impl ExactSizeIterator<Item = &'a Image>) -> Value {
    if images.len() == 0 {
        return text.into();
    }
    let text = (!text.is_empty()).then(|| object! { "type": "input_text", "text": text });
    let images = images.map(|image| {
        object! { "type": "input_image", "image_url": data_url(image), "detail": "auto" }
    });
    text.into_iter().chain(images).collect()
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}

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
            // Without its content it only refers to something that was not stored.
            "reasoning"
                if item["encrypted_content"].is_string() || item["content"][0].is_object() => {}
            _ => return Ok(()),
        }
        reply.keep(weight(&item))?;
        push_block(&mut self.items, item)
    }
}
