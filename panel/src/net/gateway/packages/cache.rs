//! The site's copies of what indexes have served. The least recently used make room.
//!
//! An entry is one file: a line with the address that it came from, and then the contents.

use std::collections::HashMap;
use std::fs::{self, File, FileTimes};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::sync::OwnedMutexGuard;
use tokio::task::spawn_blocking;
use url::Url;

use super::sources::without_secrets;
use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::store::spool;

const DRAFT: &str = "draft-";
const BUFFER_BYTES: usize = 256 * 1024;

#[derive(Clone)]
pub struct Cache(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    /// At least what the folder holds. `None` until that has been measured.
    bytes: Mutex<Option<u64>>,
    /// By key, held while it is fetched, so that a crowd fetches it once.
    turns: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

/// It stays readable if it is evicted meanwhile.
pub struct Entry {
    pub from: Url,
    pub stored_at: SystemTime,
    pub bytes: u64,
    /// At the start of the contents.
    pub file: File,
}

/// Dropping it leaves nothing behind.
pub struct Draft {
    cache: Cache,
    path: PathBuf,
    file: BufWriter<tokio::fs::File>,
    unchecked_bytes: usize,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        // Left by a crash.
        for draft in fs::read_dir(&folder).into_iter().flatten().flatten().filter(is_draft) {
            let _ = fs::remove_file(draft.path());
        }
        Self(Arc::new(Shared { folder, bytes: Mutex::default(), turns: Mutex::default() }))
    }

    pub(super) async fn find(&self, key: &str) -> Option<Entry> {
        let path = self.path(key);
        spawn_blocking(move || Entry::open(File::open(path)?)).await.ok()?.ok()
    }

    pub(super) async fn turn_for(&self, key: &str) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.0.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(key).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(key.into(), Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    pub(super) async fn draft(&self, from: &Url) -> Result<Draft> {
        let path = self.0.folder.join(format!("{DRAFT}{}", random::id()));
        tokio::fs::create_dir_all(&self.0.folder).await.map_err(Error::internal)?;
        let file = tokio::fs::File::create_new(&path).await.map_err(Error::internal)?;
        let file = BufWriter::with_capacity(BUFFER_BYTES, file);
        let mut draft = Draft {
            cache: self.clone(),
            path,
            file,
            unchecked_bytes: spool::CHECK_ROOM_EVERY_BYTES,
        };
        draft.write(format!("{}\n", without_secrets(from.clone())).as_bytes()).await?;
        Ok(draft)
    }

    /// Evicts until it holds no more than `max_bytes`, and returns what it then holds.
    pub async fn shrink_to(&self, max_bytes: u64) -> Result<u64> {
        let cache = self.clone();
        Ok(spawn_blocking(move || cache.evict(max_bytes)).await?)
    }

    fn evict(&self, max_bytes: u64) -> u64 {
        let files = fs::read_dir(&self.0.folder).into_iter().flatten().flatten();
        let described = files.filter(|file| !is_draft(file)).filter_map(|entry| {
            let about = entry.metadata().ok()?;
            Some((about.accessed().ok()?, about.len(), entry.path()))
        });
        let mut entries: Vec<_> = described.collect();
        entries.sort_unstable();
        let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in entries {
            if total > max_bytes && fs::remove_file(path).is_ok() {
                total -= bytes;
            }
        }
        *self.0.bytes.lock() = Some(total);
        total
    }

    fn path(&self, key: &str) -> PathBuf {
        self.0.folder.join(hex::encode(sha256(key)))
    }
}

fn is_draft(file: &fs::DirEntry) -> bool {
    file.file_name().as_encoded_bytes().starts_with(DRAFT.as_bytes())
}

impl Entry {
    fn open(mut file: File) -> io::Result<Self> {
        let (about, mut line) = (file.metadata()?, String::new());
        let start = BufReader::new(&file).read_line(&mut line)? as u64;
        file.seek(SeekFrom::Start(start))?;
        // Most file systems are mounted not to note each read.
        let _ = file.set_times(FileTimes::new().set_accessed(SystemTime::now()));
        let from = line.trim_end().parse().map_err(io::Error::other)?;
        Ok(Self { from, stored_at: about.modified()?, bytes: about.len() - start, file })
    }

    pub(super) fn is_younger_than(&self, age: Duration) -> bool {
        self.stored_at.elapsed().is_ok_and(|it| it < age)
    }

    /// Blocks.
    pub(super) fn read(&mut self) -> Result<Vec<u8>> {
        let mut contents = Vec::with_capacity(self.bytes as usize);
        self.file.read_to_end(&mut contents).map_err(Error::internal)?;
        Ok(contents)
    }
}

impl Draft {
    pub(super) async fn write(&mut self, data: &[u8]) -> Result<()> {
        self.unchecked_bytes += data.len();
        if self.unchecked_bytes > spool::CHECK_ROOM_EVERY_BYTES {
            self.unchecked_bytes = 0;
            if !spool::has_room(self.file.get_ref())? {
                self.cache.shrink_to(0).await?;
                return Err(Error::Unavailable(
                    "The server's disk is too full to fetch packages. Ask the operator to free space.".into(),
                ));
            }
        }
        self.file.write_all(data).await.map_err(Error::internal)
    }

    pub(super) async fn keep(mut self, key: &str, max_bytes: u64) -> Result<Entry> {
        self.file.flush().await.map_err(Error::internal)?;
        let to = self.cache.path(key);
        let keep = move || {
            let (cache, entry) = (&self.cache, Entry::open(File::open(&self.path)?)?);
            if entry.bytes < max_bytes {
                // Half a file must not outlast a crash under a good name.
                entry.file.sync_data()?;
                fs::rename(&self.path, to)?;
                let total = cache.0.bytes.lock().as_mut().map(|total| {
                    *total += entry.bytes;
                    *total
                });
                if total.unwrap_or_else(|| cache.evict(u64::MAX)) > max_bytes {
                    cache.evict(max_bytes / 10 * 9);
                }
            }
            io::Result::Ok(entry)
        };
        spawn_blocking(keep).await?.map_err(Error::internal)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn emptying_spares_a_download_under_way_and_a_start_removes_what_a_crash_left() {
        let (folder, from) = (tempfile::tempdir().unwrap(), "https://a.test".parse().unwrap());
        let cache = Cache::new(folder.path().into());
        let mut draft = cache.draft(&from).await.unwrap();
        draft.write(b"whole").await.unwrap();
        draft.file.flush().await.unwrap();
        cache.shrink_to(0).await.unwrap();
        assert_eq!(draft.keep("key", 100).await.unwrap().read().unwrap(), b"whole");

        let left = cache.draft(&from).await.unwrap();
        assert!(
            Cache::new(folder.path().into()).find("key").await.is_some() && !left.path.exists()
        );
    }
}
