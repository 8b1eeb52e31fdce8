//! Making and editing a chat, with only the model, servers and project that its owner may choose.
//!
//! The checks follow the write, so a refusal must roll the transaction back.

use rusqlite::Connection;
use serde_json::Value;

use crate::base::error::Result;
use crate::features::chats::{self, Chat, ChatOptions, OwnedChat};
use crate::features::{mcp, projects, usage};

pub fn create_chat(
    db: &Connection,
    user_id: &str,
    options: &ChatOptions,
    temporary: bool,
) -> Result<OwnedChat> {
    let chat = Chat::create(db, user_id, options, temporary)?;
    check(db, &chat, None).map(|()| chat)
}

pub fn edit_chat(db: &Connection, chat: &OwnedChat, patch: &Value) -> Result<()> {
    let before = Chat::load(db, chat)?.options;
    Chat::edit(db, chat, patch)?;
    check(db, chat, Some(&before))
}

/// Only new choices are checked, so a chat whose model is gone can still be renamed.
fn check(db: &Connection, chat: &OwnedChat, before: Option<&ChatOptions>) -> Result<()> {
    let ChatOptions { model, mcp_servers, project, .. } = Chat::load(db, chat)?.options;
    if before.is_none_or(|before| before.model != model) {
        usage::models::check_choice(db, chat.user_id(), &model)?;
    }
    let kept = before.map_or(&[][..], |before| &before.mcp_servers);
    mcp::check_choice(db, chat.user_id(), &mcp_servers, kept)?;
    // A server's instructions and descriptions reach the model before any call.
    if !mcp_servers.is_empty() {
        chats::mark_read_untrusted(db, chat)?;
    }
    if project.is_some() && before.is_none_or(|before| before.project != project) {
        projects::admit(db, chat)?;
    }
    Ok(())
}
