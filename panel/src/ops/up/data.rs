//! The data folder: `panel`, `execd`, `run`, and the two optional configuration files.

use std::env;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::process::Command;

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
    let found = folder.metadata()?.uid();
    if found != uid {
        // Root gives away only what is empty, or belongs to whoever ran sudo: whoever can write the
        // data folder could have linked this name to anything.
        let name = User::from_uid(uid.into())?.map_or(uid.to_string(), |user| user.name);
        let is_callers = found != 0 && env::var("SUDO_UID") == Ok(found.to_string());
        let is_empty = || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
        let Some(owner) = owner.filter(|_| !path.is_symlink() && (is_callers || is_empty())) else {
            bail!(
                "it belongs to another account. Start Bulkhead as you did before, or hand it over \
                 with: sudo chown -RH {name}: '{}'",
                path.display()
            );
        };
        if is_callers {
            hand_over(path, found, owner)?;
            println!("Handed {} over to {name}", path.display());
        }
        fchown(&folder, Some(uid), Some(owner.gid))?;
    }
    Ok(folder.set_permissions(Permissions::from_mode(mode))?)
}

/// Follows no link, and changes the folder itself last, so that the next start can finish the job.
fn hand_over(folder: &Path, from: u32, to: Account) -> Result<()> {
    let chown = Command::new("chown")
        .env("PATH", "/usr/bin:/bin")
        .args(["-RP", &format!("--from=+{from}"), &format!("+{}:+{}", to.uid, to.gid)])
        .arg(folder)
        .output()
        .context("cannot run chown")?;
    ensure!(chown.status.success(), "{}", String::from_utf8_lossy(&chown.stderr).trim());
    Ok(())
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
