//! The right to change a workspace, and the one way in which a change becomes a checkpoint.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bulkhead_proto::Id;
use bulkhead_proto::wire::Step;
use tokio::sync::OwnedMutexGuard;

use super::history::{COPIES, History, copy_path};
use super::ledger::Summary;
use super::manifest::{Delta, Manifest};
use super::{FILES, SUMMARY, Target, UNSETTLED, Workspace, Workspaces};
use crate::base::error::{Error, Result};
use crate::base::scratch::{if_found, sync_parent};
use crate::base::threads::{blocking, locked};
use crate::base::tree::{self, Tree};
use crate::storage::quota::{Budget, Excess, Usage};

/// With more changes than this, one sync of the file system is quicker than one for each.
const MAX_SINGLE_SYNCS: usize = 64;
/// How many full listings' worth of paths a history may hold, which bounds its memory.
const MAX_LISTINGS_IN_HISTORY: u64 = 5;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    /// The files may differ from the newest checkpoint.
    #[default]
    Unsettled,
    Settled,
    Erased,
}

/// A settled workspace that nothing else can change.
pub struct Locked {
    store: Arc<Workspaces>,
    pub(super) workspace: Arc<Workspace>,
    state: OwnedMutexGuard<State>,
    pub(super) files: Tree,
    pub(super) owner: String,
}

impl Workspaces {
    /// Waits for the lock, making and settling the workspace if need be.
    pub async fn lock(
        self: &Arc<Self>,
        workspace: Arc<Workspace>,
        target: &Target,
    ) -> Result<Locked> {
        self.lock_for(workspace, Some(target.clone())).await
    }

    /// Settles a workspace that was in use when execd last stopped.
    pub async fn recover(self: &Arc<Self>, id: &Id) -> Result<()> {
        let workspace = self.get(id);
        // It may have been erased since start-up.
        if workspace.folder.exists() {
            self.lock_for(workspace, None).await.map(drop)
        } else {
            Ok(())
        }
    }

    async fn lock_for(
        self: &Arc<Self>,
        workspace: Arc<Workspace>,
        target: Option<Target>,
    ) -> Result<Locked> {
        let state = workspace.lock.clone().lock_owned().await;
        let (found, store, folder) = (*state, self.clone(), workspace.folder.clone());
        let site = self.site.clone();
        let open = move || -> Result<Locked> {
            let files = Tree::open(&workspace.folder.join(FILES))?;
            let owner = workspace.owner(target.as_ref());
            if let Some(target) = target.filter(|target| target.user_owns) {
                locked(&store.site.ledger).note_turn(&workspace.id, &owner, target.keep_checkpoint);
            }
            Ok(Locked { store, workspace, state, files, owner })
        };
        match found {
            State::Settled => open(),
            State::Erased => {
                Err(Error::NotFound("The workspace was deleted with its chat.".into()))
            }
            State::Unsettled => {
                blocking(move || {
                    if !folder.exists() {
                        site.admit_new_workspace()?;
                    }
                    create_folders(&folder)?;
                    let mut locked = open()?;
                    locked.workspace.history(|history| history.remove_stray_copies())?;
                    locked.settle()?;
                    Ok(locked)
                })
                .await
            }
        }
    }

    /// Evicts the oldest checkpoints of the user, then of the site, until both are within quota.
    fn make_room(&self, current: &Locked) -> Result<()> {
        let site = &self.site;
        for user in [Some(current.owner.as_str()), None] {
            let overshoot = || locked(&site.ledger).overshoot(site.quota, user);
            if overshoot() == 0 {
                continue;
            }
            let evictable = locked(&site.ledger).evictable(user);
            for id in evictable.iter().take_while(|_| overshoot() > 0) {
                let workspace = self.get(id);
                let is_current = *id == current.workspace.id;
                // One that is in use makes room when its own step ends; one just erased has.
                let state = workspace.lock.try_lock().ok();
                if !is_current && state.is_none() || workspace.summary().is_none() {
                    continue;
                }
                let (keep, excess) = (workspace.kept_checkpoint(), overshoot());
                workspace.history(|history| {
                    let goal = history.old_bytes().saturating_sub(excess);
                    history.evict(&site.scratch, keep, |history| history.old_bytes() > goal)
                })?;
                workspace.account(workspace.owner(None))?;
            }
        }
        Ok(())
    }
}

impl Locked {
    /// What a sandbox mounts.
    pub fn files_path(&self) -> PathBuf {
        self.workspace.folder.join(FILES)
    }

    pub fn budget(&self) -> Budget {
        self.workspace.budget(&self.owner)
    }

    pub(super) fn head(&self) -> Result<Arc<Manifest>> {
        self.workspace.history(|history| Ok(history.head()))
    }

    /// Claims quota for growing to `usage`, and checks that the disk has room for `written` bytes.
    pub(super) fn claim(&self, usage: Usage, written: u64) -> Result<Result<(), Excess>> {
        let Workspace { id, site, .. } = &*self.workspace;
        let (present, free) = (self.head()?.usage(), site.scratch.free_bytes()?);
        // One hold of the ledger, so that two workspaces cannot both take the last of a quota.
        let mut ledger = locked(&site.ledger);
        let budget = ledger.budget(site.quota, id, &self.owner).admitting(present);
        let grows = written > 0 || usage.entries > present.entries;
        let disk = if grows { budget.check_disk(free, written) } else { Ok(()) };
        Ok(budget.check(usage).and(disk).map(|()| {
            let summary = ledger.workspaces().get(id).filter(|it| it.bytes < usage.bytes).cloned();
            if let Some(summary) = summary {
                ledger.set(id, Some(Summary { bytes: usage.bytes, ..summary }));
            }
        }))
    }

    /// Comes before the first change to the files. Without a `commit`, the next lock settles.
    pub(super) fn begin(&mut self) {
        *self.state = State::Unsettled;
        // The mark only hastens recovery, so a full disk must not stop a deletion here.
        // It is a second name, since a new file for each command can cost ext4 a millisecond.
        let folder = &self.workspace.folder;
        let _ = fs::hard_link(folder.join(SUMMARY), folder.join(UNSETTLED));
    }

    /// Records `delta`, which the files and the copies already reflect, and makes it durable.
    pub(super) fn commit(&mut self, delta: Delta) -> Result<Step> {
        self.sync(&delta)?;
        let step = self.workspace.history(|history| history.record(delta))?;
        self.workspace.account(self.owner.clone())?;
        if_found(fs::remove_file(self.workspace.folder.join(UNSETTLED)))?;
        *self.state = State::Settled;
        // The step stands even if there is no room to rewrite a log.
        if step.after != step.before
            && let Err(error) = self.trim_history().and_then(|()| self.store.make_room(self))
        {
            tracing::warn!("cannot evict checkpoints: {error}");
        }
        Ok(step)
    }

    fn sync(&self, delta: &Delta) -> Result<()> {
        let copies = || File::open(self.workspace.folder.join(COPIES));
        if delta.len() > MAX_SINGLE_SYNCS {
            return Ok(rustix::fs::syncfs(copies()?)?);
        }
        for (path, node) in delta {
            if let Some(file) = node.and_then(|node| node.file) {
                self.files.file(path)?.0.sync_all()?;
                File::open(copy_path(&self.workspace.folder, file.digest))?.sync_all()?;
            }
        }
        let folders: BTreeSet<_> =
            delta.keys().map(|path| tree::split(path.as_bytes()).0).collect();
        for folder in folders {
            match self.files.folder(folder) {
                Ok(folder) => rustix::fs::fsync(folder)?,
                // The change removed it too.
                Err(rustix::io::Errno::NOENT | rustix::io::Errno::NOTDIR) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        if !delta.is_empty() {
            copies()?.sync_all()?;
        }
        Ok(())
    }

    fn trim_history(&self) -> Result<()> {
        let site = &self.workspace.site;
        let keep = self.workspace.kept_checkpoint();
        let most = u64::from(site.quota.checkpoints.get());
        let most_records = most + u64::from(site.quota.workspace_entries) * MAX_LISTINGS_IN_HISTORY;
        let beyond = |history: &History, slack: fn(u64) -> u64| {
            history.count() > most - slack(most)
                || history.records() > most_records - slack(most_records)
        };
        self.workspace.history(|history| match beyond(history, |_| 0) {
            // A tenth at a time, because each eviction rewrites the log.
            true => history.evict(&site.scratch, keep, |it| beyond(it, |most| most / 10)),
            false => Ok(()),
        })?;
        self.workspace.account(self.owner.clone())
    }
}

fn create_folders(workspace: &Path) -> std::io::Result<()> {
    for folder in [workspace.to_owned(), workspace.join(FILES), workspace.join(COPIES)] {
        if !folder.exists() {
            fs::create_dir(&folder)?;
            sync_parent(&folder)?;
        }
    }
    Ok(())
}
