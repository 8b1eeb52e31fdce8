//! Runs work that takes the CPU for long, off the async threads and within its user's share.

use std::sync::LazyLock;

use crate::base::acting;
use crate::base::error::Result;
use crate::base::shares::{Share, Shares};

static THREADS: LazyLock<Shares> = LazyLock::new(|| Shares::new(32, 2));

/// `work` must not wait for anything, since it holds the share.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let share = share().await?;
    // The share moves into the work, which hanging up does not stop.
    Ok(tokio::task::spawn_blocking(move || (work(), share).0).await?)
}

/// As `run`, for work that borrows and is only sometimes long. The other tasks of this thread move
/// to a new one, and the rest of the calling task waits.
pub async fn run_in_place<T>(is_long: bool, work: impl FnOnce() -> T) -> Result<T> {
    if !is_long {
        return Ok(work());
    }
    let _share = share().await?;
    Ok(tokio::task::block_in_place(work))
}

async fn share() -> Result<Option<Share>> {
    let Some(user_id) = acting::user() else { return Ok(None) };
    THREADS.take(&user_id).await.map(Some)
}
