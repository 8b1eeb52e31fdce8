//! The parts of a running execd, and its state folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Context;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::audit::{Audit, Event, Record};
use crate::bundle::Bundles;
use crate::config::Config;
use crate::doctor::Doctor;
use crate::error::Result;
use crate::queue::Queue;
use crate::sandbox::Launcher;
use crate::sandbox::tunnel::Tunnels;
use crate::scratch::{ScratchSpace, create_private_folder, if_found, sync_parent};
use crate::threads::locked;
use crate::workspace::Workspaces;

// In the state folder.
pub const SCRATCH: &str = "tmp";
pub const SERVERS: &str = "servers";
pub const WORKSPACES: &str = "workspaces";

/// Which socket a request came through.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Panel,
    Operator,
}

pub struct Daemon {
    pub config: Config,
    pub audit: Audit,
    pub bundles: Arc<Bundles>,
    pub doctor: Doctor,
    pub launcher: Arc<Launcher>,
    pub queue: Arc<Queue>,
    pub scratch: Arc<ScratchSpace>,
    /// A folder for each MCP server, and in that one for each user.
    pub server_data: PathBuf,
    pub tunnels: Tunnels,
    pub workspaces: Arc<Workspaces>,
    /// Work that has a sandbox to tidy, which neither a caller's leaving nor shutdown cuts short.
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
    /// Exists while the operator has paused commands.
    pause_file: Mutex<PathBuf>,
    _only_instance: File,
}

impl Caller {
    pub fn name(self) -> &'static str {
        if self == Self::Panel { "panel" } else { "operator" }
    }
}

impl Daemon {
    /// Starts the self-check and any recovery in the background.
    pub fn start(config: Config, state: &Path) -> anyhow::Result<Arc<Self>> {
        let cannot_use = || format!("cannot use the state folder {}", state.display());
        create_private_folder(state).with_context(cannot_use)?;
        let state = &state.canonicalize().with_context(cannot_use)?;
        let only_instance = File::create(state.join("lock")).with_context(cannot_use)?;
        only_instance.try_lock().ok().with_context(|| {
            format!("another execd is using {}; stop it or choose another folder", state.display())
        })?;

        let (scratch, left_behind) = ScratchSpace::open(state.join(SCRATCH))?;
        let scratch = Arc::new(scratch);
        let (audit, first_run) = Audit::open(state.join("audit"), config.audit)?;
        let (workspaces, unsettled) =
            Workspaces::open(state.join(WORKSPACES), config.quota, scratch.clone())?;
        let launcher = Arc::new(Launcher::new(config.sandbox.clone(), scratch.clone())?);
        let pause_file = state.join("paused");
        let daemon = Arc::new(Self {
            audit,
            bundles: Arc::new(Bundles::open(state.join("bundles"), config.quota, scratch.clone())?),
            doctor: Doctor::new(launcher.clone(), scratch.clone()),
            scratch,
            launcher,
            queue: Arc::new(Queue::new(config.queue, first_run, pause_file.try_exists()?)),
            server_data: state.join(SERVERS),
            tunnels: Tunnels::default(),
            workspaces: Arc::new(workspaces),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            pause_file: Mutex::new(pause_file),
            _only_instance: only_instance,
            config,
        });

        let checked = daemon.clone();
        daemon.tasks.spawn(async move { checked.doctor.report(false).await });
        tokio::task::spawn_blocking(move || drop(left_behind));
        let workspaces = daemon.workspaces.clone();
        tokio::spawn(async move {
            for id in unsettled {
                if let Err(error) = workspaces.recover(&id).await {
                    tracing::warn!("cannot settle the workspace {id}: {error}");
                }
            }
        });
        Ok(daemon)
    }

    pub fn set_paused(&self, paused: bool) -> Result<()> {
        let path = locked(&self.pause_file);
        // A pause takes hold even if the disk then fails; a resume only if it does not.
        if paused {
            self.queue.set_paused(true);
            File::create(&*path)?;
        } else {
            if_found(fs::remove_file(&*path))?;
        }
        sync_parent(&path)?;
        let event = if paused { Event::Pause } else { Event::Resume };
        self.audit.write(Record {
            event,
            caller: Caller::Operator.name().into(),
            ..Record::default()
        })?;
        self.queue.set_paused(paused);
        Ok(())
    }

    /// Ends every command, waits for each to settle, and removes the cgroups.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.audit.try_owed();
        self.launcher.release().await;
    }
}
