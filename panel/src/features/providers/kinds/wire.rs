//! What several protocols share in writing a request and reading an event.

use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::features::providers::Effort;
use crate::features::providers::fault::Fault;
use crate::features::providers::prompt::Call;

pub fn parse<'a, T: serde::Deserialize<'a>>(data: &'a str) -> Result<T, Fault> {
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
pub(super) use object;

/// Messages that are lists of blocks, by role.
#[derive(Default)]
pub struct Messages(pub Vec<(&'static str, Vec<Value>)>);

impl Messages {
    /// Adds to the last message if it has this role.
    pub fn join(&mut self, role: &'static str, mut blocks: Vec<Value>) {
        match self.0.last_mut() {
            _ if blocks.is_empty() => {}
            Some((last_role, last)) if *last_role == role => last.append(&mut blocks),
            _ => self.0.push((role, blocks)),
        }
    }

    pub fn into_json(self, blocks_field: &str) -> Value {
        let messages = self.0.into_iter().map(|(role, blocks)| {
            let mut message = object! { "role": role };
            message[blocks_field] = blocks.into();
            message
        });
        messages.collect()
    }
}

/// The blocks of a replay, if they hold exactly the calls that the chat has results for.
pub fn own_blocks<'a>(
    replay: Option<&'a Value>,
    calls: &[Call],
    is_call: fn(&Value) -> bool,
) -> Option<&'a [Value]> {
    let blocks = replay?.as_array().filter(|blocks| !blocks.is_empty())?;
    (blocks.iter().filter(|block| is_call(block)).count() == calls.len()).then_some(blocks)
}

/// The provider's ids for the calls, if each has one of its own.
pub fn received_ids<'a>(
    blocks: &'a [Value],
    is_call: fn(&Value) -> bool,
    field: &str,
) -> Option<Vec<&'a str>> {
    let mut seen = HashSet::new();
    let ids = blocks.iter().filter(|block| is_call(block)).map(|block| text_of(&block[field]));
    ids.map(|id| (!id.is_empty() && seen.insert(id)).then_some(id)).collect()
}

/// The levels above `High` get no more, since some models take no more.
pub fn thinking_budget(effort: Effort) -> u32 {
    match effort {
        Effort::None => 0,
        Effort::Low => 2048,
        Effort::Medium => 8192,
        Effort::High | Effort::Xhigh | Effort::Max => 24_576,
    }
}

/// Sets `field` of an object, if there is a value.
pub fn set(object: &mut Value, field: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[field] = value.into();
    }
}

/// A name as one segment of a path, whatever it holds.
pub fn segment(name: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');
    utf8_percent_encode(name, RESERVED).to_string()
}

/// What gateways such as OpenRouter, and xAI, say that a call has cost, in US dollars.
pub fn reported_cost(usage: &Value) -> Option<f64> {
    let own = usage["cost"].as_f64().or(usage["cost"]["total_cost"].as_f64());
    let own = own.or(usage["cost_in_usd_ticks"].as_f64().map(|ticks| ticks / 1e10))?;
    // With the customer's own key, `cost` is only the gateway's fee.
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
    let upstream = upstream.filter(|_| usage["is_byok"] == true).unwrap_or(0.0);
    Some(own + upstream).filter(|cost| (0.0..1e6).contains(cost))
}

pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn count(value: &Value) -> u32 {
    value.as_u64().map_or(0, |count| count.try_into().unwrap_or(u32::MAX))
}

/// Adds a streamed fragment to a text field of `block`, which must be an object.
pub fn extend_field(block: &mut Value, field: &str, fragment: &str) {
    match &mut block[field] {
        Value::String(text) => text.push_str(fragment),
        other => *other = fragment.into(),
    }
}

/// Roughly the bytes that keeping `value` adds to a reply.
pub fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 1,
        Value::Array(items) => items.iter().map(weight).sum::<usize>() + 1,
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| key.len() + weight(value)).sum::<usize>() + 1
        }
        _ => 1,
    }
}
