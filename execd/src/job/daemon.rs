//! The parts of a running execd, which jobs share.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bulkhead_proto::Id;
use bulkhead_proto::wire::Ending;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::queue::{Listing, Queue};
use crate::audit::{Audit, Event, Record};
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::scratch::{if_found, sync_parent};
use crate::base::threads::{blocking, locked};
use crate::doctor::Doctor;
use crate::sandbox::tunnel::Tunnels;
use crate::sandbox::{Computer, Launcher};
use crate::storage::{Storage, WORKSPACES};

const ERASE_EVERY: Duration = Duration::from_secs(10 * 60);

/// Which socket a request came through.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Panel,
    Operator,
}

pub struct Daemon {
    pub config: Config,
    pub audit: Audit,
    /// By workspace.
    pub(super) computers: Mutex<HashMap<Id, Arc<Computer>>>,
    pub doctor: Doctor,
    pub launcher: Arc<Launcher>,
    pub queue: Arc<Queue>,
    pub storage: Storage,
    pub tunnels: Tunnels,
    /// Work that has a sandbox to tidy, which neither a caller's leaving nor shutdown cuts short.
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
    /// Exists while the operator has paused commands.
    pause_file: Mutex<PathBuf>,
}

impl Caller {
    pub fn name(self) -> &'static str {
        if self == Self::Panel { "panel" } else { "operator" }
    }
}

impl Daemon {
    /// Starts the self-check and any recovery in the background.
    pub fn start(config: Config, state: &Path, tools: &Path) -> anyhow::Result<Arc<Self>> {
        let storage = Storage::open(state, config.quota)?;
        let [audit, workspaces] = ["audit", WORKSPACES].map(|name| storage.folder.join(name));
        let (audit, first_run) = Audit::open(audit, workspaces, config.audit)?;
        let scratch = storage.scratch.clone();
        let launcher =
            Launcher::new(config.sandbox.clone(), &storage.folder, tools, scratch.clone());
        let launcher = Arc::new(launcher?);
        let pause_file = storage.folder.join("paused");
        let daemon = Arc::new(Self {
            audit,
            computers: Mutex::default(),
            doctor: Doctor::new(launcher.clone(), scratch),
            launcher,
            queue: Arc::new(Queue::new(&config, first_run, pause_file.try_exists()?)),
            storage,
            tunnels: Tunnels::default(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            pause_file: Mutex::new(pause_file),
            config,
        });
        let checked = daemon.clone();
        daemon.tasks.spawn(async move { checked.doctor.report(false).await });
        tokio::spawn(daemon.clone().keep_erasing_commands());
        Ok(daemon)
    }

    async fn keep_erasing_commands(self: Arc<Self>) {
        loop {
            let daemon = self.clone();
            if let Err(error) = blocking(move || daemon.audit.erase_all_due()).await {
                tracing::error!("cannot erase the text of old commands: {error}");
            }
            tokio::time::sleep(ERASE_EVERY).await;
        }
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

    pub fn computer(&self, workspace: &Id) -> Result<Arc<Computer>> {
        let found = locked(&self.computers).get(workspace).cloned();
        found.ok_or_else(|| Error::Refused("The chat's computer has just ended. Try again.".into()))
    }

    /// Returns when they have ended.
    pub async fn end_jobs(&self, matches: impl Fn(&Listing) -> bool) {
        while self.queue.stop(Ending::Cancelled, |_, job| matches(job)) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Makes a step of what has changed in the background. If that fails, the next lock tries again.
    pub async fn settle(&self, workspace: &Id) {
        if let Err(error) = self.storage.workspaces.recover(workspace).await {
            tracing::warn!("cannot settle the workspace {workspace}: {error}");
        }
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
