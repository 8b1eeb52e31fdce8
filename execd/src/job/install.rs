//! Installs: a command fills an empty folder, which becomes a bundle if the command succeeds.

use bulkhead_proto::Id;

use super::daemon::Daemon;
use crate::base::error::Result;
use crate::base::scratch::Scratch;
use crate::sandbox::plan::{Mount, Plan, Writable};
use crate::storage::data_folder::DataFolder;
use crate::storage::quota::Excess;

pub struct Install {
    pub bundle: Id,
    /// Where later sandboxes will see it, since installed programs hold that path.
    pub inside: &'static str,
}

/// Removed when this is dropped, unless it was published.
pub struct Staged {
    bundle: Id,
    folder: Option<Scratch>,
}

impl Install {
    pub fn equip(self, daemon: &Daemon, plan: &mut Plan) -> Result<(DataFolder, Staged)> {
        let folder = daemon.storage.scratch.folder()?;
        let host = folder.path().to_owned();
        let mount = Mount { host: host.clone(), inside: self.inside.into() };
        plan.writable.push(Writable { mount, links: true });

        let quota = daemon.config.quota;
        let most = (quota.install_mib, quota.install_entries);
        let data =
            DataFolder::new(host, most, Excess::Install, quota, daemon.storage.scratch.clone());
        Ok((data, Staged { bundle: self.bundle, folder: Some(folder) }))
    }
}

impl Staged {
    pub fn publish(&mut self, daemon: &Daemon) -> Result<()> {
        self.folder
            .take()
            .map_or(Ok(()), |folder| daemon.storage.bundles.adopt(&self.bundle, folder))
    }
}
