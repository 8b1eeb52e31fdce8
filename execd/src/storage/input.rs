//! A file that comes with a job, which is shown that file in place of a workspace.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::base::config::Quota;
use crate::base::error::Result;
use crate::base::scratch::{Scratch, ScratchSpace};
use crate::storage::quota::Budget;

/// Removed when this is dropped.
pub struct Input {
    scratch: Arc<ScratchSpace>,
    name: Scratch,
    file: File,
    size: u64,
    budget: Budget,
}

impl Input {
    pub fn new(scratch: Arc<ScratchSpace>, quota: Quota) -> Result<Self> {
        let budget = Budget::new(quota);
        // Even with an empty file, the command adds to the audit log.
        budget.check_disk(scratch.free_bytes()?, 0)?;
        let (name, file) = scratch.file()?;
        Ok(Self { scratch, name, file, size: 0, budget })
    }

    pub fn append(&mut self, data: &[u8]) -> Result<()> {
        self.size += data.len() as u64;
        self.budget.check_file(self.size)?;
        self.budget.check_disk(self.scratch.free_bytes()?, data.len() as u64)?;
        Ok(self.file.write_all(data)?)
    }

    pub fn path(&self) -> &Path {
        self.name.path()
    }
}
