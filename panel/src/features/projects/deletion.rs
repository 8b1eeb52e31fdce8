//! Deletes a project in two steps: nobody can reach it, and then its documents go one at a time,
//! so that other people's writes get in between.

use rusqlite::Connection;

use super::{Membership, ProjectRole};
use crate::base::error::Result;
use crate::store::db::{Db, Queries};

/// Its chats stay with their owners.
pub async fn delete(db: &Db, owner: Membership) -> Result<()> {
    let project = owner.project_id().to_owned();
    let closed = db.write(move |db| {
        owner.require(db, ProjectRole::Owner)?;
        close(db, owner.project_id())
    });
    closed.await?;
    erase(db, project).await
}

pub async fn delete_all_of(db: &Db, owner_id: String) -> Result<()> {
    let closed = db.write(move |db| {
        let sql = "SELECT id FROM projects WHERE owner_id = ?";
        let owned: Vec<String> = db.all(sql, [owner_id], |row| row.get(0))?;
        owned.iter().try_for_each(|project| close(db, project))
    });
    closed.await?;
    finish_deletions(db).await
}

/// Of those that were cut off.
pub async fn finish_deletions(db: &Db) -> Result<()> {
    for project in db.read(half_deleted).await? {
        erase(db, project).await?;
    }
    Ok(())
}

/// For a copy of the database that nobody else uses. Returns whether there were any.
pub fn finish_deletions_in(copy: &Connection) -> Result<bool> {
    let projects = half_deleted(copy)?;
    for project in &projects {
        copy.run("DELETE FROM projects WHERE id = ?", [project])?;
    }
    Ok(!projects.is_empty())
}

fn half_deleted(db: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT id FROM projects
               WHERE NOT EXISTS (SELECT 1 FROM project_members WHERE project_id = projects.id)";
    db.all(sql, [], |row| row.get(0))
}

fn close(db: &Connection, project: &str) -> Result<()> {
    db.run("DELETE FROM project_members WHERE project_id = ?", [project]).map(drop)
}

async fn erase(db: &Db, project: String) -> Result<()> {
    let sql = "DELETE FROM project_documents
               WHERE id = (SELECT id FROM project_documents WHERE project_id = ? LIMIT 1)";
    let delete_a_document = |project: String| db.write(move |db| db.run(sql, [project]));
    while delete_a_document(project.clone()).await? > 0 {}
    db.write(move |db| db.run("DELETE FROM projects WHERE id = ?", [project])).await.map(drop)
}
