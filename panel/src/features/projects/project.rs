//! The `projects` table.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Membership, ProjectRole, members};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::fields::{MAX_INSTRUCTION_CHARS, check_length, checked_line};
use crate::base::random;
use crate::store::db::Queries;

pub const MAX_NAME_CHARS: usize = 100;
const MAX_OWNED: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Project {
    pub id: String,
    pub name: String,
    pub instructions: String,
    /// Counts changes to the instructions.
    pub revision: u64,
    /// Every account may view it.
    pub everyone: bool,
    /// Yours.
    pub role: ProjectRole,
}

#[derive(Serialize, ToSchema)]
pub struct ProjectSummary {
    pub id: String,
    pub name: String,
    /// Yours.
    pub role: ProjectRole,
    pub owner: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectEdit {
    pub name: Option<String>,
    pub instructions: Option<String>,
    /// If given, the edit is refused when someone has changed the instructions since.
    pub revision: Option<u64>,
}

impl Project {
    pub fn create(db: &Connection, user_id: &str, new: &ProjectEdit) -> Result<Membership> {
        let owned = db.value("SELECT count(*) FROM projects WHERE owner_id = ?", [user_id])?;
        if owned >= Some(MAX_OWNED) {
            return Err(Error::Invalid(format!(
                "You can own {MAX_OWNED} projects. Delete one that you no longer need."
            )));
        }
        let name = checked_line("name", new.name.as_deref().unwrap_or_default(), MAX_NAME_CHARS)?;
        let id = random::id();
        db.run(
            "INSERT INTO projects (id, owner_id, name, bundle_id, created_at) VALUES (?, ?, ?, ?, ?)",
            params![id, user_id, name, random::id(), now_ms()],
        )?;
        members::add_owner(db, &id, user_id)?;
        let owner = Membership::check(db, user_id, &id)?;
        Self::edit(db, &owner, new).map(|()| owner)
    }

    pub fn load(db: &Connection, member: &Membership) -> Result<Self> {
        let sql = "SELECT id, name, instructions, revision, everyone FROM projects WHERE id = ?";
        let project = db.first(sql, [member.project_id()], |row| {
            let (id, name, instructions, revision, everyone) = row.try_into()?;
            Ok(Self { id, name, instructions, revision, everyone, role: member.role() })
        })?;
        project.ok_or_else(|| Error::no_such("project"))
    }

    pub fn edit(db: &Connection, member: &Membership, edit: &ProjectEdit) -> Result<()> {
        member.require(db, ProjectRole::Editor)?;
        let current = Self::load(db, member)?;
        if edit.revision.is_some_and(|revision| revision != current.revision) {
            return Err(Error::Conflict(
                "Someone else changed the instructions meanwhile, so yours were not saved. Copy \
                 your text, then open them again."
                    .into(),
            ));
        }
        let name =
            checked_line("name", edit.name.as_ref().unwrap_or(&current.name), MAX_NAME_CHARS)?;
        let instructions = edit.instructions.as_ref().unwrap_or(&current.instructions);
        check_length("instructions", instructions, MAX_INSTRUCTION_CHARS)?;
        db.run(
            "UPDATE projects SET name = ?1, revision = revision + (instructions != ?2), instructions = ?2
             WHERE id = ?3",
            [&name, instructions, member.project_id()],
        )
        .map(drop)
    }
}

/// The user's own projects, then those shared with them, by name.
pub fn list(db: &Connection, user_id: &str) -> Result<Vec<ProjectSummary>> {
    db.all(
        "SELECT id, name, (SELECT username FROM users WHERE users.id = owner_id) FROM projects
         WHERE id IN (SELECT project_id FROM project_roles WHERE user_id = ?1)
         ORDER BY owner_id != ?1, name COLLATE NOCASE",
        [user_id],
        |row| <(String, _, _)>::try_from(row),
    )?
    .into_iter()
    .map(|(id, name, owner)| {
        let role = Membership::check(db, user_id, &id)?.role();
        Ok(ProjectSummary { id, name, role, owner })
    })
    .collect()
}
