//! Who may do what in a project. Being an admin counts for nothing here.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::accounts::User;
use crate::db::{Queries, stored_as_text};
use crate::error::{Error, Result};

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
        let role = db.value(
            "SELECT role FROM project_members WHERE project_id = ? AND user_id = ?",
            [project_id, user_id],
        )?;
        let role = role.ok_or_else(|| Error::no_such("project"))?;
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

/// The owner comes first.
pub fn list(db: &Connection, member: &Membership) -> Result<Vec<ProjectMember>> {
    db.all(
        "SELECT users.id, username, role FROM project_members JOIN users ON users.id = user_id
         WHERE project_id = ? ORDER BY role != 'owner', username",
        [member.project_id()],
        |row| Ok(ProjectMember { id: row.get(0)?, username: row.get(1)?, role: row.get(2)? }),
    )
}

/// Adds a person, or changes their role.
pub fn share(db: &Connection, owner: &Membership, username: &str, role: ProjectRole) -> Result<()> {
    owner.require(db, ProjectRole::Owner)?;
    let user = User::find_by_name(db, username)?
        .ok_or_else(|| Error::invalid("Nobody here has that username. Check its spelling."))?;
    if role == ProjectRole::Owner || user.id == owner.user_id {
        return Err(Error::invalid(
            "You stay this project's owner. Share it with others as viewers or editors.",
        ));
    }
    insert(db, &owner.project_id, &user.id, role)?;
    if list(db, owner)?.len() > MAX_MEMBERS {
        return Err(Error::Invalid(format!(
            "A project can have {MAX_MEMBERS} people. Remove someone first."
        )));
    }
    Ok(())
}

pub(super) fn insert(db: &Connection, project: &str, user: &str, role: ProjectRole) -> Result<()> {
    db.run("REPLACE INTO project_members VALUES (?, ?, ?)", params![project, user, role]).map(drop)
}

/// The owner removes anyone else, and anyone else may leave.
pub fn remove(db: &Connection, member: &Membership, user_id: &str) -> Result<()> {
    if user_id != member.user_id {
        member.require(db, ProjectRole::Owner)?;
    } else if member.role == ProjectRole::Owner {
        return Err(Error::invalid("The owner cannot leave a project. Delete it instead."));
    }
    let sql = "DELETE FROM project_members WHERE project_id = ? AND user_id = ?";
    match db.run(sql, [member.project_id(), user_id])? {
        0 => Err(Error::no_such("member")),
        _ => Ok(()),
    }
}
