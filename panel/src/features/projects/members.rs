//! Who may do what in a project. Being an admin counts for nothing here.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::features::accounts::groups;
use crate::store::db::{Queries, stored_as_text};

const MAX_MEMBERS: usize = 1000;

/// Each may do all that the one before may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProjectRole {
    /// Reads it and chats in it.
    Viewer,
    /// Changes its name, instructions and documents.
    Editor,
    /// Shares and deletes it.
    Owner,
}
stored_as_text!(ProjectRole);

/// Proof that a user is in a project. Everything that reads or changes one takes this.
#[derive(Clone, Debug)]
pub struct Membership {
    project_id: String,
    user_id: String,
    role: ProjectRole,
}

#[derive(Serialize, ToSchema)]
pub struct ProjectMember {
    pub id: String,
    pub username: String,
    pub role: ProjectRole,
}

impl Membership {
    /// The only constructor. A project that is not shared with the user looks like no project.
    pub fn check(db: &Connection, user_id: &str, project_id: &str) -> Result<Self> {
        let sql = "SELECT role FROM project_roles WHERE project_id = ? AND user_id = ?";
        let roles: Vec<ProjectRole> = db.all(sql, [project_id, user_id], |row| row.get(0))?;
        let role = roles.into_iter().max().ok_or_else(|| Error::no_such("project"))?;
        Ok(Self { project_id: project_id.to_owned(), user_id: user_id.to_owned(), role })
    }

    /// Reads the role anew, since a change may come long after its request began.
    pub fn require(&self, db: &Connection, needed: ProjectRole) -> Result<()> {
        if Self::check(db, &self.user_id, &self.project_id)?.role >= needed {
            return Ok(());
        }
        Err(Error::Forbidden(match needed {
            ProjectRole::Owner => "Only the project's owner can do this.".into(),
            _ => "You can only view this project. Ask its owner to make you an editor.".into(),
        }))
    }

    pub fn project_id(&self) -> &str {
        &self.project_id
    }

    pub fn user_id(&self) -> &str {
        &self.user_id
    }

    pub fn role(&self) -> ProjectRole {
        self.role
    }
}

/// People and groups. The owner comes first.
pub fn list(db: &Connection, member: &Membership) -> Result<Vec<ProjectMember>> {
    db.all(
        "SELECT ifnull(user_id, group_id), ifnull(username, name), role FROM project_members
         LEFT JOIN users ON users.id = user_id LEFT JOIN groups ON groups.id = group_id
         WHERE project_id = ? ORDER BY role != 'owner', group_id IS NULL, 2",
        [member.project_id()],
        |row| Ok(ProjectMember { id: row.get(0)?, username: row.get(1)?, role: row.get(2)? }),
    )
}

/// The groups through which the member is in the project. They cannot leave it while in one.
pub fn groups_of(db: &Connection, member: &Membership) -> Result<Vec<String>> {
    db.all(
        "SELECT name FROM project_members JOIN memberships USING (group_id)
         JOIN groups ON groups.id = group_id
         WHERE project_id = ? AND memberships.user_id = ? ORDER BY name",
        [member.project_id(), member.user_id()],
        |row| row.get(0),
    )
}

/// Adds a person or a group, or changes their role.
pub fn share(db: &Connection, owner: &Membership, name: &str, role: ProjectRole) -> Result<()> {
    owner.require(db, ProjectRole::Owner)?;
    let (user, group) = groups::person_or_group(db, name)?;
    if role == ProjectRole::Owner || user.as_ref() == Some(&owner.user_id) {
        return Err(Error::invalid(
            "You stay this project's owner. Share it with others as viewers or editors.",
        ));
    }
    let sql =
        "REPLACE INTO project_members (project_id, user_id, group_id, role) VALUES (?, ?, ?, ?)";
    db.run(sql, params![owner.project_id, user, group, role])?;
    if list(db, owner)?.len() > MAX_MEMBERS {
        return Err(Error::Invalid(format!(
            "A project can have {MAX_MEMBERS} people and groups. Remove someone first."
        )));
    }
    Ok(())
}

/// As viewers, which includes accounts that are made later.
pub fn share_with_everyone(db: &Connection, owner: &Membership, everyone: bool) -> Result<()> {
    owner.require(db, ProjectRole::Owner)?;
    db.run("UPDATE projects SET everyone = ? WHERE id = ?", params![everyone, owner.project_id])
        .map(drop)
}

pub(super) fn add_owner(db: &Connection, project: &str, user: &str) -> Result<()> {
    let sql = "INSERT INTO project_members (project_id, user_id, group_id, role)
        VALUES (?, ?, NULL, ?)";
    db.run(sql, params![project, user, ProjectRole::Owner]).map(drop)
}

/// The owner removes anyone else or a group, and anyone else may leave.
pub fn remove(db: &Connection, member: &Membership, id: &str) -> Result<()> {
    if id != member.user_id {
        member.require(db, ProjectRole::Owner)?;
    } else if member.role == ProjectRole::Owner {
        return Err(Error::invalid("The owner cannot leave a project. Delete it instead."));
    }
    let sql = "DELETE FROM project_members WHERE project_id = ? AND ? IN (user_id, group_id)";
    match db.run(sql, [member.project_id(), id])? {
        0 if id == member.user_id => Err(Error::invalid(
            "This project is shared with a group that you are in, so you cannot leave it alone.",
        )),
        0 => Err(Error::no_such("member")),
        _ => Ok(()),
    }
}

/// Whether anyone else may read it.
pub fn has_others(db: &Connection, member: &Membership) -> Result<bool> {
    let sql = "SELECT 1 FROM project_roles WHERE project_id = ? AND user_id != ?";
    db.exists(sql, [&member.project_id, &member.user_id])
}
