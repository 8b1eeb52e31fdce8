//! Exports what a server keeps. It has no checkpoints, and the server may be changing it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use bulkhead_proto::wire::backup_part::{Item, Part, Root, item};
use bulkhead_proto::{Id, WorkspacePath};
use rustix::fs::{AtFlags, FileType, Stat};
use rustix::io::Errno;

use super::Exporter;
use crate::base::error::Result;
use crate::base::scratch::{ScratchSpace, if_found};
use crate::base::tree::{self, Tree};
use crate::storage::Storage;
use crate::storage::workspace::Stamp;

const COPY_ATTEMPTS: usize = 5;

struct Walk<'a> {
    tree: Tree,
    scratch: &'a ScratchSpace,
    out: &'a Exporter,
}

pub fn export(storage: &Storage, server: &Id, out: &Exporter) -> Result<()> {
    let users = if_found(fs::read_dir(storage.server_data(server, None)))?;
    for user in users.into_iter().flatten() {
        let user = user?;
        let Some(tree) = if_found(Tree::open(&user.path()))? else { continue };
        let (id, user) = (server.to_string(), user.file_name().to_string_lossy().into());
        out.send(Part::Root(Root { id, server: true, user, checkpoint: 0 }))?;
        Walk { tree, scratch: &storage.scratch, out }.all()?;
    }
    Ok(())
}

impl Walk<'_> {
    fn all(&self) -> Result<()> {
        let mut pending = vec![String::new()];
        while let Some(parent) = pending.pop() {
            let Some(folder) = self.found(&parent, self.tree.unlocked_folder(&parent))? else {
                continue;
            };
            // A folder that changes while it is read can list a name twice.
            let names = self.found(&parent, tree::names(&folder))?.unwrap_or_default();
            for name in std::collections::BTreeSet::from_iter(names) {
                let path = tree::join(parent.as_bytes(), name.as_bytes());
                match str::from_utf8(&path).map(WorkspacePath::parse) {
                    Ok(Ok(path)) => self.one(&folder, &path, &mut pending)?,
                    _ => self.note(&path, "is left out, as its path is not UTF-8 or too long")?,
                }
            }
        }
        Ok(())
    }

    fn one(&self, folder: &OwnedFd, path: &WorkspacePath, pending: &mut Vec<String>) -> Result<()> {
        let stat = rustix::fs::statat(folder, path.name(), AtFlags::SYMLINK_NOFOLLOW);
        let Some(stat) = self.found(path.as_str(), stat)? else { return Ok(()) };
        let mut item = Item {
            path: path.to_string(),
            mode: stat.st_mode & 0o777,
            modified_ms: Stamp::of(&stat).modified_ms,
            ..Item::default()
        };
        match tree::kind(&stat) {
            FileType::RegularFile => return self.file(item),
            FileType::Directory => {
                item.set_kind(item::Kind::Folder);
                pending.push(path.to_string());
            }
            FileType::Symlink => {
                let target = rustix::fs::readlinkat(folder, path.name(), Vec::new());
                let Some(target) = self.found(&item.path, target)? else { return Ok(()) };
                let Ok(target) = target.into_string() else {
                    return self
                        .note(item.path.as_bytes(), "is left out, as its target is not UTF-8");
                };
                item.set_kind(item::Kind::Link);
                item.link_target = target;
            }
            // A socket or a FIFO holds nothing.
            _ => return Ok(()),
        }
        Ok(self.out.send(Part::Item(item))?)
    }

    /// Sends a copy, since sending takes as long as the reader likes and the file may change.
    fn file(&self, item: Item) -> Result<()> {
        let is_same = |a: &Stat, b: &Stat| Stamp::of(a) == Stamp::of(b) && a.st_size == b.st_size;
        let mut attempts = 0;
        loop {
            let opened = match self.tree.file(&item.path) {
                Err(Errno::ACCESS) => self.tree.unlocked_file(&item.path),
                opened => opened,
            };
            let Some((file, before)) = self.found(&item.path, opened)? else { return Ok(()) };
            let (staged, mut copy) = self.scratch.file()?;
            let size = io::copy(&mut (&file).take(before.st_size.unsigned_abs()), &mut copy)?;
            attempts += 1;
            if !is_same(&before, &rustix::fs::fstat(&file)?) {
                if attempts < COPY_ATTEMPTS {
                    continue;
                }
                self.note(item.path.as_bytes(), "kept changing, so its copy may be torn")?;
            }
            return Ok(self.out.file(Item { size, ..item }, File::open(staged.path())?)?);
        }
    }

    /// Nothing that a server does to its own files may fail the whole site's backup.
    fn found<T>(&self, path: &str, result: Result<T, Errno>) -> Result<Option<T>> {
        match result {
            Ok(found) => Ok(Some(found)),
            // It has been removed, or something of another kind has taken its place.
            Err(
                Errno::NOENT
                | Errno::NOTDIR
                | Errno::LOOP
                | Errno::ISDIR
                | Errno::NXIO
                | Errno::INVAL,
            ) => Ok(None),
            Err(Errno::ACCESS) => self
                .note(path.as_bytes(), "is left out, as the server has locked it")
                .map(|()| None),
            Err(errno) => Err(errno.into()),
        }
    }

    fn note(&self, path: &[u8], what: &str) -> Result<()> {
        Ok(self.out.send(Part::Note(format!("{:?} {what}", String::from_utf8_lossy(path))))?)
    }
}
