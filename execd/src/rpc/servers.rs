use bulkhead_proto::wire::folders::Folder;
use bulkhead_proto::wire::servers_server::Servers;
use bulkhead_proto::wire::{Empty, EraseDataRequest, Folders};
use tonic::{Request, Response};

use super::{Reply, Service, id, optional_id};
use crate::job::erase_server_data;

#[tonic::async_trait]
impl Servers for Service {
    async fn list_folders(&self, _: Request<Empty>) -> Reply<Folders> {
        let declared = self.daemon.config.folders.iter();
        let folders =
            declared.map(|(name, it)| Folder { name: name.clone(), writable: it.writable });
        Ok(Response::new(Folders { folders: folders.collect() }))
    }

    async fn erase_data(&self, request: Request<EraseDataRequest>) -> Reply<Empty> {
        let EraseDataRequest { server, user } = request.get_ref();
        let (server, user) = (id("server", server)?, optional_id("user", user)?);
        erase_server_data(self.daemon.clone(), server, user).await?;
        Ok(Response::new(Empty {}))
    }
}
