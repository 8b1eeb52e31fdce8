//! How the panel gives up, before it reads a request, everything that it does not need.

mod files;
mod probe;
mod syscalls;

use std::sync::OnceLock;
use std::{fs, path};

use anyhow::{Context, Result, ensure};
use caps::CapSet;
use nix::sys::prctl;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{AccessFlags, Uid, access};
use serde::Serialize;
use utoipa::ToSchema;

pub use self::probe::probe;
use crate::ops::config::Config;

/// What the kernel enforces on this process.
#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
#[schema(as = Confinement)]
pub struct Applied {
    pub uid: u32,
    /// It can open only its state folder and a few system files (Landlock).
    pub files: bool,
    /// The only local service that it can reach by a path is execd (Landlock, from Linux 7.1).
    pub sockets: bool,
    /// It cannot start, trace or signal a process (seccomp).
    pub processes: bool,
    /// It has no capabilities and cannot gain any, and its account cannot read its memory.
    pub privileges: bool,
}

static APPLIED: OnceLock<Applied> = OnceLock::new();

/// All false until [`apply`] has succeeded.
pub fn applied() -> Applied {
    APPLIED.get().copied().unwrap_or_default()
}

/// Confines the calling thread and every thread that it goes on to start.
pub fn apply(config: &Config) -> Result<()> {
    // Hardened units hide /proc; where it is there, it catches a thread that would stay free.
    let threads = fs::read_dir("/proc/self/task").map_or(1, Iterator::count);
    ensure!(threads == 1, "the panel must be confined before it starts a thread");

    umask(Mode::S_IRWXG | Mode::S_IRWXO);
    drop_privileges().context("cannot drop privileges")?;
    prepare_state(config).with_context(|| {
        let (folder, uid) = (config.state_dir.display(), Uid::current());
        format!("cannot keep state in {folder}; give it to uid {uid}, or use another --state-dir")
    })?;
    let reach = files::restrict(config).context("cannot apply the Landlock rules")?;
    syscalls::restrict().context("cannot apply the seccomp filter")?;

    if !reach.files {
        tracing::warn!(
            "This kernel has no Landlock, so only file permissions limit what the panel can open. \
             Use Linux 5.13 or later, with landlock in the lsm= boot option."
        );
    }
    APPLIED.get_or_init(|| Applied {
        uid: Uid::current().as_raw(),
        files: reach.files,
        sockets: reach.sockets,
        processes: true,
        privileges: true,
    });
    Ok(())
}

fn drop_privileges() -> Result<()> {
    for set in [CapSet::Ambient, CapSet::Inheritable, CapSet::Effective, CapSet::Permitted] {
        caps::clear(None, set)?;
    }
    prctl::set_no_new_privs()?;
    Ok(prctl::set_dumpable(false)?)
}

fn prepare_state(config: &Config) -> Result<()> {
    let folder = path::absolute(&config.state_dir)?;
    fs::create_dir_all(&folder)?;
    access(&folder, AccessFlags::W_OK | AccessFlags::X_OK)?;
    // Holds for the whole process. Left alone, SQLite would pick /var/tmp, which is out of reach.
    let sqlite = rusqlite::Connection::open_in_memory()?;
    let folder = folder.to_str().context("its name is not UTF-8")?;
    Ok(sqlite.pragma_update(None, "temp_store_directory", folder)?)
}
