//! How much a person's chats take in the database, and which have outlived the retention period.

use rusqlite::{Connection, params};

use super::OwnedChat;
use crate::base::clock::{DAY_MS, now_ms};
use crate::base::error::Result;
use crate::store::db::Queries;
use crate::store::settings::Retention;

const EXPIRED: &str = "max(updated_at, renewed_at) < ?1 AND NOT (pinned AND ?2) AND NOT temporary
    AND NOT EXISTS (SELECT 1 FROM messages WHERE chat_id = chats.id AND status = 'running')";

/// Without a period, nothing is older.
fn cutoff(rule: Retention, now: i64) -> i64 {
    rule.days.map_or(i64::MIN, |days| now - i64::from(days.get()) * DAY_MS)
}

/// Gives it the whole period again.
pub fn renew(db: &Connection, chat: &OwnedChat) -> Result<()> {
    db.run("UPDATE chats SET renewed_at = ? WHERE id = ?", params![now_ms(), chat.id()]).map(drop)
}

/// Retention's own time, which follows the clock by at most `step_ms` for each call. So neither a
/// wrong clock nor an old backup makes chats expire all at once.
pub fn advance_clock(db: &Connection, step_ms: i64) -> Result<i64> {
    let sql = "INSERT INTO retention_clock (only, at) VALUES (1, ?1)
               ON CONFLICT DO UPDATE SET at = min(?1, at + ?2) RETURNING at";
    Ok(db.value(sql, [now_ms(), step_ms])?.unwrap_or(0))
}

pub fn clock_runs(db: &Connection) -> Result<bool> {
    db.exists("SELECT 1 FROM retention_clock", [])
}

pub fn stop_clock(db: &Connection) -> Result<()> {
    db.run("DELETE FROM retention_clock", []).map(drop)
}

/// Each as its owner's id and its own.
pub fn expired(db: &Connection, rule: Retention, now: i64) -> Result<Vec<(String, String)>> {
    let sql = format!("SELECT user_id, id FROM chats WHERE {EXPIRED}");
    db.all(&sql, params![cutoff(rule, now), rule.keep_pinned], |row| row.try_into())
}

pub fn is_expired(db: &Connection, chat: &OwnedChat, rule: Retention) -> Result<bool> {
    let now = db.value("SELECT at FROM retention_clock", [])?.unwrap_or(0);
    let sql = format!("SELECT 1 FROM chats WHERE {EXPIRED} AND id = ?3");
    db.exists(&sql, params![cutoff(rule, now), rule.keep_pinned, chat.id()])
}

/// The number of a user's chats, and the bytes of their messages and images.
pub fn size_of_all(db: &Connection, user_id: &str) -> Result<(u64, u64)> {
    let sql = "SELECT count(*), ifnull(sum(
            (SELECT ifnull(sum(octet_length(part)), 0) FROM messages
             JOIN parts ON message_id = messages.id WHERE chat_id = chats.id)
            + (SELECT ifnull(sum(length(data)), 0) FROM images WHERE chat_id = chats.id)), 0)
        FROM chats WHERE user_id = ? AND deleted IS NULL";
    Ok(db.first(sql, [user_id], |row| row.try_into())?.unwrap_or_default())
}
