//! What readers get of a message: what was said and drawn. Steps, reasoning and summaries stay
//! behind, since they hold whatever the model read: files, mail, projects and other chats.

use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use crate::base::error::Result;
use crate::features::chats::{Message, Outcome, OwnedChat, Part, Table, text_of, tree};
use crate::store::db::PIECE_TEXT_BYTES;

const BATCH_MESSAGES: usize = 40;

#[derive(Serialize, ToSchema)]
pub struct SharedMessages {
    /// Oldest first.
    pub messages: Vec<Message>,
    /// Pass as `last` for the page before this one.
    pub earlier: Option<i64>,
}

/// The first few of these messages, so that a long chat is never in memory whole, and a copy of
/// them is one piece for the writer.
pub(super) fn batch(
    db: &Connection,
    chat: &OwnedChat,
    ids: impl IntoIterator<Item = i64>,
) -> Result<Vec<Message>> {
    let (mut messages, mut bytes) = (Vec::new(), 0);
    for id in ids.into_iter().take(BATCH_MESSAGES) {
        let message = for_readers(tree::load(db, chat, id)?);
        bytes += text_of(&message.parts).len();
        messages.push(message);
        if bytes > PIECE_TEXT_BYTES {
            break;
        }
    }
    Ok(messages)
}

fn for_readers(message: Message) -> Message {
    let mut parts = Vec::new();
    for part in message.parts {
        match part {
            Part::Text { .. } | Part::Image { .. } | Part::Shared { .. } => parts.push(part),
            Part::Attachment { path, size, .. } => {
                parts.push(Part::Attachment { path, size, image: None })
            }
            // The app shows these as part of the reply, outside its steps.
            Part::Tool(step) if matches!(&*step.tool, "run_python" | "generate_image") => {
                let result = step.result.unwrap_or_default();
                parts.extend(result.tables.iter().map(|it| Part::Text { text: markdown(it) }));
                parts.extend(result.images.into_iter().map(|id| Part::Image { id }));
            }
            _ => {}
        }
    }
    let outcome = Outcome { model: message.outcome.model, ..Outcome::default() };
    Message { parts, outcome, siblings: vec![message.id], ..message }
}

fn markdown(table: &Table) -> String {
    let escaped = |c: char| match c {
        _ if c.is_control() => " ".to_owned(),
        _ if "\\`*_[]<>|$~&".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    let line = |cells: &[String]| {
        let cells = cells.iter().map(|cell| cell.chars().map(escaped).collect::<String>());
        format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
    };
    let mut text = line(&table.columns) + &"|---".repeat(table.columns.len()) + "|\n";
    text.extend(table.rows.iter().map(|row| line(row)));
    if table.total_rows > table.rows.len() as u64 {
        text.push_str("| … |\n");
    }
    text
}
