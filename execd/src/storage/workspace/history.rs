//! A workspace's checkpoints: a log of deltas, and one copy of each version of each file.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use bulkhead_proto::wire::Step;
use serde::{Deserialize, Serialize};

use super::manifest::{Contents, Delta, Digest, Manifest, Node};
use crate::base::error::{Error, Result};
use crate::base::scratch::{ScratchSpace, if_found, sync_parent};

pub const COPIES: &str = "copies";
const LOG: &str = "checkpoints";
/// The empty workspace. It is not stored, so it is never evicted.
const FIRST: u64 = 1;

/// One line of the log.
#[derive(Serialize, Deserialize)]
struct Checkpoint {
    number: u64,
    time_ms: i64,
    /// From the checkpoint before it in the log.
    delta: Delta,
}

#[derive(Default)]
struct References {
    in_log: u32,
    in_head: u32,
}

#[derive(Default)]
pub struct History {
    folder: PathBuf,
    log_bytes: u64,
    checkpoints: Vec<Checkpoint>,
    head: Arc<Manifest>,
    copies: HashMap<Digest, References>,
    /// The size of the copies that the newest checkpoint does not use.
    old_bytes: u64,
    /// The number of paths in all deltas.
    records: u64,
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
        let time_ms = jiff::Timestamp::now().as_millisecond();
        fs::write(folder.join(LOG), Checkpoint { number, time_ms, delta }.line()?)?;
        Self::load(folder)
    }

    /// The newest checkpoint, with the latest stamps.
    pub fn head(&self) -> Arc<Manifest> {
        self.head.clone()
    }

    pub fn newest(&self) -> u64 {
        self.checkpoints.last().map_or(FIRST, |checkpoint| checkpoint.number)
    }

    pub fn count(&self) -> u64 {
        self.checkpoints.len() as u64
    }

    pub fn records(&self) -> u64 {
        self.records
    }

    pub fn old_bytes(&self) -> u64 {
        self.old_bytes
    }

    pub fn changed_ms(&self) -> i64 {
        self.checkpoints.last().map_or(0, |checkpoint| checkpoint.time_ms)
    }

    /// When the oldest checkpoint stopped being the present.
    pub fn oldest_ms(&self) -> i64 {
        self.checkpoints.get(1).map_or(0, |checkpoint| checkpoint.time_ms)
    }

    pub fn has_copy(&self, digest: Digest) -> bool {
        self.copies.contains_key(&digest)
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
    pub fn record(&mut self, delta: Delta) -> Result<Step> {
        let (delta, restamped): (Delta, Delta) =
            delta.into_iter().partition(|(path, node)| self.head.differs(path, node.as_ref()));
        let before = self.newest();
        let step = self.head.step(&delta, before, before + u64::from(!delta.is_empty()));
        if !delta.is_empty() {
            let time_ms = jiff::Timestamp::now().as_millisecond();
            let checkpoint = Checkpoint { number: step.after, time_ms, delta };
            self.append(&checkpoint.line()?)?;
            self.push(checkpoint);
        }
        for (path, node) in restamped {
            Arc::make_mut(&mut self.head).set(&path, node);
        }
        Ok(step)
    }

    /// Evicts checkpoints, oldest first, while `too_much` holds. Spares `keep` and the newest.
    pub fn evict(
        &mut self,
        scratch: &ScratchSpace,
        keep: u64,
        too_much: impl Fn(&Self) -> bool,
    ) -> Result<()> {
        let (count, mut unused) = (self.count(), Vec::new());
        while too_much(self) {
            let oldest = usize::from(self.checkpoints.first().is_some_and(|it| it.number == keep));
            if oldest + 1 >= self.checkpoints.len() {
                break;
            }
            self.merge_into_next(oldest, &mut unused);
        }
        if self.count() == count {
            return Ok(());
        }
        let log = self.checkpoints.iter().map(Checkpoint::line).collect::<Result<String>>()?;
        if let Err(error) = scratch.replace(&self.folder.join(LOG), log.as_bytes()) {
            *self = Self::load(&self.folder)?;
            return Err(error.into());
        }
        self.log_bytes = log.len() as u64;
        for digest in unused {
            if_found(fs::remove_file(copy_path(&self.folder, digest)))?;
        }
        Ok(())
    }

    /// Removes copies that were made for a checkpoint which was never recorded.
    pub fn remove_stray_copies(&self) -> Result<()> {
        for entry in fs::read_dir(self.folder.join(COPIES))? {
            let entry = entry?;
            let digest = Digest::try_from(entry.file_name().to_string_lossy().into_owned());
            if !digest.is_ok_and(|digest| self.has_copy(digest)) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    fn up_to(&self, number: u64) -> Result<&[Checkpoint]> {
        match self.checkpoints.binary_search_by_key(&number, |checkpoint| checkpoint.number) {
            Ok(index) => Ok(&self.checkpoints[..=index]),
            Err(_) if number == FIRST => Ok(&[]),
            Err(_) if (FIRST..self.newest()).contains(&number) => Err(Error::Refused(format!(
                "Checkpoint {number} was evicted to make room, or by a restore from a backup. \
                 Choose a more recent step."
            ))),
            Err(_) => Err(Error::NotFound(format!(
                "This workspace has no checkpoint {number}; its newest is {}.",
                self.newest()
            ))),
        }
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
        for (path, node) in &checkpoint.delta {
            let old = Arc::make_mut(&mut self.head).set(path, *node);
            if let Some(file) = node.and_then(|node| node.file) {
                self.refer(file, |references| references.in_log += 1);
                self.refer(file, |references| references.in_head += 1);
            }
            if let Some(file) = old.and_then(|old| old.file) {
                self.refer(file, |references| references.in_head -= 1);
            }
        }
        self.records += checkpoint.delta.len() as u64;
        self.checkpoints.push(checkpoint);
    }

    fn merge_into_next(&mut self, index: usize, unused: &mut Vec<Digest>) {
        let mut merged = self.checkpoints.remove(index).delta;
        let next = std::mem::take(&mut self.checkpoints[index].delta);
        self.records -= (merged.len() + next.len()) as u64;
        for (path, node) in next {
            // In the first delta there is nothing for a removal to remove.
            let needless = index == 0 && node.is_none();
            let replaced = if needless { merged.remove(&path) } else { merged.insert(path, node) };
            if let Some(file) = replaced.flatten().and_then(|node| node.file) {
                self.refer(file, |references| references.in_log -= 1);
                unused.extend((!self.has_copy(file.digest)).then_some(file.digest));
            }
        }
        self.records += merged.len() as u64;
        self.checkpoints[index].delta = merged;
    }

    fn refer(&mut self, file: Contents, change: impl FnOnce(&mut References)) {
        let old_size =
            |it: &References| if it.in_log > 0 && it.in_head == 0 { file.size } else { 0 };
        let references = self.copies.entry(file.digest).or_default();
        self.old_bytes -= old_size(references);
        change(references);
        self.old_bytes += old_size(references);
        if references.in_log == 0 {
            self.copies.remove(&file.digest);
        }
    }
}

impl Checkpoint {
    fn line(&self) -> Result<String> {
        Ok(serde_json::to_string(self).map_err(anyhow::Error::from)? + "\n")
    }
}

pub fn copy_path(workspace: &Path, digest: Digest) -> PathBuf {
    workspace.join(COPIES).join(digest.0.to_hex().as_str())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::manifest::Stamp;
    use super::*;

    fn file(size: u64) -> Node {
        let digest = Digest(blake3::hash(&size.to_le_bytes()));
        let stamp = Stamp { inode: 0, changed_ns: 0, modified_ms: 0 };
        Node { file: Some(Contents { digest, size, mode: 0o644 }), stamp }
    }

    fn sizes(manifest: &Manifest) -> BTreeMap<String, u64> {
        manifest.nodes().iter().map(|(path, node)| (path.clone(), node.size())).collect()
    }

    #[test]
    fn a_torn_last_line_is_dropped_and_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let mut history = History::load(folder.path()).unwrap();
        history.record([("a".into(), Some(file(1)))].into()).unwrap();
        history.record([("a much longer name".into(), Some(file(2)))].into()).unwrap();
        let log = File::options().write(true).open(folder.path().join(LOG)).unwrap();
        log.set_len(history.log_bytes - 1).unwrap();

        let mut history = History::load(folder.path()).unwrap();
        assert_eq!(history.record([("b".into(), Some(file(3)))].into()).unwrap().after, 3);
        let reloaded = History::load(folder.path()).unwrap();
        assert_eq!(sizes(&reloaded.head), [("a".into(), 1), ("b".into(), 3)].into());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 40, rng_seed: RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn eviction_leaves_every_other_checkpoint_as_it_was(
            steps in prop::collection::vec(("[a-c]", prop::option::of(1..6u64), 1..8u64), 1..30),
            keep in 0..8u64,
        ) {
            let folder = tempfile::tempdir().unwrap();
            let (scratch, _) = ScratchSpace::open(folder.path().join("tmp")).unwrap();
            let mut history = History::load(folder.path()).unwrap();
            let mut model = BTreeMap::from([(FIRST, BTreeMap::new())]);
            for (path, size, room) in steps {
                let step = history.record([(path, size.map(file))].into()).unwrap();
                model.insert(step.after, sizes(&history.head));
                history.evict(&scratch, keep, |history| history.count() > room).unwrap();
            }
            for history in [History::load(folder.path()).unwrap(), history] {
                let mut held = std::collections::BTreeSet::new();
                for (&number, expected) in &model {
                    match history.manifest_at(number) {
                        Ok(manifest) => prop_assert_eq!(&sizes(&manifest), expected),
                        Err(_) => {
                            prop_assert!(number != keep && number != history.newest());
                            continue;
                        }
                    }
                    held.extend(expected.values().copied());
                }
                prop_assert_eq!(history.copies.len(), held.len());
                held.retain(|size| !sizes(&history.head).values().any(|live| live == size));
                prop_assert_eq!(history.old_bytes, held.iter().sum::<u64>());
            }
        }
    }
}
