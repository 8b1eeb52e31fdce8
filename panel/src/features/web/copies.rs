//! The text of the pages that a chat fetched. Reading on in one makes no request.

use rusqlite::{Connection, params};

use super::WebAddress;
use crate::base::clock::{DAY_MS, now_ms};
use crate::base::error::Result;
use crate::features::chats::{OwnedChat, Source};
use crate::store::db::{Json, Queries};

const MAX_PER_CHAT: usize = 16;
const LIFETIME_MS: i64 = DAY_MS;

pub struct PageCopy {
    pub source: Source,
    pub text: String,
}

pub fn keep(db: &Connection, chat: &OwnedChat, asked: &WebAddress, copy: &PageCopy) -> Result<()> {
    let PageCopy { source, text } = copy;
    db.run(
        "REPLACE INTO page_copies (chat_id, url, fetched_at, source, text) VALUES (?, ?, ?, ?, ?)",
        params![chat.id(), asked.as_str(), now_ms(), Json(source), text],
    )?;
    db.run(
        "DELETE FROM page_copies WHERE fetched_at < ? OR rowid IN (
             SELECT rowid FROM page_copies WHERE chat_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        params![now_ms() - LIFETIME_MS, chat.id(), MAX_PER_CHAT],
    )
    .map(drop)
}

/// By the address that was asked for, or the one that it led to.
pub fn find(db: &Connection, chat: &OwnedChat, address: &WebAddress) -> Result<Option<PageCopy>> {
    db.first(
        "SELECT source, text FROM page_copies
         WHERE chat_id = ? AND ? IN (url, source ->> 'url') ORDER BY rowid DESC",
        [chat.id(), address.as_str()],
        |row| {
            let Json(source) = row.get(0)?;
            Ok(PageCopy { source, text: row.get(1)? })
        },
    )
}
