//! The `connections` table: what sandboxes reached, and what they were refused.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::TunnelSpec;
use crate::base::clock::now_ms;
use crate::base::error::Result;
use crate::store::db::{Queries, stored_as_text};

/// Older ones remain only in the panel's log, which has no host that a chat named.
const MAX_KEPT: i64 = 10_000;
const PAGE_SIZE: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ConnectionPurpose)]
pub enum Purpose {
    Command,
    Install,
    Server,
}
stored_as_text!(Purpose);

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ConnectionOutcome)]
pub enum Outcome {
    Connected,
    Refused,
    Failed,
}
stored_as_text!(Outcome);

#[derive(Serialize, ToSchema)]
pub struct LoggedConnection {
    pub id: i64,
    pub created_at: i64,
    pub purpose: Purpose,
    /// The id of the chat or the MCP server.
    pub subject: String,
    /// `null` for the site's own installs, and once the account is gone.
    pub username: Option<String>,
    /// `host:port`, or a name alone if it was only looked up. Empty once its chat is deleted.
    pub host: String,
    pub outcome: Outcome,
    /// In bytes, filled in when the connection ends.
    pub sent: u64,
    pub received: u64,
}

pub(super) fn record(
    db: &Connection,
    spec: &TunnelSpec,
    host: &str,
    outcome: Outcome,
) -> Result<i64> {
    let TunnelSpec { purpose, subject, user_id, .. } = spec;
    let is_of_chat = db.exists("SELECT 1 FROM chats WHERE id = ?", [subject])?;
    // The chat may have been deleted while its command ran.
    let host = if *purpose == Purpose::Command && !is_of_chat { "" } else { host };
    let logged = Some(host).filter(|_| !is_of_chat);
    tracing::info!(
        ?purpose,
        subject,
        user = user_id,
        host = logged,
        ?outcome,
        "sandbox connection"
    );
    db.run(
        "INSERT INTO connections (created_at, purpose, subject, user_id, host, outcome)
         VALUES (?, ?, ?, ?, ?, ?)",
        params![now_ms(), purpose, subject, user_id, host, outcome],
    )?;
    let id = db.last_insert_rowid();
    db.run("DELETE FROM connections WHERE id <= ?", [id - MAX_KEPT])?;
    Ok(id)
}

pub(super) fn record_bytes(db: &Connection, id: i64, sent: u64, received: u64) -> Result<()> {
    let sql = "UPDATE connections SET sent = ?, received = ? WHERE id = ?";
    db.run(sql, params![sent, received, id]).map(drop)
}

/// A page of those older than the one named, newest first.
pub fn list(db: &Connection, before: Option<i64>) -> Result<Vec<LoggedConnection>> {
    db.all(
        "SELECT connections.*, username FROM connections LEFT JOIN users ON users.id = user_id
         WHERE connections.id < ? ORDER BY connections.id DESC LIMIT ?",
        params![before.unwrap_or(i64::MAX), PAGE_SIZE],
        |row| {
            Ok(LoggedConnection {
                id: row.get("id")?,
                created_at: row.get("created_at")?,
                purpose: row.get("purpose")?,
                subject: row.get("subject")?,
                username: row.get("username")?,
                host: row.get("host")?,
                outcome: row.get("outcome")?,
                sent: row.get("sent")?,
                received: row.get("received")?,
            })
        },
    )
}
