//! Deletes documents in two steps: they leave their project at once, and their rows then go in pieces.

use rusqlite::{Connection, params};

use super::{Membership, ProjectRole};
use crate::base::clock::now_ms;
use crate::base::error::Result;
use crate::store::db::{Allowance, Db, Progress, Queries};

/// Each table with its bulky column.
const OF_DOCUMENTS: [(&str, &str); 4] = [
    ("project_chunks", "bytes"),
    ("project_signs", "signs"),
    ("project_vectors", "vectors"),
    ("project_passages", "text"),
];

/// Its chats stay with their owners.
pub async fn delete(db: &Db, owner: Membership) -> Result<()> {
    let project = owner.project_id().to_owned();
    let removed = db.write(move |db| {
        owner.require(db, ProjectRole::Owner)?;
        remove(db, owner.project_id())
    });
    removed.await?;
    finish_deletions(db, Some(project)).await
}

pub async fn delete_all_of(db: &Db, owner_id: String) -> Result<()> {
    let removed = db.write_in_pieces(move |db| {
        match db.value::<String>("SELECT id FROM projects WHERE owner_id = ?", [&owner_id])? {
            Some(project) => remove(db, &project).map(|()| Progress::More),
            None => Ok(Progress::Done),
        }
    });
    removed.await?;
    finish_deletions(db, None).await
}

fn remove(db: &Connection, project: &str) -> Result<()> {
    take_out(db, project, None)?;
    db.run("UPDATE loose_documents SET erase_at = 0 WHERE project_id = ?", [project])?;
    db.run("DELETE FROM projects WHERE id = ?", [project]).map(drop)
}

/// The document or folder of that name, or else every document. Returns how many there were.
pub(super) fn take_out(db: &Connection, project: &str, name: Option<&str>) -> Result<usize> {
    // "0" is the character after "/".
    db.run(
        "INSERT INTO loose_documents (document_id, project_id, erase_at)
         SELECT id, project_id, 0 FROM project_documents WHERE project_id = ?1
             AND (?2 IS NULL OR name = ?2 OR name > ?2 || '/' AND name < ?2 || '0')",
        params![project, name],
    )?;
    db.run(
        "UPDATE project_documents SET project_id = NULL WHERE project_id = ?1
             AND id IN (SELECT document_id FROM loose_documents WHERE project_id = ?1)",
        [project],
    )
}

/// At a start, when no upload can still be under way.
pub fn give_up_unfinished(db: &Connection) -> Result<()> {
    db.run("UPDATE loose_documents SET erase_at = 0 WHERE erase_at != 0", []).map(drop)
}

/// Erases what was taken out of one project or of any, and what an upload that was cut off has left.
pub async fn finish_deletions(db: &Db, project: Option<String>) -> Result<()> {
    let erased = db.write_in_pieces(move |db| {
        let sql = "SELECT document_id FROM loose_documents
                   WHERE erase_at <= ? AND project_id = ifnull(?, project_id)";
        let Some(id) = db.value::<i64>(sql, params![now_ms(), project])? else {
            return Ok(Progress::Done);
        };
        let mut allowance = Allowance::default();
        for table in OF_DOCUMENTS {
            if !allowance.delete(db, table, "document_id = ?", [id])? {
                return Ok(Progress::More);
            }
        }
        db.run("DELETE FROM project_documents WHERE id = ?", [id]).map(|_| Progress::More)
    });
    erased.await
}

/// For a copy of the database that nobody else uses. Returns whether there were any.
pub fn finish_deletions_in(copy: &Connection) -> Result<bool> {
    Ok(copy.run("DELETE FROM project_documents WHERE project_id IS NULL", [])? > 0)
}
