//! Who uses how much disk, and how much more one workspace may take.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use bulkhead_proto::Id;
use serde::{Deserialize, Serialize};

use crate::base::config::Quota;
use crate::storage::quota::{Budget, Excess, bytes};

/// execd is not told when a turn ends, and one can wait this long for an approval.
const LONGEST_PAUSE_IN_TURN: Duration = Duration::from_secs(24 * 60 * 60);
/// These bound what kept checkpoints can hold beyond a quota, and the list's memory.
const MAX_TURNS_PER_USER: usize = 3;
const MAX_TURNS: usize = 1000;

/// Stored beside each workspace, so that start-up need not read any log.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub user: String,
    pub bytes: u64,
    pub entries: u64,
    pub checkpoints: u64,
    pub old_bytes: u64,
    pub oldest_ms: i64,
    pub changed_ms: i64,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Total {
    bytes: u64,
    old_bytes: u64,
    /// Of uploads that are still arriving.
    staged_bytes: u64,
}

/// A turn that may still be running.
struct Turn {
    workspace: Id,
    user: String,
    first_checkpoint: u64,
    last_step: Instant,
}

#[derive(Default)]
pub struct Ledger {
    workspaces: HashMap<Id, Summary>,
    users: HashMap<String, Total>,
    site: Total,
    /// The most recent first.
    turns: VecDeque<Turn>,
}

impl Ledger {
    pub fn workspaces(&self) -> &HashMap<Id, Summary> {
        &self.workspaces
    }

    /// `None` forgets the workspace.
    pub fn set(&mut self, workspace: &Id, summary: Option<Summary>) {
        if let Some(old) = self.workspaces.remove(workspace) {
            self.adjust(&old.user, |total| {
                total.bytes -= old.bytes;
                total.old_bytes -= old.old_bytes;
            });
        }
        if let Some(new) = summary {
            self.adjust(&new.user, |total| {
                total.bytes += new.bytes;
                total.old_bytes += new.old_bytes;
            });
            self.workspaces.insert(workspace.clone(), new);
        }
    }

    /// Uploads may take what is left of the quota, and one file more, as that may replace another.
    pub fn stage(&mut self, quota: Quota, user: &str, more: u64) -> Result<(), Excess> {
        let Total { bytes: stored, staged_bytes, .. } = self.user(user);
        let left = bytes(quota.user_mib).saturating_sub(stored);
        if staged_bytes + more > left + bytes(quota.file_mib) {
            return Err(Excess::User(quota.user_mib));
        }
        self.adjust(user, |total| total.staged_bytes += more);
        Ok(())
    }

    pub fn unstage(&mut self, user: &str, staged: u64) {
        self.adjust(user, |total| total.staged_bytes -= staged);
    }

    /// `first_checkpoint` is 0 outside a turn.
    pub fn note_turn(&mut self, workspace: &Id, user: &str, first_checkpoint: u64) {
        self.turns.retain(|turn| turn.workspace != *workspace);
        if first_checkpoint > 0 {
            let (workspace, last_step) = (workspace.clone(), Instant::now());
            self.turns.push_front(Turn {
                workspace,
                user: user.into(),
                first_checkpoint,
                last_step,
            });
            let mut of_user = 0;
            self.turns.retain(|turn| {
                of_user += usize::from(turn.user == user);
                turn.user != user || of_user <= MAX_TURNS_PER_USER
            });
            self.turns.truncate(MAX_TURNS);
        }
    }

    /// The checkpoint that must not be evicted, or 0.
    pub fn kept_checkpoint(&self, workspace: &Id) -> u64 {
        let turn = self.turns.iter().find(|turn| turn.workspace == *workspace);
        let live = turn.filter(|turn| turn.last_step.elapsed() < LONGEST_PAUSE_IN_TURN);
        live.map_or(0, |turn| turn.first_checkpoint)
    }

    /// Earlier versions of files do not count here, because they make way for new files.
    pub fn budget(&self, quota: Quota, workspace: &Id, user: &str) -> Budget {
        let own = self.workspaces.get(workspace);
        let own_on_site = own.map_or(0, |own| own.bytes);
        let own_of_user = own.filter(|own| own.user == user).map_or(0, |own| own.bytes);
        let mut budget = Budget::new(quota);
        for (limit, used_elsewhere, excess) in [
            (quota.user_mib, self.user(user).bytes - own_of_user, Excess::User(quota.user_mib)),
            (quota.site_mib, self.site.bytes - own_on_site, Excess::Site(quota.site_mib)),
        ] {
            let left = bytes(limit).saturating_sub(used_elsewhere);
            if left < budget.most.bytes {
                (budget.most.bytes, budget.tightest) = (left, excess);
            }
        }
        budget
    }

    /// How far files and their earlier versions exceed a user's quota, or with `None` the site's.
    pub fn overshoot(&self, quota: Quota, user: Option<&str>) -> u64 {
        let (total, limit) =
            user.map_or((self.site, quota.site_mib), |user| (self.user(user), quota.user_mib));
        (total.bytes + total.old_bytes).saturating_sub(bytes(limit))
    }

    /// The workspaces of a user, or of the site, that hold earlier versions; the oldest first.
    pub fn evictable(&self, user: Option<&str>) -> Vec<Id> {
        let eligible = |it: &Summary| it.old_bytes > 0 && user.is_none_or(|user| it.user == user);
        let mut found: Vec<_> = self.workspaces.iter().filter(|(_, it)| eligible(it)).collect();
        found.sort_by_key(|(_, summary)| summary.oldest_ms);
        found.into_iter().map(|(id, _)| id.clone()).collect()
    }

    fn adjust(&mut self, user: &str, change: impl Fn(&mut Total)) {
        change(&mut self.site);
        let total = self.users.entry(user.into()).or_default();
        change(total);
        if *total == Total::default() {
            self.users.remove(user);
        }
    }

    fn user(&self, user: &str) -> Total {
        self.users.get(user).copied().unwrap_or_default()
    }
}
