//! The database's format, which is its `user_version`, and the way up from an older one.

#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use crate::store::fulltext;

/// The first makes format 1 out of nothing; each later one makes the next format.
/// A step that has been released never changes. Steps may call `separated`, to index text.
pub const STEPS: &[&str] = &[include_str!("1.sql"), include_str!("2.sql")];

/// How long the copy from before an upgrade stays. It holds whatever has been deleted since.
const KEEP_SNAPSHOT: Duration = Duration::from_secs(24 * 60 * 60);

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
        tracing::info!(
            from = found,
            to = newest,
            ?snapshot,
            "upgrading the database; the copy stays for a day"
        );
    }
    // With foreign keys on, dropping a table to rebuild it would empty the tables that refer to it.
    // SQLite ignores this setting inside a transaction.
    connection.pragma_update(None, "foreign_keys", false)?;
    let taken = take_steps(connection, steps);
    connection.pragma_update(None, "foreign_keys", true)?;
    taken.context("upgrading it failed, so it is as it was")
}

fn take_steps(connection: &mut Connection, steps: &[&str]) -> Result<()> {
    connection.create_scalar_function("separated", 1, FunctionFlags::SQLITE_UTF8, |call| {
        Ok(fulltext::separated(&call.get::<String>(0)?))
    })?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got there first.
    for step in steps.iter().skip(of(&transaction)?) {
        transaction.execute_batch(step)?;
    }
    check_foreign_keys(&transaction)?;
    transaction.pragma_update(None, "user_version", steps.len())?;
    Ok(transaction.commit()?)
}

fn check_foreign_keys(connection: &Connection) -> Result<()> {
    let sql = r#"SELECT "table", parent FROM pragma_foreign_key_check"#;
    match connection.query_row(sql, [], |row| <(String, String)>::try_from(row)).optional()? {
        None => Ok(()),
        Some((table, parent)) => bail!(
            "a row of {table} refers to a row of {parent} that does not exist; \
             `PRAGMA foreign_key_check` in sqlite3 lists such rows"
        ),
    }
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

/// Removes the copies that upgrades left in the panel's state folder, once their time is up.
pub fn remove_old_snapshots(state: &Path) -> io::Result<()> {
    let prefix = format!("{}.format-", super::FILE);
    for entry in fs::read_dir(state)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(&prefix)
            && entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEEP_SNAPSHOT)
        {
            fs::remove_file(entry.path())?;
            tracing::info!(file = ?entry.path(), "removed the copy from before the upgrade");
        }
    }
    Ok(())
}
