//! SQLite off the async runtime: one writer thread and a few pooled readers.

mod column;
mod erasure;
mod format;
mod pieces;
mod readers;
mod writer;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
pub(crate) use column::stored_as_text;
pub use column::{Json, Queries};
pub use erasure::purge_indexes_of;
pub use format::{copy_into, remove_old_snapshots};
pub use pieces::{Allowance, PIECE_BYTES, PIECE_TEXT_BYTES, Progress};
use readers::Readers;
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use tokio::sync::oneshot;
use writer::{Lane, Writer};

use crate::base::error::{Error, Result};

/// In the panel's state folder.
pub const FILE: &str = "bulkhead.db";

#[derive(Clone)]
pub struct Db {
    writer: Writer,
    readers: Arc<Readers>,
}

impl Db {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let mut connection =
            connect(path).with_context(|| format!("cannot open {}", path.display()))?;
        format::upgrade(&mut connection, path, format::STEPS)
            .with_context(|| format!("cannot use {}", path.display()))?;
        Self::over(connection, path)
    }

    /// See `connect_beside_panel`.
    pub fn beside_panel(state: &Path) -> anyhow::Result<Self> {
        let path = state.join(FILE);
        Self::over(connect_beside_panel(&path)?, &path)
    }

    fn over(connection: Connection, path: &Path) -> anyhow::Result<Self> {
        Ok(Self { writer: Writer::start(connection)?, readers: Readers::new(path) })
    }

    pub fn path(&self) -> &Path {
        &self.readers.path
    }

    /// Runs `work` on one consistent snapshot.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = oneshot::channel();
        self.readers.clone().run(Box::new(move |db| drop(sender.send(work(db))))).await?;
        result.await.map_err(Error::internal)?
    }

    /// Runs `work` all or nothing; the future is ready once that is on disk.
    /// Writes happen in the order of these calls, whether or not they are awaited.
    /// Everyone waits for `work`, so what grows with a user's data goes to `write_in_pieces`.
    pub fn write<T, W>(&self, work: W) -> impl Future<Output = Result<T>> + Send + use<T, W>
    where
        T: Send + 'static,
        W: FnOnce(&Connection) -> Result<T> + Send + 'static,
    {
        self.writer.submit(Lane::Writes, |db, load| load.measure(db, work))
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    // Otherwise SQLite plans a statement again whenever a value might suit a partial index.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.set_prepared_statement_cache_capacity(128);
    connection.execute_batch(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
         PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16777216;",
    )?;
    Ok(connection)
}

/// For a command that must leave the format alone, since an older panel may be running.
pub fn connect_beside_panel(path: &Path) -> anyhow::Result<Connection> {
    path.metadata()
        .with_context(|| format!("cannot open {}; start Bulkhead first", path.display()))?;
    let connection = connect(path)?;
    let is_ours = format::of(&connection)? == format::STEPS.len();
    // Closing would otherwise fold the other release's log into its file.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !is_ours)?;
    ensure!(
        is_ours,
        "{} is of another release; restart the panel, and use the same release's command",
        path.display()
    );
    Ok(connection)
}

/// Checks a database that came out of a backup, and brings it to the present format.
pub fn connect_restored(path: &Path) -> anyhow::Result<Connection> {
    let checked = || {
        let mut connection = connect(path)?;
        ensure!(format::of(&connection)? > 0, "it is not Bulkhead's");
        format::upgrade(&mut connection, path, format::STEPS)?;
        let verdict: String = connection.query_row("PRAGMA quick_check", [], |row| row.get(0))?;
        ensure!(verdict == "ok", "it is damaged: {verdict}");
        Ok(connection)
    };
    checked().context("its database cannot be used")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failed_write_is_undone_and_spares_its_neighbours() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(&folder.path().join("db")).unwrap();
        let insert = |id: &'static str, succeed: bool| {
            db.write(move |db| {
                db.run("INSERT INTO doomed_workspaces (id, user_id) VALUES (?, 'user')", [id])?;
                if succeed { Ok(()) } else { Err(Error::invalid("no")) }
            })
        };
        let (a, b, c) = tokio::join!(insert("a", true), insert("b", false), insert("c", true));
        assert!(a.is_ok() && b.is_err() && c.is_ok());
        let sql = "SELECT id FROM doomed_workspaces ORDER BY id";
        let ids: Vec<String> = db.read(|db| db.all(sql, [], |row| row.get(0))).await.unwrap();
        assert_eq!(ids, ["a", "c"]);
    }
}
