//! The state folder: workspaces, bundles and servers' data, and the quotas on them.

pub mod backup;
pub mod bundle;
pub mod data_folder;
mod format;
pub mod input;
pub mod quota;
pub mod watch;
pub mod workspace;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use bulkhead_proto::Id;

use self::bundle::Bundles;
use self::watch::Writers;
use self::workspace::Workspaces;
use crate::base::config::Quota;
use crate::base::scratch::{ScratchSpace, create_private_folder};

// In the state folder.
const BUNDLES: &str = "bundles";
const SCRATCH: &str = "tmp";
const SERVERS: &str = "servers";
pub const WORKSPACES: &str = "workspaces";

pub struct Storage {
    pub folder: PathBuf,
    pub bundles: Arc<Bundles>,
    pub scratch: Arc<ScratchSpace>,
    pub workspaces: Arc<Workspaces>,
    pub writers: Arc<Writers>,
    _only_instance: File,
}

impl Storage {
    /// In the background, this tidies and settles what the last execd left unfinished.
    pub fn open(folder: &Path, quota: Quota) -> anyhow::Result<Self> {
        let cannot_use = || format!("cannot use the state folder {}", folder.display());
        create_private_folder(folder).with_context(cannot_use)?;
        let folder = folder.canonicalize().with_context(cannot_use)?;
        format::require_known(&folder)?;
        let only_instance = File::create(folder.join("lock")).with_context(cannot_use)?;
        only_instance.try_lock().ok().with_context(|| {
            format!("another execd is using {}; stop it or choose another folder", folder.display())
        })?;

        let (scratch, left_behind) = ScratchSpace::open(folder.join(SCRATCH))?;
        let scratch = Arc::new(scratch);
        format::upgrade(&folder, &scratch)?;
        let bundles = Arc::new(Bundles::open(folder.join(BUNDLES), quota, scratch.clone())?);
        let (workspaces, unsettled) =
            Workspaces::open(folder.join(WORKSPACES), quota, scratch.clone())?;
        let workspaces = Arc::new(workspaces);

        let writers = Arc::new(Writers::on_disk_of(&folder)?);

        tokio::task::spawn_blocking(move || drop(left_behind));
        tokio::spawn(recover(workspaces.clone(), unsettled));
        Ok(Self { folder, bundles, scratch, workspaces, writers, _only_instance: only_instance })
    }

    /// What an MCP server keeps for one user, or the folder that holds those of all users.
    pub fn server_data(&self, server: &Id, user: Option<&Id>) -> PathBuf {
        let mut folder = self.folder.join(SERVERS).join(server.as_str());
        folder.extend(user.map(Id::as_str));
        folder
    }
}

async fn recover(workspaces: Arc<Workspaces>, unsettled: Vec<Id>) {
    for id in unsettled {
        if let Err(error) = workspaces.recover(&id).await {
            tracing::warn!("cannot settle the workspace {id}: {error}");
        }
    }
}
