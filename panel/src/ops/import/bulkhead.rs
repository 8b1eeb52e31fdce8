//! Reads a chat that Bulkhead exported. Anyone can edit that file, so only what was said is kept.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::draft::{self, Contents, Draft, DraftFile, DraftMessage};
use super::json::{list, text};
use super::stash::Stash;
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::features::chats::{Outcome, Part, Role, Stats, Status, ToolResult, ToolUse};
use crate::features::web::WebAddress;

pub const FORMAT: &str = "bulkhead-chat";

#[derive(Deserialize)]
struct Exported {
    id: i64,
    parent: Option<i64>,
    call: Option<String>,
    role: Role,
    status: Status,
    parts: Vec<Part>,
    outcome: Outcome,
    created_at: i64,
}

pub fn read(export: &Value, stash: &mut Stash) -> Result<Draft> {
    if export["version"] != 1 {
        return Err(Error::invalid(
            "A newer Bulkhead exported it. Ask the operator to update this one.",
        ));
    }
    let mut calls = HashMap::new();
    let mut messages = Vec::new();
    for message in list(&export["messages"]) {
        let exported = serde_path_to_error::deserialize(&*stash.message(message)?)
            .map_err(|error| Error::Invalid(format!("A message is damaged at {error}.")))?;
        let mut message = read_message(exported, &mut calls);
        stash.put_away(&mut message)?;
        messages.push(message);
    }
    let (chat, options) = (&export["chat"], &export["chat"]["options"]);
    let leaf = chat["leaf"].to_string();
    Draft::new(chat, text(&options["model"]), text(&options["instructions"]), messages, &leaf)
}

/// `calls` gives the new id of each call met so far.
fn read_message(exported: Exported, calls: &mut HashMap<String, String>) -> DraftMessage {
    let Exported { id, parent, call, role, status, outcome, created_at, .. } = exported;
    let (mut parts, mut files) = (Vec::new(), Vec::new());
    for part in exported.parts {
        match part {
            Part::Text { .. } | Part::Reasoning { .. } | Part::Transcript { .. } => {
                parts.push(part)
            }
            Part::Attachment { path, .. } => {
                files.push(DraftFile { name: path, contents: Contents::Absent })
            }
            // A name from a file could be anyone's, and would be shown to those it is shared with.
            Part::Shared { .. } => parts.insert(0, Part::Shared { by: "someone else".into() }),
            Part::Tool(step) => {
                let (ToolUse { call, tool, arguments, result, .. }, id) = (*step, random::id());
                calls.insert(call, id.clone());
                parts.push(draft::tool_step(id, &tool, arguments, result.map(read_result)));
            }
            _ => {}
        }
    }
    // What filled the window then says nothing about now.
    let stats = outcome.stats.map(|stats| Stats { context_tokens: 0, ..stats });
    DraftMessage {
        origin: id.to_string(),
        parent: parent.map(|parent| parent.to_string()),
        call: call.and_then(|call| calls.get(&call).cloned()),
        role,
        status: if status == Status::Running { Status::Interrupted } else { status },
        stashed: None,
        parts,
        files,
        outcome: Outcome { model: outcome.model, error: outcome.error, stats, changes: None },
        created_at: draft::time(&created_at.into()).unwrap_or(0),
    }
}

fn read_result(result: ToolResult) -> ToolResult {
    let ToolResult { ok, outcome_unknown, output, duration_ms, command, mut sources, .. } = result;
    sources.retain(|source| {
        WebAddress::parse(&source.url).is_ok_and(|address| address.url().as_str() == source.url)
    });
    ToolResult {
        ok,
        outcome_unknown,
        output,
        duration_ms,
        command,
        sources,
        ..ToolResult::default()
    }
}
