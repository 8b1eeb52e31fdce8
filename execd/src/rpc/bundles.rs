use bulkhead_proto::wire::bundles_server::Bundles;
use bulkhead_proto::wire::publish_request::Part;
use bulkhead_proto::wire::{BundleRequest, Empty, PublishRequest};
use tonic::{Request, Response, Streaming};

use super::{Reply, Service, id, next, out_of_order, path};
use crate::base::threads::blocking;
use crate::storage::bundle::Draft;

#[tonic::async_trait]
impl Bundles for Service {
    async fn publish(&self, request: Request<Streaming<PublishRequest>>) -> Reply<Empty> {
        let (_transfer, mut parts) = (self.transfer()?, request.into_inner());
        let Some(Part::Bundle(bundle)) = next(&mut parts).await?.part else {
            return Err(out_of_order());
        };
        let (bundle, bundles) = (id("bundle", &bundle)?, self.daemon.storage.bundles.clone());
        let mut draft = blocking(move || Draft::new(bundles)).await?;
        loop {
            draft = match next(&mut parts).await?.part {
                Some(Part::File(file)) => {
                    let path = path(&file.path)?;
                    blocking(move || draft.start_file(&path, file.executable).map(|()| draft))
                        .await?
                }
                Some(Part::Data(data)) => {
                    blocking(move || draft.append(&data).map(|()| draft)).await?
                }
                Some(Part::Commit(_)) => break,
                Some(Part::Bundle(_)) | None => return Err(out_of_order()),
            };
        }
        blocking(move || draft.publish(&bundle)).await?;
        Ok(Response::new(Empty {}))
    }

    async fn remove(&self, request: Request<BundleRequest>) -> Reply<Empty> {
        let (bundle, bundles) =
            (id("bundle", &request.get_ref().bundle)?, self.daemon.storage.bundles.clone());
        blocking(move || bundles.remove(&bundle)).await?;
        Ok(Response::new(Empty {}))
    }
}
