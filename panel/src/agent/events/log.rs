//! The `events` table, from which a reader that was away catches up.

use bytes::Bytes;
use rusqlite::{Connection, params};

use crate::base::clock::{DAY_MS, now_ms};
use crate::base::error::Result;
use crate::features::chats::OwnedChat;
use crate::store::db::{Allowance, Progress, Queries};

const KEPT_MS: i64 = DAY_MS;

/// Consecutive events in wire form.
pub struct Frames {
    pub first: u64,
    pub last: u64,
    pub bytes: Bytes,
}

pub fn append(db: &Connection, chat: &OwnedChat, last: u64, frames: &[Bytes]) -> Result<()> {
    let first = last + 1 - frames.len() as u64;
    db.run(
        "INSERT INTO events (chat_id, first, last, created_at, frames) VALUES (?, ?, ?, ?, ?)",
        params![chat.id(), first, last, now_ms(), frames.concat()],
    )
    .map(drop)
}

/// The next stored events after `seen`. They start later than `seen + 1` if some are gone.
pub fn after(db: &Connection, chat: &OwnedChat, seen: u64) -> Result<Option<Frames>> {
    let sql = "SELECT first, last, frames FROM events WHERE chat_id = ? AND last > ? ORDER BY last LIMIT 1";
    let row: Option<(u64, u64, Vec<u8>)> =
        db.first(sql, params![chat.id(), seen], |row| row.try_into())?;
    Ok(row.map(|(first, last, bytes)| {
        let skipped = (seen + 1).saturating_sub(first);
        let ends = bytes.windows(2).enumerate().filter(|(_, pair)| pair == b"\n\n");
        let start = ends.take(skipped as usize).last().map_or(0, |(index, _)| index + 2);
        Frames { first: first + skipped, last, bytes: Bytes::from(bytes).slice(start..) }
    }))
}

/// Removes some of the rows whose time is up.
pub fn prune(db: &Connection) -> Result<Progress> {
    // More than a piece takes, and few enough to look through.
    let oldest = "rowid IN (SELECT rowid FROM events ORDER BY rowid LIMIT 1000) AND created_at < ?";
    let since = [now_ms() - KEPT_MS];
    Allowance::default().delete(db, ("events", "frames"), oldest, since).map(Progress::done_if)
}
