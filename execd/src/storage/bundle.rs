//! Read-only trees that a command may be shown: skills, project documents and packages.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use bulkhead_proto::{Id, WorkspacePath};
use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;

use crate::base::config::Quota;
use crate::base::error::{Error, Result};
use crate::base::scratch::{Scratch, ScratchSpace, create_private_folder, if_found, sync_parent};
use crate::base::threads::locked;
use crate::base::tree::{self, FILE_MODE, Tree};
use crate::storage::quota::{Budget, Usage};

/// Trees that were replaced or removed while a command may have had them mounted.
type Retired = Mutex<Vec<Arc<Scratch>>>;

pub struct Bundles {
    folder: PathBuf,
    scratch: Arc<ScratchSpace>,
    /// A bundle may hold what a workspace may.
    budget: Budget,
    leases: Mutex<Vec<(Id, Weak<Retired>)>>,
}

/// While this is held, a tree that was mounted from `path` stays whole.
pub struct Lease {
    pub path: PathBuf,
    _retired: Arc<Retired>,
}

/// A bundle being received.
pub struct Draft {
    bundles: Arc<Bundles>,
    staged: Scratch,
    tree: Tree,
    /// The file being written, and its size so far.
    current: Option<(File, u64)>,
    usage: Usage,
}

impl Bundles {
    pub fn open(folder: PathBuf, quota: Quota, scratch: Arc<ScratchSpace>) -> Result<Self> {
        create_private_folder(&folder)?;
        Ok(Self { folder, scratch, budget: Budget::new(quota), leases: Mutex::default() })
    }

    pub fn lease(&self, id: &Id) -> Result<Lease> {
        let (mut leases, path) = (locked(&self.leases), self.folder.join(id.as_str()));
        if !path.exists() {
            return Err(Error::NotFound(format!("There is no bundle \"{id}\". Publish it first.")));
        }
        let retired = Arc::default();
        leases.retain(|(_, lease)| lease.strong_count() > 0);
        leases.push((id.clone(), Arc::downgrade(&retired)));
        Ok(Lease { path, _retired: retired })
    }

    pub fn remove(&self, id: &Id) -> Result<()> {
        let (path, old) = (self.folder.join(id.as_str()), self.scratch.name());
        if_found(fs::rename(&path, old.path()))?;
        self.retire(id, old);
        Ok(sync_parent(&path)?)
    }

    /// Makes a finished folder a bundle. A command sees the old tree or the new, never a mixture.
    pub fn adopt(&self, id: &Id, staged: Scratch) -> Result<()> {
        rustix::fs::syncfs(File::open(staged.path())?)?;
        let path = self.folder.join(id.as_str());
        let rename = |flags| rustix::fs::renameat_with(CWD, staged.path(), CWD, &path, flags);
        match rename(RenameFlags::NOREPLACE) {
            Err(Errno::EXIST) => rename(RenameFlags::EXCHANGE)?,
            renamed => renamed?,
        }
        self.retire(id, staged);
        Ok(sync_parent(&path)?)
    }

    fn retire(&self, id: &Id, old: Scratch) {
        let old = Arc::new(old);
        let leases = locked(&self.leases).clone();
        for lease in leases.iter().filter(|(leased, _)| leased == id).flat_map(|it| it.1.upgrade())
        {
            locked(&lease).push(old.clone());
        }
    }
}

impl Draft {
    pub fn new(bundles: Arc<Bundles>) -> Result<Self> {
        bundles.budget.check_disk(bundles.scratch.free_bytes()?, 0)?;
        let staged = bundles.scratch.folder()?;
        let tree = Tree::open(staged.path())?;
        Ok(Self { bundles, staged, tree, current: None, usage: Usage::default() })
    }

    pub fn start_file(&mut self, path: &WorkspacePath, executable: bool) -> Result<()> {
        let clash = |errno| match errno {
            Errno::EXIST | Errno::NOTDIR | Errno::ISDIR => Error::Invalid(format!(
                "\"{path}\" clashes with another file or folder of the bundle. Rename one of them."
            )),
            errno => errno.into(),
        };
        for folder in tree::ancestors(path.as_str()) {
            match self.tree.create_folder(folder) {
                Err(Errno::EXIST) => continue,
                made => made.map_err(clash)?,
            }
            self.usage.add(folder.len(), 0);
        }
        self.usage.add(path.as_str().len(), 0);
        let Bundles { budget, scratch, .. } = &*self.bundles;
        budget.check(self.usage).and(budget.check_disk(scratch.free_bytes()?, 0))?;
        let mode = if executable { FILE_MODE | 0o111 } else { FILE_MODE };
        self.current = Some((self.tree.create_file(path.as_str(), mode).map_err(clash)?, 0));
        Ok(())
    }

    pub fn append(&mut self, data: &[u8]) -> Result<()> {
        let Some((file, size)) = &mut self.current else {
            return Err(Error::Invalid("Data came before any file. Name the file first.".into()));
        };
        *size += data.len() as u64;
        self.usage.bytes += data.len() as u64;
        let Bundles { budget, scratch, .. } = &*self.bundles;
        budget.check_file(*size).and(budget.check(self.usage))?;
        budget.check_disk(scratch.free_bytes()?, data.len() as u64)?;
        Ok(file.write_all(data)?)
    }

    pub fn publish(self, id: &Id) -> Result<()> {
        self.bundles.adopt(id, self.staged)
    }
}
