//! Which branch of a chat is on show, and which was last on show below each message.

use std::collections::BTreeSet;

use rusqlite::{Connection, params};

use super::{OwnedChat, tree};
use crate::base::error::{Error, Result};
use crate::store::db::Queries;

pub fn show(db: &Connection, chat: &OwnedChat, message: i64) -> Result<()> {
    remember(db, chat, Some(message))?;
    let leaf = leaf_through(db, chat, message)?;
    db.run("UPDATE chats SET leaf_id = ? WHERE id = ?", params![leaf, chat.id()]).map(drop)
}

/// Call before leaving the branch on show for the one through `next`, so that coming back finds
/// it. It goes back only to where the two meet, and writes only at forks.
pub(super) fn remember(db: &Connection, chat: &OwnedChat, next: Option<i64>) -> Result<()> {
    // A message's id is above its parent's, so it is always the newer of the two that steps back.
    let sql = "WITH RECURSIVE back (shown, other) AS (
                   SELECT leaf_id, ifnull(?2, 0) FROM chats WHERE id = ?1
                   UNION ALL
                   SELECT iif(shown > other, parent_id, shown),
                       iif(shown > other, other, ifnull(parent_id, 0))
                   FROM back JOIN messages ON id = max(shown, other) WHERE shown != other)
               UPDATE messages SET shown_child = child.id
               FROM back CROSS JOIN messages AS child ON child.id = shown
               WHERE shown >= other AND messages.id = child.parent_id AND EXISTS (
                   SELECT 1 FROM messages AS twin WHERE twin.chat_id = ?1 AND twin.call_id IS NULL
                       AND twin.parent_id = child.parent_id AND twin.id != child.id)";
    db.run(sql, params![chat.id(), next]).map(drop)
}

/// The end of the branch through `message`: at each later fork, the version last on show, or the newest.
pub fn leaf_through(db: &Connection, chat: &OwnedChat, message: i64) -> Result<i64> {
    if tree::load(db, chat, message)?.call.is_some() {
        return Err(Error::invalid("A subagent's work is not a branch. Choose a message."));
    }
    let mut leaf = message;
    while let Some(child) = next(db, chat, leaf)? {
        leaf = child;
    }
    Ok(leaf)
}

/// What follows a message: the version that was last on show, or the newest.
pub fn next(db: &Connection, chat: &OwnedChat, message: i64) -> Result<Option<i64>> {
    let sql = "SELECT coalesce((SELECT shown_child FROM messages WHERE id = ?2), max(id))
               FROM messages WHERE chat_id = ?1 AND parent_id = ?2 AND call_id IS NULL";
    Ok(db.value(sql, params![chat.id(), message])?.flatten())
}

/// The ids of the branch that ends at `last`, from its start.
pub fn ids(db: &Connection, chat: &OwnedChat, last: i64) -> Result<Vec<i64>> {
    let sql = "WITH RECURSIVE branch (id, parent_id) AS (
                   SELECT id, parent_id FROM messages WHERE chat_id = ? AND id = ?
                   UNION ALL
                   SELECT messages.id, messages.parent_id FROM messages
                   JOIN branch ON messages.id = branch.parent_id)
               SELECT id FROM branch ORDER BY id";
    db.all(sql, params![chat.id(), last], |row| row.get(0))
}

/// The messages on show, back to `oldest`. A message's id is above its parent's.
pub(super) fn shown_since(db: &Connection, chat: &OwnedChat, oldest: i64) -> Result<BTreeSet<i64>> {
    let mut rows = db.prepare_cached(
        "WITH RECURSIVE shown (id, parent_id) AS (
             SELECT id, parent_id FROM messages WHERE id = (SELECT leaf_id FROM chats WHERE id = ?)
             UNION ALL
             SELECT messages.id, messages.parent_id
             FROM messages JOIN shown ON messages.id = shown.parent_id)
         SELECT id FROM shown",
    )?;
    let ids = rows.query_map([chat.id()], |row| row.get(0))?;
    Ok(ids.take_while(|id| !matches!(id, Ok(id) if *id < oldest)).collect::<Result<_, _>>()?)
}
