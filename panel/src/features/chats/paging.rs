//! A branch, a page at a time. A page is light however much its steps have printed.

use rusqlite::Connection;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Message, OwnedChat, Part, Place, ToolUse, tree};
use crate::base::error::Result;
use crate::base::text;

const MAX_MESSAGES: usize = 40;
/// A page ends before this, unless it would then lack its newest message or the one before.
const MAX_BYTES: usize = 280_000;
/// The newest steps of a page stay whole until they take this much.
const WHOLE_STEPS_BYTES: usize = 48_000;
/// A step of this size saves too little by being folded.
const SMALL_STEP_BYTES: usize = 300;
/// More than the line that stands for a step can show.
const ARGUMENT_CHARS: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct MessagePage {
    /// Oldest first.
    pub messages: Vec<Message>,
    /// The work of the subagents that those messages started.
    pub subagents: Vec<Message>,
    /// Pass as `last` for the page before this one.
    pub earlier: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Light,
    /// With no step folded and no bound on its bytes.
    Whole,
}

/// The newest messages of the branch that ends at `last`.
pub fn page(
    db: &Connection,
    chat: &OwnedChat,
    last: Option<i64>,
    detail: Detail,
) -> Result<MessagePage> {
    let mut page = MessagePage { messages: Vec::new(), subagents: Vec::new(), earlier: last };
    let (mut bytes, mut whole_bytes) = (0, 0);
    while page.messages.len() < MAX_MESSAGES
        && let Some(mut message) = tree::branch(db, chat, page.earlier, 1)?.pop()
    {
        let mut subagents = match message.calls().next() {
            Some(_) => tree::subagents_of(db, chat, message.id)?,
            None => Vec::new(),
        };
        if detail == Detail::Light {
            for message in std::iter::once(&mut message).chain(&mut subagents) {
                fold_steps(message, &mut whole_bytes);
                bytes += serde_json::to_vec(message)?.len();
            }
            if bytes > MAX_BYTES && page.messages.len() >= 2 {
                break;
            }
        }
        page.earlier = message.parent;
        page.subagents.splice(..0, subagents);
        page.messages.insert(0, message);
    }
    Ok(page)
}

fn fold_steps(message: &mut Message, whole_bytes: &mut usize) {
    for (position, part) in message.parts.iter_mut().enumerate().rev() {
        let bytes = part.size();
        let Part::Tool(step) = part else { continue };
        if step.result.is_none() || bytes <= SMALL_STEP_BYTES {
            continue;
        }
        if *whole_bytes + bytes <= WHOLE_STEPS_BYTES {
            *whole_bytes += bytes;
        } else {
            fold(step, Place { message: message.id, part: position });
        }
    }
}

fn fold(step: &mut ToolUse, place: Place) {
    step.folded = Some(place);
    shorten(&mut step.arguments);
    if let Some(result) = &mut step.result {
        result.output = String::new();
        result.changes.iter_mut().for_each(|changes| changes.files = Vec::new());
    }
}

fn shorten(arguments: &mut Value) {
    match arguments {
        Value::String(text) => *text = text::head(text, ARGUMENT_CHARS).to_owned(),
        Value::Array(values) => values.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}
