//! The `skill_chunks` table. Each change of a skill stores all of its files anew, in pieces and
//! under a new bundle's id, and then one small write makes that bundle the skill's.

use std::collections::BTreeMap;

use bytes::Bytes;
use rusqlite::{Connection, params};
use tokio::sync::{Mutex, MutexGuard};

use super::{MANIFEST, Manifest};
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::store::db::{Allowance, Db, Json, PIECE_BYTES, Progress, Queries};

const MAX_FILES: usize = 1000;
pub const MAX_BYTES: usize = 32 << 20;
const ROWS_IN_A_PIECE: usize = 128;

/// By path.
pub type Files = BTreeMap<String, Bytes>;

/// Files that make a sound skill.
#[derive(Clone)]
pub struct Edition {
    pub bundle: String,
    pub name: String,
    pub description: String,
    pub files: Files,
}

struct Chunk {
    bundle: String,
    path: String,
    position: usize,
    bytes: Bytes,
}

/// There is one at a time, so when it ends, chunks that belong to no skill can be erased.
pub struct Change<'a> {
    db: &'a Db,
    _turn: MutexGuard<'static, ()>,
}

impl Edition {
    /// `usual_name` is for a manifest that gives none.
    pub fn new(files: Files, usual_name: &str) -> Result<Self> {
        let manifest = files.get(MANIFEST).cloned().unwrap_or_default();
        let Manifest { name, description, .. } = Manifest::parse(&manifest, usual_name)?;
        if files.len() > MAX_FILES || files.values().map(Bytes::len).sum::<usize>() > MAX_BYTES {
            return Err(too_large());
        }
        let mut folders =
            files.keys().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
        if let Some(folder) = folders.find(|folder| files.contains_key(*folder)) {
            return Err(Error::Conflict(format!(
                "{folder} cannot be both a file and a folder. Rename one."
            )));
        }
        Ok(Self { bundle: random::id(), name, description, files })
    }

    /// Only for one that is known to be small.
    pub fn store_at_once(&self, db: &Connection) -> Result<()> {
        self.chunks().try_for_each(|chunk| chunk.store(db))
    }

    fn chunks(&self) -> impl Iterator<Item = Chunk> {
        self.files.iter().flat_map(move |(path, bytes)| {
            let starts = (0..bytes.len().max(1)).step_by(PIECE_BYTES).enumerate();
            starts.map(move |(position, start)| Chunk {
                bundle: self.bundle.clone(),
                path: path.clone(),
                position,
                bytes: bytes.slice(start..bytes.len().min(start + PIECE_BYTES)),
            })
        })
    }
}

impl Chunk {
    fn store(&self, db: &Connection) -> Result<()> {
        let sql = "INSERT INTO skill_chunks (bundle, path, position, bytes) VALUES (?, ?, ?, ?)";
        db.run(sql, params![self.bundle, self.path, self.position, &self.bytes[..]]).map(drop)
    }
}

impl<'a> Change<'a> {
    pub async fn begin(db: &'a Db) -> Self {
        static TURN: Mutex<()> = Mutex::const_new(());
        Self { db, _turn: TURN.lock().await }
    }

    /// Stores the editions, and has `switch` give them to their skills, all or none.
    pub async fn finish<T: Send + 'static>(
        self,
        editions: Vec<Edition>,
        switch: impl FnOnce(&Connection, &[Edition]) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut chunks = Vec::from_iter(editions.iter().flat_map(Edition::chunks)).into_iter();
        let stored = self.db.write_in_pieces(move |db| {
            let mut bytes = 0;
            while bytes < PIECE_BYTES {
                let Some(chunk) = chunks.next() else { return Ok(Progress::Done) };
                chunk.store(db)?;
                bytes += chunk.bytes.len() + PIECE_BYTES / ROWS_IN_A_PIECE;
            }
            Ok(Progress::More)
        });
        let switched = match stored.await {
            Ok(()) => self.db.write(move |db| switch(db, &editions)).await,
            Err(error) => Err(error),
        };
        // If this fails, the next change or start does it.
        let _ = erase_unused(self.db).await;
        switched
    }
}

async fn erase_unused(db: &Db) -> Result<()> {
    let sql = "SELECT bundle FROM skill_chunks EXCEPT SELECT bundle FROM skills";
    let unused: Vec<String> = db.read(|db| db.all(sql, [], |row| row.get(0))).await?;
    let erased = db.write_in_pieces(move |db| {
        let (table, of_those) =
            (("skill_chunks", "bytes"), "bundle IN (SELECT value FROM json_each(?))");
        Allowance::default().delete(db, table, of_those, [Json(&unused)]).map(Progress::done_if)
    });
    erased.await
}

/// All the files of a skill, or the one at `path`.
pub fn files(db: &Connection, skill_id: &str, path: Option<&str>) -> Result<Files> {
    let mut select = db.prepare_cached(
        "SELECT path, bytes FROM skill_chunks
         WHERE bundle = (SELECT bundle FROM skills WHERE id = ?) AND path = ifnull(?, path)
         ORDER BY path, position",
    )?;
    let (mut rows, mut files) = (select.query((skill_id, path))?, BTreeMap::<_, Vec<u8>>::new());
    while let Some(row) = rows.next()? {
        files.entry(row.get(0)?).or_default().append(&mut row.get(1)?);
    }
    Ok(files.into_iter().map(|(path, bytes)| (path, bytes.into())).collect())
}

pub fn too_large() -> Error {
    Error::TooLarge(format!(
        "A skill can have {MAX_FILES} files and {} MiB. Leave some files out.",
        MAX_BYTES >> 20
    ))
}
