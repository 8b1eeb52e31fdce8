//! Reads one of Open WebUI's chats. Its fields vary with the version that wrote them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::reply;
use crate::base::error::{Error, Result};
use crate::features::chats::{Outcome, Part, Role, Stats, Status};
use crate::features::providers::Usage;
use crate::ops::import::draft::{self, Contents, Draft, DraftFile, DraftMessage};
use crate::ops::import::json::{list, text};
use crate::ops::import::stash::Stash;

/// An export holds rows of the `chat` table or, in early versions, only their `chat` column.
pub fn read_exported(record: &Value, stash: &mut Stash) -> Result<Draft> {
    read(record, record.get("chat").unwrap_or(record), stash)
}

pub fn read(record: &Value, chat: &Value, stash: &mut Stash) -> Result<Draft> {
    let history = &chat["history"];
    let tree = history["messages"].as_object().filter(|tree| !tree.is_empty());
    let mut messages: Vec<DraftMessage> = Vec::new();
    match (tree, chat["messages"].as_array()) {
        (Some(tree), _) => {
            for (id, message) in tree {
                let message = stash.message(message)?;
                if message.is_object() {
                    let parent = message["parentId"].as_str().map(str::to_owned);
                    messages.push(read_message(&message, id.clone(), parent, stash)?);
                }
            }
        }
        // The flat list can be stale, so it counts only where there is no tree.
        (None, Some(flat)) => {
            for (position, message) in flat.iter().enumerate() {
                let message = stash.message(message)?;
                let id = message["id"].as_str().map_or_else(|| position.to_string(), str::to_owned);
                let parent = messages.last().map(|last| last.origin.clone());
                messages.push(read_message(&message, id, parent, stash)?);
            }
        }
        (None, None) if history.is_object() => {}
        (None, None) => return Err(Error::invalid("It has neither a history nor messages.")),
    }
    let answered_by = messages.iter().rev().find_map(|message| message.outcome.model.clone());
    let model = chat["models"][0].as_str().or(answered_by.as_deref()).unwrap_or_default();
    let instructions = chat["params"]["system"].as_str().unwrap_or(text(&chat["system"]));
    Draft::new(record, model, instructions, messages, text(&history["currentId"]))
}

fn read_message(
    message: &Value,
    origin: String,
    parent: Option<String>,
    stash: &mut Stash,
) -> Result<DraftMessage> {
    let (role, parts) = match text(&message["role"]) {
        "assistant" => (Role::Assistant, reply::parts(message)),
        _ => (Role::User, vec![Part::Text { text: reply::joined(&message["content"]) }]),
    };
    let error = match &message["error"] {
        Value::Null | Value::Bool(false) => None,
        Value::Bool(true) => Some("The model failed.".to_owned()),
        error => Some(reply::plain(error.get("content").unwrap_or(error))),
    };
    let status = match (role, &error) {
        (Role::User, _) => Status::Completed,
        (_, Some(_)) => Status::Failed,
        _ if message["done"] == false => Status::Interrupted,
        _ => Status::Completed,
    };
    let model = message["model"].as_str().map(str::to_owned);
    let mut read = DraftMessage {
        origin,
        parent,
        call: None,
        role,
        status,
        stashed: None,
        parts,
        files: list(&message["files"]).iter().map(read_file).collect(),
        outcome: Outcome { model, error, stats: read_usage(&message["usage"]), changes: None },
        created_at: draft::time(&message["timestamp"]).unwrap_or(0),
    };
    stash.put_away(&mut read).map(|()| read)
}

fn read_usage(usage: &Value) -> Option<Stats> {
    let count =
        |names: [&str; 2]| names.iter().find_map(|name| usage[name].as_u64()?.try_into().ok());
    let usage = Usage {
        input_tokens: count(["input_tokens", "prompt_tokens"])?,
        output_tokens: count(["output_tokens", "completion_tokens"])?,
        cached_tokens: 0,
    };
    Some(Stats { usage, ..Stats::default() })
}

fn read_file(file: &Value) -> DraftFile {
    let (url, kind) = (text(&file["url"]), text(&file["type"]));
    let given = [&file["name"], &file["file"]["filename"]].into_iter().find_map(Value::as_str);
    let named = |fallback: &str| given.unwrap_or(fallback).to_owned();
    if let Some((media_type, data)) =
        url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"))
    {
        let subtype = media_type.rsplit('/').next().unwrap_or_default();
        let contents = BASE64_STANDARD
            .decode(data)
            .map_or(Contents::Absent, |bytes| Contents::Inline(bytes.into()));
        return DraftFile {
            name: named(&format!("image.{}", subtype.trim_end_matches("+xml"))),
            contents,
        };
    }
    let in_url = url.split_once("/api/v1/files/").and_then(|(_, rest)| rest.split('/').next());
    let id =
        [file["id"].as_str(), file["file"]["id"].as_str(), in_url].into_iter().flatten().next();
    let contents = match kind {
        "file" | "image" => Contents::Upload(id.unwrap_or(url).to_owned()),
        // A knowledge base, a web page, a note or another chat.
        _ => Contents::Absent,
    };
    DraftFile { name: named(if kind == "image" { "image.png" } else { "file" }), contents }
}
