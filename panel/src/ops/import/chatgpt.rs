//! Reads one of ChatGPT's conversations: a tree of nodes, several of which make up one reply.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::draft::{self, Contents, Draft, DraftFile, DraftMessage};
use super::json::{list, text};
use super::projects::DraftProject;
use super::stash::Stash;
use crate::base::error::Result;
use crate::base::pattern::pattern;
use crate::base::random;
use crate::base::stretch::Stretch;
use crate::features::chats::{Part, Role, ToolResult};

/// Where ChatGPT shows a source or a card: private characters, or in older chats `【1†source】`.
static MARKS: LazyLock<Regex> = LazyLock::new(|| {
    pattern("\u{e200}[^\u{e200}\u{e201}]*\u{e201}|[\u{e200}-\u{e206}]|【[0-9:]+†[^【】]*】")
});

/// The files of an archive, by their ids.
#[derive(Default)]
pub struct Assets(HashMap<String, Stretch>);

impl Assets {
    /// A name is `file-ID` or `file_ID`, and then `.dat`, or a hyphen and the name that it had.
    pub fn among(files: &[(String, Stretch)]) -> Self {
        let with_id = |(path, file): &(String, Stretch)| {
            let name = path.rsplit('/').next()?;
            let rest = name.strip_prefix("file")?.strip_prefix(['-', '_'])?;
            let id = rest.split(|it: char| !it.is_ascii_alphanumeric()).next()?;
            Some((name[.."file-".len() + id.len()].to_owned(), file.clone()))
        };
        Self(files.iter().filter_map(with_id).collect())
    }

    fn file(&self, id: &str, name: &str) -> DraftFile {
        let contents = self.0.get(id).cloned().map_or(Contents::Absent, Contents::Unpacked);
        DraftFile { name: name.to_owned(), contents }
    }
}

/// Where a node's words go.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The last message above it, as an index.
    after: Option<usize>,
    /// Whether that is a reply which this node goes on with.
    is_open: bool,
}

pub fn read(record: &Value, stash: &mut Stash, assets: &Assets) -> Result<Draft> {
    let (mapping, mut children) = (&record["mapping"], HashMap::<_, Vec<_>>::new());
    for (id, node) in mapping.as_object().into_iter().flatten() {
        let node = stash.message(node)?;
        let parent = node["parent"].as_str().filter(|parent| mapping.get(parent).is_some());
        let parent = parent.map(str::to_owned);
        children.entry(parent).or_default().push(id.as_str());
    }
    let (mut messages, mut leaf) = (Vec::<DraftMessage>::new(), String::new());
    let roots = children.remove(&None).unwrap_or_default();
    let mut waiting: Vec<_> = roots.into_iter().map(|id| (id, Place::default())).collect();
    while let Some((id, place)) = waiting.pop() {
        let (node, before) = (stash.message(&mapping[id])?, messages.len());
        let mut place = add_node(&mut messages, id, &node["message"], place, assets);
        // Only the newest message is ever gone on with.
        if let [ended, _new] = &mut messages[before.saturating_sub(1)..] {
            stash.put_away(ended)?;
        }
        if let Some(last) = place.after.filter(|_| record["current_node"] == id) {
            leaf.clone_from(&messages[last].origin);
        }
        let next = children.remove(&Some(id.to_owned())).unwrap_or_default();
        place.is_open &= next.len() == 1;
        waiting.extend(next.into_iter().map(|id| (id, place)));
    }
    let heading = json!({
        "id": record["conversation_id"].as_str().or(record["id"].as_str()),
        "title": record["title"],
        "created_at": record["create_time"],
        "updated_at": record["update_time"],
        "archived": record["is_archived"],
        "pinned": record["is_starred"] == true || !record["pinned_time"].is_null(),
    });
    let answered_by = messages.iter().rev().find_map(|message| message.outcome.model.clone());
    Draft::new(&heading, answered_by.as_deref().unwrap_or("ChatGPT"), "", messages, &leaf)
}

/// The export says which chats share a project, and nothing else of it.
pub fn project_of(record: &Value) -> Option<DraftProject> {
    let ids = [&record["gizmo_id"], &record["conversation_template_id"]].map(text);
    let origin = ids.into_iter().find(|id| id.starts_with("g-p-"))?.to_owned();
    let name = Some(format!("ChatGPT: {}", text(&record["title"])));
    Some(DraftProject { origin, name, ..DraftProject::default() })
}

/// Returns the place for the node's children.
fn add_node(
    messages: &mut Vec<DraftMessage>,
    id: &str,
    node: &Value,
    place: Place,
    assets: &Assets,
) -> Place {
    let (author, metadata) = (text(&node["author"]["role"]), &node["metadata"]);
    let is_hidden = metadata["is_visually_hidden_from_conversation"] == true;
    let (said, files) = (words_of(node), files_of(node, assets));
    if author == "tool"
        && let Some(reply) = place.after.filter(|_| place.is_open)
        && let Some(Part::Tool(call)) = messages[reply].parts.last_mut()
    {
        // One call can have several answers.
        let mut output = call.result.take().filter(|it| it.ok).unwrap_or_default().output;
        output.extend([if output.is_empty() || said.is_empty() { "" } else { "\n" }, &said]);
        call.result = Some(ToolResult::success(output));
    }
    let (role, part) = match author {
        "user" if !is_hidden => {
            (Role::User, Some(said).filter(|it| !it.is_empty()).map(|text| Part::Text { text }))
        }
        "assistant" if !is_hidden => (Role::Assistant, reply_part(node, said)),
        "tool" if !is_hidden => (Role::Assistant, None),
        _ => return place,
    };
    if part.is_none() && files.is_empty() {
        return place;
    }
    let index =
        place.after.filter(|_| place.is_open && role == Role::Assistant).unwrap_or_else(|| {
            let parent = place.after.map(|index| &messages[index]);
            let created_at = draft::time(&node["create_time"]).or(parent.map(|it| it.created_at));
            let parent = parent.map(|it| it.origin.clone());
            messages.push(DraftMessage::empty(id, parent, role, created_at.unwrap_or(0)));
            messages.len() - 1
        });
    let message = &mut messages[index];
    message.parts.extend(part);
    message.files.extend(files);
    if let Some(model) = metadata["model_slug"].as_str().filter(|_| role == Role::Assistant) {
        message.outcome.model = Some(model.to_owned());
    }
    Place { after: Some(index), is_open: role == Role::Assistant }
}

fn reply_part(node: &Value, said: String) -> Option<Part> {
    let content = &node["content"];
    Some(match (node["recipient"].as_str().unwrap_or("all"), text(&content["content_type"])) {
        _ if said.trim().is_empty() => return None,
        ("all", "thoughts") => Part::Reasoning { text: said },
        ("all", "code") => Part::Text { text: format!("````\n{said}\n````") },
        ("all", _) => Part::Text { text: said },
        (tool, _) => {
            let arguments = serde_json::from_str(&said).ok().filter(Value::is_object);
            draft::tool_step(
                random::id(),
                tool,
                arguments.unwrap_or(json!({ "input": said })),
                None,
            )
        }
    })
}

fn words_of(node: &Value) -> String {
    let content = &node["content"];
    // A spoken turn has its words in an object.
    let parts = list(&content["parts"]).iter().filter_map(|it| it.as_str().or(it["text"].as_str()));
    let thoughts = list(&content["thoughts"]).iter().map(|thought| text(&thought["content"]));
    let all = parts.chain(thoughts).chain([&content["text"], &content["result"]].map(text));
    let said = all.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n");
    if node["author"]["role"] == "user" {
        return said;
    }
    let references = list(&node["metadata"]["content_references"]).iter();
    let shown: HashMap<_, _> =
        references.map(|it| (text(&it["matched_text"]), text(&it["alt"]))).collect();
    // A mark may be repeated without end, so what it stands for has a share of the message.
    let mut room = said.len() + shown.values().map(|it| it.len() * 8).sum::<usize>();
    let replace = |mark: &Captures| {
        let words = shown.get(&mark[0]).copied().unwrap_or_default();
        room.checked_sub(words.len()).map_or("", |left| {
            room = left;
            words
        })
    };
    MARKS.replace_all(&said, replace).into_owned()
}

/// An uploaded picture is both a part and an attachment, and only the attachment has its name.
fn files_of(node: &Value, assets: &Assets) -> Vec<DraftFile> {
    let attached = list(&node["metadata"]["attachments"]).iter();
    let attached = attached.map(|it| (text(&it["id"]), it["name"].as_str().unwrap_or("file")));
    let parts = list(&node["content"]["parts"]).iter();
    let pictures = parts.filter(|part| part["content_type"] == "image_asset_pointer");
    let pictures =
        pictures.filter_map(|it| Some((text(&it["asset_pointer"]).split_once("://")?.1, "image")));
    let mut seen = std::collections::HashSet::new();
    attached
        .chain(pictures)
        .filter(|(id, _)| seen.insert(*id))
        .map(|(id, name)| assets.file(id, name))
        .collect()
}
