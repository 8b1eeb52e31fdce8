//! Changes that the API makes. Each knows its own delta, so none needs a walk.

use std::fs::{self, File};
use std::io::Write;
use std::sync::Arc;

use bulkhead_proto::wire::Step;
use bulkhead_proto::{MAX_PATH_BYTES, WorkspacePath};

use super::history::copy_path;
use super::intent::AfterCrash;
use super::manifest::{Contents, Delta, Digest, Manifest, Node, Stamp};
use super::read::version;
use super::rebuildable::Rebuildable;
use super::{Locked, Target, Workspace, explain, is_a_folder, not_found};
use crate::base::error::{Error, Result};
use crate::base::scratch::Scratch;
use crate::base::threads::locked;
use crate::base::tree::{self, FILE_MODE};
use crate::storage::quota::{Budget, Excess, Usage};

/// A file being received, outside the workspace and its lock.
pub struct Upload {
    workspace: Arc<Workspace>,
    owner: String,
    staged: Scratch,
    file: File,
    hasher: blake3::Hasher,
    budget: Budget,
    /// The bytes of the files that will stay beside it.
    others: u64,
    /// What the ledger has set aside for it.
    counted: u64,
}

impl Upload {
    pub fn new(workspace: Arc<Workspace>, target: &Target, path: &WorkspacePath) -> Result<Self> {
        let head = workspace.history(|history| Ok(history.head()))?;
        let owner = workspace.owner(Some(target));
        let budget = workspace.budget(&owner).admitting(head.usage());
        let others = head.usage().bytes - head.get(path.as_str()).map_or(0, Node::size);
        let (staged, file) = workspace.site.scratch.file()?;
        let hasher = blake3::Hasher::new();
        Ok(Self { workspace, owner, staged, file, hasher, budget, others, counted: 0 })
    }

    /// Refuses as soon as it is plain that the file will not fit.
    pub fn append(&mut self, data: &[u8]) -> Result<()> {
        let (site, more) = (&self.workspace.site, data.len() as u64);
        let size = self.hasher.count() + more;
        self.budget.check_file(size)?;
        self.budget.check(Usage { bytes: self.others + size, ..Usage::default() })?;
        self.budget.check_disk(site.scratch.free_bytes()?, size)?;
        locked(&site.ledger).stage(site.quota, &self.owner, more)?;
        self.counted += more;
        self.hasher.update(data);
        Ok(self.file.write_all(data)?)
    }

    fn uncount(&mut self) {
        locked(&self.workspace.site.ledger).unstage(&self.owner, std::mem::take(&mut self.counted));
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.uncount();
    }
}

impl Locked {
    pub fn write(
        &mut self,
        path: &WorkspacePath,
        mut upload: Upload,
        if_version: &str,
    ) -> Result<Step> {
        let head = self.head()?;
        self.require_writable(&head, path)?;
        if head.is_folder(path.as_str()) {
            return Err(is_a_folder(path));
        }
        let current = || self.files.stat(path.as_str()).map(|stat| version(&stat));
        if !if_version.is_empty() && !current().is_ok_and(|current| current == if_version) {
            return Err(Error::Conflict(format!(
                "\"{path}\" has changed since it was read. Read it again and redo the change."
            )));
        }
        let contents = Contents {
            digest: Digest(upload.hasher.finalize()),
            size: upload.hasher.count(),
            mode: head.file(path.as_str()).map_or(FILE_MODE, |old| old.mode),
        };
        let mut delta = missing_folders(&head, tree::ancestors(path.as_str()))?;
        delta.insert(path.to_string(), Some(Node { file: Some(contents), stamp: Stamp::NONE }));
        upload.uncount();
        self.apply(head, delta, path, contents.size, |this| {
            if !this.workspace.history(|history| Ok(history.versions().has(contents.digest)))? {
                fs::rename(
                    upload.staged.path(),
                    copy_path(&this.workspace.folder, contents.digest),
                )?;
            }
            let staged = this.stage_copy(contents)?;
            File::open(staged.path())?.sync_data()?;
            this.files.install(staged.path(), path.as_str()).map_err(explain(path))
        })
    }

    pub fn make_folder(&mut self, path: &WorkspacePath) -> Result<Step> {
        let head = self.head()?;
        self.require_writable(&head, path)?;
        let delta = missing_folders(&head, tree::ancestors(path.as_str()).chain([path.as_str()]))?;
        self.apply(head, delta, path, 0, |_| Ok(()))
    }

    pub fn rename(&mut self, from: &WorkspacePath, to: &WorkspacePath) -> Result<Step> {
        let head = self.head()?;
        self.workspace.rebuildable().require_outside(from.as_str())?;
        let moved = subtree(&head, from)?;
        if to.is_top() || head.get(to.as_str()).is_some() {
            return Err(Error::Exists(format!(
                "\"{to}\" already exists. Choose another name, or delete it first."
            )));
        }
        if tree::ancestors(to.as_str()).any(|folder| folder == from.as_str()) {
            return Err(Error::Invalid(format!(
                "\"{from}\" cannot be moved into itself. Choose a place outside it."
            )));
        }
        self.require_writable(&head, to)?;
        let mut delta = missing_folders(&head, tree::ancestors(to.as_str()))?;
        for (path, node) in moved {
            let new_path = format!("{to}{}", &path[from.as_str().len()..]);
            if new_path.len() > MAX_PATH_BYTES {
                return Err(Excess::Paths.into());
            }
            // What is within a moved folder keeps its stamp; a moved file does not.
            let restamp = path == from.as_str() && node.file.is_some();
            delta.insert(
                new_path,
                Some(if restamp { Node { stamp: Stamp::NONE, ..node } } else { node }),
            );
            delta.insert(path, None);
        }
        self.apply(head, delta, to, 0, |this| {
            this.files.rename(from.as_str(), to.as_str()).map_err(explain(from))?;
            this.follow(from, Some(to));
            Ok(())
        })
    }

    pub fn delete(&mut self, path: &WorkspacePath) -> Result<Step> {
        let head = self.head()?;
        let rebuildable = self.workspace.rebuildable();
        let gone = match rebuildable.folders.contains_key(path.as_str()) {
            true => Vec::new(),
            false => rebuildable.require_outside(path.as_str()).and(subtree(&head, path))?,
        };
        let delta = gone.into_iter().map(|(path, _)| (path, None)).collect();
        self.apply(head, delta, path, 0, |this| {
            this.files.remove(path.as_str()).map_err(explain(path))?;
            this.follow(path, None);
            Ok(())
        })
    }

    fn require_writable(&self, head: &Manifest, path: &WorkspacePath) -> Result<()> {
        self.workspace.rebuildable().require_outside(path.as_str())?;
        self.workspace.require_no_link(path, |path| Ok(head.get(path).copied()))
    }

    fn follow(&self, from: &WorkspacePath, to: Option<&WorkspacePath>) {
        let mut rebuildable = Rebuildable::clone(&self.workspace.rebuildable());
        rebuildable.follow(from.as_str(), to.map(WorkspacePath::as_str));
        self.workspace.set_rebuildable(rebuildable);
    }

    /// Claims the quota for `delta`, makes its new folders, lets `finish` do the rest, and commits.
    fn apply(
        &mut self,
        head: Arc<Manifest>,
        delta: Delta,
        subject: &WorkspacePath,
        written: u64,
        finish: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Step> {
        self.claim(&delta, written)??;
        // Were it still shared, committing would copy it.
        drop(head);
        self.begin(AfterCrash::RollBack)?;
        // Once the computer runs again, what was half done would count as its work.
        self.carry_out(delta, subject, finish).inspect_err(|_| drop(self.roll_back()))
    }

    fn carry_out(
        &mut self,
        mut delta: Delta,
        subject: &WorkspacePath,
        finish: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Step> {
        let planned = delta.iter_mut().filter_map(|(path, node)| Some((path, node.as_mut()?)));
        let planned: Vec<_> = planned.filter(|(_, node)| node.stamp == Stamp::NONE).collect();
        for (path, _) in planned.iter().filter(|(_, node)| node.file.is_none()) {
            self.files.create_folder(path).map_err(explain(subject))?;
        }
        finish(self)?;
        for (path, node) in planned {
            node.stamp = Stamp::of(&self.files.stat(path).map_err(explain(subject))?);
        }
        self.commit(delta)
    }
}

fn missing_folders<'a>(head: &Manifest, needed: impl Iterator<Item = &'a str>) -> Result<Delta> {
    let plan = |path: &str| match head.get(path) {
        None => Ok((path.to_owned(), Some(Node::NEW_FOLDER))),
        Some(_) => Err(Error::Exists(format!(
            "\"{path}\" is a file, so it cannot also be a folder. Choose another name."
        ))),
    };
    needed.filter(|path| !head.is_folder(path)).map(plan).collect()
}

/// What is at `path`, and everything within it.
fn subtree(head: &Manifest, path: &WorkspacePath) -> Result<Vec<(String, Node)>> {
    if path.is_top() {
        return Err(Error::Invalid("The path is empty. Name a file or folder.".into()));
    }
    let top = head.nodes().get_key_value(path.as_str()).ok_or_else(|| not_found(path))?;
    let all = std::iter::once(top).chain(head.within(path.as_str(), ""));
    Ok(all.map(|(path, node)| (path.clone(), *node)).collect())
}
