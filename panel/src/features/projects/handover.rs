//! What becomes of shared projects when their owner's account is deleted.

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::ProjectRole;
use crate::base::error::Result;
use crate::store::db::Queries;

/// A project that other people are in. It goes only to one of them, so nobody gains a way in.
#[derive(Serialize, ToSchema)]
pub struct Handover {
    pub id: String,
    pub name: String,
    pub heir_id: String,
    /// Who would own it: an active account before others, an editor before a viewer, then the oldest.
    pub heir: String,
}

pub fn planned(db: &Connection, owner_id: &str) -> Result<Vec<Handover>> {
    db.all(
        "SELECT projects.id, name, users.id, username FROM projects JOIN users ON users.id = (
             SELECT user_id FROM project_roles JOIN users ON users.id = user_id
             WHERE project_id = projects.id AND user_id != ?1
             ORDER BY active DESC, role = 'editor' DESC, users.created_at LIMIT 1)
         WHERE owner_id = ?1 ORDER BY name COLLATE NOCASE",
        [owner_id],
        |row| {
            let (id, name, heir_id, heir) = row.try_into()?;
            Ok(Handover { id, name, heir_id, heir })
        },
    )
}

pub fn carry_out(db: &Connection, owner_id: &str) -> Result<()> {
    for Handover { id, heir_id, .. } in planned(db, owner_id)? {
        db.run("UPDATE projects SET owner_id = ? WHERE id = ?", [&heir_id, &id])?;
        let leave = "DELETE FROM project_members WHERE project_id = ? AND user_id = ?";
        db.run(leave, [id.as_str(), owner_id])?;
        db.run(
            "REPLACE INTO project_members (project_id, user_id, group_id, role)
             VALUES (?, ?, NULL, ?)",
            params![id, heir_id, ProjectRole::Owner],
        )?;
    }
    Ok(())
}
