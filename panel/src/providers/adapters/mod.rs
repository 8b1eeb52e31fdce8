//! One adapter per protocol: a prompt becomes a request body, and events become a reply.
//! Adapters do no I/O, and ignore events and fields that they do not know.

mod openai_chat;
mod think_tags;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::fault::Fault;
use super::prompt::Prompt;
use super::reply::{Ending, Reply};
use super::{Image, Kind};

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
        _ => ("/chat/completions".into(), openai_chat::body(prompt)),
    }
}

pub fn decoder(kind: Kind) -> Box<dyn Decoder> {
    match kind {
        _ => Box::<openai_chat::Stream>::default(),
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

fn data_url(image: &Image) -> String {
    let mut url = format!("data:{};base64,", image.media_type);
    STANDARD.encode_string(&image.data, &mut url);
    url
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
