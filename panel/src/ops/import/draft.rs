//! A chat on its way in. Whatever its source said, it comes out as a tree that refers to nothing here.

use std::collections::HashMap;

use bytes::Bytes;
use serde_json::Value;

use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::fields::MAX_INSTRUCTION_CHARS;
use crate::base::stretch::Stretch;
use crate::base::text;
use crate::features::chats::adoption::Heading;
use crate::features::chats::{
    ChatOptions, MAX_TITLE_CHARS, Outcome, Part, Role, Status, ToolResult, ToolUse,
};

/// What a row counts for, beside its text.
pub const ROW_BYTES: usize = 128;
const MAX_MESSAGES: usize = 20_000;
const MAX_ORIGIN_BYTES: usize = 120;
const MAX_MODEL_CHARS: usize = 300;
const MAX_TOOL_CHARS: usize = 64;

pub struct Draft {
    /// Its id at the source.
    pub origin: String,
    pub heading: Heading,
    /// Parents come before their children, and older versions before newer ones.
    pub messages: Vec<DraftMessage>,
    /// The origin of the last message of the branch on show.
    pub leaf: Option<String>,
}

pub struct DraftMessage {
    pub origin: String,
    pub parent: Option<String>,
    /// Set on a subagent's work.
    pub call: Option<String>,
    pub role: Role,
    pub status: Status,
    /// The JSON of the parts that come before `parts`, and their weight.
    pub stashed: Option<(Stretch, usize)>,
    pub parts: Vec<Part>,
    pub files: Vec<DraftFile>,
    pub outcome: Outcome,
    pub created_at: i64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DraftFile {
    pub name: String,
    pub contents: Contents,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Contents {
    Inline(Bytes),
    /// The id of a file that Open WebUI keeps.
    Upload(String),
    /// A file of the archive that the chat came in, or of its stash.
    Unpacked(Stretch),
    Absent,
}

impl DraftMessage {
    /// A whole one, with nothing in it yet.
    pub fn empty(origin: &str, parent: Option<String>, role: Role, created_at: i64) -> Self {
        Self {
            origin: origin.to_owned(),
            parent,
            call: None,
            role,
            status: Status::Completed,
            stashed: None,
            parts: Vec::new(),
            files: Vec::new(),
            outcome: Outcome::default(),
            created_at,
        }
    }

    pub fn weight_of_parts(&self) -> usize {
        let stashed = self.stashed.as_ref().map_or(0, |(_, weight)| *weight);
        stashed + self.parts.iter().map(|part| ROW_BYTES + part.size()).sum::<usize>()
    }
}

impl Draft {
    /// Whether it may have what the same chat lacked when it came as bare JSON.
    pub fn is_from_archive(&self) -> bool {
        let mut files = self.messages.iter().flat_map(|message| &message.files);
        files.any(|file| matches!(file.contents, Contents::Unpacked(_)))
    }

    /// `record` has the fields that both products name alike.
    pub fn new(
        record: &Value,
        model: &str,
        instructions: &str,
        messages: Vec<DraftMessage>,
        leaf: &str,
    ) -> Result<Self> {
        let origin = record["id"].as_str().unwrap_or_default().to_owned();
        let usable = |id: &String| (1..=MAX_ORIGIN_BYTES).contains(&id.len());
        if !usable(&origin) || !messages.iter().all(|message| usable(&message.origin)) {
            return Err(Error::invalid("It, or one of its messages, has no usable id."));
        }
        if messages.len() > MAX_MESSAGES {
            return Err(Error::Invalid(format!(
                "A chat can have {MAX_MESSAGES} messages, and this has more."
            )));
        }
        let messages = in_tree_order(messages);
        let mut shown = messages.iter().filter(|message| message.call.is_none());
        let leaf = shown.clone().find(|message| message.origin == leaf).or(shown.next_back());
        let title = record["title"].as_str().unwrap_or_default().replace(char::is_control, " ");
        let created_at =
            time(&record["created_at"]).or(time(&record["timestamp"])).unwrap_or_else(now_ms);
        let is_set = |field: &str| record[field] == true || record[field] == 1;
        let heading = Heading {
            title: text::head(title.trim(), MAX_TITLE_CHARS).to_owned(),
            options: ChatOptions {
                model: text::head(model, MAX_MODEL_CHARS).to_owned(),
                instructions: text::clip(instructions, MAX_INSTRUCTION_CHARS - 100).into_owned(),
                ..ChatOptions::default()
            },
            pinned: is_set("pinned"),
            archived: is_set("archived"),
            created_at,
            updated_at: time(&record["updated_at"]).unwrap_or(created_at),
        };
        Ok(Self { origin, heading, leaf: leaf.map(|message| message.origin.clone()), messages })
    }
}

/// In milliseconds, from seconds, milliseconds, nanoseconds or RFC 3339. None lies in the future.
pub fn time(value: &Value) -> Option<i64> {
    if let Some(text) = value.as_str() {
        return Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond().min(now_ms()));
    }
    let number = value.as_f64().filter(|number| *number > 0.0)?;
    let scale = match number {
        ..1e11 => 1e3,
        ..1e14 => 1.0,
        _ => 1e-6,
    };
    Some(((number * scale) as i64).min(now_ms()))
}

/// A finished call that every provider will take back, and that can never run.
pub fn tool_step(call: String, tool: &str, arguments: Value, result: Option<ToolResult>) -> Part {
    let foreign = |character: char| !character.is_ascii_alphanumeric() && character != '-';
    let tool = if tool.is_empty() { "tool" } else { tool };
    Part::Tool(Box::new(ToolUse {
        call,
        tool: text::head(tool, MAX_TOOL_CHARS).replace(foreign, "_"),
        arguments,
        started: true,
        result: Some(result.unwrap_or_else(|| ToolResult::failure("[no result was recorded]"))),
        ..ToolUse::default()
    }))
}

/// A message whose parent is missing, or is its own descendant, starts a branch. Of two with one
/// id, the first is kept.
fn in_tree_order(mut messages: Vec<DraftMessage>) -> Vec<DraftMessage> {
    messages.sort_by_key(|message| message.created_at);
    let origins: Vec<_> = messages.iter().map(|message| message.origin.clone()).collect();
    let mut waiting: HashMap<_, _> =
        messages.into_iter().rev().map(|message| (message.origin.clone(), message)).collect();
    let (mut ordered, mut placed) = (Vec::new(), std::collections::HashSet::new());
    for origin in origins {
        let (mut ancestry, mut next) = (Vec::new(), Some(origin));
        while let Some(message) = next.and_then(|origin| waiting.remove(&origin)) {
            next = message.parent.clone();
            ancestry.push(message);
        }
        for mut message in ancestry.into_iter().rev() {
            message.parent = message.parent.filter(|parent| placed.contains(parent));
            message.call = message.call.filter(|_| message.parent.is_some());
            placed.insert(message.origin.clone());
            ordered.push(message);
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_links_become_a_tree_of_every_message(
            links in prop::collection::vec((0..12_usize, 0..5_i64), 0..10),
        ) {
            let message = |(id, &(parent, created_at)): (usize, &(usize, i64))| {
                DraftMessage::empty(&id.to_string(), Some(parent.to_string()), Role::User, created_at)
            };
            let ordered = in_tree_order(links.iter().enumerate().map(message).collect());
            prop_assert_eq!(ordered.len(), links.len());
            for (at, message) in ordered.iter().enumerate() {
                let given = links[message.origin.parse::<usize>().unwrap()].0.to_string();
                let is_earlier = ordered[..at].iter().any(|earlier| earlier.origin == given);
                prop_assert_eq!(&message.parent, &is_earlier.then_some(given));
            }
        }
    }
}
