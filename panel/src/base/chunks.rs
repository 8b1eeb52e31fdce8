//! Gathering a stream of bytes in memory.

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};

use crate::base::error::{Error, Result};

/// For a stream whose length the caller has already bounded.
pub async fn collect(chunks: impl Stream<Item = Result<Bytes>>) -> Result<Vec<u8>> {
    collect_up_to(chunks, usize::MAX, || Error::Internal).await
}

/// Stops reading at the first chunk that does not fit.
pub async fn collect_up_to(
    chunks: impl Stream<Item = Result<Bytes>>,
    max_bytes: usize,
    too_large: impl FnOnce() -> Error,
) -> Result<Vec<u8>> {
    let (mut chunks, mut bytes) = (std::pin::pin!(chunks), Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        if bytes.len() + chunk.len() > max_bytes {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
