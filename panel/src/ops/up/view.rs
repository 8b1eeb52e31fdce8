//! A way in for an account that may not enter the data folder's parents, such as a 0700 home.
//!
//! Opening those folders up would expose whatever else they hold, and a relative path will not do,
//! since SQLite and bubblewrap resolve theirs from the root. So, in a mount namespace of the
//! daemon's own, the closed folder is covered by an open one that holds only what the daemon needs.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{Gid, Uid, setegid, seteuid};

use super::account::Account;

const NONE: Option<&str> = None;

/// What the account needs: `folders` and `config`, which lie in `data`.
pub struct Needs<'a> {
    pub data: &'a Path,
    pub folders: &'a [PathBuf],
    pub config: Option<&'a Path>,
}

pub fn open_up(needs: &Needs, account: Account) -> Result<()> {
    let Some(closed) = first_closed(needs, account)? else { return Ok(()) };
    let config = needs.config.map(|file| fs::read(file).map(|text| (file, text))).transpose()?;

    unshare(CloneFlags::CLONE_NEWNS)?;
    // From here on, no mount reaches the host.
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
    let folders = needs.folders.iter().map(File::open).collect::<Result<Vec<_>, _>>()?;
    let inert = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    mount(Some("tmpfs"), &closed, Some("tmpfs"), inert, Some("mode=0755"))?;

    umask(Mode::S_IWGRP | Mode::S_IWOTH);
    for (path, folder) in needs.folders.iter().zip(&folders) {
        fs::create_dir_all(path)?;
        let source = format!("/proc/self/fd/{}", folder.as_raw_fd());
        mount(Some(source.as_str()), path, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?;
    }
    if let Some((file, text)) = config {
        fs::write(file, text)?;
    }
    Ok(())
}

/// The outermost folder that keeps the account from its state or its configuration.
fn first_closed(needs: &Needs, account: Account) -> Result<Option<PathBuf>> {
    setegid(account.gid.into())?;
    seteuid(account.uid.into())?;
    let closed = needs.data.ancestors().filter(|folder| fs::metadata(folder.join(".")).is_err());
    let unreadable = needs.config.is_some_and(|file| File::open(file).is_err());
    let first = closed.last().or(unreadable.then_some(needs.data)).map(Path::to_owned);
    seteuid(Uid::from_raw(0))?;
    setegid(Gid::from_raw(0))?;
    Ok(first)
}
