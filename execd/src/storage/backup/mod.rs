//! Workspaces and servers' data on their way into a backup, and out of one.

mod exporter;
pub mod restore;
mod server_data;

use bulkhead_proto::Id;
use bulkhead_proto::wire::backup_part::{Part, Root};

pub use self::exporter::Exporter;
use crate::base::error::Result;
use crate::storage::Storage;
use crate::storage::workspace::Target;

pub fn export(
    storage: &Storage,
    workspaces: &[Target],
    servers: &[Id],
    out: &Exporter,
) -> Result<()> {
    for target in workspaces {
        export_workspace(storage, target, out).inspect_err(|error| {
            tracing::warn!("a backup ended at the workspace {}: {error}", target.workspace);
        })?;
    }
    servers.iter().try_for_each(|server| server_data::export(storage, server, out))
}

fn export_workspace(storage: &Storage, target: &Target, out: &Exporter) -> Result<()> {
    let pinned = storage.workspaces.get(&target.workspace).pin()?;
    let (id, user) = (target.workspace.to_string(), target.user.to_string());
    out.send(Part::Root(Root { id, server: false, user, checkpoint: pinned.checkpoint }))?;
    for (path, node) in pinned.manifest.nodes() {
        out.node(path, node, node.file.map(|file| pinned.open(file)).transpose()?)?;
    }
    Ok(())
}
