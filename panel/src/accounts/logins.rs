//! Browser logins. Only a hash of each cookie is stored.

use rusqlite::{Connection, params};

use super::User;
use crate::clock::{DAY_MS, now_ms};
use crate::db::Queries;
use crate::error::Result;
use crate::secrets::Secret;

pub const LIFETIME_MS: i64 = 30 * DAY_MS;

/// Returns the cookie's value.
pub fn begin(db: &Connection, user_id: &str) -> Result<Secret> {
    let (token, now) = (Secret::random(), now_ms());
    db.run("DELETE FROM logins WHERE user_id = ? AND expires_at < ?", params![user_id, now])?;
    db.run(
        "INSERT INTO logins (token_hash, user_id, created_at, expires_at) VALUES (?, ?, ?, ?)",
        params![token.digest(), user_id, now, now + LIFETIME_MS],
    )?;
    Ok(token)
}

pub fn user_of(db: &Connection, token: &Secret) -> Result<Option<User>> {
    let user_id: Option<String> = db.value(
        "SELECT user_id FROM logins WHERE token_hash = ? AND expires_at > ?",
        params![token.digest(), now_ms()],
    )?;
    user_id.map_or(Ok(None), |id| User::find_active(db, &id))
}

pub fn end(db: &Connection, token: &Secret) -> Result<()> {
    db.run("DELETE FROM logins WHERE token_hash = ?", [token.digest()]).map(drop)
}

pub fn end_all(db: &Connection, user_id: &str) -> Result<()> {
    db.run("DELETE FROM logins WHERE user_id = ?", [user_id]).map(drop)
}
