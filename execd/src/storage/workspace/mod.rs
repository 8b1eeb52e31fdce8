//! Workspaces: one folder of hostile files for each chat, with checkpoints and quotas.
//!
//! Reading needs only a `Workspace`. Changing anything needs a `Locked` one.

mod backup;
mod edit;
mod effect;
mod eviction;
mod fingerprint;
mod history;
mod intent;
mod ledger;
mod lock;
mod manifest;
mod packages;
mod read;
mod rebuildable;
mod resident;
mod restore;
mod scan;
mod settle;
mod steps;
mod trim;
mod versions;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use bulkhead_proto::wire::{self, WorkspaceSummary};
use bulkhead_proto::{Id, WorkspacePath};
use rustix::io::Errno;

pub use self::backup::adopt;
pub use self::edit::Upload;
pub use self::effect::Span;
pub use self::history::Author;
use self::history::History;
use self::ledger::{Ledger, Summary};
pub use self::lock::Locked;
use self::lock::State;
pub use self::manifest::{Node, Stamp};
use self::rebuildable::Rebuildable;
use self::resident::Tenancy;
pub use self::resident::{Resident, Stillness};
pub use self::restore::Undo;
pub use self::scan::measure;
pub use self::settle::{Settled, Watch};
use crate::base::config::Quota;
use crate::base::error::{Error, Result};
use crate::base::scratch::{ScratchSpace, create_private_folder, if_found, sync_parent};
use crate::base::threads::{blocking, locked};
use crate::storage::quota::{Budget, Usage};

// In each workspace's folder, beside the history.
pub const FILES: &str = "files";
pub const PACKAGES: &str = "packages";
const SUMMARY: &str = "summary";
/// Exists while the files may differ from the newest checkpoint.
const UNSETTLED: &str = "unsettled";

/// How many workspaces that are not in use keep their history in memory.
const MAX_IDLE: usize = 16;
/// Even an empty one has a line in the ledger, which is in memory.
const MAX_WORKSPACES: usize = 1_000_000;
const MAX_LARGEST: usize = 100;

/// A checked `wire::Target`.
#[derive(Clone)]
pub struct Target {
    pub workspace: Id,
    pub user: Id,
    /// False for the operator, who uses a workspace without taking over its cost.
    pub user_owns: bool,
    pub author: Author,
}

/// What all workspaces share.
struct Site {
    quota: Quota,
    scratch: Arc<ScratchSpace>,
    ledger: Mutex<Ledger>,
}

pub struct Workspaces {
    folder: PathBuf,
    site: Arc<Site>,
    /// The least recently used has the lowest number.
    open: Mutex<HashMap<Id, (u64, Arc<Workspace>)>>,
}

pub struct Workspace {
    id: Id,
    folder: PathBuf,
    site: Arc<Site>,
    /// Held for a whole command or write.
    lock: Arc<tokio::sync::Mutex<State>>,
    /// Held only briefly, so that reads do not wait for a command.
    history: Mutex<Option<History>>,
    rebuildable: Mutex<Option<Arc<Rebuildable>>>,
    tenancy: Mutex<Tenancy>,
}

impl Site {
    fn admit_new_workspace(&self) -> Result<()> {
        if locked(&self.ledger).workspaces().len() >= MAX_WORKSPACES {
            return Err(Error::Exhausted(format!(
                "The site has reached its limit of {MAX_WORKSPACES} workspaces. Delete old chats."
            )));
        }
        Ok(Budget::new(self.quota).check_disk(self.scratch.free_bytes()?, 0)?)
    }
}

impl Workspaces {
    /// Also returns the workspaces that were in use when execd last stopped.
    pub fn open(
        folder: PathBuf,
        quota: Quota,
        scratch: Arc<ScratchSpace>,
    ) -> Result<(Self, Vec<Id>)> {
        create_private_folder(&folder)?;
        let (mut ledger, mut unsettled) = (Ledger::default(), Vec::new());
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            let Ok(id) = Id::parse(&entry.file_name().to_string_lossy()) else { continue };
            let summary = fs::read(entry.path().join(SUMMARY)).ok();
            let summary: Option<Summary> = summary.and_then(|it| serde_json::from_slice(&it).ok());
            if summary.is_none() || entry.path().join(UNSETTLED).exists() {
                unsettled.push(id.clone());
            }
            ledger.set(&id, summary);
        }
        let site = Arc::new(Site { quota, scratch, ledger: Mutex::new(ledger) });
        Ok((Self { folder, site, open: Mutex::default() }, unsettled))
    }

    /// Touches no disk: a workspace is made when it is first locked.
    pub fn get(&self, id: &Id) -> Arc<Workspace> {
        let mut open = locked(&self.open);
        let now = open.values().map(|(used, _)| used + 1).max().unwrap_or(0);
        let (used, workspace) = open.entry(id.clone()).or_insert_with(|| {
            let (id, folder) = (id.clone(), self.folder.join(id.as_str()));
            let (lock, history, rebuildable, tenancy) = Default::default();
            (
                now,
                Arc::new(Workspace {
                    id,
                    folder,
                    site: self.site.clone(),
                    lock,
                    history,
                    rebuildable,
                    tenancy,
                }),
            )
        });
        *used = now;
        let workspace = workspace.clone();

        let idle = open.iter().filter(|(_, (_, it))| Arc::strong_count(it) == 1);
        let mut idle: Vec<_> = idle.map(|(id, (used, _))| (*used, id.clone())).collect();
        idle.sort_unstable();
        for (_, id) in idle.iter().rev().skip(MAX_IDLE) {
            open.remove(id);
        }
        workspace
    }

    pub async fn erase(self: &Arc<Self>, id: &Id) -> Result<()> {
        let workspace = self.get(id);
        let mut state = workspace.lock.clone().lock_owned().await;
        if *state == State::Erased {
            return Ok(());
        }
        let (trash, workspaces) = (self.site.scratch.name(), self.clone());
        blocking(move || {
            let moved = {
                let mut history = locked(&workspace.history);
                *history = None;
                if_found(fs::rename(&workspace.folder, trash.path()))?
            };
            // Whoever waits for the lock is refused; whoever comes later gets a new workspace.
            *state = State::Erased;
            locked(&workspaces.site.ledger).set(&workspace.id, None);
            locked(&workspaces.open).remove(&workspace.id);
            drop(state);
            Ok(moved.map_or(Ok(()), |()| sync_parent(&workspace.folder))?)
        })
        .await
    }

    pub fn storage_of(&self, user: &Id) -> wire::Storage {
        let ledger = locked(&self.site.ledger);
        let mut own =
            Vec::from_iter(ledger.workspaces().iter().filter(|(_, it)| it.user == user.as_str()));
        own.sort_by_key(|(_, summary)| std::cmp::Reverse(summary.lasting_bytes()));
        let describe = |(id, summary): &(&Id, &Summary)| wire::storage::Workspace {
            workspace: id.to_string(),
            bytes: summary.bytes + summary.rebuildable_bytes,
            kept_bytes: summary.kept_bytes(),
        };
        wire::Storage {
            bytes: own.iter().map(|(_, summary)| summary.lasting_bytes()).sum(),
            max_bytes: crate::storage::quota::bytes(self.site.quota.user_mib),
            largest: own.iter().take(MAX_LARGEST).map(describe).collect(),
        }
    }

    /// The most recently changed first.
    pub fn summaries(&self) -> Vec<WorkspaceSummary> {
        let describe = |(id, summary): (&Id, &Summary)| WorkspaceSummary {
            workspace: id.to_string(),
            user: summary.user.clone(),
            bytes: summary.bytes,
            entries: summary.entries,
            checkpoints: summary.checkpoints,
            history_bytes: summary.old_bytes,
            changed_ms: summary.changed_ms,
        };
        let mut all: Vec<_> = locked(&self.site.ledger).workspaces().iter().map(describe).collect();
        all.sort_by_key(|summary| std::cmp::Reverse(summary.changed_ms));
        all
    }
}

impl Workspace {
    fn history<T>(&self, use_it: impl FnOnce(&mut History) -> Result<T>) -> Result<T> {
        let mut cached = locked(&self.history);
        match &mut *cached {
            Some(history) => use_it(history),
            None => use_it(cached.insert(History::load(&self.folder)?)),
        }
    }

    fn rebuildable(&self) -> Arc<Rebuildable> {
        let load = || Arc::new(Rebuildable::load(&self.folder));
        locked(&self.rebuildable).get_or_insert_with(load).clone()
    }

    /// The lock must be held.
    fn set_rebuildable(&self, new: Rebuildable) {
        let old = self.rebuildable();
        if new.folders != old.folders || new.packages != old.packages {
            new.save(&self.folder);
        }
        *locked(&self.rebuildable) = Some(Arc::new(new));
    }

    fn summary(&self) -> Option<Summary> {
        locked(&self.site.ledger).workspaces().get(&self.id).cloned()
    }

    /// Who pays for the workspace once `target` has used it.
    fn owner(&self, target: Option<&Target>) -> String {
        match (target, self.summary()) {
            (Some(target), summary) if target.user_owns || summary.is_none() => {
                target.user.to_string()
            }
            (_, summary) => summary.unwrap_or_default().user,
        }
    }

    fn budget_for(&self, target: &Target) -> Budget {
        self.budget(&self.owner(Some(target)))
    }

    fn budget(&self, owner: &str) -> Budget {
        locked(&self.site.ledger).budget(self.site.quota, &self.id, owner)
    }

    /// Brings the ledger up to date. The lock must be held.
    fn account(&self, owner: String) -> Result<()> {
        let summary = self.history(|history| Ok(summarise(history, owner)))?;
        let summary = Summary { rebuildable_bytes: self.rebuildable().bytes(), ..summary };
        if self.summary().as_ref() != Some(&summary) {
            let text = serde_json::to_vec(&summary).map_err(anyhow::Error::from)?;
            locked(&self.site.ledger).set(&self.id, Some(summary));
            // Not synced: one that a crash damages is rebuilt from the log.
            fs::write(self.folder.join(SUMMARY), text)?;
        }
        Ok(())
    }
}

fn summarise(history: &History, user: String) -> Summary {
    let Usage { bytes, entries, .. } = history.head().usage();
    let (checkpoints, versions) = (history.checkpoints(), history.versions());
    Summary {
        user,
        bytes,
        entries,
        checkpoints: checkpoints.len() as u64,
        old_bytes: versions.old_bytes,
        evictable_bytes: versions.old_bytes - versions.kept_bytes,
        rebuildable_bytes: 0,
        changed_ms: checkpoints.last().map_or(0, |checkpoint| checkpoint.time_ms),
    }
}

/// Words a failure to reach `path` for the caller.
fn explain(path: &WorkspacePath) -> impl Fn(Errno) -> Error {
    move |errno| match errno {
        Errno::NOENT | Errno::NOTDIR => not_found(path),
        Errno::ISDIR => is_a_folder(path),
        Errno::LOOP | Errno::XDEV | Errno::NXIO => Error::Invalid(format!(
            "\"{path}\" is or passes through a link or special file, which is never opened. \
             Use another path."
        )),
        Errno::ACCESS => Error::Refused(format!(
            "A command has taken away the permissions of \"{path}\". Try again when it has ended."
        )),
        errno => errno.into(),
    }
}

fn not_found(path: &WorkspacePath) -> Error {
    Error::NotFound(format!("\"{path}\" does not exist. List the workspace to see what does."))
}

fn is_a_folder(path: &WorkspacePath) -> Error {
    Error::Invalid(format!("\"{path}\" is a folder. Name a file instead."))
}
