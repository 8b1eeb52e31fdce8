//! The `found_tools` table: the tools that a chat's model has searched for.

use rusqlite::{Connection, params};

use crate::base::error::Result;
use crate::features::chats::OwnedChat;
use crate::store::db::Queries;

const MAX_PER_CHAT: usize = 100;

pub fn note(db: &Connection, chat: &OwnedChat, alias: &str) -> Result<()> {
    db.run("REPLACE INTO found_tools (chat_id, alias) VALUES (?, ?)", [chat.id(), alias])?;
    db.run(
        "DELETE FROM found_tools WHERE rowid IN (
             SELECT rowid FROM found_tools WHERE chat_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        params![chat.id(), MAX_PER_CHAT],
    )
    .map(drop)
}

pub fn newest_first(db: &Connection, chat: &OwnedChat) -> Result<Vec<String>> {
    let sql = "SELECT alias FROM found_tools WHERE chat_id = ? ORDER BY rowid DESC";
    db.all(sql, [chat.id()], |row| row.get(0))
}
