//! A connection to a program that listens in a computer.

use std::io;

use bulkhead_proto::wire::{self, reach_request};
use futures_util::{StreamExt, TryStreamExt, future, stream};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::io::{ReaderStream, StreamReader};

use super::client::Execd;
use crate::base::error::Result;

const BUFFER_BYTES: usize = 32 * 1024;

impl Execd {
    /// Shutting the result down closes that direction alone, and dropping it closes both.
    pub async fn reach(
        &self,
        target: wire::Target,
        port: u16,
    ) -> Result<impl AsyncRead + AsyncWrite + Unpin + Send + use<>> {
        use reach_request::{Part, Port};
        let (inward, queued) = tokio::io::duplex(BUFFER_BYTES);
        let data = ReaderStream::with_capacity(queued, BUFFER_BYTES);
        let requests = stream::iter([Part::Port(Port { target: Some(target), port: port.into() })])
            .chain(data.filter_map(|data| future::ready(data.ok().map(Part::Data))))
            .map(|part| wire::ReachRequest { part: Some(part) });
        let replies = self.computers().reach(requests).await?.into_inner();
        let outward = replies.map_ok(|it| it.data).map_err(io::Error::other);
        let outward = outward.try_take_while(|data| future::ready(Ok(!data.is_empty())));
        Ok(tokio::io::join(StreamReader::new(outward), inward))
    }
}
