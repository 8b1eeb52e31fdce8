//! A folder that a sandbox writes in place of a workspace: a server's data, or an install's result.
//!
//! It may hold links, so execd only ever measures, moves or removes it, and follows nothing.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::base::config::Quota;
use crate::base::error::Result;
use crate::base::scratch::ScratchSpace;
use crate::base::tree::Tree;
use crate::storage::quota::{Budget, Excess};
use crate::storage::watch::Watched;
use crate::storage::workspace::measure;

#[derive(Clone)]
pub struct DataFolder {
    folder: PathBuf,
    budget: Budget,
    /// How to word being over the budget.
    full: Excess,
    scratch: Arc<ScratchSpace>,
}

impl DataFolder {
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
        if let Some(low_disk) = self.check_disk()? {
            return Ok(Err(low_disk));
        }
        self.walk()
    }
}

impl Watched for DataFolder {
    /// A server may sit idle for a day.
    const INTERVAL: Duration = Duration::from_millis(250);

    fn check_disk(&self) -> Result<Option<Excess>> {
        Ok(self.budget.check_disk(self.scratch.free_bytes()?, 0).err())
    }

    fn walk(&self) -> Result<Result<u64, Excess>> {
        Ok(measure(&Tree::open(&self.folder)?, self.budget)?.ok_or(self.full))
    }
}
