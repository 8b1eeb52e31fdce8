//! Reads documents in the background: scans, which take too long for their upload to wait, and
//! after an upgrade those whose text an earlier release's readers gave.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use rusqlite::Connection;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use super::staging::{self, NewDocument};
use super::{documents, search};
use crate::base::error::{Error, Result};
use crate::base::shares::Shares;
use crate::exec::client::Execd;
use crate::store::db::{Db, Queries};

/// For what could not be read, as while execd is down.
const RETRY: Duration = Duration::from_secs(60);

static WORK: Notify = Notify::const_new();
/// A document is held in memory while it is read.
static READING: LazyLock<Shares> = LazyLock::new(|| Shares::new(3, 1));

struct Waiting {
    id: i64,
    project: String,
    name: String,
    created_at: i64,
    has_text: bool,
}

/// Call after listing a document in `project_rereads`.
pub(super) fn wake() {
    WORK.notify_one();
}

/// Each owner's documents are read one after another, and owners take turns.
pub async fn keep_reading(db: &Db, execd: &Execd) {
    let sql = "SELECT DISTINCT owner_id FROM project_rereads
               CROSS JOIN project_documents AS documents ON documents.id = document_id
               JOIN projects ON projects.id = project_id";
    let mut readers: HashMap<String, JoinHandle<_>> = HashMap::new();
    loop {
        let owners = db.read(|db| db.all(sql, [], |row| row.get(0))).await;
        readers.retain(|_, reader| !reader.is_finished());
        for owner in owners.unwrap_or_default() {
            readers.entry(owner).or_insert_with_key(|owner| {
                tokio::spawn(read_all_of(db.clone(), execd.clone(), owner.clone()))
            });
        }
        let _ = tokio::time::timeout(RETRY, WORK.notified()).await;
    }
}

async fn read_all_of(db: Db, execd: Execd, owner: String) -> Result<()> {
    let mut after = 0;
    loop {
        let (_share, id) = (READING.take(&owner).await?, owner.clone());
        let Some(next) = db.read(move |db| next_of(db, &id, after)).await? else { return Ok(()) };
        after = next.id;
        // After a failure it stays listed.
        let _ = read(&db, &execd, &owner, next).await;
    }
}

fn next_of(db: &Connection, owner: &str, after: i64) -> Result<Option<Waiting>> {
    db.first(
        "SELECT document_id, project_id, documents.name, documents.created_at, parts > 0
         FROM project_rereads CROSS JOIN project_documents AS documents ON documents.id = document_id
         CROSS JOIN projects ON projects.id = project_id
         WHERE owner_id = ? AND document_id > ? ORDER BY document_id",
        (owner, after),
        |row| {
            let (id, project, name, created_at, has_text) = row.try_into()?;
            Ok(Waiting { id, project, name, created_at, has_text })
        },
    )
}

async fn read(db: &Db, execd: &Execd, owner: &str, waiting: Waiting) -> Result<()> {
    let Waiting { id, project, name, created_at, has_text } = waiting;
    let contents = Bytes::from(db.read(move |db| documents::contents_of(db, id)).await?);
    let text = documents::text_of(execd, owner, &name, contents.clone(), usize::MAX).await?;
    if has_text && !matches!(text, Some(Ok(_))) {
        // The old text is better than none.
        let sql = "DELETE FROM project_rereads WHERE document_id = ?";
        return db.write(move |db| db.run(sql, [id])).await.map(drop);
    }
    let new = NewDocument { project, name, contents, text, created_at };
    staging::store(db, new, move |db| check_present(db, id)).await?;
    search::wake_indexer();
    Ok(())
}

/// Somebody may have replaced or deleted it meanwhile.
fn check_present(db: &Connection, id: i64) -> Result<()> {
    let sql = "SELECT 1 FROM project_documents WHERE id = ? AND project_id NOT NULL";
    db.exists(sql, [id])?.then_some(()).ok_or_else(|| Error::no_such("document"))
}
