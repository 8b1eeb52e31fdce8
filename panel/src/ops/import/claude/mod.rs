//! Reads one of Claude's conversations, or projects. Of a file, its exports hold only the text.

mod artifacts;

use std::collections::{HashSet, VecDeque};

use bytes::Bytes;
use serde_json::{Value, json};

use self::artifacts::Artifacts;
use super::draft::{self, Contents, Draft, DraftFile, DraftMessage};
use super::json::{list, text};
use super::projects::DraftProject;
use super::stash::Stash;
use crate::base::error::Result;
use crate::base::random;
use crate::features::chats::{Part, Role, ToolResult};

const NOT_TEXT: &[&str] =
    &["doc", "docx", "epub", "odp", "ods", "odt", "pdf", "ppt", "pptx", "rtf", "xls", "xlsx"];

pub fn is_id(name: &str) -> bool {
    name.len() == 36 && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

pub fn read(record: &Value, stash: &mut Stash) -> Result<Draft> {
    let (mut messages, mut artifacts) = (Vec::<DraftMessage>::new(), Artifacts::default());
    let mut is_empty = true;
    for (position, message) in list(&record["chat_messages"]).iter().enumerate() {
        let message = &*stash.message(message)?;
        // Older exports name no parents.
        let parent = message["parent_message_uuid"].as_str().map(str::to_owned);
        let parent = parent.or_else(|| Some(messages.last()?.origin.clone()));
        let role = if message["sender"] == "assistant" { Role::Assistant } else { Role::User };
        let id = message["uuid"].as_str().map_or_else(|| position.to_string(), str::to_owned);
        let mut drafted = DraftMessage::empty(
            &id,
            parent,
            role,
            draft::time(&message["created_at"]).unwrap_or(0),
        );
        drafted.parts = parts_of(message);
        drafted.files = files_of(message);
        drafted.files.extend(artifacts.changed_by(message, &id, drafted.parent.as_deref()));
        is_empty &= drafted.parts.is_empty() && drafted.files.is_empty();
        stash.put_away(&mut drafted)?;
        messages.push(drafted);
    }
    // That is all that an export has of a deleted chat.
    messages.retain(|_| !is_empty);
    let heading = json!({
        "id": record["uuid"],
        "title": record["name"],
        "created_at": record["created_at"],
        "updated_at": record["updated_at"],
        "pinned": record["is_starred"],
    });
    let model = record["model"].as_str().unwrap_or("Claude");
    Draft::new(&heading, model, "", messages, text(&record["current_leaf_message_uuid"]))
}

/// Few exports say.
pub fn project_of(record: &Value) -> Option<DraftProject> {
    let origin = record["project_uuid"].as_str().or(record["project"]["uuid"].as_str())?.to_owned();
    Some(DraftProject { origin, ..DraftProject::default() })
}

/// `None` for the example that every account has.
pub fn read_project(record: &Value) -> Option<DraftProject> {
    let origin = record["uuid"].as_str().filter(|_| record["is_starter_project"] != true)?;
    let mut taken = HashSet::new();
    let documents = (1..).zip(list(&record["docs"])).map(|(number, document)| {
        let name = text_name(text(&document["filename"]));
        let name = if taken.insert(name.clone()) { name } else { format!("{number}-{name}") };
        (name, Bytes::from(text(&document["content"]).to_owned()))
    });
    let name = Some(text(&record["name"]).trim()).filter(|it| !it.is_empty()).unwrap_or("Claude");
    Some(DraftProject {
        origin: origin.to_owned(),
        name: Some(name.to_owned()),
        instructions: text(&record["prompt_template"]).to_owned(),
        documents: documents.collect(),
    })
}

fn parts_of(message: &Value) -> Vec<Part> {
    let (mut parts, mut open_calls) = (Vec::new(), VecDeque::new());
    for block in list(&message["content"]) {
        let words = |field| Some(text(&block[field]).to_owned()).filter(|it| !it.trim().is_empty());
        match text(&block["type"]) {
            "thinking" => parts.extend(words("thinking").map(|text| Part::Reasoning { text })),
            "tool_use" => {
                open_calls.push_back(parts.len());
                let arguments =
                    Some(block["input"].clone()).filter(Value::is_object).unwrap_or(json!({}));
                parts.push(draft::tool_step(random::id(), text(&block["name"]), arguments, None));
            }
            // Older exports give calls no ids, but results keep their order.
            "tool_result" => {
                if let Some(Part::Tool(call)) = open_calls.pop_front().map(|at| &mut parts[at]) {
                    let items = list(&block["content"]).iter().chain([&block["content"]]);
                    let said = items.flat_map(|it| [it, &it["title"], &it["url"], &it["text"]]);
                    let output = said.filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
                    call.result = Some(ToolResult {
                        ok: block["is_error"] != true,
                        ..ToolResult::success(output)
                    });
                }
            }
            // Also a voice note, and whatever kind comes next.
            _ => parts.extend(words("text").map(|text| Part::Text { text })),
        }
    }
    // Beside blocks, this only repeats them.
    let whole = message["content"].as_str().unwrap_or(text(&message["text"]));
    if parts.is_empty() && !whole.trim().is_empty() {
        parts.push(Part::Text { text: whole.to_owned() });
    }
    parts
}

fn files_of(message: &Value) -> Vec<DraftFile> {
    let (mut files, mut with_text) = (Vec::new(), HashSet::new());
    for attachment in list(&message["attachments"]) {
        let (name, content) =
            (text(&attachment["file_name"]), text(&attachment["extracted_content"]));
        with_text.insert(name);
        files.push(DraftFile {
            name: text_name(name),
            contents: Contents::Inline(content.to_owned().into()),
        });
    }
    let others = list(&message["files"]).iter().map(|file| text(&file["file_name"]));
    let others = others.filter(|name| !with_text.contains(name));
    files
        .extend(others.map(|name| DraftFile { name: name.to_owned(), contents: Contents::Absent }));
    files
}

/// For the text that was read out of a file, or pasted without a name.
fn text_name(name: &str) -> String {
    match name.rsplit_once('.') {
        _ if name.trim().is_empty() => "pasted.txt".into(),
        Some((_, end)) if NOT_TEXT.contains(&&*end.to_lowercase()) => format!("{name}.txt"),
        _ => name.to_owned(),
    }
}
