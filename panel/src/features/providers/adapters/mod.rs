//! One adapter per protocol: a prompt becomes a request body, and events become a reply.
//! Adapters do no I/O, and ignore events and fields that they do not know.

mod anthropic;
mod call_fragments;
#[cfg(test)]
mod dialects;
mod gemini;
mod openai_chat;
mod openai_responses;
#[cfg(test)]
mod tests;
mod think_tags;

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::fault::Fault;
use super::prompt::{Call, Prompt};
use super::reply::{Ending, Reply};
use super::{Effort, Image, Kind};

pub trait Decoder: Send {
    /// Takes the data of one server-sent event.
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault>;

    /// Whether the protocol's last event has come.
    fn is_over(&self) -> bool;

    /// Fails unless the provider said that the reply is complete.
    fn finish(&mut self, reply: &mut Reply) -> Result<Ending, Fault>;
}

/// The path beneath the API's root, and the body.
pub fn request(kind: Kind, prompt: &Prompt) -> (String, Value) {
    match kind {
        Kind::OpenaiChat => ("/chat/completions".into(), openai_chat::body(prompt)),
        Kind::OpenaiResponses => ("/responses".into(), openai_responses::body(prompt)),
        Kind::Anthropic => ("/messages".into(), anthropic::body(prompt)),
        Kind::Gemini | Kind::Vertex => (gemini::path(prompt), gemini::body(prompt)),
    }
}

pub fn decoder(kind: Kind) -> Box<dyn Decoder> {
    match kind {
        Kind::OpenaiChat => Box::<openai_chat::Stream>::default(),
        Kind::OpenaiResponses => Box::<openai_responses::Stream>::default(),
        Kind::Anthropic => Box::<anthropic::Stream>::default(),
        Kind::Gemini | Kind::Vertex => Box::<gemini::Stream>::default(),
    }
}

fn parse<'a, T: serde::Deserialize<'a>>(data: &'a str) -> Result<T, Fault> {
    serde_json::from_str(data).map_err(Fault::unreadable)
}

/// Like `json!`, but it moves its values, where that would copy the whole conversation.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        serde_json::Value::Object(serde_json::Map::from_iter([
            $(($key.to_owned(), serde_json::Value::from($value))),*
        ]))
    };
}
use object;

/// Messages that are lists of blocks, by role.
#[derive(Default)]
struct Messages(Vec<(&'static str, Vec<Value>)>);

impl Messages {
    /// Adds to the last message if it has this role.
    fn join(&mut self, role: &'static str, mut blocks: Vec<Value>) {
        match self.0.last_mut() {
            _ if blocks.is_empty() => {}
            Some((last_role, last)) if *last_role == role => last.append(&mut blocks),
            _ => self.0.push((role, blocks)),
        }
    }

    fn into_json(self, blocks_field: &str) -> Value {
        let messages = self.0.into_iter().map(|(role, blocks)| {
            let mut message = object! { "role": role };
            message[blocks_field] = blocks.into();
            message
        });
        messages.collect()
    }
}

/// The blocks of a replay, if they hold exactly the calls that the chat has results for.
fn own_blocks<'a>(
    replay: Option<&'a Value>,
    calls: &[Call],
    is_call: fn(&Value) -> bool,
) -> Option<&'a [Value]> {
    let blocks = replay?.as_array().filter(|blocks| !blocks.is_empty())?;
    (blocks.iter().filter(|block| is_call(block)).count() == calls.len()).then_some(blocks)
}

/// The provider's ids for the calls, if each has one of its own.
fn received_ids<'a>(
    blocks: &'a [Value],
    is_call: fn(&Value) -> bool,
    field: &str,
) -> Option<Vec<&'a str>> {
    let mut seen = HashSet::new();
    let ids = blocks.iter().filter(|block| is_call(block)).map(|block| text_of(&block[field]));
    ids.map(|id| (!id.is_empty() && seen.insert(id)).then_some(id)).collect()
}

fn thinking_budget(effort: Effort) -> u32 {
    match effort {
        Effort::Low => 2048,
        Effort::Medium => 8192,
        Effort::High => 24_576,
    }
}

fn base64(image: &Image) -> String {
    STANDARD.encode(&image.data)
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, base64(image))
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u32 {
    value.as_u64().map_or(0, |count| count.try_into().unwrap_or(u32::MAX))
}

/// Adds a streamed fragment to a text field of `block`, which must be an object.
fn extend_field(block: &mut Value, field: &str, fragment: &str) {
    match &mut block[field] {
        Value::String(text) => text.push_str(fragment),
        other => *other = fragment.into(),
    }
}

/// Roughly the bytes that keeping `value` adds to a reply.
fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 1,
        Value::Array(items) => items.iter().map(weight).sum::<usize>() + 1,
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| key.len() + weight(value)).sum::<usize>() + 1
        }
        _ => 1,
    }
}
