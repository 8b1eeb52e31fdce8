//! A chat as a file: Markdown of the branch on show, or JSON of every branch.

use std::collections::VecDeque;

use futures_util::{Stream, StreamExt, stream};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Chat, Message, OwnedChat, Part, Role, branches, tree};
use crate::base::acting;
use crate::base::error::Result;
use crate::store::db::Db;

/// A file is made and sent in stretches of about this length.
const STRETCH_BYTES: usize = 256 * 1024;

#[derive(Serialize, ToSchema)]
pub struct ChatExport {
    /// Always `bulkhead-chat`.
    pub format: &'static str,
    pub version: u32,
    pub chat: Chat,
    /// Parents come before their children.
    pub messages: Vec<Message>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    Markdown,
    Json,
}

/// The chat's title and the file, which has the messages that were there when it began.
pub async fn file(
    db: &Db,
    owned: OwnedChat,
    format: ExportFormat,
) -> Result<(String, impl Stream<Item = Result<String>> + use<>)> {
    let listed = db.read(move |db| {
        let chat = Chat::load(db, &owned)?;
        let ids = match format {
            ExportFormat::Markdown => branches::ids(db, &owned, chat.leaf.unwrap_or_default())?,
            ExportFormat::Json => tree::ids(db, &owned)?,
        };
        Ok((chat, owned, VecDeque::from(ids)))
    });
    let (chat, owned, ids) = listed.await?;
    let title = chat.title.clone();
    let (start, end) = match format {
        ExportFormat::Markdown => (format!("# {title}"), "\n"),
        ExportFormat::Json => {
            let empty = ChatExport { format: "bulkhead-chat", version: 1, chat, messages: vec![] };
            let empty = serde_json::to_string_pretty(&empty)?;
            (empty.trim_end_matches([']', '\n', '}']).to_owned(), "\n  ]\n}")
        }
    };
    let db = db.clone();
    let stretches = stream::try_unfold(ids, move |ids| {
        let (db, owned) = (db.clone(), owned.clone());
        let user_id = owned.user_id().to_owned();
        let read = async move { db.read(move |db| next_stretch(db, &owned, format, ids)).await };
        acting::for_user(&user_id, read)
    });
    let (start, end) = (stream::iter([Ok(start)]), stream::iter([Ok(end.to_owned())]));
    Ok((title, start.chain(stretches).chain(end)))
}

/// With the ids that are left after it.
fn next_stretch(
    db: &Connection,
    chat: &OwnedChat,
    format: ExportFormat,
    mut ids: VecDeque<i64>,
) -> Result<Option<(String, VecDeque<i64>)>> {
    let mut stretch = String::new();
    while stretch.len() < STRETCH_BYTES
        && let Some(id) = ids.pop_front()
    {
        let message = tree::load(db, chat, id)?;
        if format == ExportFormat::Json {
            // JSON has no line ends but those of its layout.
            let object = format!("\n{}", serde_json::to_string_pretty(&message)?);
            stretch += &object.replace('\n', "\n    ");
            stretch += if ids.is_empty() { "" } else { "," };
        } else {
            stretch += &markdown([message]);
        }
    }
    Ok((!stretch.is_empty()).then_some((stretch, ids)))
}

fn markdown(messages: impl IntoIterator<Item = Message>) -> String {
    let mut blocks = vec![String::new()];
    for message in messages {
        blocks.push(match message.role {
            Role::User => match message.parts.first() {
                Some(Part::Shared { by }) => format!("## {by}"),
                _ => "## You".into(),
            },
            Role::Assistant => {
                format!("## {}", message.outcome.model.as_deref().unwrap_or("Assistant"))
            }
        });
        for part in message.parts {
            match part {
                Part::Text { text } => blocks.push(text),
                Part::Reasoning { text } => blocks.push(fenced("reasoning", &text)),
                Part::Attachment { path, .. } => blocks.push(fenced("attachment", &path)),
                Part::Transcript { text, problem: None, .. } => {
                    blocks.push(fenced("transcript", &text))
                }
                Part::PageErrors(page) => {
                    blocks.push(fenced("page-errors", &page.errors.join("\n")))
                }
                Part::Image { id } => blocks.push(fenced("image", &id)),
                Part::Tool(tool) => {
                    blocks
                        .push(fenced("tool-call", &format!("{} {:#}", tool.tool, tool.arguments)));
                    blocks.extend(tool.result.map(|result| fenced("tool-result", &result.output)));
                }
                _ => {}
            }
        }
        blocks.extend(message.outcome.error.map(|error| fenced("error", &error)));
    }
    blocks.join("\n\n")
}

/// The fence is longer than any run of backticks inside, so the text cannot close it.
fn fenced(label: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{label}\n{}\n{fence}", text.trim_end())
}
