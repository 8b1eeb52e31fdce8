//! Assembles Chat Completions tool calls, whose fragments may lack an index or an id, or share one.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::features::providers::RawCall;
use crate::features::providers::fault::Fault;
use crate::features::providers::kinds::wire::{parse, text_of, weight};
use crate::features::providers::reply::{Reply, push_block};

const MAX_ID_BYTES: usize = 4096;
/// Each test for whole arguments reads all of them, so a call gets only so many.
const MAX_TESTS: u32 = 64;

#[derive(Deserialize)]
pub struct Fragment {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Value>,
    /// Where Gemini's compatible endpoint puts its signature.
    extra_content: Option<Value>,
}

#[derive(Default)]
struct Call {
    index: Option<i64>,
    id: Option<String>,
    name: String,
    arguments: String,
    extra_content: Option<Value>,
    tests: u32,
}

#[derive(Default)]
pub struct Calls(Vec<Call>);

impl Calls {
    pub fn add(&mut self, fragment: Fragment, reply: &mut Reply) -> Result<(), Fault> {
        let Fragment { index, id, function, extra_content } = fragment;
        let id = id.filter(|id| (1..=MAX_ID_BYTES).contains(&id.len()));
        let mut function = function.unwrap_or_default();
        let arguments = match function.get_mut("arguments").map(Value::take) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text,
            Some(parsed) => parsed.to_string(),
        };
        let name = text_of(&function["name"]);
        reply.keep(name.len() + arguments.len() + extra_content.as_ref().map_or(0, weight))?;

        let known =
            self.0.iter().rposition(|call| agree(&call.index, &index) && agree(&call.id, &id));
        // A few servers make up a new id for each fragment, but no call starts without a name.
        let nameless = || {
            let same_index = self.0.iter().rposition(|call| call.index == index);
            same_index.filter(|_| name.is_empty() && !arguments.is_empty())
        };
        let position = match known.or_else(nameless) {
            Some(position) if self.0[position].goes_on_with(name, &arguments) => position,
            None if id.is_none() && name.is_empty() && arguments.is_empty() => return Ok(()),
            _ => {
                push_block(&mut self.0, Call::default())?;
                self.0.len() - 1
            }
        };
        let call = &mut self.0[position];
        call.index = call.index.or(index);
        call.id = call.id.take().or(id);
        call.extra_content = extra_content.or(call.extra_content.take());
        if call.name != name {
            call.name.push_str(name);
        }
        call.arguments.push_str(&arguments);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An id that is missing or used twice is null, and ours is sent in its place.
    pub fn replay(&self) -> Value {
        let mut seen = HashSet::new();
        let calls = self.0.iter().map(|call| {
            let id = call.id.as_deref().filter(|id| seen.insert(*id));
            match &call.extra_content {
                Some(extra) => json!({ "id": id, "extra_content": extra }),
                None => json!({ "id": id }),
            }
        });
        calls.collect()
    }

    pub fn take(&mut self) -> Vec<RawCall> {
        self.0
            .drain(..)
            .map(|call| RawCall { tool: call.name, arguments: call.arguments })
            .collect()
    }
}

fn agree<T: PartialEq>(known: &Option<T>, given: &Option<T>) -> bool {
    known.is_none() || given.is_none() || known == given
}

impl Call {
    /// Where neither id nor index tells calls apart, a name after whole arguments starts another.
    fn goes_on_with(&mut self, name: &str, arguments: &str) -> bool {
        if name.is_empty() || self.name.is_empty() {
            return true;
        }
        if name != self.name {
            // The rest of a name comes before any arguments.
            return self.arguments.is_empty() && self.id.is_some();
        }
        // Some servers repeat the name on every fragment, also on an empty last one.
        let may_start =
            arguments.trim_start().starts_with('{') || (arguments.is_empty() && self.id.is_none());
        self.tests += u32::from(may_start);
        !(may_start && self.tests <= MAX_TESTS && parse::<IgnoredAny>(&self.arguments).is_ok())
    }
}
