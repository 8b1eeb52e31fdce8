//! Browser logins and API tokens. Only a hash of each is stored.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{User, Visitor};
use crate::base::clock::{DAY_MS, MINUTE_MS, now_ms};
use crate::base::error::{Error, Result};
use crate::base::fields::checked_line;
use crate::base::random;
use crate::store::audit;
use crate::store::db::{Queries, stored_as_text};
use crate::store::secrets::Secret;

pub const LIFETIME_MS: i64 = 30 * DAY_MS;
/// Lets people and secret scanners recognise a token.
pub const TOKEN_PREFIX: &str = "bh_";
const MAX_TOKEN_DAYS: u32 = 366;
const MAX_TOKENS: u32 = 50;
/// Past this, the login that was used longest ago ends.
const MAX_BROWSERS: u32 = 200;
const MAX_LABEL_CHARS: usize = 200;
const USE_PRECISION_MS: i64 = 5 * MINUTE_MS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Browser,
    Token,
}
stored_as_text!(Kind);

/// What a token may be used for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TokenScope)]
pub enum Scope {
    #[default]
    All,
    /// Only the OpenAI-compatible API at `/v1`.
    Models,
}
stored_as_text!(Scope);

/// What a request presents. A cookie is no token, and a token is no cookie.
#[derive(Clone)]
pub struct Credential {
    pub kind: Kind,
    pub secret: Secret,
}

#[derive(Serialize, ToSchema)]
pub struct Login {
    pub id: String,
    /// A browser's `User-Agent`, or a token's name.
    pub label: String,
    /// Where it was made.
    pub address: String,
    pub scope: Scope,
    /// This request came with it.
    pub current: bool,
    pub created_at: i64,
    /// To within five minutes.
    pub used_at: Option<i64>,
    pub expires_at: i64,
}

pub struct LoginOwner {
    pub user: User,
    pub scope: Scope,
    /// The caller should see to `note_use`.
    pub use_is_news: bool,
}

/// Returns the cookie's value. `method` tells the audit log how the person proved who they are.
pub fn begin(db: &Connection, user_id: &str, visitor: &Visitor, method: &str) -> Result<Secret> {
    let login = Credential { kind: Kind::Browser, secret: Secret::random() };
    let label = format!("{:.MAX_LABEL_CHARS$}", visitor.user_agent);
    let id = insert(db, user_id, visitor, &login, &label, LIFETIME_MS)?;
    note_use(db, &login)?;
    db.run(
        "DELETE FROM logins WHERE id IN (SELECT id FROM logins WHERE user_id = ? AND kind = ?
             ORDER BY used_at DESC, rowid DESC LIMIT -1 OFFSET ?)",
        params![user_id, Kind::Browser, MAX_BROWSERS],
    )?;
    audit::record(db, visitor.acting_as(Some(user_id)), "login", &id, json!({ "method": method }))?;
    Ok(login.secret)
}

/// Returns its id and the token, which cannot be had again.
pub fn make_token(
    db: &Connection,
    user_id: &str,
    visitor: &Visitor,
    name: &str,
    days: u32,
    scope: Scope,
) -> Result<(String, Secret)> {
    User::find_active(db, user_id)?.ok_or_else(|| Error::no_such("user"))?;
    let name = checked_line("name", name, MAX_LABEL_CHARS)?;
    if !(1..=MAX_TOKEN_DAYS).contains(&days) {
        return Err(Error::Invalid(format!("A token can last from 1 to {MAX_TOKEN_DAYS} days.")));
    }
    if list(db, user_id, Kind::Token, None)?.len() >= MAX_TOKENS as usize {
        return Err(Error::Conflict(format!("You have {MAX_TOKENS} tokens. Revoke one first.")));
    }
    let secret = Secret::new(format!("{TOKEN_PREFIX}{}", Secret::random().expose()));
    let token = Credential { kind: Kind::Token, secret };
    let id = insert(db, user_id, visitor, &token, &name, i64::from(days) * DAY_MS)?;
    db.run("UPDATE logins SET scope = ? WHERE id = ?", params![scope, id])?;
    let detail = json!({ "name": name, "days": days, "scope": scope });
    audit::record(db, visitor.acting_as(Some(user_id)), "token_made", &id, detail)?;
    Ok((id, token.secret))
}

fn insert(
    db: &Connection,
    user_id: &str,
    visitor: &Visitor,
    Credential { kind, secret }: &Credential,
    label: &str,
    lifetime_ms: i64,
) -> Result<String> {
    let (id, now, address) = (random::id(), now_ms(), visitor.address.to_string());
    db.run("DELETE FROM logins WHERE user_id = ? AND expires_at < ?", params![user_id, now])?;
    db.run(
        "INSERT INTO logins (id, token_hash, user_id, kind, label, address, created_at, expires_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        params![id, secret.digest(), user_id, kind, label, address, now, now + lifetime_ms],
    )?;
    Ok(id)
}

pub fn holder(db: &Connection, credential: &Credential) -> Result<Option<LoginOwner>> {
    let now = now_ms();
    let found: Option<(String, Option<i64>, Scope)> = db.first(
        "SELECT user_id, used_at, scope FROM logins
         WHERE token_hash = ? AND kind = ? AND expires_at > ?",
        params![credential.secret.digest(), credential.kind, now],
        |row| row.try_into(),
    )?;
    let Some((user_id, used_at, scope)) = found else { return Ok(None) };
    let use_is_news = used_at.is_none_or(|at| at < now - USE_PRECISION_MS);
    Ok(User::find_active(db, &user_id)?.map(|user| LoginOwner { user, scope, use_is_news }))
}

pub fn note_use(db: &Connection, credential: &Credential) -> Result<()> {
    let sql = "UPDATE logins SET used_at = ? WHERE token_hash = ?";
    db.run(sql, params![now_ms(), credential.secret.digest()]).map(drop)
}

/// The newest first.
pub fn list(
    db: &Connection,
    user_id: &str,
    kind: Kind,
    current: Option<&Credential>,
) -> Result<Vec<Login>> {
    db.all(
        "SELECT *, token_hash IS ? AS is_current FROM logins
         WHERE user_id = ? AND kind = ? AND expires_at > ? ORDER BY rowid DESC",
        params![current.map(|current| current.secret.digest()), user_id, kind, now_ms()],
        Login::from_row,
    )
}

/// Another user's looks like none.
pub fn revoke(db: &Connection, user_id: &str, kind: Kind, id: &str) -> Result<()> {
    let sql = "DELETE FROM logins WHERE id = ? AND user_id = ? AND kind = ?";
    if db.run(sql, params![id, user_id, kind])? == 0 {
        return Err(Error::no_such(if kind == Kind::Token { "token" } else { "login" }));
    }
    audit::record(db, audit::Actor::user(user_id), "revoked", id, json!({ "kind": kind })).map(drop)
}

/// Returns whether there was one.
pub fn end(db: &Connection, credential: &Credential) -> Result<bool> {
    Ok(db.run("DELETE FROM logins WHERE token_hash = ?", [credential.secret.digest()])? > 0)
}

/// Tokens too.
pub(super) fn end_all(db: &Connection, user_id: &str) -> Result<()> {
    db.run("DELETE FROM logins WHERE user_id = ?", [user_id]).map(drop)
}

impl Login {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            label: row.get("label")?,
            address: row.get("address")?,
            scope: row.get("scope")?,
            current: row.get("is_current")?,
            created_at: row.get("created_at")?,
            used_at: row.get("used_at")?,
            expires_at: row.get("expires_at")?,
        })
    }
}
