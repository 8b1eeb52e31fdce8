//! Work of any size, done in pieces that each take the writer a few milliseconds.

use std::time::Instant;

use rusqlite::{Connection, Params};

use super::writer::Lane;
use super::{Db, Json, Queries};
use crate::base::error::Result;

/// How much one piece may store or delete.
pub const PIECE_BYTES: usize = 512 * 1024;
/// How much text one piece may add to a full-text index.
pub const PIECE_TEXT_BYTES: usize = 48 * 1024;
/// What deleting a row counts for, beside its contents.
const ROW_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub enum Progress {
    More,
    Done,
}

/// What is left of one piece's allowance for deleting.
pub struct Allowance(usize);

impl Db {
    /// As `write`, for one piece of a long job. Ordinary writes may overtake it.
    pub fn write_piece<T, W>(&self, work: W) -> impl Future<Output = Result<T>> + Send + use<T, W>
    where
        T: Send + 'static,
        W: FnOnce(&Connection) -> Result<T> + Send + 'static,
    {
        self.writer.submit(Lane::Pieces, |db, load| load.measure(db, work))
    }

    /// Calls `piece` until it is done. A commit may follow any call, so each must leave the
    /// database in a state that others may see, and that a crash may leave behind.
    pub async fn write_in_pieces(
        &self,
        piece: impl FnMut(&Connection) -> Result<Progress> + Send + 'static,
    ) -> Result<()> {
        self.repeat(Box::new(piece)).await
    }

    async fn repeat(&self, piece: Piece) -> Result<()> {
        let mut rest = Some(piece);
        while let Some(mut piece) = rest {
            let some = self.writer.submit(Lane::Pieces, move |db, load| {
                let began = Instant::now();
                while load.measure(db, &mut piece)? == Progress::More {
                    if load.wants_the_writer(began) {
                        return Ok(Some(piece));
                    }
                }
                Ok(None)
            });
            rest = some.await?;
        }
        Ok(())
    }

    /// The most rows that one write or piece has changed, those of indexes and cascades included.
    pub fn most_rows_in_a_write(&self) -> u64 {
        self.writer.load.most_rows()
    }
}

type Piece = Box<dyn FnMut(&Connection) -> Result<Progress> + Send>;

impl Progress {
    pub fn done_if(is_done: bool) -> Self {
        if is_done { Self::Done } else { Self::More }
    }
}

impl Default for Allowance {
    fn default() -> Self {
        Self(PIECE_BYTES)
    }
}

impl Allowance {
    /// Deletes rows until it is used up, by the size of their `bulky` column. Returns whether it
    /// deleted all that meet the condition.
    pub fn delete(
        &mut self,
        db: &Connection,
        (table, bulky): (&str, &str),
        condition: &str,
        params: impl Params,
    ) -> Result<bool> {
        let sql = format!("SELECT rowid, octet_length({bulky}) FROM {table} WHERE {condition}");
        let (mut select, mut ids) = (db.prepare_cached(&sql)?, Vec::<i64>::new());
        let mut rows = select.query(params)?;
        let is_all = loop {
            let Some(row) = rows.next()? else { break true };
            if self.0 == 0 {
                break false;
            }
            ids.push(row.get(0)?);
            let bytes = row.get::<_, Option<usize>>(1)?.unwrap_or(0);
            self.0 = self.0.saturating_sub(ROW_BYTES + bytes);
        };
        drop(rows);
        if !ids.is_empty() {
            let sql =
                format!("DELETE FROM {table} WHERE rowid IN (SELECT value FROM json_each(?))");
            db.run(&sql, [Json(ids)])?;
        }
        Ok(is_all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(db: &Connection, id: String, bytes: usize) -> Result<()> {
        let sql = "INSERT INTO doomed_workspaces (id, user_id) VALUES (?, ?)";
        db.run(sql, [id, "x".repeat(bytes)]).map(drop)
    }

    #[tokio::test]
    async fn a_write_that_arrives_during_a_piece_goes_before_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(&folder.path().join("db")).unwrap();
        let (other, mut number) = (db.clone(), 0);
        let long = db.write_in_pieces(move |db| {
            number += 1;
            if number == 2 {
                drop(other.write(|db| add(db, "write".into(), 0)));
            }
            add(db, number.to_string(), 0).map(|()| Progress::done_if(number == 4))
        });
        long.await.unwrap();
        let sql = "SELECT id FROM doomed_workspaces ORDER BY rowid";
        let ids: Vec<String> = db.read(|db| db.all(sql, [], |row| row.get(0))).await.unwrap();
        assert_eq!(ids, ["1", "2", "write", "3", "4"]);
    }

    #[tokio::test]
    async fn a_piece_deletes_many_small_rows_or_one_large_one() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(&folder.path().join("db")).unwrap();
        let deleted = db.write(|db| {
            let sizes = [PIECE_BYTES; 2].into_iter().chain([0; 300]);
            sizes.enumerate().try_for_each(|(id, bytes)| add(db, id.to_string(), bytes))?;
            let piece = |_| {
                let table = ("doomed_workspaces", "user_id");
                let is_all = Allowance::default().delete(db, table, "1", [])?;
                Ok((db.changes(), is_all))
            };
            (0..4).map(piece).collect::<Result<Vec<_>>>()
        });
        assert_eq!(deleted.await.unwrap(), [(1, false), (1, false), (256, false), (44, true)]);
    }
}
