//! Workspaces and servers' data on their way into a backup, and out of one.

mod outlet;
pub mod restore;
mod server_data;

use bulkhead_proto::Id;
use bulkhead_proto::wire::backup_part::{Item, Part, Root, item};

pub use self::outlet::Outlet;
use crate::daemon::Daemon;
use crate::error::Result;
use crate::tree::FOLDER_MODE;
use crate::workspace::Target;

pub fn export(daemon: &Daemon, workspaces: &[Target], servers: &[Id], out: &Outlet) -> Result<()> {
    for target in workspaces {
        export_workspace(daemon, target, out).inspect_err(|error| {
            tracing::warn!("a backup ended at the workspace {}: {error}", target.workspace);
        })?;
    }
    servers.iter().try_for_each(|server| server_data::export(daemon, server, out))
}

fn export_workspace(daemon: &Daemon, target: &Target, out: &Outlet) -> Result<()> {
    let pinned = daemon.workspaces.get(&target.workspace).pin()?;
    let (id, user) = (target.workspace.to_string(), target.user.to_string());
    out.send(Part::Root(Root { id, server: false, user, checkpoint: pinned.checkpoint }))?;
    for (path, node) in pinned.manifest.nodes() {
        let (path, modified_ms) = (path.clone(), node.stamp.modified_ms);
        let item = Item { path, modified_ms, ..Item::default() };
        match node.file {
            Some(file) => {
                out.file(Item { mode: file.mode, size: file.size, ..item }, pinned.open(file)?)?
            }
            None => {
                let kind = item::Kind::Folder.into();
                out.send(Part::Item(Item { kind, mode: FOLDER_MODE, ..item }))?
            }
        }
    }
    Ok(())
}
