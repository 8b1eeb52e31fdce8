//! stdio MCP servers: what one is shown, and the data that it keeps for each user.

use std::fs;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use bulkhead_proto::Id;
use bulkhead_proto::wire::Lane;

use super::daemon::Daemon;
use super::queue::Listing;
use crate::base::config::Folder;
use crate::base::error::{Error, Result};
use crate::base::scratch::{create_private_folder, if_found, sync_parent};
use crate::base::threads::blocking;
use crate::base::tree::Tree;
use crate::sandbox::plan::{DATA, FOLDERS, Mount, Plan, Writable};
use crate::storage::data_folder::DataFolder;
use crate::storage::quota::Excess;
use crate::storage::workspace::Target;

pub struct Server {
    folders: Vec<(Id, Folder)>,
    stdin: OwnedFd,
}

impl Server {
    /// In place of a command's time limit. The panel starts a server again when it is next needed.
    pub const LIFETIME_SECONDS: u32 = 24 * 60 * 60;

    /// Only a name in execd's own file leads to a host folder.
    pub fn new(daemon: &Daemon, mut names: Vec<Id>, stdin: OwnedFd) -> Result<Self> {
        names.sort();
        names.dedup();
        let declared = |name: Id| match daemon.config.folders.get(name.as_str()) {
            Some(folder) => Ok((name, folder.clone())),
            None => Err(Error::Invalid(format!(
                "There is no host folder \"{name}\". The operator can declare it in execd.toml."
            ))),
        };
        Ok(Self { folders: names.into_iter().map(declared).collect::<Result<_>>()?, stdin })
    }

    pub fn folder_names(&self) -> Vec<String> {
        self.folders.iter().map(|(name, _)| name.to_string()).collect()
    }

    pub fn equip(self, daemon: &Daemon, target: &Target, plan: &mut Plan) -> Result<DataFolder> {
        for (name, Folder { path: host, writable }) in self.folders {
            if !host.is_dir() {
                return Err(Error::Refused(format!(
                    "The host folder \"{name}\" is missing, or closed to execd's account. Ask the \
                     operator to check it."
                )));
            }
            let mount = Mount { host, inside: format!("{FOLDERS}/{name}") };
            plan.writes_to_host |= writable;
            match writable {
                true => plan.writable.push(Writable { mount, links: false }),
                false => plan.read_only.push(mount),
            }
        }
        let host = daemon.storage.server_data(&target.workspace, Some(&target.user));
        create_private_folder(&host)?;
        let mount = Mount { host: host.clone(), inside: DATA.into() };
        plan.writable.push(Writable { mount, links: true });
        plan.environment.push(("HOME".into(), DATA.into()));
        (plan.start_in, plan.stdin) = (DATA, Some(self.stdin));

        let (config, scratch) = (&daemon.config, daemon.storage.scratch.clone());
        let most = (config.servers.data_mib, config.servers.data_entries);
        Ok(DataFolder::new(host, most, Excess::ServerData, config.quota, scratch))
    }
}

/// Ends the server first, for one user or for all.
pub async fn erase_server_data(daemon: Arc<Daemon>, server: Id, user: Option<Id>) -> Result<()> {
    let for_user = |job: &Listing| user.as_ref().is_none_or(|user| job.user == *user);
    daemon
        .end_jobs(|job| job.lane == Lane::Server && job.workspace == server && for_user(job))
        .await;
    blocking(move || {
        let (folder, trash) =
            (daemon.storage.server_data(&server, user.as_ref()), daemon.storage.scratch.name());
        // Moving a folder takes write permission on it, which the server may have removed.
        if_found(Tree::open(&folder).and_then(|tree| tree.unlocked_folder("")))?;
        if if_found(fs::rename(&folder, trash.path()))?.is_some() {
            sync_parent(&folder)?;
        }
        Ok(())
    })
    .await
}
