//! Removes what deleted rows leave behind. `secure_delete` overwrites the rows themselves, but their
//! words stay in the full-text indexes, and their old pages in the write-ahead log.
//!
//! An index forgets a row only when it is rewritten. FTS5's own `secure-delete` spares that, but
//! costs as much for one row as a rewrite does for 400. So deletions share a rewrite, which waits
//! the longer the larger the database is, and thereby takes a fixed, small part of the writer's time.

use std::time::Duration;

use rusqlite::{Connection, params};

use super::{Db, Queries, connect};
use crate::base::clock::now_ms;
use crate::base::error::Result;

const WAIT_MS_PER_MIB: i64 = 2000;
const MAX_WAIT_MS: i64 = 12 * 60 * 60 * 1000;
/// Other writes get in after this many pages of a rewrite.
const STEP_PAGES: i64 = 200;
/// Writes wait for as long as emptying the log waits for readers, so it makes several short tries.
const READERS_PATIENCE: Duration = Duration::from_millis(10);
const SCRUB_TRIES: usize = 10;
/// FTS5 notes the deleted rows of each segment in pages that have ids from here on.
const FIRST_TOMBSTONE_PAGE: i64 = 1 << 53;

/// The rewriting of one index, which `unpurged_indexes` lists from a deletion until that is done.
struct Purge {
    index: String,
    deletions: i64,
    began: i64,
    /// The tombstone pages that were there at the start, and still are.
    tombstones: Vec<i64>,
    is_merging: bool,
}

impl Purge {
    fn of_all_listed(db: &Connection, waited_ms: i64) -> Result<Vec<Self>> {
        let sql = "SELECT name, deletions FROM unpurged_indexes WHERE abs(? - since) >= ?";
        let began = now_ms();
        let listed: Vec<(String, i64)> = db.all(sql, [began, waited_ms], |row| row.try_into())?;
        let purges = listed.into_iter().map(|(index, deletions)| {
            let tombstones = tombstone_pages(db, &index)?;
            Ok(Self { index, deletions, began, tombstones, is_merging: false })
        });
        purges.collect()
    }

    /// Returns what is left to do.
    fn step(mut self, db: &Connection) -> Result<Option<Self>> {
        let (index, present) = (&self.index, tombstone_pages(db, &self.index)?);
        self.tombstones.retain(|page| present.binary_search(page).is_ok());
        if self.tombstones.is_empty() {
            // What was deleted meanwhile waits for the next rewrite.
            let sql = "DELETE FROM unpurged_indexes WHERE name = ? AND deletions = ?";
            db.run(sql, params![index, self.deletions])?;
            let sql = "UPDATE unpurged_indexes SET since = ? WHERE name = ?";
            return db.run(sql, params![self.began, index]).map(|_| None);
        }
        // A negative count begins to merge every segment, and a positive one goes on with that.
        let pages = if self.is_merging { STEP_PAGES } else { -STEP_PAGES };
        let before = db.total_changes();
        db.run(&format!("INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)"), [pages])?;
        self.is_merging = db.total_changes() - before >= STEP_PAGES.unsigned_abs();
        Ok(Some(self))
    }
}

fn tombstone_pages(db: &Connection, index: &str) -> Result<Vec<i64>> {
    let sql = format!("SELECT id FROM {index}_data WHERE id >= ? ORDER BY id");
    db.all(&sql, [FIRST_TOMBSTONE_PAGE], |row| row.get(0))
}

/// For a copy that nobody else uses. Returns whether any index held deleted words.
pub fn purge_indexes_of(copy: &Connection) -> Result<bool> {
    let purges = Purge::of_all_listed(copy, 0)?;
    let any = !purges.is_empty();
    for mut purge in purges {
        while let Some(rest) = purge.step(copy)? {
            purge = rest;
        }
    }
    Ok(any)
}

impl Db {
    /// Rewrites the indexes whose deletions have waited long enough. Call it every few seconds.
    pub async fn purge_due_indexes(&self) -> Result<()> {
        let sql = "SELECT page_count * page_size >> 20 FROM pragma_page_count, pragma_page_size";
        let mib: i64 = self.read(|db| db.value(sql, [])).await?.unwrap_or(0);
        self.purge_indexes((mib * WAIT_MS_PER_MIB).min(MAX_WAIT_MS)).await
    }

    /// Rewrites the indexes that have held deleted words for `waited_ms`. It may be cut off.
    pub async fn purge_indexes(&self, waited_ms: i64) -> Result<()> {
        for mut purge in self.read(move |db| Purge::of_all_listed(db, waited_ms)).await? {
            while let Some(rest) = self.write_piece(|db| purge.step(db)).await? {
                purge = rest;
            }
            self.scrub().await?;
        }
        Ok(())
    }

    /// Moves the write-ahead log into the database's file and empties it. A long read, such as a
    /// backup's, keeps it from that, so the panel also calls this every minute.
    pub async fn scrub(&self) -> Result<()> {
        let path = self.path().to_owned();
        let empty_log = move || {
            let connection = connect(&path)?;
            connection.busy_timeout(READERS_PATIENCE)?;
            for _ in 0..SCRUB_TRIES {
                // The first does the copying, and holds up no write.
                connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
                let is_busy = connection.value("PRAGMA wal_checkpoint(TRUNCATE)", [])?;
                if is_busy == Some(false) {
                    break;
                }
                std::thread::sleep(2 * READERS_PATIENCE);
            }
            Ok(())
        };
        tokio::task::spawn_blocking(empty_log).await?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No two words share a beginning, which an index would store only once.
    fn word(row: i64) -> String {
        format!("{:05}w{row}word", row * 7919 % 100_000)
    }

    fn add(db: &Connection, row: i64) -> Result<usize> {
        let filler: Vec<_> = (0..100).map(|it| format!("f{}", row * 131 + it * 977)).collect();
        let words = format!("{} {}", word(row), filler.join(" "));
        db.run("INSERT INTO search (rowid, owner, words) VALUES (?, 'u', ?)", params![row, words])
    }

    fn delete(db: &Connection, row: i64) -> Result<usize> {
        db.run("DELETE FROM search WHERE rowid = ?", [row])?;
        db.run(
            "INSERT INTO unpurged_indexes (name) VALUES ('search')
             ON CONFLICT DO UPDATE SET deletions = deletions + 1",
            [],
        )
    }

    #[tokio::test]
    async fn a_purge_ends_amid_other_writes_and_what_is_deleted_meanwhile_gets_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(&folder.path().join("db")).unwrap();
        let holds = |row: i64| {
            let files = ["db", "db-wal"].map(|it| std::fs::read(folder.path().join(it)).unwrap());
            String::from_utf8_lossy(&files.concat()).contains(&format!("w{row}word"))
        };
        // One segment: FTS5 lets any other write halt the merging of that.
        db.write(|db| (1..3000).try_for_each(|row| add(db, row).map(drop))).await.unwrap();
        let merge = "INSERT INTO search (search) VALUES ('optimize')";
        db.write(|db| db.run(merge, []).and_then(|_| delete(db, 1234))).await.unwrap();
        db.scrub().await.unwrap();
        assert!(holds(1234));

        let purges = db.read(|db| Purge::of_all_listed(db, 0)).await.unwrap();
        let mut purge = purges.into_iter().find(|purge| purge.index == "search");
        let mut steps = 0;
        while let Some(rest) = purge {
            steps += 1;
            assert!(steps < 50, "the purge does not end");
            purge = db.write(|db| rest.step(db)).await.unwrap();
            db.write(move |db| add(db, 3000 + steps).and_then(|_| delete(db, steps)))
                .await
                .unwrap();
        }
        db.scrub().await.unwrap();
        assert!(steps > 3 && !holds(1234));

        db.purge_indexes(0).await.unwrap();
        assert!(!(1..=steps).any(holds) && holds(1235));
        assert!(db.read(|db| Purge::of_all_listed(db, 0)).await.unwrap().is_empty());
    }
}
