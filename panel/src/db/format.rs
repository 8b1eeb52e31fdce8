//! The database's format, which is its `user_version`, and the way up from an older one.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};

/// The first makes format 1 out of nothing; each later one makes the next format.
pub const STEPS: &[&str] = &[include_str!("schema.sql")];

pub fn of(connection: &Connection) -> rusqlite::Result<usize> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// Takes every step that the database at `path` lacks, all or nothing, after copying it.
pub fn upgrade(connection: &mut Connection, path: &Path, steps: &[&str]) -> Result<()> {
    let (found, newest) = (of(connection)?, steps.len());
    // Closing would otherwise fold a newer release's log into its file.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, found > newest)?;
    ensure!(
        found <= newest,
        "it has format {found} and this Bulkhead reads up to {newest}; install the newer release again"
    );
    connection.pragma_update(None, "journal_mode", "WAL")?;
    if found == newest {
        return Ok(());
    }
    if found > 0 {
        let snapshot = path.with_added_extension(format!("format-{found}"));
        keep_snapshot(connection, &snapshot)
            .with_context(|| format!("cannot copy it to {} first", snapshot.display()))?;
        tracing::info!(from = found, to = newest, ?snapshot, "upgrading the database");
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got there first.
    for step in steps.iter().skip(of(&transaction)?) {
        transaction.execute_batch(step).context("upgrading it failed, so it is as it was")?;
    }
    transaction.pragma_update(None, "user_version", newest)?;
    Ok(transaction.commit()?)
}

/// Makes a compact copy of one moment, without holding up writers. `path` must be new.
pub fn copy_into(connection: &Connection, path: &Path) -> Result<()> {
    connection.execute("VACUUM INTO ?", [path.to_str().context("its name is not UTF-8")?])?;
    Ok(())
}

fn keep_snapshot(connection: &Connection, path: &Path) -> Result<()> {
    let partial = path.with_added_extension("partial");
    File::create(&partial)?;
    copy_into(connection, &partial).inspect_err(|_| drop(fs::remove_file(&partial)))?;
    File::open(&partial)?.sync_all()?;
    fs::rename(partial, path)?;
    Ok(File::open(path.with_file_name("."))?.sync_all()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('old')";
    const SECOND: &str = "UPDATE notes SET text = 'new'";

    fn open(path: &Path, steps: &[&str]) -> Result<()> {
        upgrade(&mut Connection::open(path)?, path, steps)
    }

    fn state(path: &Path) -> (usize, String) {
        let db = Connection::open(path).unwrap();
        (of(&db).unwrap(), db.query_one("SELECT text FROM notes", [], |row| row.get(0)).unwrap())
    }

    #[test]
    fn an_upgrade_copies_the_database_first_and_is_all_or_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (path, snapshot) = (folder.path().join("a.db"), folder.path().join("a.db.format-1"));
        open(&path, &[FIRST]).unwrap();
        assert!(!snapshot.exists());

        assert!(open(&path, &[FIRST, SECOND, "not SQL"]).is_err());
        assert_eq!(state(&path), (1, "old".into()));
        open(&path, &[FIRST, SECOND]).unwrap();
        assert_eq!((state(&path), state(&snapshot)), ((2, "new".into()), (1, "old".into())));
    }

    #[test]
    fn without_its_copy_there_is_no_upgrade() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.db");
        open(&path, &[FIRST]).unwrap();
        fs::create_dir(folder.path().join("a.db.format-1")).unwrap();
        assert!(open(&path, &[FIRST, SECOND]).unwrap_err().to_string().contains("cannot copy it"));
        assert_eq!(state(&path), (1, "old".into()));
    }

    #[test]
    fn a_newer_database_is_refused_untouched_even_after_a_crash() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.db");
        let mut newer = Connection::open(&path).unwrap();
        upgrade(&mut newer, &path, &[FIRST, SECOND]).unwrap();
        newer.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
        drop(newer);

        let files = || ["a.db", "a.db-wal"].map(|name| fs::read(folder.path().join(name)).unwrap());
        let before = files();
        assert!(open(&path, &[FIRST]).unwrap_err().to_string().contains("format 2"));
        assert!(files() == before);
    }
}
