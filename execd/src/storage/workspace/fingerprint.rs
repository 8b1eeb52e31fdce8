//! An approval covers the files as they were when a person was asked. Checkpoints leave out
//! rebuildable folders and packages, so those get a digest of their own.

use std::fs::File;

use rustix::fs::{AtFlags, FileType};
use rustix::io::Errno;

use super::manifest::{Stamp, size};
use super::{FILES, Locked, PACKAGES, Workspace};
use crate::base::error::{Error, Result};
use crate::base::tree::{self, Tree};
use crate::storage::quota::Excess;

impl Workspace {
    /// Differs once anything in the rebuildable folders or the packages has changed.
    pub fn rebuildable_digest(&self) -> Result<blake3::Hash> {
        let mut tops = Vec::from_iter(self.packages()?.map(|it| (PACKAGES, it, vec![Vec::new()])));
        let folders = Vec::from_iter(self.rebuildable().folders.keys().cloned().map(Vec::from));
        if !folders.is_empty() {
            tops.push((FILES, Tree::open(&self.folder.join(FILES))?, folders));
        }
        let (quota, mut hasher, mut entries) = (self.site.quota, blake3::Hasher::new(), 0);
        for (top, files, mut pending) in tops {
            while let Some(path) = pending.pop() {
                let folder = match files.unlocked_folder(&path) {
                    Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => continue,
                    folder => folder?,
                };
                let mut names = tree::names(&folder)?;
                entries += names.len();
                if entries > quota.install_entries as usize {
                    return Err(Excess::Install(quota.install_mib, quota.install_entries).into());
                }
                names.sort_unstable();
                for name in names {
                    let stat = match rustix::fs::statat(&folder, &name, AtFlags::SYMLINK_NOFOLLOW) {
                        Err(Errno::NOENT) => continue,
                        stat => stat?,
                    };
                    let path = tree::join(&path, name.as_bytes());
                    hasher.update(top.as_bytes()).update(&path).update(b"\0");
                    // A folder's own times also change for a file that came and went.
                    let is_folder = tree::kind(&stat) == FileType::Directory;
                    let file = (!is_folder).then(|| (Stamp::of(&stat), size(&stat)));
                    hasher.update(format!("{file:?}").as_bytes());
                    pending.extend(is_folder.then_some(path));
                }
            }
        }
        Ok(hasher.finalize())
    }

    /// A write through memory changes a file's times only if its page has been written out since.
    pub fn write_out_pages(&self) -> Result<()> {
        Ok(rustix::fs::syncfs(File::open(&self.folder)?)?)
    }
}

impl Locked {
    /// `None` stands for any.
    pub fn require_unchanged(
        &self,
        checkpoint: Option<u64>,
        rebuildable: Option<blake3::Hash>,
    ) -> Result<()> {
        let now = rebuildable.map(|_| self.workspace.rebuildable_digest()).transpose()?;
        if self.is_at(checkpoint)? && now == rebuildable {
            return Ok(());
        }
        Err(Error::Conflict(bulkhead_proto::WORKSPACE_CHANGED.into()))
    }
}
