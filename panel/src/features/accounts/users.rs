//! The `users` table.

use rusqlite::{Connection, Params, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::PasswordHash;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::fields::{MAX_INSTRUCTION_CHARS, check_length, checked_line};
use crate::base::{patch, random};
use crate::store::db::{Json, Queries};
use crate::store::settings::{Audience, Capability, Settings};

const MAX_USERNAME_CHARS: usize = 254;

/// What `User::from_row` reads.
pub(super) const COLUMNS: &str = "users.*,
    (SELECT json_group_array(group_id) FROM memberships WHERE user_id = users.id) AS group_ids";

const MAX_SERVER_LIST_CHARS: usize = 4000;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct User {
    pub id: String,
    pub username: String,
    pub admin: bool,
    pub active: bool,
    /// The ids of their groups.
    pub groups: Vec<String>,
    pub preferences: Preferences,
    pub created_at: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Preferences {
    /// Given to the model in every chat.
    pub instructions: String,
    /// Outranks "don't ask again" and the site's confirmation switch.
    pub ask_every_time: bool,
    /// Models are given no notes, keep none, and cannot search earlier chats.
    pub memory_off: bool,
    pub default_model: Option<String>,
    /// The ids of the MCP servers that the app switches on in a new chat.
    pub mcp_servers: Vec<String>,
}

impl User {
    /// Without a password, the account can be entered only by single sign-on or after a reset.
    pub fn create(
        db: &Connection,
        username: &str,
        password: Option<&PasswordHash>,
        admin: bool,
    ) -> Result<Self> {
        let (id, username) = (random::id(), unused_name(db, username)?);
        db.run(
            "INSERT INTO users (id, username, password_hash, admin, created_at) VALUES (?, ?, ?, ?, ?)",
            params![id, username, password.map(|hash| &hash.0), admin, now_ms()],
        )?;
        Self::load(db, &id)
    }

    /// Active or not.
    pub fn load(db: &Connection, id: &str) -> Result<Self> {
        Self::find(db, "id = ?", [id])?.ok_or_else(|| Error::no_such("user"))
    }

    /// A deactivated account is as good as none.
    pub fn find_active(db: &Connection, id: &str) -> Result<Option<Self>> {
        Self::find(db, "id = ? AND active", [id])
    }

    /// Active or not.
    pub fn find_by_name(db: &Connection, username: &str) -> Result<Option<Self>> {
        Self::find(db, "username = ?", [canonical(username)])
    }

    pub fn is_among(&self, audience: &Audience) -> bool {
        let covers = |id: &String| *id == self.id || self.groups.contains(id);
        audience.as_ref().is_none_or(|ids| ids.iter().any(covers))
    }

    /// The error says why not.
    pub fn may_use(&self, capability: Capability, site: &Settings) -> Result<(), String> {
        let (enabled, audience) = site.switch(capability);
        let noun = capability.noun();
        if !enabled {
            return Err(format!(
                "{noun} are switched off on this site. An admin can switch them on."
            ));
        }
        if !self.is_among(audience) {
            return Err(format!("{noun} are not open to this user. An admin can add them."));
        }
        Ok(())
    }

    pub fn update_preferences(db: &Connection, id: &str, patch: &Value) -> Result<Preferences> {
        let preferences = patch::merged(&Self::load(db, id)?.preferences, patch)?;
        check_length("instructions", &preferences.instructions, MAX_INSTRUCTION_CHARS)?;
        check_length(
            "list of MCP servers",
            &preferences.mcp_servers.join(","),
            MAX_SERVER_LIST_CHARS,
        )?;
        db.run("UPDATE users SET preferences = ? WHERE id = ?", params![Json(&preferences), id])?;
        Ok(preferences)
    }

    fn find(db: &Connection, condition: &'static str, params: impl Params) -> Result<Option<Self>> {
        db.first(&format!("SELECT {COLUMNS} FROM users WHERE {condition}"), params, Self::from_row)
    }

    pub(super) fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            username: row.get("username")?,
            admin: row.get("admin")?,
            active: row.get("active")?,
            groups: row.get::<_, Json<_>>("group_ids")?.0,
            preferences: row.get::<_, Json<_>>("preferences")?.0,
            created_at: row.get("created_at")?,
        })
    }
}

pub fn any_exist(db: &Connection) -> Result<bool> {
    db.exists("SELECT 1 FROM users", [])
}

pub(super) fn password_of(db: &Connection, id: &str) -> Result<Option<PasswordHash>> {
    let sql = "SELECT password_hash FROM users WHERE id = ? AND password_hash IS NOT NULL";
    Ok(db.value(sql, [id])?.map(PasswordHash))
}

pub(super) fn store_password(db: &Connection, id: &str, hash: &PasswordHash) -> Result<()> {
    db.run("UPDATE users SET password_hash = ? WHERE id = ?", [&hash.0, id]).map(drop)
}

pub(super) fn unused_name(db: &Connection, username: &str) -> Result<String> {
    let username = canonical(&checked_line("username", username, MAX_USERNAME_CHARS)?);
    match User::find_by_name(db, &username)? {
        Some(_) => {
            Err(Error::Conflict(format!("The username {username} is taken. Choose another.")))
        }
        None => Ok(username),
    }
}

pub(super) fn canonical(username: &str) -> String {
    username.trim().to_lowercase()
}
