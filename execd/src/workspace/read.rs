//! Looking at a workspace. Nothing here waits for a command.

use std::fs::File;
use std::io::{self, Write};

use bulkhead_proto::WorkspacePath;
use bulkhead_proto::wire::{self, Entry, FileInfo, Listing, Step};
use rustix::fs::Stat;
use zip::write::SimpleFileOptions;

use super::history::copy_path;
use super::manifest::{Manifest, Stamp, size};
use super::{FILES, Target, Workspace, explain, is_a_folder, not_found};
use crate::error::{Error, Result};
use crate::tree::Tree;

const MAX_PAGE_ENTRIES: usize = 1000;
/// Keeps a page of very long paths well within one gRPC message.
const MAX_PAGE_PATH_BYTES: usize = 1 << 20;
/// Sizes from here on need zip64, even if compression were to enlarge the file.
const ZIP64_BYTES: u64 = 1 << 31;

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

    pub fn compare(&self, before: u64, after: u64) -> Result<Step> {
        let (old, new) =
            self.history(|it| Ok((it.manifest_at(before)?, it.manifest_at(after)?)))?;
        Ok(old.step(&old.delta_to(&new), before, after))
    }

    /// A step that changed nothing.
    pub fn standstill(&self) -> Result<Step> {
        let newest = self.history(|history| Ok(history.newest()))?;
        Ok(Step { before: newest, after: newest, ..Step::default() })
    }

    /// Archives the newest checkpoint, so a running command cannot tear a file.
    pub fn zip(&self, folder: &WorkspacePath, output: impl Write) -> Result<()> {
        let head = self.history(|history| Ok(history.head()))?;
        require_folder(&head, folder)?;
        let names_start = if folder.is_top() { 0 } else { folder.as_str().len() + 1 };
        let mut archive = zip::ZipWriter::new_stream(output);
        for (path, node) in head.within(folder.as_str(), "") {
            // Windows would take a backslash for a separator, and follow a ".." beside it.
            let name = path[names_start..].replace('\\', "%5C");
            let options = SimpleFileOptions::default().last_modified_time(zip_time(node.stamp));
            let Some(contents) = node.file else {
                archive.add_directory(name, options).map_err(io::Error::from)?;
                continue;
            };
            let options = options
                .compression_level(Some(2))
                .unix_permissions(contents.mode)
                .large_file(contents.size >= ZIP64_BYTES);
            archive.start_file(name, options).map_err(io::Error::from)?;
            io::copy(&mut File::open(copy_path(&self.folder, contents.digest))?, &mut archive)?;
        }
        Ok(archive.finish().map_err(io::Error::from)?.flush()?)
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

/// In UTC; a time that the format cannot hold becomes its earliest.
fn zip_time(stamp: Stamp) -> zip::DateTime {
    let time = jiff::Timestamp::from_millisecond(stamp.modified_ms).unwrap_or_default();
    let time = jiff::tz::TimeZone::UTC.to_datetime(time);
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::unsigned_abs);
    zip::DateTime::from_date_and_time(time.year().unsigned_abs(), month, day, hour, minute, second)
        .unwrap_or_default()
}
