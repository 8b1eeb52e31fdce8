//! How a command that works on the panel's files becomes the panel's account.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, Uid};

use super::account::Account;
use super::{data, view};
use crate::exec::client::Execd;
use crate::ops::config::Config;

/// Returns the panel's state folder. Call it before starting a thread.
///
/// As root, a command would leave files that the panel cannot open, and follow the panel's links.
pub fn become_panel(data_dir: Option<PathBuf>) -> Result<PathBuf> {
    let data = data_dir.map_or_else(data::default_path, Ok)?;
    let missing =
        || format!("{} holds no Bulkhead data; name the folder with --data-dir", data.display());
    let data = data.canonicalize().with_context(missing)?;
    let state = data.join("panel");
    let owner = state.metadata().with_context(missing)?;
    let account = Account { uid: owner.uid(), gid: owner.gid() };
    if Uid::effective().as_raw() != account.uid {
        ensure!(
            Uid::effective().is_root(),
            "{} belongs to another account; run this command with sudo",
            state.display()
        );
        unistd::setgroups(&[])?;
        let mut folders = vec![state.clone()];
        folders.extend(Some(data.join("run")).filter(|sockets| sockets.exists()));
        view::open_up(&view::Needs { data: &data, folders: &folders, config: None }, account)?;
        let (uid, gid) = (account.uid.into(), account.gid.into());
        unistd::setresgid(gid, gid, gid)?;
        unistd::setresuid(uid, uid, uid)?;
    }
    umask(Mode::S_IRWXG | Mode::S_IRWXO);
    Ok(state)
}

/// Where the execd that goes with this state folder listens, whether `up` or systemd runs it.
pub fn execd_socket(state: &Path) -> PathBuf {
    let service = Config::default();
    // No other folder's files may go to the service's execd, even while its own is down.
    let is_service = service.state_dir.canonicalize().ok() == state.canonicalize().ok();
    match is_service && service.execd_socket.exists() {
        true => service.execd_socket,
        false => state.with_file_name("run").join("exec.sock"),
    }
}

/// Changes the working folder to the socket's, whose whole path may not exceed 107 bytes.
pub fn execd_of(state: &Path) -> Result<Execd> {
    let socket = execd_socket(state);
    match socket.parent().zip(socket.file_name()) {
        Some((folder, name)) if std::env::set_current_dir(folder).is_ok() => {
            Ok(Execd::new(name.as_ref())?)
        }
        // Then execd is down, which its first call will say.
        _ => Ok(Execd::new(&socket)?),
    }
}
