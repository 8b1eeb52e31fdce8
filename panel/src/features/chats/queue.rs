//! Messages typed during a turn, waiting for it to end.

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::{OwnedChat, Part};
use crate::base::error::{Error, Result};
use crate::store::db::{Json, Queries};

const MAX_QUEUED: usize = 20;
/// Of the text that a further message may wait behind. Each change writes all of it into an event.
const MAX_QUEUED_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct QueuedMessage {
    pub id: i64,
    pub parts: Vec<Part>,
    #[serde(skip)]
    pub request_id: Option<String>,
}

pub fn list(db: &Connection, chat: &OwnedChat) -> Result<Vec<QueuedMessage>> {
    let sql = "SELECT id, parts, request_id FROM queued_messages WHERE chat_id = ? ORDER BY id";
    db.all(sql, [chat.id()], |row| {
        let parts = row.get::<_, Json<_>>(1)?.0;
        Ok(QueuedMessage { id: row.get(0)?, parts, request_id: row.get(2)? })
    })
}

/// Does nothing if a message with this request id is already waiting.
pub fn push(
    db: &Connection,
    chat: &OwnedChat,
    request_id: Option<&str>,
    parts: &[Part],
) -> Result<()> {
    let waiting = list(db, chat)?;
    if request_id.is_some()
        && waiting.iter().any(|queued| queued.request_id.as_deref() == request_id)
    {
        return Ok(());
    }
    if waiting.len() >= MAX_QUEUED {
        return Err(Error::TooMany(format!(
            "{MAX_QUEUED} messages are already waiting in this chat. Wait for the reply, or stop it."
        )));
    }
    if waiting.iter().flat_map(|queued| &queued.parts).map(Part::size).sum::<usize>()
        > MAX_QUEUED_BYTES
    {
        return Err(Error::TooMany(format!(
            "Over {} MiB of text is already waiting in this chat. Wait for the reply, or stop it.",
            MAX_QUEUED_BYTES >> 20
        )));
    }
    db.run(
        "INSERT INTO queued_messages (chat_id, request_id, parts) VALUES (?, ?, ?)",
        params![chat.id(), request_id, Json(parts)],
    )
    .map(drop)
}

pub fn remove(db: &Connection, chat: &OwnedChat, id: i64) -> Result<()> {
    match db
        .run("DELETE FROM queued_messages WHERE chat_id = ? AND id = ?", params![chat.id(), id])?
    {
        0 => {
            Err(Error::NotFound("That message is no longer waiting; it may have been sent.".into()))
        }
        _ => Ok(()),
    }
}
