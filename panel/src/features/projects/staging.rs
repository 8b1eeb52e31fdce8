//! Stores a document in pieces while it is in no project, so that it can join one all at once.

use bytes::Bytes;
use rusqlite::{Connection, params};

use super::deletion;
use super::documents::{self, ProjectDocument};
use super::passages::Prepared;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::store::db::{Db, PIECE_BYTES, Progress, Queries};

/// After this, what a crash left half stored is erased.
const PATIENCE_MS: i64 = 30 * 60 * 1000;

pub(super) struct NewDocument {
    pub project: String,
    pub name: String,
    pub contents: Bytes,
    /// `None` leaves it to be read in the background. An error is why it has none.
    pub text: Option<Result<Prepared>>,
    pub created_at: i64,
}

impl NewDocument {
    /// Its id is still to come.
    pub fn describe(&self) -> ProjectDocument {
        let (parts, problem) = match &self.text {
            Some(Ok(text)) => (text.parts(), None),
            Some(Err(problem)) => (0, Some(problem.to_string())),
            None => (0, Some(still_reading().to_string())),
        };
        ProjectDocument {
            id: 0,
            name: self.name.clone(),
            size: self.contents.len() as u64,
            parts,
            problem,
            reading: self.text.is_none(),
            created_at: self.created_at,
        }
    }
}

fn still_reading() -> Error {
    Error::invalid("It is still being read by OCR, which takes a few seconds a page.")
}

/// Adds it or replaces the one of that name, all or nothing. `admit` is asked first, and again in
/// the transaction in which it joins. Returns its id.
pub(super) async fn store(
    db: &Db,
    new: NewDocument,
    admit: impl Fn(&Connection) -> Result<()> + Clone + Send + 'static,
) -> Result<i64> {
    let (project, may_begin) = (new.project.clone(), admit.clone());
    let begun = db.write(move |db| {
        may_begin(db)?;
        begin(db, &new).map(|id| (id, new))
    });
    let (id, mut new) = begun.await?;
    let mut chunks = 0;
    let stored = db.write_in_pieces(move |db| {
        if !new.contents.is_empty() {
            let chunk = new.contents.split_to(new.contents.len().min(PIECE_BYTES));
            let sql = "INSERT INTO project_chunks (document_id, position, bytes) VALUES (?, ?, ?)";
            db.run(sql, params![id, chunks, &chunk[..]])?;
            chunks += 1;
        } else if let Some(Ok(text)) = &mut new.text
            && !text.is_stored()
        {
            text.store_piece(db, &new.project, id, &new.name)?;
        } else {
            admit(db)?;
            return join(db, id, &new).map(|()| Progress::Done);
        }
        Ok(Progress::More)
    });
    let stored = stored.await;
    if stored.is_err() {
        let sql = "UPDATE loose_documents SET erase_at = 0 WHERE document_id = ?";
        let _ = db.write(move |db| db.run(sql, [id])).await;
    }
    // If this fails, the panel's tidying does it later.
    let _ = deletion::finish_deletions(db, Some(project)).await;
    stored.map(|()| id)
}

fn begin(db: &Connection, new: &NewDocument) -> Result<i64> {
    let ProjectDocument { name, size, parts, problem, created_at, .. } = new.describe();
    db.run(
        "INSERT INTO project_documents (name, size, parts, problem, created_at)
         VALUES (?, ?, ?, ?, ?)",
        params![name, size, parts, problem, created_at],
    )?;
    let id = db.last_insert_rowid();
    let sql = "INSERT INTO loose_documents (document_id, project_id, erase_at) VALUES (?, ?, ?)";
    db.run(sql, params![id, new.project, now_ms() + PATIENCE_MS]).map(|_| id)
}

fn join(db: &Connection, id: i64, new: &NewDocument) -> Result<()> {
    let sql = "DELETE FROM loose_documents WHERE document_id = ? AND erase_at > ?";
    if db.run(sql, [id, now_ms()])? == 0 {
        return Err(Error::internal("a document took too long to store"));
    }
    if new.text.is_none() {
        db.run("INSERT INTO project_rereads (document_id) VALUES (?)", [id])?;
    }
    documents::outdate_bundle(db, &new.project)?;
    deletion::take_out(db, &new.project, Some(&new.name))?;
    let sql = "UPDATE project_documents SET project_id = ? WHERE id = ?";
    db.run(sql, params![new.project, id]).map(drop)
}
