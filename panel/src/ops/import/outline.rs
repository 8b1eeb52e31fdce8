//! Reads one chat of an export as it streams by. Past its first megabyte, its messages go to a stash.

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::json::{self, Size};
use super::stash::Stash;
use crate::base::error::{Error, Result};
use crate::store::db::Db;

const IN_MEMORY_BYTES: usize = 1 << 20;
/// The fields in which any of the formats keeps its messages, and those that lead to them.
const MESSAGES: [&str; 3] = ["messages", "mapping", "chat_messages"];
const WRAPPERS: [&str; 2] = ["chat", "history"];
/// However empty a message is, it counts as this many values.
const MIN_MESSAGE_VALUES: usize = 10;

/// A record, whose messages must be read through its stash.
pub struct Outline {
    pub record: Value,
    pub stash: Stash,
}

#[derive(Clone, Copy)]
pub struct Outliner<'a>(pub &'a Db);

struct Reading<'a> {
    db: &'a Db,
    stash: Stash,
    size: Size,
    /// The rest of the chat is then passed over, and the next one read.
    failure: Option<Error>,
}

/// A record or a wrapper, or else a list or a map of messages. Anything else there is `null`.
struct Level<'a, 'b> {
    reading: &'a mut Reading<'b>,
    has_messages: bool,
}

impl<'de> DeserializeSeed<'de> for Outliner<'_> {
    type Value = Result<Outline>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        let mut reading =
            Reading { db: self.0, stash: Stash::default(), size: Size::default(), failure: None };
        let record = Level { reading: &mut reading, has_messages: false }.deserialize(input)?;
        Ok(reading.failure.map_or(Ok(Outline { record, stash: reading.stash }), Err))
    }
}

impl Reading<'_> {
    fn take(&mut self, raw: &RawValue, is_message: bool) -> Option<Value> {
        if self.failure.is_some() {
            return None;
        }
        let (text, least) = (raw.get(), if is_message { MIN_MESSAGE_VALUES } else { 1 });
        let taken = self.size.add(text, least).and_then(|()| match is_message {
            true if !text.starts_with('{') => Ok(Value::Null),
            true if self.size.bytes > IN_MEMORY_BYTES => self.stash.keep(self.db, text),
            _ => json::parse(text),
        });
        taken.map_err(|error| self.failure = Some(error)).ok()
    }
}

impl<'de> DeserializeSeed<'de> for Level<'_, '_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Level<'_, '_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(name) = map.next_key::<String>()? {
            let has_messages = MESSAGES.contains(&&*name);
            let value = if !self.has_messages && (has_messages || WRAPPERS.contains(&&*name)) {
                Some(map.next_value_seed(Level { reading: self.reading, has_messages })?)
            } else {
                self.reading.take(&map.next_value::<Box<RawValue>>()?, self.has_messages)
            };
            fields.extend(value.map(|value| (name, value)));
        }
        Ok(fields.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        if !self.has_messages {
            return IgnoredAny.visit_seq(list).map(|_| Value::Null);
        }
        let mut messages = Vec::new();
        while let Some(message) = list.next_element::<Box<RawValue>>()? {
            messages.extend(self.reading.take(&message, true));
        }
        Ok(messages.into())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<Value, E> {
        Ok(Value::Null)
    }
}
