//! What a workspace's commands install beside its files. Like a rebuildable folder, it has no
//! checkpoints and is in no backup, and it shares their quota.

use std::path::PathBuf;

use rustix::io::Errno;

use super::rebuildable::Rebuildable;
use super::{Locked, PACKAGES, Workspace};
use crate::base::error::Result;
use crate::base::scratch::create_private_folder;
use crate::base::tree::{self, Tree};

impl Workspace {
    /// `None` until a command has been shown it.
    pub(super) fn packages(&self) -> Result<Option<Tree>, Errno> {
        match Tree::open(&self.folder.join(PACKAGES)) {
            Err(Errno::NOENT) => Ok(None),
            opened => opened.map(Some),
        }
    }
}

impl Locked {
    /// What a sandbox mounts.
    pub fn packages_path(&self) -> Result<PathBuf> {
        let path = self.workspace.folder.join(PACKAGES);
        match self.workspace.packages()? {
            // A command may have taken its permissions away.
            Some(packages) => drop(packages.unlocked_folder("")?),
            None => create_private_folder(&path)?,
        }
        Ok(path)
    }

    pub fn reset_packages(&mut self) -> Result<()> {
        self.empty_packages()?;
        let rest = Rebuildable::clone(&self.workspace.rebuildable());
        self.workspace.set_rebuildable(rest.without_packages());
        self.workspace.account(self.owner.clone())
    }

    /// The folder itself stays, since a computer may have it mounted.
    pub(super) fn empty_packages(&self) -> Result<()> {
        let Some(packages) = self.workspace.packages()? else { return Ok(()) };
        let names = tree::names(&packages.unlocked_folder("")?)?;
        Ok(names.iter().try_for_each(|name| packages.remove(name.as_bytes()))?)
    }
}
