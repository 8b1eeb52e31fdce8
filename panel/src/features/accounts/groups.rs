//! Named sets of users. A group's id stands for its members wherever users can be chosen.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::User;
use crate::base::error::{Error, Result};
use crate::base::fields::checked_line;
use crate::base::random;
use crate::base::text::{head, quoted};
use crate::store::db::{Json, Queries};

const MAX_GROUPS: u32 = 1000;
const MAX_NAME_CHARS: usize = 100;
const MAX_SSO_NAME_CHARS: usize = 500;

const SELECT: &str = "SELECT *,
    (SELECT json_group_array(user_id) FROM memberships WHERE group_id = groups.id) AS members
    FROM groups";

#[derive(Serialize, ToSchema)]
pub struct Group {
    pub id: String,
    pub name: String,
    /// The group at the sign-on provider that decides who is in this one.
    pub sso_name: Option<String>,
    /// User ids.
    pub members: Vec<String>,
}

/// What is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupChange {
    pub name: Option<String>,
    /// Empty for none.
    pub sso_name: Option<String>,
    pub members: Option<Vec<String>>,
}

pub fn list(db: &Connection) -> Result<Vec<Group>> {
    db.all(&format!("{SELECT} ORDER BY name"), [], from_row)
}

pub fn create(db: &Connection, new: &GroupChange) -> Result<Group> {
    if db.exists("SELECT 1 FROM groups LIMIT 1 OFFSET ?", [MAX_GROUPS - 1])? {
        return Err(Error::Conflict(format!("There are {MAX_GROUPS} groups. Delete one first.")));
    }
    let id = random::id();
    let name = unused_name(db, &id, new.name.as_deref().unwrap_or_default())?;
    db.run("INSERT INTO groups (id, name) VALUES (?, ?)", [&id, &name])?;
    change(db, &id, new)
}

pub fn change(db: &Connection, id: &str, change: &GroupChange) -> Result<Group> {
    load(db, id)?;
    if let Some(name) = &change.name {
        db.run("UPDATE groups SET name = ? WHERE id = ?", [&unused_name(db, id, name)?, id])?;
    }
    if let Some(name) = &change.sso_name {
        let name = Some(name).filter(|name| !name.trim().is_empty());
        let name = name.map(|name| checked_line("provider's group", name, MAX_SSO_NAME_CHARS));
        db.run("UPDATE groups SET sso_name = ? WHERE id = ?", params![name.transpose()?, id])?;
    }
    if let Some(members) = &change.members {
        db.run("DELETE FROM memberships WHERE group_id = ?", [id])?;
        members.iter().try_for_each(|user_id| join(db, user_id, id))?;
    }
    load(db, id)
}

/// What was open to this group alone is then open to nobody.
pub fn delete(db: &Connection, id: &str) -> Result<()> {
    load(db, id)?;
    db.run("DELETE FROM groups WHERE id = ?", [id]).map(drop)
}

pub fn join(db: &Connection, user_id: &str, group_id: &str) -> Result<()> {
    check_exists(db, group_id)?;
    if !db.exists("SELECT 1 FROM users WHERE id = ?", [user_id])? {
        return Err(Error::invalid("One of the chosen users does not exist. Choose again."));
    }
    db.run(
        "INSERT OR IGNORE INTO memberships (user_id, group_id) VALUES (?, ?)",
        [user_id, group_id],
    )
    .map(drop)
}

pub(super) fn check_exists(db: &Connection, id: &str) -> Result<()> {
    if db.exists("SELECT 1 FROM groups WHERE id = ?", [id])? {
        return Ok(());
    }
    Err(Error::invalid("One of the chosen groups does not exist. Choose again."))
}

pub(super) fn set_for(db: &Connection, user_id: &str, group_ids: &[String]) -> Result<()> {
    db.run("DELETE FROM memberships WHERE user_id = ?", [user_id])?;
    group_ids.iter().try_for_each(|group_id| join(db, user_id, group_id))
}

/// Follows the sign-on provider in the groups that are mapped to it, and leaves the others alone.
pub(super) fn follow_provider(db: &Connection, user_id: &str, claimed: &[String]) -> Result<()> {
    db.run(
        "DELETE FROM memberships
         WHERE user_id = ? AND group_id IN (SELECT id FROM groups WHERE sso_name IS NOT NULL)",
        [user_id],
    )?;
    db.run(
        "INSERT INTO memberships (user_id, group_id)
         SELECT ?, id FROM groups WHERE sso_name IN (SELECT value FROM json_each(?))",
        params![user_id, Json(claimed)],
    )
    .map(drop)
}

pub fn load(db: &Connection, id: &str) -> Result<Group> {
    db.first(&format!("{SELECT} WHERE id = ?"), [id], from_row)?
        .ok_or_else(|| Error::no_such("group"))
}

pub fn find_by_name(db: &Connection, name: &str) -> Result<Option<Group>> {
    db.first(&format!("{SELECT} WHERE name = ?"), [name.trim()], from_row)
}

/// The id of the user, or else of the group, that a name means when something is shared.
pub fn person_or_group(db: &Connection, name: &str) -> Result<(Option<String>, Option<String>)> {
    let user = User::find_by_name(db, name)?.map(|user| user.id);
    let group = find_by_name(db, name)?.map(|group| group.id);
    let name = quoted(head(name.trim(), MAX_NAME_CHARS));
    match (&user, &group) {
        (None, None) => Err(Error::Invalid(format!(
            "Nobody here has the username {name}, and no group that name. Check its spelling."
        ))),
        (Some(_), Some(_)) => Err(Error::Invalid(format!(
            "Both a person and a group have the name {name}. Ask an admin to rename one."
        ))),
        _ => Ok((user, group)),
    }
}

fn unused_name(db: &Connection, id: &str, name: &str) -> Result<String> {
    let name = checked_line("group's name", name, MAX_NAME_CHARS)?;
    if db.exists("SELECT 1 FROM groups WHERE name = ? AND id != ?", [&name, id])? {
        return Err(Error::Conflict(format!(
            "There is already a group {name}. Choose another name."
        )));
    }
    Ok(name)
}

fn from_row(row: &Row) -> rusqlite::Result<Group> {
    Ok(Group {
        id: row.get("id")?,
        name: row.get("name")?,
        sso_name: row.get("sso_name")?,
        members: row.get::<_, Json<_>>("members")?.0,
    })
}
