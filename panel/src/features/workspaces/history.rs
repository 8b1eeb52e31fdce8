//! The `steps` table: who changed a workspace, how and when.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Actor, erasure};
use crate::base::clock::now_ms;
use crate::base::error::Result;
use crate::features::chats::{self, Changes, FileChange, OwnedChat};
use crate::store::db::{Json, Queries, stored_as_text};

const PAGE_SIZE: usize = 50;

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Command,
    Write,
    MakeFolder,
    Move,
    Delete,
    Extract,
    Undo,
}
stored_as_text!(Cause);

#[derive(Serialize, ToSchema)]
pub struct Step {
    pub id: i64,
    pub cause: Cause,
    pub by_model: bool,
    pub changes: Changes,
    pub created_at: i64,
}

pub(super) fn record(
    db: &Connection,
    chat: &OwnedChat,
    actor: Actor,
    cause: Cause,
    changes: &Changes,
) -> Result<()> {
    if !chats::advance_checkpoint(db, chat, changes.after)? {
        // A write that raced the chat's deletion has made its workspace again.
        return erasure::doom(db, chat);
    }
    db.run(
        "INSERT INTO steps (chat_id, cause, changes, by_model, model_told, created_at)
         VALUES (?1, ?2, ?3, ?4, ?4, ?5)",
        params![chat.id(), cause, Json(changes), actor == Actor::Model, now_ms()],
    )
    .map(drop)
}

/// A page of steps older than the one named, newest first.
pub fn list(db: &Connection, chat: &OwnedChat, before: Option<i64>) -> Result<Vec<Step>> {
    db.all(
        "SELECT id, cause, by_model, changes, created_at FROM steps
         WHERE chat_id = ? AND id < ? ORDER BY id DESC LIMIT ?",
        params![chat.id(), before.unwrap_or(i64::MAX), PAGE_SIZE],
        |row| {
            Ok(Step {
                id: row.get(0)?,
                cause: row.get(1)?,
                by_model: row.get(2)?,
                changes: row.get::<_, Json<_>>(3)?.0,
                created_at: row.get(4)?,
            })
        },
    )
}

/// What the person has changed since this was last called, the latest change for each path,
/// and how many more files those steps changed without listing them.
pub fn take_untold(db: &Connection, chat: &OwnedChat) -> Result<(Vec<FileChange>, u32)> {
    let sql = "SELECT changes FROM steps WHERE chat_id = ? AND NOT model_told ORDER BY id";
    let (mut latest, mut unlisted) = (BTreeMap::new(), 0);
    for Json(changes) in db.all(sql, [chat.id()], |row| row.get::<_, Json<Changes>>(0))? {
        unlisted += changes.total.saturating_sub(changes.files.len() as u32);
        latest.extend(changes.files.into_iter().map(|file| (file.path.clone(), file)));
    }
    db.run("UPDATE steps SET model_told = 1 WHERE chat_id = ? AND NOT model_told", [chat.id()])?;
    Ok((latest.into_values().collect(), unlisted))
}
