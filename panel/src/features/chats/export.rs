//! A chat as a file: Markdown of the branch on show, or JSON of every branch.

use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Chat, Message, OwnedChat, Part, Role, tree};
use crate::base::error::Result;

#[derive(Serialize, ToSchema)]
pub struct ChatExport {
    /// Always `bulkhead-chat`.
    pub format: &'static str,
    pub version: u32,
    pub chat: Chat,
    /// Parents come before their children.
    pub messages: Vec<Message>,
}

pub fn json(db: &Connection, chat: &OwnedChat) -> Result<Vec<u8>> {
    let (messages, chat) = (tree::everything(db, chat)?, Chat::load(db, chat)?);
    Ok(serde_json::to_vec_pretty(&ChatExport {
        format: "bulkhead-chat",
        version: 1,
        chat,
        messages,
    })?)
}

pub fn markdown(db: &Connection, chat: &OwnedChat) -> Result<Vec<u8>> {
    let Chat { title, leaf, .. } = Chat::load(db, chat)?;
    let mut blocks = vec![format!("# {title}")];
    for message in tree::branch(db, chat, leaf, usize::MAX)? {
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
    Ok((blocks.join("\n\n") + "\n").into_bytes())
}

/// The fence is longer than any run of backticks inside, so the text cannot close it.
fn fenced(label: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{label}\n{}\n{fence}", text.trim_end())
}
