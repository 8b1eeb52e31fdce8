//! Which checkpoints go. Unasked, only the steps within a model's turn ever do.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::history::History;
use super::{Locked, Workspaces};
use crate::base::error::Result;
use crate::base::threads::locked;

impl Locked {
    /// A person's own choice: drops every checkpoint older than `checkpoint`.
    pub fn free(&mut self, checkpoint: u64) -> Result<()> {
        self.workspace.history(|history| {
            let older = history.up_to(checkpoint)?.iter().map(|it| it.number).rev().skip(1);
            history.evict(&self.workspace.site.scratch, &older.collect())
        })?;
        self.workspace.account(self.owner.clone())
    }

    /// Evicts the oldest intermediate steps while there are too many, or they list too many paths.
    pub(super) fn trim_history(&self) -> Result<()> {
        let site = &self.workspace.site;
        let (most, most_records) = (site.quota.checkpoints.get() as usize, self.budget().records());
        self.workspace.history(|history| {
            loop {
                let count = history.intermediate_count();
                // Many at a time, because each eviction rewrites the log.
                let surplus = match history.records() > most_records {
                    true if count > 0 => count.div_ceil(2),
                    _ if count > most => count - most + most / 10,
                    _ => return Ok(()),
                };
                history.evict(&site.scratch, &history.intermediates().take(surplus).collect())?;
            }
        })?;
        self.workspace.account(self.owner.clone())
    }
}

impl Workspaces {
    /// Evicts until the user and the site are within quota, first where the room was needed.
    pub(super) fn make_room(&self, current: &Locked) -> Result<()> {
        let site = &self.site;
        for user in [Some(current.owner.as_str()), None] {
            let overshoot = || locked(&site.ledger).overshoot(site.quota, user);
            if overshoot() == 0 {
                continue;
            }
            let evictable = locked(&site.ledger).evictable(user, &current.workspace.id);
            for id in evictable.iter().take_while(|_| overshoot() > 0) {
                let workspace = self.get(id);
                let is_current = *id == current.workspace.id;
                // One that is in use makes room when its own step ends; one just erased has.
                let state = workspace.lock.try_lock().ok();
                if !is_current && state.is_none() || workspace.summary().is_none() {
                    continue;
                }
                let excess = overshoot();
                workspace.history(|it| it.evict(&site.scratch, &holding_most(it, excess)))?;
                workspace.account(workspace.owner(None))?;
            }
        }
        Ok(())
    }
}

/// The checkpoints that hold the largest versions which need not be kept, `bytes` of them in all.
pub(super) fn holding_most(history: &History, bytes: u64) -> BTreeSet<u64> {
    let checkpoints = history.checkpoints();
    let (mut since, mut held) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for (index, checkpoint) in checkpoints.iter().enumerate() {
        for (path, node) in &checkpoint.delta {
            let file = node.and_then(|node| node.file);
            let file = file.filter(|file| history.versions().is_evictable(file.digest));
            if let Some((Some(old), start)) = since.insert(path, (file, index)) {
                held.entry((old.size, old.digest)).or_default().push(start..index);
            }
        }
    }
    let mut held = Vec::from_iter(held);
    held.sort_by_key(|((size, _), holders)| (Reverse(*size), holders[0].start));
    let (mut goes, mut freed) = (vec![false; checkpoints.len()], 0);
    for ((size, _), holders) in held {
        if freed < bytes {
            freed += size;
            holders.into_iter().for_each(|holders| goes[holders].fill(true));
        }
    }
    checkpoints.iter().zip(goes).filter(|(_, goes)| *goes).map(|(it, _)| it.number).collect()
}
