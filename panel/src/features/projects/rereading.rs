//! Reads anew, after an upgrade, the documents whose text an earlier release's readers gave.

use bytes::Bytes;
use rusqlite::Connection;

use super::staging::{self, NewDocument};
use super::{documents, search};
use crate::base::error::{Error, Result};
use crate::exec::client::Execd;
use crate::store::db::{Db, Queries};

/// What cannot be read now, as while execd is down, stays listed for the next call.
pub async fn reread_outdated(db: &Db, execd: &Execd) -> Result<()> {
    let sql = "SELECT document_id, documents.name, documents.created_at, project_id, owner_id
               FROM project_rereads
               CROSS JOIN project_documents AS documents ON documents.id = document_id
               JOIN projects ON projects.id = project_id";
    let outdated: Vec<(i64, String, i64, String, String)> =
        db.read(|db| db.all(sql, [], |row| row.try_into())).await?;
    for (id, name, created_at, project, owner) in outdated {
        let contents = db.read(move |db| documents::contents_of(db, id)).await;
        let Ok(contents) = contents.map(Bytes::from) else { continue };
        match documents::text_of(execd, &owner, &name, contents.clone()).await {
            Ok(text @ Ok(_)) => {
                let new = NewDocument { project, name, contents, text, created_at };
                let _ = staging::store(db, new, move |db| check_present(db, id)).await;
                search::wake_indexer();
            }
            // The old text is better than none.
            Ok(Err(_)) => {
                let sql = "DELETE FROM project_rereads WHERE document_id = ?";
                db.write(move |db| db.run(sql, [id])).await?;
            }
            Err(_) => {}
        }
    }
    Ok(())
}

/// Somebody may have replaced or deleted it meanwhile.
fn check_present(db: &Connection, id: i64) -> Result<()> {
    let sql = "SELECT 1 FROM project_documents WHERE id = ? AND project_id NOT NULL";
    db.exists(sql, [id])?.then_some(()).ok_or_else(|| Error::no_such("document"))
}
