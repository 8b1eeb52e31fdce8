//! The text of the pages that a chat fetched. Reading one again makes no request.

use rusqlite::{Connection, params};

use super::WebAddress;
use crate::base::clock::{DAY_MS, now_ms};
use crate::base::error::Result;
use crate::features::chats::{OwnedChat, Source};
use crate::store::db::{Allowance, Json, Progress, Queries};

const MAX_PER_CHAT: usize = 32;
const LIFETIME_MS: i64 = DAY_MS;

pub struct PageCopy {
    pub source: Source,
    pub text: String,
    pub fetched_at: i64,
}

pub fn keep(db: &Connection, chat: &OwnedChat, asked: &WebAddress, copy: &PageCopy) -> Result<()> {
    let PageCopy { source, text, fetched_at } = copy;
    db.run(
        "REPLACE INTO page_copies (chat_id, url, fetched_at, source, text) VALUES (?, ?, ?, ?, ?)",
        params![chat.id(), asked.as_str(), fetched_at, Json(source), text],
    )?;
    db.run(
        "DELETE FROM page_copies WHERE rowid IN (
             SELECT rowid FROM page_copies WHERE chat_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        params![chat.id(), MAX_PER_CHAT],
    )
    .map(drop)
}

/// Removes some of the copies whose time is up.
pub fn prune(db: &Connection) -> Result<Progress> {
    let (table, since) = (("page_copies", "text"), [now_ms() - LIFETIME_MS]);
    Allowance::default().delete(db, table, "fetched_at < ?", since).map(Progress::done_if)
}

pub fn fetched_at(db: &Connection, chat: &OwnedChat, address: &WebAddress) -> Result<Option<i64>> {
    let sql = "SELECT fetched_at FROM page_copies
               WHERE chat_id = ? AND ? IN (url, source ->> 'url') ORDER BY rowid DESC";
    db.value(sql, [chat.id(), address.as_str()])
}

/// The next fetch of its first page makes a request. Its later pages can still be read.
pub fn expire(db: &Connection, chat: &OwnedChat, address: &WebAddress, age_ms: i64) -> Result<()> {
    let sql = "UPDATE page_copies SET fetched_at = min(fetched_at, ?)
               WHERE chat_id = ? AND ? IN (url, source ->> 'url')";
    db.run(sql, params![now_ms() - age_ms, chat.id(), address.as_str()]).map(drop)
}

/// By the address that was asked for, or the one that it led to.
pub fn find(db: &Connection, chat: &OwnedChat, address: &WebAddress) -> Result<Option<PageCopy>> {
    db.first(
        "SELECT source, text, fetched_at FROM page_copies
         WHERE chat_id = ? AND ? IN (url, source ->> 'url') ORDER BY rowid DESC",
        [chat.id(), address.as_str()],
        |row| {
            let Json(source) = row.get(0)?;
            Ok(PageCopy { source, text: row.get(1)?, fetched_at: row.get(2)? })
        },
    )
}
