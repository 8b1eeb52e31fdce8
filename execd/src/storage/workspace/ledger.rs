//! Who uses how much disk, and how much more one workspace may take.

use std::cmp::Reverse;
use std::collections::HashMap;

use bulkhead_proto::Id;
use serde::{Deserialize, Serialize};

use crate::base::config::Quota;
use crate::storage::quota::{Budget, Excess, bytes};

/// Stored beside each workspace, so that start-up need not read any log.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub user: String,
    pub bytes: u64,
    pub entries: u64,
    pub checkpoints: u64,
    pub old_bytes: u64,
    /// The part of `old_bytes` that only intermediate steps hold.
    #[serde(default)]
    pub evictable_bytes: u64,
    #[serde(default)]
    pub rebuildable_bytes: u64,
    pub changed_ms: i64,
}

impl Summary {
    pub fn kept_bytes(&self) -> u64 {
        self.old_bytes - self.evictable_bytes
    }

    /// What counts against the quotas of its user and the site.
    pub fn lasting_bytes(&self) -> u64 {
        self.bytes + self.rebuildable_bytes + self.kept_bytes()
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Total {
    /// Of files and kept versions.
    bytes: u64,
    evictable_bytes: u64,
    /// Of uploads that are still arriving.
    staged_bytes: u64,
}

#[derive(Default)]
pub struct Ledger {
    workspaces: HashMap<Id, Summary>,
    users: HashMap<String, Total>,
    site: Total,
}

impl Ledger {
    pub fn workspaces(&self) -> &HashMap<Id, Summary> {
        &self.workspaces
    }

    /// `None` forgets the workspace.
    pub fn set(&mut self, workspace: &Id, summary: Option<Summary>) {
        if let Some(old) = self.workspaces.remove(workspace) {
            self.adjust(&old.user, |total| {
                total.bytes -= old.lasting_bytes();
                total.evictable_bytes -= old.evictable_bytes;
            });
        }
        if let Some(new) = summary {
            self.adjust(&new.user, |total| {
                total.bytes += new.lasting_bytes();
                total.evictable_bytes += new.evictable_bytes;
            });
            self.workspaces.insert(workspace.clone(), new);
        }
    }

    /// An upload counts from its first byte, beside the file that it will replace.
    pub fn stage(&mut self, quota: Quota, user: &str, more: u64) -> Result<(), Excess> {
        let Total { bytes: stored, staged_bytes, .. } = self.user(user);
        if stored + staged_bytes + more > bytes(quota.user_mib) {
            return Err(Excess::User(quota.user_mib));
        }
        self.adjust(user, |total| total.staged_bytes += more);
        Ok(())
    }

    pub fn unstage(&mut self, user: &str, staged: u64) {
        self.adjust(user, |total| total.staged_bytes -= staged);
    }

    /// What a workspace's files may take, beside its kept versions and rebuildable folders.
    pub fn budget(&self, quota: Quota, workspace: &Id, user: &str) -> Budget {
        let kept = self.workspaces.get(workspace).map_or(0, |own| own.lasting_bytes() - own.bytes);
        let ((left, excess), mut budget) =
            (self.left_for(quota, workspace, user), Budget::new(quota));
        if left.saturating_sub(kept) < budget.most.bytes {
            (budget.most.bytes, budget.tightest) = (left.saturating_sub(kept), excess);
        }
        budget
    }

    /// Sets aside room for a workspace's files and kept versions to become `lasting` bytes.
    /// What does not grow always fits, so deleting and undoing work under any quota.
    pub fn claim(
        &mut self,
        quota: Quota,
        workspace: &Id,
        user: &str,
        lasting: u64,
    ) -> Result<(), Excess> {
        let own = self.workspaces.get(workspace).cloned().unwrap_or_default();
        if lasting > own.lasting_bytes() {
            let (left, excess) = self.left_for(quota, workspace, user);
            if lasting > left {
                return Err(excess);
            }
            self.set(
                workspace,
                Some(Summary { bytes: own.bytes + lasting - own.lasting_bytes(), ..own }),
            );
        }
        Ok(())
    }

    /// What other workspaces and uploads leave of the user's quota or the site's, whichever is less.
    fn left_for(&self, quota: Quota, workspace: &Id, user: &str) -> (u64, Excess) {
        let own = self.workspaces.get(workspace);
        let on_site = self.site.bytes - own.map_or(0, Summary::lasting_bytes);
        let own = own.filter(|own| own.user == user);
        let Total { bytes: stored, staged_bytes, .. } = self.user(user);
        let of_user = stored + staged_bytes - own.map_or(0, Summary::lasting_bytes);
        std::cmp::min_by_key(
            (bytes(quota.user_mib).saturating_sub(of_user), Excess::User(quota.user_mib)),
            (bytes(quota.site_mib).saturating_sub(on_site), Excess::Site(quota.site_mib)),
            |(left, _)| *left,
        )
    }

    /// How far files and their earlier versions exceed a user's quota, or with `None` the site's.
    pub fn overshoot(&self, quota: Quota, user: Option<&str>) -> u64 {
        let (total, limit) =
            user.map_or((self.site, quota.site_mib), |user| (self.user(user), quota.user_mib));
        (total.bytes + total.evictable_bytes).saturating_sub(bytes(limit))
    }

    /// The workspaces of a user, or of the site, that have something to evict: `first`, and then
    /// those with the most.
    pub fn evictable(&self, user: Option<&str>, first: &Id) -> Vec<Id> {
        let eligible =
            |it: &Summary| it.evictable_bytes > 0 && user.is_none_or(|user| it.user == user);
        let mut found: Vec<_> = self.workspaces.iter().filter(|(_, it)| eligible(it)).collect();
        found.sort_by_key(|(id, summary)| (*id != first, Reverse(summary.evictable_bytes)));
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
