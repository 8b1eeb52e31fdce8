//! A private copy of `webui.db`. SQLite would write beside the original even to read it.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Row};
use serde_json::Value;

use crate::base::error::Error;
use crate::ops::import::folder::{Facts, Folder};

/// The newest changes may be in a log, and nowhere else.
const FILES: [&str; 3] = ["webui.db", "webui.db-wal", "webui.db-journal"];

pub struct Database(Connection);

impl Database {
    /// The copy is made in `scratch`, and has no name by the time that this returns.
    pub fn open(folder: &mut Folder, scratch: &Path) -> Result<Self> {
        // Left by an import that was killed while it copied.
        let _ = fs::remove_dir_all(scratch);
        fs::create_dir(scratch).with_context(|| format!("cannot create {}", scratch.display()))?;
        let opened = copy(folder, scratch).and_then(|()| {
            let unreadable = "webui.db is not a database of Open WebUI's that can be read";
            connect(&scratch.join(FILES[0])).context(unreadable)
        });
        fs::remove_dir_all(scratch)?;
        opened.map(Self)
    }

    pub fn count(&self, table: &'static str) -> Result<u64> {
        Ok(self.0.query_row(&format!("SELECT count(*) FROM \"{table}\""), [], |row| row.get(0))?)
    }

    /// The row after the one numbered `after`, with its own number. A table that this version of
    /// Open WebUI lacks has none.
    pub fn next(&self, table: &'static str, after: i64) -> Result<Option<(i64, Value)>> {
        let sql =
            format!("SELECT rowid, * FROM \"{table}\" WHERE rowid > ? ORDER BY rowid LIMIT 1");
        self.select(table, &sql, [after])
    }

    /// `null` if there is none.
    pub fn by_id(&self, table: &'static str, id: &str) -> Result<Value> {
        let row =
            self.select(table, &format!("SELECT rowid, * FROM \"{table}\" WHERE id = ?"), [id])?;
        Ok(row.unwrap_or_default().1)
    }

    fn select(
        &self,
        table: &str,
        sql: &str,
        params: impl rusqlite::Params,
    ) -> Result<Option<(i64, Value)>> {
        if !self.0.table_exists(None, table)? {
            return Ok(None);
        }
        let row =
            self.0.prepare_cached(sql)?.query_row(params, |row| Ok((row.get(0)?, as_json(row)?)));
        row.optional().with_context(|| format!("cannot read the table {table} of webui.db"))
    }
}

/// Columns come and go between versions, and this way a missing one reads as `null`.
fn as_json(row: &Row) -> rusqlite::Result<Value> {
    let field = |(index, name): (usize, &str)| {
        let value = match row.get_ref(index)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => number.into(),
            ValueRef::Real(number) => number.into(),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
        };
        Ok((name.to_owned(), value))
    };
    row.as_ref().column_names().enumerate().map(field).collect()
}

fn copy(folder: &mut Folder, scratch: &Path) -> Result<()> {
    let before = survey(folder)?;
    ensure!(
        before[0].is_some(),
        "the folder has no webui.db; name Open WebUI's data folder, which has"
    );
    for (name, _) in FILES.iter().zip(&before).filter(|(_, facts)| facts.is_some()) {
        let mut copy = File::create_new(scratch.join(name))?;
        for chunk in folder.open(name, true)?.1 {
            copy.write_all(&chunk?)
                .with_context(|| format!("cannot copy {name} to {}", scratch.display()))?;
        }
    }
    ensure!(
        survey(folder)? == before,
        "webui.db changed while it was read; stop Open WebUI and try again"
    );
    Ok(())
}

fn survey(folder: &mut Folder) -> Result<Vec<Option<Facts>>> {
    let facts = |name| match folder.open(name, false) {
        Err(Error::NotFound(_)) => Ok(None),
        found => Ok(Some(found?.0)),
    };
    FILES.into_iter().map(facts).collect()
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    // Leaving WAL mode folds the log in, after which the one open file is all that SQLite needs.
    connection.execute_batch(
        "PRAGMA trusted_schema = OFF; PRAGMA journal_mode = DELETE; PRAGMA query_only = ON;
         BEGIN; SELECT user.email, auth.password, chat.chat FROM user, auth, chat LIMIT 0;",
    )?;
    Ok(connection)
}
