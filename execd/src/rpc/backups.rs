use bulkhead_proto::wire::backup_part::Part;
use bulkhead_proto::wire::backups_server::Backups;
use bulkhead_proto::wire::{BackupPart, Empty, ExportRequest};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Request;

use super::{Replies, Reply, Service, id, reply_holding, take};
use crate::backup::{self, Outlet};
use crate::error::{Error, Result};

const PARTS_AHEAD: usize = 8;

#[tonic::async_trait]
impl Backups for Service {
    type ExportStream = Replies<BackupPart>;

    async fn export(&self, request: Request<ExportRequest>) -> Reply<Self::ExportStream> {
        let ExportRequest { workspaces, servers } = request.into_inner();
        let workspaces: Vec<_> =
            workspaces.into_iter().map(|it| self.target(Some(it))).collect::<Result<_>>()?;
        let servers: Vec<_> = servers.iter().map(|it| id("server", it)).collect::<Result<_>>()?;
        let (room, daemon) = (take(&self.exports, "backups are under way")?, self.daemon.clone());
        let (sender, parts) = mpsc::channel(PARTS_AHEAD);
        // A thread of its own, since a slow reader would tie up one of the shared pool.
        let export = move || {
            let out = Outlet(sender);
            // Only `commit` says that all was sent: a thread that panics closes the channel too.
            let last = backup::export(&daemon, &workspaces, &servers, &out)
                .map(|()| BackupPart { part: Some(Part::Commit(Empty {})) });
            let _ = out.0.blocking_send(last);
        };
        std::thread::Builder::new().spawn(export).map_err(Error::from)?;
        reply_holding(room, ReceiverStream::new(parts))
    }
}
