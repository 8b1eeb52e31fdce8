//! Installs: a command fills an empty folder, which becomes a bundle if the command succeeds.

use std::fs::File;
use std::path::Path;

use bulkhead_proto::Id;

use super::daemon::Daemon;
use crate::base::error::Result;
use crate::base::scratch::Scratch;
use crate::sandbox::plan::{INSTALLER_SETTINGS, Mount, PREVIOUS, Plan, Writable};
use crate::storage::bundle::Lease;
use crate::storage::data_folder::DataFolder;
use crate::storage::quota::Excess;

pub struct Install {
    /// `None` keeps nothing.
    pub bundle: Option<Id>,
    /// Where later sandboxes will see it, since installed programs hold that path.
    pub inside: &'static str,
}

/// Removed when this is dropped, unless it was published.
pub struct Staged {
    bundle: Option<Id>,
    folder: Option<Scratch>,
    _previous: Option<Lease>,
}

impl Install {
    pub fn equip(self, daemon: &Daemon, plan: &mut Plan) -> Result<(DataFolder, Staged)> {
        let previous = self.bundle.as_ref().and_then(|id| daemon.storage.bundles.lease(id).ok());
        if let Some(lease) = &previous {
            plan.read_only.push(Mount { host: lease.path.clone(), inside: PREVIOUS.into() });
        }
        // They may hold a token for the index, so no other sandbox sees them.
        for file in INSTALLER_SETTINGS.into_iter().filter(|file| File::open(file).is_ok()) {
            plan.read_only.push(Mount { host: Path::new(file).into(), inside: file.into() });
        }
        let folder = daemon.storage.scratch.folder()?;
        let host = folder.path().to_owned();
        let mount = Mount { host: host.clone(), inside: self.inside.into() };
        plan.writable.push(Writable { mount, links: true });

        let quota = daemon.config.quota;
        let most = (quota.install_mib, quota.install_entries);
        let data =
            DataFolder::new(host, most, Excess::Install, quota, daemon.storage.scratch.clone());
        Ok((data, Staged { bundle: self.bundle, folder: Some(folder), _previous: previous }))
    }
}

impl Staged {
    pub fn publish(&mut self, daemon: &Daemon) -> Result<()> {
        let Some(id) = &self.bundle else { return Ok(()) };
        self.folder.take().map_or(Ok(()), |folder| daemon.storage.bundles.adopt(id, folder))
    }
}
