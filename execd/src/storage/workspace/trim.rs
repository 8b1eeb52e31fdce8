//! Going over a quota beside a person's terminal. Nothing says which changes are the person's, so
//! they are not all undone. As on a disk that fills up, the oldest stay as far as they fit.
//! No deletion stays, since what is taken back may be all that is left of a moved or unpacked file.

use std::collections::{BTreeSet, HashMap, HashSet};

use rustix::fs::{FileType, Stat};

use super::manifest::{Delta, Node, Stamp, size};
use super::rebuildable::is_rebuildable;
use super::scan::{Scan, Stopped, scan};
use super::{Locked, Settled};
use crate::base::config::{MIB, Quota};
use crate::base::error::Result;
use crate::base::tree;
use crate::storage::quota::{Budget, Excess};

/// Everyone needs the disk, so little is kept when that is what ran out.
const MAX_BYTES_ON_LOW_DISK: u64 = 16 * MIB;
/// A workspace with more than this many times its limit of entries is not sorted through.
const MAX_OVERSHOOT: u32 = 3;

/// The outermost paths only.
#[derive(Default)]
pub(super) struct TakenBack {
    pub undone: Vec<Vec<u8>>,
    pub undeleted: Vec<Vec<u8>>,
}

impl Locked {
    /// After `None`, everything must be taken back.
    pub(super) fn keep_what_fits(
        &mut self,
        excess: Excess,
    ) -> Result<Option<(Settled, TakenBack)>> {
        let is_of_disk = matches!(excess, Excess::Disk(_));
        let mut most_bytes = if is_of_disk { MAX_BYTES_ON_LOW_DISK } else { u64::MAX };
        let mut taken_back = TakenBack::default();
        while most_bytes > 0
            && let Some(found) = self.scan_past_quota()?
        {
            let kept_bytes = self.take_back_beyond(found, most_bytes, &mut taken_back)?;
            if let Ok(settled) = self.try_to_settle()? {
                return Ok(Some((settled, taken_back)));
            }
            // Copies and earlier versions take room too.
            most_bytes = kept_bytes / 2;
        }
        Ok(None)
    }

    fn scan_past_quota(&self) -> Result<Option<Scan>> {
        let (head, held_files) = self.workspace.history(|it| Ok((it.head(), it.held_files())))?;
        let quota = self.workspace.site.quota;
        let wide = Budget::new(Quota {
            file_mib: u32::MAX,
            workspace_mib: u32::MAX,
            workspace_entries: quota.workspace_entries.saturating_mul(MAX_OVERSHOOT),
            ..quota
        });
        match scan(&self.files, &head, wide, |it| is_rebuildable(&self.files, &held_files, it)) {
            Ok(found) => Ok(Some(found)),
            Err(Stopped::Over(_)) => Ok(None),
            Err(Stopped::Failed(error)) => Err(error),
        }
    }

    /// Returns the size of the changed files that stay, which is `most_bytes` at most.
    fn take_back_beyond(
        &self,
        Scan { mut usage, touched, gone: deleted, rebuildable, .. }: Scan,
        most_bytes: u64,
        TakenBack { undone, undeleted }: &mut TakenBack,
    ) -> Result<u64> {
        let (head, known) = (self.head()?, self.workspace.rebuildable());
        for (path, _) in rebuildable.iter().filter(|(path, _)| !known.folders.contains_key(path)) {
            self.files.remove(path)?;
            undone.push(path.clone().into_bytes());
        }
        let mut missing = BTreeSet::from_iter(deleted.iter().map(String::as_str));
        for path in &deleted {
            usage.add(path.len(), head.get(path).map_or(0, Node::size));
            if !tree::ancestors(path).any(|folder| missing.contains(folder)) {
                undeleted.push(path.clone().into_bytes());
            }
        }
        for (path, stat) in &touched {
            usage.remove(path.len(), file_size(stat));
            head.get(path).inspect(|old| usage.add(path.len(), old.size()));
        }
        let budget = self.budget().admitting(head.usage());
        let (mut kept_bytes, mut gone) = (0, HashSet::new());
        for (path, stat) in oldest_first(&touched) {
            if tree::ancestors(path).any(|folder| gone.contains(folder)) {
                continue;
            }
            let (mut with_it, size) = (usage, file_size(stat));
            head.get(path).inspect(|old| with_it.remove(path.len(), old.size()));
            with_it.add(path.len(), size);
            let is_folder = tree::kind(stat) == FileType::Directory;
            if head.get(path).is_none_or(|old| old.file.is_none() == is_folder)
                && budget.check(with_it).and(budget.check_file(size)).is_ok()
                && size <= most_bytes - kept_bytes
            {
                (usage, kept_bytes) = (with_it, kept_bytes + size);
                continue;
            }
            self.files.remove(path)?;
            missing.insert(path);
            gone.insert(path.as_str());
            undone.push(path.clone().into_bytes());
        }
        // Were it still shared, recording would copy it.
        drop(head);
        self.put_back(missing)?;
        Ok(kept_bytes)
    }

    /// Those that the newest checkpoint has. It gets their new stamps, so they count as unchanged.
    fn put_back(&self, paths: BTreeSet<&str>) -> Result<()> {
        let (head, mut delta) = (self.head()?, Delta::new());
        for path in paths {
            let Some(&Node { file, .. }) = head.get(path) else { continue };
            self.files.remove(path)?;
            match file {
                Some(old) => self.files.install(self.stage_copy(old)?.path(), path)?,
                None => self.files.create_folder(path)?,
            }
            let stamp = Stamp::of(&self.files.stat(path)?);
            delta.insert(path.into(), Some(Node { file, stamp }));
        }
        drop(head);
        self.sync(&delta)?;
        self.workspace.history(|history| history.record(delta, &self.author)).map(drop)
    }
}

/// A folder is as old as the oldest that it holds, and comes before that.
fn oldest_first(touched: &[(String, Stat)]) -> Vec<&(String, Stat)> {
    let mut since = HashMap::new();
    for (path, stat) in touched {
        for part in tree::ancestors(path).chain([path.as_str()]) {
            let oldest = since.entry(part).or_insert(i64::MAX);
            *oldest = Stamp::of(stat).changed_ns.min(*oldest);
        }
    }
    let mut sorted = Vec::from_iter(touched);
    sorted.sort_by_cached_key(|&(path, _)| (since[path.as_str()], path));
    sorted
}

fn file_size(stat: &Stat) -> u64 {
    if tree::kind(stat) == FileType::Directory { 0 } else { size(stat) }
}
