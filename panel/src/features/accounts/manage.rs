//! What admins, and the operator, do to accounts.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::users::{self, COLUMNS};
use super::{PasswordHash, User, groups, logins, sso, throttle, totp};
use crate::base::error::{Error, Result};
use crate::store::db::Queries;

/// A user, and how they get in.
#[derive(Serialize, ToSchema)]
pub struct Account {
    pub id: String,
    pub username: String,
    pub admin: bool,
    pub active: bool,
    /// Not active, because no admin has approved the sign-up yet.
    pub waiting: bool,
    /// Group ids.
    pub groups: Vec<String>,
    pub has_password: bool,
    pub has_totp: bool,
    pub has_sso: bool,
    pub created_at: i64,
}

/// What is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountChange {
    pub username: Option<String>,
    pub admin: Option<bool>,
    pub active: Option<bool>,
    pub groups: Option<Vec<String>>,
}

pub fn list(db: &Connection) -> Result<Vec<Account>> {
    db.all(&select("ORDER BY username"), [], from_row)
}

pub fn account(db: &Connection, id: &str) -> Result<Account> {
    db.first(&select("WHERE id = ?"), [id], from_row)?.ok_or_else(|| Error::no_such("user"))
}

/// After a deactivation, the caller must stop the user's turns.
pub fn change(db: &Connection, id: &str, change: &AccountChange) -> Result<Account> {
    let user = User::load(db, id)?;
    let (admin, active) =
        (change.admin.unwrap_or(user.admin), change.active.unwrap_or(user.active));
    if active && db.exists("SELECT 1 FROM users WHERE id = ? AND deleted_by NOT NULL", [id])? {
        return Err(Error::Conflict("This account is being deleted.".into()));
    }
    if !(admin && active) && is_last_admin(db, &user)? {
        return Err(Error::Conflict(
            "This is the only active admin. Make someone else an admin first.".into(),
        ));
    }
    let username = match &change.username {
        Some(name) if users::canonical(name) != user.username => users::unused_name(db, name)?,
        _ => user.username,
    };
    db.run(
        "UPDATE users SET username = ?, admin = ?, active = ?, waiting = waiting AND ? WHERE id = ?",
        params![username, admin, active, change.active.is_none(), id],
    )?;
    if let Some(group_ids) = &change.groups {
        groups::set_for(db, id, group_ids)?;
    }
    if !active {
        logins::end_all(db, id)?;
    }
    if !(admin && active) {
        // Otherwise a former admin could come back through a link of their own.
        db.run("DELETE FROM invitations WHERE created_by = ?", [id])?;
    }
    account(db, id)
}

pub fn deactivate(db: &Connection, id: &str) -> Result<Account> {
    change(db, id, &AccountChange { active: Some(false), ..AccountChange::default() })
}

pub fn hold_for_approval(db: &Connection, id: &str) -> Result<()> {
    deactivate(db, id)?;
    db.run("UPDATE users SET waiting = 1 WHERE id = ?", [id]).map(drop)
}

/// Also ends every login and token, since the old password may be why it is being changed.
pub fn change_password(db: &Connection, id: &str, hash: &PasswordHash) -> Result<()> {
    users::store_password(db, id, hash)?;
    throttle::forget_browsers(db, id)?;
    logins::end_all(db, id)
}

/// Leaves this password as the only way in, since an intruder may have added any other.
pub fn reset(db: &Connection, id: &str, hash: &PasswordHash) -> Result<()> {
    let user = User::load(db, id)?;
    totp::remove(db, id)?;
    sso::disconnect(db, id)?;
    throttle::pardon(db, &user.username)?;
    change_password(db, id, hash)
}

/// From here on it cannot be reactivated.
pub fn begin_deletion(db: &Connection, id: &str, admin_id: &str) -> Result<()> {
    if User::load(db, id)?.active {
        return Err(Error::Conflict("The account was reactivated meanwhile, so it stays.".into()));
    }
    db.run("UPDATE users SET deleted_by = ? WHERE id = ?", [admin_id, id]).map(drop)
}

/// Each account whose deletion has begun, and who began it.
pub fn being_deleted(db: &Connection) -> Result<Vec<(String, String)>> {
    db.all("SELECT id, deleted_by FROM users WHERE deleted_by NOT NULL", [], |row| row.try_into())
}

/// Its chats must have been deleted.
pub fn delete(db: &Connection, id: &str) -> Result<()> {
    db.run("DELETE FROM users WHERE id = ?", [id]).map(drop)
}

pub(super) fn is_last_admin(db: &Connection, user: &User) -> Result<bool> {
    let others = "SELECT 1 FROM users WHERE admin AND active AND id != ?";
    Ok(user.admin && user.active && !db.exists(others, [&user.id])?)
}

fn select(rest: &'static str) -> String {
    format!(
        "SELECT {COLUMNS}, password_hash IS NOT NULL AS has_password,
             id IN (SELECT user_id FROM totp WHERE confirmed) AS has_totp,
             id IN (SELECT user_id FROM sso_identities) AS has_sso
         FROM users {rest}"
    )
}

fn from_row(row: &Row) -> rusqlite::Result<Account> {
    let User { id, username, admin, active, groups, created_at, .. } = User::from_row(row)?;
    Ok(Account {
        id,
        username,
        admin,
        active,
        waiting: row.get("waiting")?,
        groups,
        has_password: row.get("has_password")?,
        has_totp: row.get("has_totp")?,
        has_sso: row.get("has_sso")?,
        created_at,
    })
}
