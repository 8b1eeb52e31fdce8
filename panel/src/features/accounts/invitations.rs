//! Links that each make one account. Only a hash of each link's token is stored.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{PasswordHash, User, groups};
use crate::base::clock::{DAY_MS, now_ms};
use crate::base::error::{Error, Result};
use crate::base::fields::check_length;
use crate::base::random;
use crate::store::db::{Json, Queries};
use crate::store::secrets::Secret;

const LIFETIME_MS: i64 = 7 * DAY_MS;
const MAX_OPEN: usize = 1000;
const MAX_NAME_CHARS: usize = 200;

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewInvitation {
    /// Whom it is for, to tell it from the others.
    pub name: String,
    pub admin: bool,
    /// Group ids.
    pub groups: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Invitation {
    pub id: String,
    pub name: String,
    pub admin: bool,
    pub groups: Vec<String>,
    pub expires_at: i64,
}

/// Returns its id and its token, which cannot be had again.
pub fn create(db: &Connection, by: &User, new: &NewInvitation) -> Result<(String, Secret)> {
    check_length("name", &new.name, MAX_NAME_CHARS)?;
    new.groups.iter().try_for_each(|id| groups::check_exists(db, id))?;
    db.run("DELETE FROM invitations WHERE expires_at <= ?", [now_ms()])?;
    if db.exists("SELECT 1 FROM invitations LIMIT 1 OFFSET ?", [MAX_OPEN - 1])? {
        return Err(Error::Conflict(format!("{MAX_OPEN} invitations are open. Withdraw some.")));
    }
    let (id, token, expires_at) = (random::id(), Secret::random(), now_ms() + LIFETIME_MS);
    db.run(
        "INSERT INTO invitations (id, token_hash, name, admin, group_ids, created_by, expires_at)
         VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![
            id,
            token.digest(),
            new.name.trim(),
            new.admin,
            Json(&new.groups),
            by.id,
            expires_at
        ],
    )?;
    Ok((id, token))
}

/// Those that can still be used, the newest first.
pub fn list(db: &Connection) -> Result<Vec<Invitation>> {
    db.all("SELECT * FROM invitations WHERE expires_at > ? ORDER BY rowid DESC", [now_ms()], read)
}

pub fn withdraw(db: &Connection, id: &str) -> Result<()> {
    match db.run("DELETE FROM invitations WHERE id = ?", [id])? {
        0 => Err(Error::no_such("invitation")),
        _ => Ok(()),
    }
}

pub fn find(db: &Connection, token: &Secret) -> Result<Invitation> {
    let sql = "SELECT * FROM invitations WHERE token_hash = ? AND expires_at > ?";
    db.first(sql, params![token.digest(), now_ms()], read)?.ok_or_else(|| {
        Error::Forbidden(
            "This invitation has been used, was withdrawn or has expired. Ask for a new one."
                .into(),
        )
    })
}

impl Invitation {
    pub(super) fn accept(&self, db: &Connection, name: &str, hash: &PasswordHash) -> Result<User> {
        withdraw(db, &self.id)?;
        let user = User::create(db, name, Some(hash), self.admin)?;
        // A group may have been deleted since.
        for group in self.groups.iter().filter(|id| groups::check_exists(db, id).is_ok()) {
            groups::join(db, &user.id, group)?;
        }
        User::load(db, &user.id)
    }
}

fn read(row: &Row) -> rusqlite::Result<Invitation> {
    Ok(Invitation {
        id: row.get("id")?,
        name: row.get("name")?,
        admin: row.get("admin")?,
        groups: row.get::<_, Json<_>>("group_ids")?.0,
        expires_at: row.get("expires_at")?,
    })
}
