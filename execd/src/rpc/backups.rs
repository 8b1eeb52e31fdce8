use bulkhead_proto::wire::backups_server::Backups;
use bulkhead_proto::wire::{ExportRequest, Parts};
use tonic::Request;

use super::{Replies, Reply, Service, id, reply_holding, take};
use crate::base::error::Result;
use crate::storage::backup::{self, Exporter};

#[tonic::async_trait]
impl Backups for Service {
    type ExportStream = Replies<Parts>;

    async fn export(&self, request: Request<ExportRequest>) -> Reply<Self::ExportStream> {
        let ExportRequest { workspaces, servers } = request.into_inner();
        let workspaces: Vec<_> =
            workspaces.into_iter().map(|it| self.target(Some(it))).collect::<Result<_>>()?;
        let servers: Vec<_> = servers.iter().map(|it| id("server", it)).collect::<Result<_>>()?;
        let (room, daemon) = (take(&self.exports, "backups are under way")?, self.daemon.clone());
        let export = move |out: &_| backup::export(&daemon.storage, &workspaces, &servers, out);
        reply_holding(room, Exporter::spawn(export)?)
    }
}
