//! Holds a large upload on disk instead of in memory.

use std::fs::File;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use tokio::io::AsyncWriteExt;

use super::db::Db;
use crate::base::error::{Error, Result};
use crate::base::random;

/// Returns a file beside the database. It has no name, so it is gone once it is closed.
pub async fn receive(
    db: &Db,
    chunks: impl Stream<Item = Result<Bytes>>,
    max_bytes: usize,
    too_large: impl FnOnce() -> Error,
) -> Result<File> {
    let path = db.path().with_file_name(format!("upload-{}", random::id()));
    let mut file = tokio::fs::File::create_new(&path).await.map_err(not_saved)?;
    tokio::fs::remove_file(&path).await.map_err(not_saved)?;
    let (mut chunks, mut bytes) = (std::pin::pin!(chunks), 0);
    while let Some(chunk) = chunks.try_next().await? {
        bytes += chunk.len();
        if bytes > max_bytes {
            return Err(too_large());
        }
        file.write_all(&chunk).await.map_err(not_saved)?;
    }
    file.flush().await.map_err(not_saved)?;
    Ok(file.into_std().await)
}

fn not_saved(cause: std::io::Error) -> Error {
    match cause.kind() {
        std::io::ErrorKind::StorageFull => Error::disk_full(),
        _ => Error::internal(cause),
    }
}
