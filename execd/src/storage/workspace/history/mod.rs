//! A workspace's checkpoints: a log of deltas, and one copy of each version of each file.
//!
//! A checkpoint between two steps of one turn of a model is intermediate, unless it was marked to be
//! kept. Every other is kept: what a person did, and the files as each turn found and left them.

#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use bulkhead_proto::wire::Step;
use serde::{Deserialize, Serialize};

use super::manifest::{Delta, Digest, Manifest, Node};
use super::versions::Versions;
use crate::base::error::{Error, Result};
use crate::base::scratch::{ScratchSpace, if_found, sync_parent};
use crate::base::tree;

pub const COPIES: &str = "copies";
const LOG: &str = "checkpoints";
/// The empty workspace. It is not stored, so it is never evicted.
pub const FIRST: u64 = 1;

/// A checked `wire::Author`. By default a person, so that in doubt a checkpoint is kept.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Author {
    pub turn: u64,
    pub label: String,
}

/// One line of the log.
#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub number: u64,
    pub time_ms: i64,
    #[serde(default)]
    pub author: Author,
    /// The last checkpoint before it that was marked to be kept.
    #[serde(default)]
    after_mark: u64,
    /// From the checkpoint before it in the log.
    pub delta: Delta,
}

#[derive(Default)]
pub struct History {
    folder: PathBuf,
    log_bytes: u64,
    checkpoints: Vec<Checkpoint>,
    head: Arc<Manifest>,
    versions: Versions,
    /// The number of paths in all deltas.
    records: u64,
    intermediates: usize,
    /// The last checkpoint that was marked to be kept. It is stored with the next.
    mark: u64,
    /// The folders that hold a file at some checkpoint.
    held_files: Arc<HashSet<String>>,
}

impl History {
    pub fn load(folder: &Path) -> Result<Self> {
        let mut history = Self { folder: folder.to_owned(), ..Self::default() };
        let log = if_found(fs::read(folder.join(LOG)))?.unwrap_or_default();
        let mut lines = log.split_inclusive(|&byte| byte == b'\n').peekable();
        while let Some(line) = lines.next() {
            match serde_json::from_slice(line) {
                Ok(checkpoint) if line.ends_with(b"\n") => history.push(checkpoint),
                // A crash tore the last line, so nobody was told of that checkpoint.
                _ if lines.peek().is_none() => break,
                damaged => _ = damaged.with_context(|| format!("{folder:?} has a damaged log"))?,
            }
            history.log_bytes += line.len() as u64;
        }
        Ok(history)
    }

    /// A restored workspace's log. Lower numbers count as evicted, so none is used again.
    pub fn begin_at(folder: &Path, number: u64, delta: Delta) -> Result<Self> {
        fs::write(folder.join(LOG), Checkpoint::new(number, Author::default(), 0, delta).line()?)?;
        Self::load(folder)
    }

    /// The newest checkpoint, with the latest stamps.
    pub fn head(&self) -> Arc<Manifest> {
        self.head.clone()
    }

    pub fn newest(&self) -> u64 {
        self.checkpoints.last().map_or(FIRST, |checkpoint| checkpoint.number)
    }

    /// Oldest first.
    pub fn checkpoints(&self) -> &[Checkpoint] {
        &self.checkpoints
    }

    pub fn records(&self) -> u64 {
        self.records
    }

    pub fn held_files(&self) -> Arc<HashSet<String>> {
        self.held_files.clone()
    }

    pub fn versions(&self) -> &Versions {
        &self.versions
    }

    pub fn intermediate_count(&self) -> usize {
        self.intermediates
    }

    pub fn keep_newest(&mut self) {
        self.mark = self.newest();
    }

    /// Their numbers, oldest first.
    pub fn intermediates(&self) -> impl Iterator<Item = u64> {
        let pairs = self.checkpoints.windows(2);
        pairs
            .filter(|pair| pair[0].is_continued_by(&pair[1].author, pair[1].after_mark))
            .map(|pair| pair[0].number)
    }

    /// The size of the earlier versions that would be kept once `author` had made this change.
    pub fn kept_bytes_after(&self, delta: &Delta, author: &Author) -> u64 {
        let moves = delta.iter().flat_map(|(path, node)| {
            let new = node.and_then(|node| node.file).map(|file| (file, 1));
            self.head.file(path).map(|file| (file, -1)).into_iter().chain(new)
        });
        self.versions.kept_bytes_after(moves, self.head_is_kept(author))
    }

    pub fn manifest_at(&self, number: u64) -> Result<Manifest> {
        let mut manifest = Manifest::default();
        for (path, node) in self.up_to(number)?.iter().flat_map(|checkpoint| &checkpoint.delta) {
            manifest.set(path, *node);
        }
        Ok(manifest)
    }

    pub fn node_at(&self, number: u64, path: &str) -> Result<Option<Node>> {
        let mut newest_first = self.up_to(number)?.iter().rev();
        Ok(newest_first.find_map(|checkpoint| checkpoint.delta.get(path).copied()).flatten())
    }

    /// Makes a checkpoint, unless only stamps changed. The copies must be on disk already.
    pub fn record(&mut self, delta: Delta, author: &Author) -> Result<Step> {
        let (delta, restamped): (Delta, Delta) =
            delta.into_iter().partition(|(path, node)| self.head.differs(path, node.as_ref()));
        let before = self.newest();
        let step = self.head.step(&delta, before, before + u64::from(!delta.is_empty()));
        if !delta.is_empty() {
            let checkpoint = Checkpoint::new(step.after, author.clone(), self.mark, delta);
            self.append(&checkpoint.line()?)?;
            self.push(checkpoint);
        }
        for (path, node) in restamped {
            Arc::make_mut(&mut self.head).set(&path, node);
        }
        Ok(step)
    }

    /// Folds each of these checkpoints into the next, and removes the copies that only they had.
    /// The newest must not be among them.
    pub fn evict(&mut self, scratch: &ScratchSpace, numbers: &BTreeSet<u64>) -> Result<()> {
        if numbers.is_empty() {
            return Ok(());
        }
        let mut rest = Self { folder: self.folder.clone(), ..Self::default() };
        let mut folded = Delta::new();
        for checkpoint in &self.checkpoints {
            folded.extend(checkpoint.delta.clone());
            if !numbers.contains(&checkpoint.number) {
                folded.retain(|path, node| rest.head.differs(path, node.as_ref()));
                let (author, delta) = (checkpoint.author.clone(), std::mem::take(&mut folded));
                rest.push(Checkpoint { author, delta, ..*checkpoint });
            }
        }
        let log = rest.checkpoints.iter().map(Checkpoint::line).collect::<Result<String>>()?;
        if let Err(error) = scratch.replace(&self.folder.join(LOG), log.as_bytes()) {
            *self = Self::load(&self.folder)?;
            return Err(error.into());
        }
        (rest.log_bytes, rest.head, rest.mark) = (log.len() as u64, self.head(), self.mark);
        let whole = std::mem::replace(self, rest);
        for digest in whole.versions.digests().filter(|digest| !self.versions.has(*digest)) {
            if_found(fs::remove_file(copy_path(&self.folder, digest)))?;
        }
        Ok(())
    }

    /// Those that a step made and never recorded.
    pub fn remove_stray_copies(&self) -> Result<()> {
        for entry in fs::read_dir(self.folder.join(COPIES))? {
            let entry = entry?;
            let digest = Digest::try_from(entry.file_name().to_string_lossy().into_owned());
            if !digest.is_ok_and(|digest| self.versions.has(digest)) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    pub fn up_to(&self, number: u64) -> Result<&[Checkpoint]> {
        match self.checkpoints.binary_search_by_key(&number, |checkpoint| checkpoint.number) {
            Ok(index) => Ok(&self.checkpoints[..=index]),
            Err(_) if number == FIRST => Ok(&[]),
            Err(_) if (FIRST..self.newest()).contains(&number) => Err(Error::Refused(format!(
                "Checkpoint {number} is no longer stored: it was freed, evicted as a step within a \
                 reply, or left out of a restore from a backup. Choose a later one."
            ))),
            Err(_) => Err(Error::NotFound(format!(
                "This workspace has no checkpoint {number}; its newest is {}.",
                self.newest()
            ))),
        }
    }

    fn head_is_kept(&self, next: &Author) -> bool {
        self.checkpoints.last().is_none_or(|head| !head.is_continued_by(next, self.mark))
    }

    fn append(&mut self, line: &str) -> Result<()> {
        let path = self.folder.join(LOG);
        let log = File::options().write(true).create(true).truncate(false).open(&path)?;
        if log.metadata()?.len() > self.log_bytes {
            log.set_len(self.log_bytes)?;
        }
        log.write_all_at(line.as_bytes(), self.log_bytes)?;
        log.sync_data()?;
        if self.log_bytes == 0 {
            sync_parent(&path)?;
        }
        self.log_bytes += line.len() as u64;
        Ok(())
    }

    fn push(&mut self, checkpoint: Checkpoint) {
        self.mark = checkpoint.after_mark;
        if self.head_is_kept(&checkpoint.author) {
            self.versions.keep_head();
        } else {
            self.intermediates += 1;
        }
        for (path, node) in &checkpoint.delta {
            let old = Arc::make_mut(&mut self.head).set(path, *node);
            if let Some(file) = node.and_then(|node| node.file) {
                self.versions.enter_head(file);
                for folder in tree::ancestors(path) {
                    if !self.held_files.contains(folder) {
                        Arc::make_mut(&mut self.held_files).insert(folder.into());
                    }
                }
            }
            old.and_then(|node| node.file).inspect(|file| self.versions.leave_head(*file));
        }
        self.records += checkpoint.delta.len() as u64;
        self.checkpoints.push(checkpoint);
    }
}

impl Checkpoint {
    fn new(number: u64, author: Author, after_mark: u64, delta: Delta) -> Self {
        Self { number, time_ms: jiff::Timestamp::now().as_millisecond(), author, after_mark, delta }
    }

    fn is_continued_by(&self, next: &Author, after_mark: u64) -> bool {
        self.author.turn != 0 && self.author.turn == next.turn && self.after_mark == after_mark
    }

    fn line(&self) -> Result<String> {
        Ok(serde_json::to_string(self).map_err(anyhow::Error::from)? + "\n")
    }
}

pub fn copy_path(workspace: &Path, digest: Digest) -> PathBuf {
    workspace.join(COPIES).join(digest.0.to_hex().as_str())
}
