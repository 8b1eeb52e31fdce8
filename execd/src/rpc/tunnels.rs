use bulkhead_proto::wire::carry_request::Part;
use bulkhead_proto::wire::tunnels_server::Tunnels;
use bulkhead_proto::wire::{Carried, CarryRequest, Knock, OpenRequest};
use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::{Request, Response, Status, Streaming};

use super::{Replies, Reply, Service, id, next, out_of_order, reply_holding, take};

const CHUNK_BYTES: usize = 32 * 1024;

#[tonic::async_trait]
impl Tunnels for Service {
    type OpenStream = Replies<Knock>;
    type CarryStream = Replies<Carried>;

    async fn open(&self, request: Request<OpenRequest>) -> Reply<Self::OpenStream> {
        let (counted, OpenRequest { tunnel, hosts, certificates }) =
            (take(&self.tunnels, "connections are open")?, request.into_inner());
        let (tunnel, knocks) =
            self.daemon.tunnels.open(id("tunnel", &tunnel)?, &hosts, certificates)?;
        reply_holding((counted, tunnel), ReceiverStream::new(knocks).map(Ok))
    }

    async fn carry(&self, request: Request<Streaming<CarryRequest>>) -> Reply<Self::CarryStream> {
        let mut requests = request.into_inner();
        let Some(Part::Claim(claim)) = next(&mut requests).await?.part else {
            return Err(out_of_order());
        };
        let tunnel = self.daemon.tunnels.get(&id("tunnel", &claim.tunnel)?)?;
        let (stream, counted) = tunnel.claim(claim.connection)?;
        let (replies, receiver) = mpsc::channel(1);
        let inward = requests.map_while(|request| match request.ok()?.part? {
            Part::Data(data) => Some(data),
            Part::Claim(_) => None,
        });
        tokio::spawn(async move {
            let _counted = counted;
            tokio::select! {
                () = copy_both_ways(stream, inward, &replies) => {}
                () = replies.closed() => {}
                () = tunnel.closed() => {}
            }
        });
        Ok(Response::new(Box::pin(ReceiverStream::new(receiver))))
    }
}

pub(super) async fn copy_both_ways(
    mut stream: TcpStream,
    mut inward: impl Stream<Item = Bytes> + Unpin,
    replies: &mpsc::Sender<Result<Carried, Status>>,
) {
    let (mut reader, mut writer) = stream.split();
    let outward = async {
        loop {
            let mut data = BytesMut::with_capacity(CHUNK_BYTES);
            let open = matches!(reader.read_buf(&mut data).await, Ok(1..));
            if replies.send(Ok(Carried { data: data.freeze() })).await.is_err() || !open {
                return;
            }
        }
    };
    let inward = async move {
        while let Some(data) = inward.next().await
            && writer.write_all(&data).await.is_ok()
        {}
        let _ = writer.shutdown().await;
    };
    tokio::join!(outward, inward);
}
