//! The `users` table.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Hasher, PasswordHash, logins};
use crate::clock::now_ms;
use crate::db::{Db, Json, Queries};
use crate::error::{Error, Result, check_length, checked_line};
use crate::secrets::Secret;
use crate::{patch, random};

const MAX_USERNAME_CHARS: usize = 254;
const MAX_INSTRUCTION_CHARS: usize = 20_000;

/// The ids of those who may use something; `None` means everyone.
pub type Audience = Option<Vec<String>>;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct User {
    pub id: String,
    pub username: String,
    pub admin: bool,
    pub active: bool,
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
    pub default_model: Option<String>,
}

impl User {
    pub fn create(
        db: &Connection,
        username: &str,
        hash: &PasswordHash,
        admin: bool,
    ) -> Result<Self> {
        let username = canonical(&checked_line("username", username, MAX_USERNAME_CHARS)?);
        db.first(
            "INSERT INTO users (id, username, password_hash, admin, created_at) VALUES (?, ?, ?, ?, ?)
             ON CONFLICT (username) DO NOTHING RETURNING *",
            params![random::id(), username, hash.0, admin, now_ms()],
            Self::from_row,
        )?
        .ok_or_else(|| Error::Conflict(format!("The username {username} is taken. Choose another.")))
    }

    /// A deactivated account is as good as none.
    pub fn find_active(db: &Connection, id: &str) -> Result<Option<Self>> {
        db.first("SELECT * FROM users WHERE id = ? AND active", [id], Self::from_row)
    }

    pub fn find_named(db: &Connection, username: &str) -> Result<Option<Self>> {
        db.first("SELECT * FROM users WHERE username = ?", [canonical(username)], Self::from_row)
    }

    pub fn is_among(&self, audience: &Audience) -> bool {
        audience.as_ref().is_none_or(|ids| ids.contains(&self.id))
    }

    pub fn update_preferences(db: &Connection, id: &str, patch: &Value) -> Result<Preferences> {
        let user = Self::find_active(db, id)?.ok_or_else(|| Error::no_such("user"))?;
        let preferences = patch::merged(&user.preferences, patch)?;
        check_length("instructions", &preferences.instructions, MAX_INSTRUCTION_CHARS)?;
        db.run("UPDATE users SET preferences = ? WHERE id = ?", params![Json(&preferences), id])?;
        Ok(preferences)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            username: row.get("username")?,
            admin: row.get("admin")?,
            active: row.get("active")?,
            preferences: row.get::<_, Json<_>>("preferences")?.0,
            created_at: row.get("created_at")?,
        })
    }
}

pub fn any_exist(db: &Connection) -> Result<bool> {
    db.exists("SELECT 1 FROM users", [])
}

pub fn list(db: &Connection) -> Result<Vec<User>> {
    db.all("SELECT * FROM users ORDER BY username", [], User::from_row)
}

pub async fn authenticate(
    db: &Db,
    hasher: &Hasher,
    username: &str,
    password: Secret,
) -> Result<Option<User>> {
    let username = canonical(username);
    let found = db.read(move |db| {
        db.first("SELECT * FROM users WHERE username = ? AND active", [username], |row| {
            Ok((User::from_row(row)?, PasswordHash(row.get("password_hash")?)))
        })
    });
    let (user, hash) = found.await?.unzip();
    Ok(hasher.verify(password, hash).await?.then_some(user).flatten())
}

/// Also ends every login, since the old password may be why it is being changed.
pub fn change_password(db: &Connection, user_id: &str, hash: &PasswordHash) -> Result<()> {
    db.run("UPDATE users SET password_hash = ? WHERE id = ?", [&hash.0, user_id])?;
    logins::end_all(db, user_id)
}

fn canonical(username: &str) -> String {
    username.trim().to_lowercase()
}
