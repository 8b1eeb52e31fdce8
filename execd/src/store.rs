//! A folder that a sandbox writes in place of a workspace: a server's data, or an install's result.
//!
//! It may hold links, so execd only ever measures, moves or removes it, and follows nothing.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::config::Quota;
use crate::error::Result;
use crate::scratch::ScratchSpace;
use crate::threads::blocking;
use crate::tree::Tree;
use crate::workspace::{Budget, Excess, measure};

const WATCH_INTERVAL: Duration = Duration::from_millis(250);
/// A watch rests at least this many times as long as its last walk took.
const REST_PER_WALK: u32 = 10;

#[derive(Clone)]
pub struct Store {
    pub folder: PathBuf,
    budget: Budget,
    /// How to word being over the budget.
    full: Excess,
    scratch: Arc<ScratchSpace>,
}

impl Store {
    pub fn new(
        folder: PathBuf,
        (mib, entries): (u32, u32),
        full: fn(u32, u32) -> Excess,
        quota: Quota,
        scratch: Arc<ScratchSpace>,
    ) -> Self {
        let quota =
            Quota { file_mib: mib, workspace_mib: mib, workspace_entries: entries, ..quota };
        Self { folder, budget: Budget::new(quota), full: full(mib, entries), scratch }
    }

    pub fn max_file_bytes(&self) -> u64 {
        self.budget.file_bytes()
    }

    /// The bytes that it holds, unless that is too much for its quota or the disk.
    pub fn size(&self) -> Result<Result<u64, Excess>> {
        if let Err(low_disk) = self.budget.check_disk(self.scratch.free_bytes()?, 0) {
            return Ok(Err(low_disk));
        }
        Ok(measure(&Tree::open(&self.folder)?, self.budget)?.ok_or(self.full))
    }

    /// Returns only if it grows too large.
    pub async fn excess(&self) -> Excess {
        let mut rest = WATCH_INTERVAL;
        loop {
            tokio::time::sleep(rest).await;
            let (store, started) = (self.clone(), Instant::now());
            // A walk can fail while files move. The one at the end has the last word.
            if let Ok(Err(excess)) = blocking(move || store.size()).await {
                return excess;
            }
            rest = WATCH_INTERVAL.max(started.elapsed() * REST_PER_WALK);
        }
    }
}
