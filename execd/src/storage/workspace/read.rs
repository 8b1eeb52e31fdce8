//! Looking at a workspace. Nothing here waits for a command.

use std::fs::File;
use std::io;

use bulkhead_proto::WorkspacePath;
use bulkhead_proto::wire::{self, Entry, FileInfo, Listing};
use rustix::fs::Stat;
use rustix::io::Errno;

use super::history::copy_path;
use super::manifest::{Contents, Manifest, Node, Stamp, size};
use super::rebuildable::Measured;
use super::{FILES, Target, Workspace, explain, is_a_folder, not_found};
use crate::base::error::{Error, Result};
use crate::base::tree::{self, Tree};

const MAX_PAGE_ENTRIES: usize = 1000;
/// Keeps a page of very long paths well within one gRPC message.
const MAX_PAGE_PATH_BYTES: usize = 1 << 20;
const MAX_LISTED_REBUILDABLE: usize = 200;
const MAX_SHOWN_TARGET_BYTES: usize = 500;

impl Workspace {
    /// Lists the newest checkpoint, so a running command's files appear when it ends.
    pub fn list(
        &self,
        target: &Target,
        folder: &WorkspacePath,
        recursive: bool,
        after: &str,
        limit: usize,
    ) -> Result<Listing> {
        let (head, checkpoint) = self.history(|history| Ok((history.head(), history.newest())))?;
        self.rebuildable().require_outside(folder.as_str())?;
        self.require_no_link(folder, |path| Ok(head.get(path).copied()))?;
        require_folder(&head, folder)?;
        let limit = if limit == 0 { MAX_PAGE_ENTRIES } else { limit.min(MAX_PAGE_ENTRIES) };
        let names_start = if folder.is_top() { 0 } else { folder.as_str().len() + 1 };

        let (mut entries, mut next, mut path_bytes) = (Vec::<Entry>::new(), String::new(), 0);
        let mut remaining = head.within(folder.as_str(), &format!("{after}\0"));
        while let Some((path, node)) = remaining.next() {
            if let Some(slash) = path[names_start..].find('/').filter(|_| !recursive) {
                // "0" sorts right after "/", so this skips the rest of that subfolder.
                remaining =
                    head.within(folder.as_str(), &format!("{}0", &path[..names_start + slash]));
            } else if entries.len() == limit || path_bytes > MAX_PAGE_PATH_BYTES {
                next = entries.last().map(|last| last.path.clone()).unwrap_or_default();
                break;
            } else {
                path_bytes += path.len();
                let (folder, modified_ms) = (node.file.is_none(), node.stamp.modified_ms);
                // A copy that has just been evicted is listed as a file, once.
                let link = node.file.filter(|file| file.is_link());
                let link_target = link.and_then(|it| self.link_target(it).ok()).unwrap_or_default();
                path_bytes += link_target.len();
                let (path, size) = (path.clone(), node.size());
                entries.push(Entry {
                    path,
                    folder,
                    size,
                    modified_ms,
                    link_target,
                    rebuildable: false,
                });
            }
        }
        if after.is_empty() {
            entries.extend(self.rebuildable_in(folder, recursive));
        }
        let budget = self.budget_for(target);
        let usage = wire::Usage {
            bytes: head.usage().bytes,
            max_bytes: budget.most.bytes,
            entries: head.usage().entries,
            max_entries: budget.most.entries,
            max_file_bytes: budget.file_bytes(),
            when_full: budget.tightest.to_string(),
        };
        Ok(Listing { entries, next, usage: Some(usage), checkpoint })
    }

    fn rebuildable_in(&self, folder: &WorkspacePath, recursive: bool) -> Vec<Entry> {
        let is_listed = |path: &str| match recursive {
            true => folder.is_top() || tree::ancestors(path).any(|it| it == folder.as_str()),
            false => tree::split(path.as_bytes()).0 == folder.as_str().as_bytes(),
        };
        let rebuildable = self.rebuildable();
        let listed = rebuildable.folders.iter().filter(|(path, _)| is_listed(path));
        let entry = |(path, it): (&String, &Measured)| Entry {
            path: path.clone(),
            folder: true,
            size: it.bytes,
            modified_ms: it.stamp.modified_ms,
            link_target: String::new(),
            rebuildable: true,
        };
        listed.take(MAX_LISTED_REBUILDABLE).map(entry).collect()
    }

    pub(super) fn link_target(&self, link: Contents) -> io::Result<String> {
        std::fs::read_to_string(copy_path(&self.folder, link.digest))
    }

    /// Says where a link on the way to `path` leads, since execd will not go there.
    pub(super) fn require_no_link(
        &self,
        path: &WorkspacePath,
        node_at: impl Fn(&str) -> Result<Option<Node>>,
    ) -> Result<()> {
        for part in tree::ancestors(path.as_str()).chain([path.as_str()]) {
            if let Some(link) = node_at(part)?.and_then(|node| node.file).filter(|it| it.is_link())
            {
                let target = self.link_target(link)?;
                return Err(Error::Invalid(format!(
                    "\"{part}\" is a link to {:?}, and links are not followed here. Use the path that it points to.",
                    &target[..target.floor_char_boundary(MAX_SHOWN_TARGET_BYTES)]
                )));
            }
        }
        Ok(())
    }

    /// Opens a file as it is, or with a `checkpoint` other than 0 as it was then.
    pub fn open(&self, path: &WorkspacePath, checkpoint: u64) -> Result<(File, FileInfo)> {
        if checkpoint == 0 {
            let opened = Tree::open(&self.folder.join(FILES)).and_then(|it| it.file(path.as_str()));
            if opened.as_ref().is_err_and(|errno| *errno == Errno::LOOP) {
                self.history(|it| {
                    self.require_no_link(path, |path| Ok(it.head().get(path).copied()))
                })?;
            }
            let (file, stat) = opened.map_err(explain(path))?;
            return Ok((file, FileInfo { size: size(&stat), version: version(&stat) }));
        }
        self.history(|history| {
            self.require_no_link(path, |path| history.node_at(checkpoint, path))?;
            let node =
                history.node_at(checkpoint, path.as_str())?.ok_or_else(|| not_found(path))?;
            let contents = node.file.ok_or_else(|| is_a_folder(path))?;
            let info = FileInfo { size: contents.size, version: contents.digest.into() };
            Ok((File::open(copy_path(&self.folder, contents.digest))?, info))
        })
    }

    /// Visits all within `folder` at the newest checkpoint, so a running command cannot tear a
    /// file. Each path is relative to `folder`, and a file comes with its contents.
    pub fn read_folder(
        &self,
        folder: &WorkspacePath,
        mut visit: impl FnMut(&str, &Node, Option<File>) -> io::Result<()>,
    ) -> Result<()> {
        let head = self.history(|history| Ok(history.head()))?;
        require_folder(&head, folder)?;
        let names_start = if folder.is_top() { 0 } else { folder.as_str().len() + 1 };
        for (path, node) in head.within(folder.as_str(), "") {
            let copy = node.file.map(|file| File::open(copy_path(&self.folder, file.digest)));
            visit(&path[names_start..], node, copy.transpose()?)?;
        }
        Ok(())
    }
}

pub fn version(stat: &Stat) -> String {
    let Stamp { inode, changed_ns, .. } = Stamp::of(stat);
    format!("{inode:x}-{changed_ns:x}-{:x}", size(stat))
}

fn require_folder(head: &Manifest, path: &WorkspacePath) -> Result<()> {
    match head.get(path.as_str()) {
        _ if head.is_folder(path.as_str()) => Ok(()),
        Some(_) => Err(Error::Invalid(format!("\"{path}\" is a file. Name a folder instead."))),
        None => Err(not_found(path)),
    }
}
