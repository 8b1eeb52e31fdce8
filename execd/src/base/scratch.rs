//! Files and folders on their way into the state folder, or out of it.

use std::fs::{DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::base::tree::Tree;

/// What a free inode counts for: the default floor then keeps 4,096 of them.
const BYTES_PER_INODE: u64 = 256 * 1024;

/// Hands out names on the state folder's file system, so that a rename can publish them.
pub struct ScratchSpace {
    folder: PathBuf,
}

/// A name in the scratch space. Whatever is there when this is dropped is removed.
pub struct Scratch(PathBuf);

impl ScratchSpace {
    /// Also returns what an earlier execd left behind, for the caller to drop at leisure.
    pub fn open(folder: PathBuf) -> io::Result<(Self, Vec<Scratch>)> {
        create_private_folder(&folder)?;
        let left = std::fs::read_dir(&folder)?.map(|entry| Ok(Scratch(entry?.path())));
        Ok((Self { folder }, left.collect::<io::Result<_>>()?))
    }

    pub fn name(&self) -> Scratch {
        Scratch(self.folder.join(random_name()))
    }

    pub fn folder(&self) -> io::Result<Scratch> {
        let scratch = self.name();
        std::fs::create_dir(scratch.path())?;
        Ok(scratch)
    }

    pub fn file(&self) -> io::Result<(Scratch, File)> {
        let scratch = self.name();
        let file = File::create_new(scratch.path())?;
        Ok((scratch, file))
    }

    /// After a crash, `path` holds either what it held or all of `contents`.
    pub fn replace(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let (scratch, mut file) = self.file()?;
        file.write_all(contents)?;
        file.sync_data()?;
        std::fs::rename(scratch.path(), path)?;
        sync_parent(path)
    }

    /// Empty files take no block, so a disk that is short of inodes counts as nearly full too.
    pub fn free_bytes(&self) -> io::Result<u64> {
        let disk = rustix::fs::statvfs(&self.folder)?;
        let inodes = if disk.f_files == 0 { u64::MAX } else { disk.f_favail };
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize).min(inodes.saturating_mul(BYTES_PER_INODE)))
    }
}

impl Scratch {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let (Some(folder), Some(name)) = (self.0.parent(), self.0.file_name()) else { return };
        if let Err(error) = Tree::open(folder).and_then(|tree| tree.remove(name.as_bytes())) {
            tracing::warn!("cannot remove {}: {error}", self.0.display());
        }
    }
}

/// Sandboxes see the names of their mounts and cgroups, and a count would tell them of others.
pub fn random_name() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Makes it durable that `path` was made, renamed or removed.
pub fn sync_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
}

/// Turns "no such file" into `None`.
pub fn if_found<T>(result: Result<T, impl Into<io::Error>>) -> io::Result<Option<T>> {
    match result.map_err(Into::into) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
