//! Looking at a folder again and again while a command writes to it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::base::error::Result;
use crate::base::threads::blocking;
use crate::storage::quota::Excess;

/// A watch rests this many times as long as its last walk took.
const REST_PER_WALK: u32 = 10;

pub trait Watched: Send + Sync + 'static {
    const INTERVAL: Duration;

    /// This is cheap, and sees a file that is deleted but still open.
    fn check_disk(&self) -> Result<Option<Excess>>;

    fn walk(&self) -> Result<Option<Excess>>;
}

/// Returns only if the folder goes over a quota or the disk runs low.
pub async fn until_excess<Folder: Watched>(folder: Folder) -> Excess {
    let (folder, mut next_walk) = (Arc::new(folder), Instant::now());
    loop {
        tokio::time::sleep(Folder::INTERVAL).await;
        let (folder, started) = (folder.clone(), Instant::now());
        let walk = started >= next_walk;
        let look = move || match folder.check_disk()? {
            // A folder that is moved during a walk can be counted twice.
            None if walk && folder.walk()?.is_some() => folder.walk(),
            low_disk => Ok(low_disk),
        };
        // A look that fails is not final: settling has the last word.
        if let Ok(Some(excess)) = blocking(look).await {
            return excess;
        }
        if walk {
            next_walk = started + started.elapsed() * REST_PER_WALK;
        }
    }
}
