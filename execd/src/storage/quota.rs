//! How much one folder may hold, and the limits that it can break.

use bulkhead_proto::MAX_PATH_BYTES;

use crate::base::config::{MIB, Quota};
use crate::base::error::Error;

/// Bounds a manifest's memory and a walk's time, which grow with the length of all paths.
const MAX_MEAN_PATH_BYTES: u64 = 512;
/// How many full listings' worth of paths a history may hold, which bounds its memory.
const MAX_LISTINGS_IN_HISTORY: u64 = 5;

/// The limit that something would break.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Excess {
    #[error("A workspace is limited to {0} MiB. Delete files that are no longer needed.")]
    Workspace(u32),
    #[error(
        "Your workspaces together are limited to {0} MiB, with the earlier versions that are kept for undo. Free those under Storage in the workspace's menu, or delete old chats."
    )]
    User(u32),
    #[error(
        "The site's workspaces have reached their limit of {0} MiB. Free earlier versions under Storage in the workspace's menu, delete old chats, or ask the operator to raise it."
    )]
    Site(u32),
    #[error(
        "This workspace's history is limited to {0} changed paths. Free its earlier versions under Storage in the workspace's menu."
    )]
    History(u64),
    #[error(
        "A workspace is limited to {0} files and folders. Delete some, or pack them into an archive."
    )]
    Entries(u32),
    #[error("A file is limited to {0} MiB. Split or compress it.")]
    File(u32),
    #[error(
        "Paths are limited to {MAX_PATH_BYTES} bytes, and to {MAX_MEAN_PATH_BYTES} on average in a full workspace. Use fewer or shorter folders."
    )]
    Paths,
    #[error(
        "The server must keep {0} MiB of its disk free. Delete old chats, or ask the operator to free some space."
    )]
    Disk(u32),
    #[error(
        "An MCP server can keep {0} MiB and {1} files for each user. An admin can erase its data, or the operator can raise the limit."
    )]
    ServerData(u32, u32),
    #[error(
        "Installed packages are limited to {0} MiB and {1} files. Install fewer, or ask the operator to raise the limit."
    )]
    Install(u32, u32),
    #[error(
        "Folders such as node_modules and virtual environments are limited to {0} MiB and {1} files in a workspace, so they were removed. Install less, or ask the operator to raise the limit."
    )]
    Rebuildable(u32, u32),
}

impl From<Excess> for Error {
    fn from(excess: Excess) -> Self {
        Self::Exhausted(excess.to_string())
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Apparent size, counted once for each name, so that links and holes hide nothing.
    pub bytes: u64,
    pub entries: u64,
    pub path_bytes: u64,
}

impl Usage {
    pub fn add(&mut self, path_bytes: usize, size: u64) {
        self.bytes = self.bytes.saturating_add(size);
        self.entries += 1;
        self.path_bytes += path_bytes as u64;
    }

    pub fn remove(&mut self, path_bytes: usize, size: u64) {
        self.bytes -= size;
        self.entries -= 1;
        self.path_bytes -= path_bytes as u64;
    }
}

/// The most that one workspace may hold.
#[derive(Clone, Copy)]
pub struct Budget {
    pub most: Usage,
    /// Which quota sets `most.bytes`.
    pub tightest: Excess,
    quota: Quota,
}

impl Budget {
    /// By the limits of one workspace alone.
    pub fn new(quota: Quota) -> Self {
        let entries = u64::from(quota.workspace_entries);
        let bytes = bytes(quota.workspace_mib);
        let most = Usage { bytes, entries, path_bytes: entries * MAX_MEAN_PATH_BYTES };
        Self { most, tightest: Excess::Workspace(quota.workspace_mib), quota }
    }

    /// Widened to admit `present`, so that a workspace which is over budget can still shrink.
    pub fn admitting(mut self, present: Usage) -> Self {
        self.most.bytes = self.most.bytes.max(present.bytes);
        self.most.entries = self.most.entries.max(present.entries);
        self.most.path_bytes = self.most.path_bytes.max(present.path_bytes);
        self
    }

    pub fn file_bytes(&self) -> u64 {
        bytes(self.quota.file_mib)
    }

    /// How many changed paths a history may list.
    pub fn records(&self) -> u64 {
        u64::from(self.quota.checkpoints.get())
            + u64::from(self.quota.workspace_entries) * MAX_LISTINGS_IN_HISTORY
    }

    pub fn check_file(&self, size: u64) -> Result<(), Excess> {
        if size > self.file_bytes() { Err(Excess::File(self.quota.file_mib)) } else { Ok(()) }
    }

    pub fn check(&self, usage: Usage) -> Result<(), Excess> {
        if usage.bytes > self.most.bytes {
            Err(self.tightest)
        } else if usage.entries > self.most.entries {
            Err(Excess::Entries(self.quota.workspace_entries))
        } else if usage.path_bytes > self.most.path_bytes {
            Err(Excess::Paths)
        } else {
            Ok(())
        }
    }

    /// Checks that writing `needed` bytes keeps the free-disk floor.
    pub fn check_disk(&self, free: u64, needed: u64) -> Result<(), Excess> {
        let floor = self.quota.free_disk_mib;
        if free < bytes(floor) + needed { Err(Excess::Disk(floor)) } else { Ok(()) }
    }
}

pub fn bytes(mib: u32) -> u64 {
    u64::from(mib) * MIB
}
