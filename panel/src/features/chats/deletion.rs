//! Deletes a chat in two steps: it is out of everyone's reach at once, and its rows then go in pieces.

use rusqlite::Connection;

use super::OwnedChat;
use crate::base::error::Result;
use crate::store::db::{Allowance, Db, Progress, Queries};

/// The tables in which one chat can have many or large rows, each with its bulky column. The rest
/// go with the chat's own row.
const OF_CHATS: [(&str, &str); 7] = [
    ("events", "frames"),
    ("images", "data"),
    ("page_copies", "text"),
    ("queued_messages", "parts"),
    ("steps", "changes"),
    ("approvals", "question"),
    ("permits", "ground"),
];
const OF_MESSAGES: [(&str, &str); 2] = [("parts", "part"), ("rounds", "replay")];
const SOME_MESSAGES: &str = "(SELECT id FROM messages WHERE chat_id = ? LIMIT 32)";
const ADDRESSES_A_PIECE: usize = 1000;

/// Follow it with `finish_deletions`. The workspace is the caller's to erase.
pub fn delete(db: &Connection, chat: &OwnedChat) -> Result<()> {
    // As a temporary chat, it is in no list, search or backup.
    let sql = "UPDATE chats SET deleted = iif(temporary, 'temporary', 'saved'), temporary = 1
               WHERE id = ? AND deleted IS NULL";
    db.run(sql, [chat.id()]).map(drop)
}

/// Erases the deleted chats of one user, or of all.
pub async fn finish_deletions(db: &Db, user_id: Option<String>) -> Result<()> {
    db.write_in_pieces(move |db| erase_piece(db, user_id.as_deref())).await
}

pub fn erase_piece(db: &Connection, user_id: Option<&str>) -> Result<Progress> {
    let sql = "SELECT id FROM chats INDEXED BY chats_deleted
               WHERE deleted NOT NULL AND user_id = ifnull(?, user_id)";
    let Some(id) = db.value::<String>(sql, [user_id])? else { return Ok(Progress::Done) };
    if empty(db, &id, &mut Allowance::default())? {
        db.run("DELETE FROM chats WHERE id = ?", [id])?;
    }
    Ok(Progress::More)
}

/// Returns whether the allowance was enough.
fn empty(db: &Connection, id: &str, allowance: &mut Allowance) -> Result<bool> {
    let sql = "DELETE FROM known_addresses WHERE chat_id = ?1
               AND digest IN (SELECT digest FROM known_addresses WHERE chat_id = ?1 LIMIT ?2)";
    if db.run(sql, (id, ADDRESSES_A_PIECE))? == ADDRESSES_A_PIECE {
        return Ok(false);
    }
    for table in OF_CHATS {
        if !allowance.delete(db, table, "chat_id = ?", [id])? {
            return Ok(false);
        }
    }
    while db.exists("SELECT 1 FROM messages WHERE chat_id = ?", [id])? {
        for table in OF_MESSAGES {
            if !allowance.delete(db, table, &format!("message_id IN {SOME_MESSAGES}"), [id])? {
                return Ok(false);
            }
        }
        if !allowance.delete(
            db,
            ("messages", "outcome"),
            &format!("id IN {SOME_MESSAGES}"),
            [id],
        )? {
            return Ok(false);
        }
    }
    Ok(true)
}
