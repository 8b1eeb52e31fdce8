//! File access that cannot leave a folder, whatever the folder holds and however it changes.

use std::ffi::CString;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RawDir, ResolveFlags, Stat};
use rustix::io::{Errno, Result};

pub const FOLDER_MODE: u32 = 0o755;
pub const FILE_MODE: u32 = 0o644;

/// A folder with hostile contents. Paths are relative to it; the empty path is the folder itself.
pub struct Tree(OwnedFd);

impl Tree {
    pub fn open(path: &Path) -> Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        fs::open(path, flags, Mode::empty()).map(Self)
    }

    pub fn folder(&self, path: impl AsRef<[u8]>) -> Result<OwnedFd> {
        resolve(self.0.as_fd(), path.as_ref(), OFlags::DIRECTORY, 0)
    }

    /// Like `folder`, but first undoes a `chmod` that would keep the owner out.
    pub fn unlocked_folder(&self, path: impl AsRef<[u8]>) -> Result<OwnedFd> {
        unlocked_folder(self.0.as_fd(), path.as_ref())
    }

    /// Opens a regular file for reading. A FIFO in its place cannot make this wait.
    pub fn file(&self, path: &str) -> Result<(File, Stat)> {
        let fd = resolve(self.0.as_fd(), path.as_bytes(), OFlags::NONBLOCK | OFlags::NOCTTY, 0)?;
        let stat = fs::fstat(&fd)?;
        match kind(&stat) {
            FileType::RegularFile => Ok((fd.into(), stat)),
            FileType::Directory => Err(Errno::ISDIR),
            _ => Err(Errno::NXIO),
        }
    }

    /// Like `file`, but first restores the owner's permissions and strips special bits.
    pub fn unlocked_file(&self, path: &str) -> Result<(File, Stat)> {
        unlock(self.0.as_fd(), path.as_bytes())?;
        self.file(path)
    }

    pub fn within(&self, folder: &str) -> Result<Self> {
        self.unlocked_folder(folder).map(Self)
    }

    /// Of a link, the link's own.
    pub fn stat(&self, path: &str) -> Result<Stat> {
        fs::fstat(resolve(self.0.as_fd(), path.as_bytes(), OFlags::PATH | OFlags::NOFOLLOW, 0)?)
    }

    pub fn link_target(&self, path: &[u8]) -> Result<CString> {
        let (parent, name) = split(path);
        fs::readlinkat(self.folder(parent)?, name, Vec::new())
    }

    pub fn create_file(&self, path: &str, mode: u32) -> Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        resolve(self.0.as_fd(), path.as_bytes(), flags, mode).map(File::from)
    }

    pub fn create_folder(&self, path: &str) -> Result<()> {
        let (parent, name) = split(path.as_bytes());
        fs::mkdirat(self.folder(parent)?, name, Mode::from(FOLDER_MODE))
    }

    /// For a restore alone. Nothing here follows it afterwards.
    pub fn create_link(&self, path: &str, target: &str) -> Result<()> {
        let (parent, name) = split(path.as_bytes());
        fs::symlinkat(target, self.folder(parent)?, name)
    }

    /// Moves a file of execd's own into the tree, replacing any file at `path` in one step.
    pub fn install(&self, source: &Path, path: &str) -> Result<()> {
        let (parent, name) = split(path.as_bytes());
        fs::renameat(fs::CWD, source, self.folder(parent)?, name)
    }

    /// Never replaces what is at `to`.
    pub fn rename(&self, from: impl AsRef<[u8]>, to: impl AsRef<[u8]>) -> Result<()> {
        let ((from_parent, from), (to_parent, to)) = (split(from.as_ref()), split(to.as_ref()));
        let (from_parent, to_parent) = (self.folder(from_parent)?, self.folder(to_parent)?);
        fs::renameat_with(from_parent, from, to_parent, to, fs::RenameFlags::NOREPLACE)
    }

    /// Removes anything, at any depth, with a constant number of descriptors and no recursion.
    pub fn remove(&self, path: impl AsRef<[u8]>) -> Result<()> {
        struct Level {
            name: CString,
            parent_inode: u64,
            siblings: Vec<CString>,
        }
        let (parent, name) = split(path.as_ref());
        let mut folder = self.folder(parent)?;
        let mut pending = vec![CString::new(name).map_err(|_| Errno::INVAL)?];
        let mut above: Vec<Level> = Vec::new();
        loop {
            if let Some(name) = pending.pop() {
                match fs::unlinkat(&folder, &name, AtFlags::empty()) {
                    Ok(()) | Err(Errno::NOENT) => {}
                    Err(Errno::ISDIR) => {
                        let parent_inode = fs::fstat(&folder)?.st_ino;
                        folder = unlocked_folder(folder.as_fd(), name.as_bytes())?;
                        let siblings = std::mem::replace(&mut pending, names(&folder)?);
                        above.push(Level { name, parent_inode, siblings });
                    }
                    Err(errno) => return Err(errno),
                }
            } else if let Some(level) = above.pop() {
                let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
                folder = fs::openat(&folder, "..", flags, Mode::empty())?;
                // Had the folder been moved meanwhile, ".." could be outside the tree.
                if fs::fstat(&folder)?.st_ino != level.parent_inode {
                    return Err(Errno::STALE);
                }
                fs::unlinkat(&folder, &level.name, AtFlags::REMOVEDIR)?;
                pending = level.siblings;
            } else {
                return Ok(());
            }
        }
    }
}

/// The one place where a hostile path becomes a descriptor.
fn resolve(from: BorrowedFd<'_>, path: &[u8], flags: OFlags, mode: u32) -> Result<OwnedFd> {
    let confined = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    let path = if path.is_empty() { b"." } else { path };
    fs::openat2(from, path, flags | OFlags::CLOEXEC, Mode::from(mode), confined)
}

fn unlocked_folder(from: BorrowedFd<'_>, path: &[u8]) -> Result<OwnedFd> {
    unlock(from, path)?;
    resolve(from, path, OFlags::DIRECTORY, 0)
}

fn unlock(from: BorrowedFd<'_>, path: &[u8]) -> Result<()> {
    // Even "." cannot be looked up in a folder without permissions.
    let resolved = (!path.is_empty()).then(|| resolve(from, path, OFlags::PATH, 0)).transpose()?;
    let fd = resolved.as_ref().map_or(from, AsFd::as_fd);
    let stat = fs::fstat(fd)?;
    let owner = if kind(&stat) == FileType::Directory { 0o700 } else { 0o600 };
    let mode = stat.st_mode & 0o777 | owner;
    if mode == stat.st_mode & 0o7777 {
        return Ok(());
    }
    // fchmod refuses an O_PATH descriptor; this name reaches the same inode and no other.
    fs::chmod(format!("/proc/self/fd/{}", fd.as_raw_fd()), Mode::from(mode))
}

/// Calls `visit` with each name in a newly opened folder.
pub fn each_name<E: From<Errno>>(
    folder: &OwnedFd,
    mut visit: impl FnMut(&std::ffi::CStr) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let mut buffer = [MaybeUninit::uninit(); 32 * 1024];
    let mut entries = RawDir::new(folder, &mut buffer);
    while let Some(entry) = entries.next() {
        let entry = entry?;
        if ![c".", c".."].contains(&entry.file_name()) {
            visit(entry.file_name())?;
        }
    }
    Ok(())
}

pub fn names(folder: &OwnedFd) -> Result<Vec<CString>> {
    let mut names = Vec::new();
    each_name::<Errno>(folder, |name| {
        names.push(name.to_owned());
        Ok(())
    })?;
    Ok(names)
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// A path's folder and its last name.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    match path.iter().rposition(|&byte| byte == b'/') {
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => (b"", path),
    }
}

pub fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() }
}

/// The folders above `path`, outermost first, without the top.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_climbs_out_or_crosses_a_mount() {
        let tree = |top: &str| Tree::open(top.as_ref()).unwrap();
        assert!(tree("/usr").folder("bin").is_ok());
        for (top, path) in [("/usr/bin", ".."), ("/usr", "/usr/bin"), ("/", "proc")] {
            assert_eq!(tree(top).folder(path).err(), Some(Errno::XDEV), "{path}");
        }
    }
}
