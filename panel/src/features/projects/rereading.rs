//! Reads anew, after an upgrade, the documents whose text an earlier release's readers gave.

use rusqlite::{Connection, params};

use super::documents::{self, ProjectDocument};
use super::passages::Prepared;
use super::search;
use crate::base::error::Result;
use crate::exec::client::Execd;
use crate::store::db::{Db, Queries};

/// What cannot be read now, as while execd is down, stays listed for the next call.
pub async fn reread_outdated(db: &Db, execd: &Execd) -> Result<()> {
    let sql = "SELECT document_id, documents.name, project_id, owner_id FROM project_rereads
               CROSS JOIN project_documents AS documents ON documents.id = document_id
               JOIN projects ON projects.id = project_id";
    let outdated: Vec<(i64, String, String, String)> =
        db.read(|db| db.all(sql, [], |row| row.try_into())).await?;
    for (id, name, project, owner) in outdated {
        let Ok(contents) = db.read(move |db| documents::contents_of(db, id)).await else {
            continue;
        };
        if let Ok(text) = documents::text_of(execd, &owner, &name, contents.into()).await {
            db.write(move |db| replace_text(db, &project, id, text)).await?;
            search::wake_indexer();
        }
    }
    Ok(())
}

fn replace_text(db: &Connection, project: &str, id: i64, text: Result<Prepared>) -> Result<()> {
    let is_listed = db.run("DELETE FROM project_rereads WHERE document_id = ?", [id])? > 0;
    // The old text is better than none.
    let Some(text) = text.ok().filter(|_| is_listed) else { return Ok(()) };
    db.run("DELETE FROM project_indexing WHERE document_id = ?", [id])?;
    db.run("DELETE FROM project_passages WHERE document_id = ?", [id])?;
    let document = db.first(
        "UPDATE project_documents SET parts = ?, problem = NULL WHERE id = ?
         RETURNING id, name, size, parts, problem, created_at",
        params![text.parts(), id],
        ProjectDocument::from_row,
    )?;
    document.map_or(Ok(()), |document| text.store(db, project, &document))
}
