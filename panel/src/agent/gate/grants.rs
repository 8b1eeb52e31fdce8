//! "Don't ask again": one tool, in one chat, until it is withdrawn.

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::question::Question;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::features::chats::OwnedChat;
use crate::store::db::Queries;

#[derive(Serialize, ToSchema)]
pub struct Grant {
    pub id: String,
    pub tool: String,
    /// "" for the whole tool.
    pub scope: String,
}

pub(super) fn add(db: &Connection, chat: &OwnedChat, question: &Question) -> Result<()> {
    let Some(scope) = &question.scope else { return Ok(()) };
    db.run(
        "INSERT INTO grants (id, chat_id, tool, scope, created_at)
         VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        params![random::id(), chat.id(), question.tool, scope, now_ms()],
    )
    .map(drop)
}

pub(super) fn covers(db: &Connection, chat: &OwnedChat, question: &Question) -> Result<bool> {
    let Some(scope) = &question.scope else { return Ok(false) };
    let sql = "SELECT 1 FROM grants WHERE chat_id = ? AND tool = ? AND scope = ?";
    db.exists(sql, [chat.id(), &question.tool, scope])
}

pub fn list(db: &Connection, chat: &OwnedChat) -> Result<Vec<Grant>> {
    let sql = "SELECT id, tool, scope FROM grants WHERE chat_id = ? ORDER BY created_at";
    db.all(sql, [chat.id()], |row| {
        Ok(Grant { id: row.get(0)?, tool: row.get(1)?, scope: row.get(2)? })
    })
}

pub fn withdraw(db: &Connection, chat: &OwnedChat, id: &str) -> Result<()> {
    match db.run("DELETE FROM grants WHERE chat_id = ? AND id = ?", [chat.id(), id])? {
        0 => Err(Error::no_such("grant")),
        _ => Ok(()),
    }
}
