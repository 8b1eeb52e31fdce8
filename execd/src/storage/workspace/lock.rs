//! The right to change a workspace, and the one way in which a change becomes a checkpoint.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bulkhead_proto::Id;
use bulkhead_proto::wire::Step;
use rustix::io::Errno;
use tokio::sync::OwnedMutexGuard;

use super::history::{Author, COPIES, copy_path};
use super::intent::{AfterCrash, Intent};
use super::manifest::{Delta, Manifest};
use super::{FILES, Stillness, Target, Workspace, Workspaces};
use crate::base::error::{Error, Result};
use crate::base::scratch::sync_parent;
use crate::base::threads::{blocking, locked};
use crate::base::tree::{self, Tree};
use crate::storage::quota::{Budget, Excess};

/// With more changes than this, one sync of the file system is quicker than one for each.
const MAX_SINGLE_SYNCS: usize = 64;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    /// The files may differ from the newest checkpoint.
    #[default]
    Unsettled,
    /// They may, because its computer has run.
    Stirred,
    Settled,
    Erased,
}

/// A settled workspace that nothing else can change.
pub struct Locked {
    store: Arc<Workspaces>,
    pub(super) workspace: Arc<Workspace>,
    /// Before `state`, so that it is given up first.
    pub(super) stillness: Option<Stillness>,
    state: OwnedMutexGuard<State>,
    pub(super) files: Tree,
    pub(super) owner: String,
    /// While a person's archive is unpacked, none of its folders becomes rebuildable.
    pub(super) unpacking: bool,
    /// The changes that are being settled may include a person's, from a terminal.
    pub(super) beside_terminal: bool,
    pub(super) author: Author,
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

    /// Waits until a workspace is settled, as one may not be that was in use when execd last stopped.
    pub async fn recover(self: &Arc<Self>, id: &Id) -> Result<()> {
        let workspace = self.get(id);
        // Locking would make one that does not exist.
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
        let mut state = workspace.lock.clone().lock_owned().await;
        let stillness = workspace.keep_still().await?;
        if *state == State::Settled && stillness.as_ref().is_some_and(|it| it.stirred) {
            *state = State::Stirred;
        }
        let (found, store, folder) = (*state, self.clone(), workspace.folder.clone());
        let site = self.site.clone();
        let open = move || -> Result<Locked> {
            let files = Tree::open(&workspace.folder.join(FILES))?;
            let owner = workspace.owner(target.as_ref());
            let author = target.map(|target| target.author).unwrap_or_default();
            Ok(Locked {
                store,
                workspace,
                stillness,
                state,
                files,
                owner,
                author,
                unpacking: false,
                beside_terminal: false,
            })
        };
        match found {
            State::Settled => open(),
            State::Stirred => {
                blocking(move || {
                    let mut locked = open()?;
                    locked.settle_background().map(|()| locked)
                })
                .await
            }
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
                    locked.recover()?;
                    Ok(locked)
                })
                .await
            }
        }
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

    /// Claims quota for `delta`, and checks that the disk has room for `written` bytes.
    pub(super) fn claim(&self, delta: &Delta, written: u64) -> Result<Result<(), Excess>> {
        let (head, site) = (self.head()?, &self.workspace.site);
        if (written > 0 || head.usage_after(delta).entries > head.usage().entries)
            && let Err(low) =
                Budget::new(site.quota).check_disk(site.scratch.free_bytes()?, written)
        {
            return Ok(Err(low));
        }
        self.claim_quota(delta, self.workspace.rebuildable().bytes())
    }

    pub(super) fn claim_quota(
        &self,
        delta: &Delta,
        rebuildable_bytes: u64,
    ) -> Result<Result<(), Excess>> {
        let Workspace { id, site, .. } = &*self.workspace;
        let (present, usage, kept, records) = self.workspace.history(|history| {
            let (head, kept) = (history.head(), history.kept_bytes_after(delta, &self.author));
            let adds = delta
                .iter()
                .any(|(path, node)| node.is_some() && head.differs(path, node.as_ref()));
            Ok((head.usage(), head.usage_after(delta), kept, adds.then(|| history.records())))
        })?;
        let budget = Budget::new(site.quota).admitting(present);
        // A person can still undo when a model has filled the history.
        let most_records =
            budget.records() + u64::from(self.author.turn == 0) * budget.records() / 2;
        let fits = || {
            budget.check(usage)?;
            if records.is_some_and(|records| records > most_records) {
                return Err(Excess::History(budget.records()));
            }
            locked(&site.ledger).claim(
                site.quota,
                id,
                &self.owner,
                usage.bytes + kept + rebuildable_bytes,
            )
        };
        Ok(fits())
    }

    /// Comes before the first change to the files. Without a `commit`, the next lock recovers.
    pub(super) fn begin(&mut self, after_crash: AfterCrash) -> Result<()> {
        *self.state = State::Unsettled;
        let from = self.workspace.history(|history| Ok(history.newest()))?;
        Ok(Intent { from, author: self.author.clone(), after_crash }
            .write(&self.workspace.folder)?)
    }

    /// Makes good what was cut short, in the name of whoever began it.
    fn recover(&mut self) -> Result<()> {
        let newest = self.workspace.history(|it| it.remove_stray_copies().map(|()| it.newest()))?;
        // A failed change let the computer run on, and undoing it would take its work along.
        if self.stillness.as_ref().is_some_and(|it| it.stirred) {
            return self.settle_background();
        }
        let intent = Intent::read(&self.workspace.folder).filter(|intent| intent.from == newest);
        let (author, after_crash) =
            intent.map_or((Author::default(), AfterCrash::Keep), |it| (it.author, it.after_crash));
        let own = std::mem::replace(&mut self.author, author);
        let made_good = match after_crash {
            AfterCrash::Keep => None,
            AfterCrash::RollBack => Some(self.roll_back()),
            AfterCrash::Finish(undo) => Some(self.finish(&undo).or_else(|_| self.roll_back())),
        };
        // On a full disk neither may be possible. The files are then kept as they are.
        if made_good.is_none_or(|step| step.is_err()) {
            self.settle()?;
        }
        self.author = own;
        Ok(())
    }

    /// Records `delta`, which the files and the copies already reflect, and makes it durable.
    pub(super) fn commit(&mut self, delta: Delta) -> Result<Step> {
        self.sync(&delta)?;
        let step = self.workspace.history(|history| history.record(delta, &self.author))?;
        if self.workspace.was_typed_in() {
            self.workspace.keep_newest()?;
        }
        self.workspace.account(self.owner.clone())?;
        Intent::clear(&self.workspace.folder)?;
        *self.state = State::Settled;
        if self.stillness.is_some() {
            self.wait_for_next_tick()?;
        }
        // The step stands even if there is no room to rewrite a log.
        if step.after != step.before
            && let Err(error) = self.trim_history().and_then(|()| self.store.make_room(self))
        {
            tracing::warn!("cannot evict checkpoints: {error}");
        }
        Ok(step)
    }

    pub(super) fn sync(&self, delta: &Delta) -> Result<()> {
        let copies = || File::open(self.workspace.folder.join(COPIES));
        if delta.len() > MAX_SINGLE_SYNCS {
            return Ok(rustix::fs::syncfs(copies()?)?);
        }
        for (path, node) in delta {
            if let Some(file) = node.and_then(|node| node.file) {
                if !file.is_link() {
                    self.files.file(path)?.0.sync_all()?;
                }
                File::open(copy_path(&self.workspace.folder, file.digest))?.sync_all()?;
            }
        }
        let folders: BTreeSet<_> =
            delta.keys().map(|path| tree::split(path.as_bytes()).0).collect();
        for folder in folders {
            match self.files.folder(folder) {
                Ok(folder) => rustix::fs::fsync(folder)?,
                // The change removed or replaced it too.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        if !delta.is_empty() {
            copies()?.sync_all()?;
        }
        Ok(())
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
