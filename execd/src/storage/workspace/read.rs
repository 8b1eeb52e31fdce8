//! Looking at a workspace. Nothing here waits for a command.

use std::fs::File;
use std::io;

use bulkhead_proto::WorkspacePath;
use bulkhead_proto::wire::{self, Entry, FileInfo, Listing};
use rustix::fs::Stat;

use super::history::copy_path;
use super::manifest::{Manifest, Node, Stamp, size};
use super::{FILES, Target, Workspace, explain, is_a_folder, not_found};
use crate::base::error::{Error, Result};
use crate::base::tree::Tree;

const MAX_PAGE_ENTRIES: usize = 1000;
/// Keeps a page of very long paths well within one gRPC message.
const MAX_PAGE_PATH_BYTES: usize = 1 << 20;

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
                entries.push(Entry { path: path.clone(), folder, size: node.size(), modified_ms });
            }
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

    /// Opens a file as it is, or with a `checkpoint` other than 0 as it was then.
    pub fn open(&self, path: &WorkspacePath, checkpoint: u64) -> Result<(File, FileInfo)> {
        if checkpoint == 0 {
            let opened = Tree::open(&self.folder.join(FILES)).and_then(|it| it.file(path.as_str()));
            let (file, stat) = opened.map_err(explain(path))?;
            return Ok((file, FileInfo { size: size(&stat), version: version(&stat) }));
        }
        self.history(|history| {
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
