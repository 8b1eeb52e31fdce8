//! The folders in which an operator's command keeps a copy of a database while it runs.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub const BACKUP: Owner = Owner("backup");
pub const IMPORT: Owner = Owner("import");

/// A command, whose folder and lock in the panel's state folder have its name.
pub struct Owner(&'static str);

impl Owner {
    pub fn lock(&self, state: &Path) -> Result<File> {
        let lock = File::create(self.folder(state).with_extension("lock"))?;
        ensure!(lock.try_lock().is_ok(), "another {} is running; wait for it to end", self.0);
        Ok(lock)
    }

    pub fn folder(&self, state: &Path) -> PathBuf {
        state.join(self.0)
    }
}

/// Removes the copies that killed commands have left, which hold what must not outlast its erasure.
pub fn sweep(state: &Path) -> io::Result<()> {
    for owner in [BACKUP, IMPORT] {
        if owner.folder(state).exists()
            && let Ok(_lock) = owner.lock(state)
        {
            fs::remove_dir_all(owner.folder(state))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_swept_once_its_command_has_ended() {
        let state = tempfile::tempdir().unwrap();
        for owner in [BACKUP, IMPORT] {
            let (lock, folder) = (owner.lock(state.path()).unwrap(), owner.folder(state.path()));
            fs::create_dir(&folder).unwrap();
            sweep(state.path()).unwrap();
            assert!(folder.exists());
            drop(lock);
            sweep(state.path()).unwrap();
            assert!(!folder.exists());
        }
    }
}
