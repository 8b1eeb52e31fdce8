//! Holds a large upload on disk instead of in memory, and leaves room there for the database.

use std::fs::File;
use std::os::fd::AsFd;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use nix::sys::statvfs::fstatvfs;
use tokio::io::AsyncWriteExt;

use super::db::Db;
use crate::base::error::{Error, Result};
use crate::base::random;

pub const CHECK_ROOM_EVERY_BYTES: usize = 16 << 20;
const MIN_FREE_BYTES: u64 = 512 << 20;

/// A file beside the database. It has no name, so it is gone once it is closed.
pub fn nameless(db: &Db) -> Result<File> {
    let path = db.path().with_file_name(format!("upload-{}", random::id()));
    let file = File::create_new(&path).map_err(not_saved)?;
    std::fs::remove_file(&path).map_err(not_saved).map(|()| file)
}

pub async fn receive(
    db: &Db,
    chunks: impl Stream<Item = Result<Bytes>>,
    max_bytes: usize,
    too_large: impl FnOnce() -> Error,
) -> Result<File> {
    let db = db.clone();
    let mut file =
        tokio::fs::File::from_std(tokio::task::spawn_blocking(move || nameless(&db)).await??);
    let (mut chunks, mut bytes) = (std::pin::pin!(chunks), 0);
    while let Some(chunk) = chunks.try_next().await? {
        if bytes + chunk.len() > max_bytes {
            return Err(too_large());
        }
        check_growth(&file, bytes, chunk.len())?;
        bytes += chunk.len();
        file.write_all(&chunk).await.map_err(not_saved)?;
    }
    file.flush().await.map_err(not_saved)?;
    Ok(file.into_std().await)
}

/// Whether a file of `size` may grow by `more`. A small one always may.
pub fn check_growth(file: impl AsFd, size: usize, more: usize) -> Result<()> {
    if size % CHECK_ROOM_EVERY_BYTES + more >= CHECK_ROOM_EVERY_BYTES && !has_room(file)? {
        return Err(Error::disk_full());
    }
    Ok(())
}

/// Whether the disk of this file has more free than is kept for the database.
pub fn has_room(file: impl AsFd) -> Result<bool> {
    let disk = fstatvfs(file).map_err(Error::internal)?;
    Ok(disk.blocks_available() * disk.fragment_size() >= MIN_FREE_BYTES)
}

pub fn not_saved(cause: std::io::Error) -> Error {
    match cause.kind() {
        std::io::ErrorKind::StorageFull => Error::disk_full(),
        _ => Error::internal(cause),
    }
}
