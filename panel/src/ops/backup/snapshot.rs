//! A copy of the running database that holds no trace of a temporary chat, or of deleted text.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nix::sys::statvfs::statvfs;
use rusqlite::Connection;

use crate::features::projects::deletion;
use crate::store::db::{self, Queries};

/// What the running panel must still have once the copies are made.
const SPARE_BYTES: u64 = 256 << 20;

/// A folder in the panel's state for the copies that a backup or a restore works on.
pub struct Scratch(PathBuf);

impl Scratch {
    /// Removes what a run that was killed has left there.
    pub fn new(folder: PathBuf) -> Result<Self> {
        drop(Self(folder.clone()));
        fs::create_dir(&folder)?;
        Ok(Self(folder))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Returns the copy's path.
pub fn take(live: &Connection, scratch: &Scratch) -> Result<PathBuf> {
    check_room(live, &scratch.0)?;
    let (whole, clean) = (scratch.file("whole.db"), scratch.file("clean.db"));
    db::copy_into(live, &whole)?;
    let copy = Connection::open(&whole)?;
    copy.execute_batch(
        "PRAGMA foreign_keys = ON; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
    )?;
    // These would outlast their chat.
    copy.run(
        "DELETE FROM connections WHERE subject IN (SELECT id FROM chats WHERE temporary)",
        [],
    )?;
    let had_temporary = copy.run("DELETE FROM chats WHERE temporary", [])? > 0;
    let had_projects = deletion::finish_deletions_in(&copy)?;
    if !db::purge_indexes_of(&copy)? && !had_temporary && !had_projects {
        return Ok(whole);
    }
    // Deleted rows leave traces in the gaps of pages. A second copy takes only the living ones.
    db::copy_into(&copy, &clean)?;
    fs::remove_file(whole)?;
    Ok(clean)
}

fn check_room(live: &Connection, folder: &Path) -> Result<()> {
    let sql = "SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let needed = 2 * live.value::<u64>(sql, [])?.unwrap_or(0) + SPARE_BYTES;
    let disk = statvfs(folder)?;
    ensure!(
        disk.blocks_available().saturating_mul(disk.fragment_size()) >= needed,
        "copying the database needs {} MiB free in {}; make room there",
        needed >> 20,
        folder.display()
    );
    Ok(())
}
