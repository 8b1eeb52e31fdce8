//! The data folder: `panel`, `execd`, `run`, and the two optional configuration files.

use std::env;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{Uid, User};

use super::account::Account;

/// A data folder that no other `up` is using.
pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    pub fn lock(path: Option<PathBuf>) -> Result<Self> {
        let path = path.map_or_else(default_path, Ok)?;
        let unusable = || format!("cannot use {}; choose another with --data-dir", path.display());
        fs::DirBuilder::new().recursive(true).mode(0o755).create(&path).with_context(unusable)?;
        let mut lock = File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(libc::O_NOFOLLOW)
            .open(path.join("up.lock"))
            .with_context(unusable)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error).with_context(unusable),
            Err(TryLockError::WouldBlock) => {
                let mut pid = String::new();
                lock.read_to_string(&mut pid)?;
                bail!(
                    "Bulkhead is already running on {} (process {pid}). Stop it first, or choose \
                     another folder with --data-dir.",
                    path.display()
                );
            }
        }
        lock.set_len(0)?;
        write!(lock, "{}", std::process::id())?;
        Ok(Self { path: path.canonicalize()?, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn existing(&self, name: &str) -> Option<PathBuf> {
        // A dangling link counts, so that it is reported instead of ignored.
        Some(self.path.join(name)).filter(|path| path.symlink_metadata().is_ok())
    }

    /// Makes sure that `name` is a folder of `owner`, or of this user.
    pub fn folder(&self, name: &str, owner: Option<Account>, mode: u32) -> Result<PathBuf> {
        let path = self.path.join(name);
        prepare(&path, owner, mode).with_context(|| format!("cannot use {}", path.display()))?;
        Ok(path)
    }
}

fn prepare(path: &Path, owner: Option<Account>, mode: u32) -> Result<()> {
    match fs::create_dir(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let uid = owner.map_or(Uid::current().as_raw(), |account| account.uid);
    let folder = File::options().read(true).custom_flags(libc::O_DIRECTORY).open(path)?;
    if folder.metadata()?.uid() != uid {
        // Root gives away only what is empty: whoever can write the data folder could have linked
        // this name to anything.
        let name = User::from_uid(uid.into())?.map_or(uid.to_string(), |user| user.name);
        ensure!(
            owner.is_some() && !path.is_symlink() && fs::read_dir(path)?.next().is_none(),
            "it belongs to another account. Start Bulkhead as you did before, or hand it over \
             with: sudo chown -RH {name}: '{}'",
            path.display()
        );
        fchown(&folder, Some(uid), owner.map(|account| account.gid))?;
    }
    Ok(folder.set_permissions(Permissions::from_mode(mode))?)
}

pub fn default_path() -> Result<PathBuf> {
    if Uid::effective().is_root() {
        return Ok("/var/lib/bulkhead".into());
    }
    let chosen = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let data_home = chosen.or_else(|| Some(env::home_dir()?.join(".local/share")));
    Ok(data_home
        .context("this account has no home; name a folder with --data-dir")?
        .join("bulkhead"))
}
