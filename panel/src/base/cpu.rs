//! Runs work that takes the CPU for long, off the async threads and within its user's share.

use std::sync::LazyLock;

use crate::base::acting;
use crate::base::error::Result;
use crate::base::shares::Shares;

static THREADS: LazyLock<Shares> = LazyLock::new(|| Shares::new(32, 2));

/// `work` must not wait for anything, since it holds the share.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let share = match acting::user() {
        Some(user_id) => Some(THREADS.take(&user_id).await?),
        None => None,
    };
    // The share moves into the work, which hanging up does not stop.
    Ok(tokio::task::spawn_blocking(move || (work(), share).0).await?)
}
