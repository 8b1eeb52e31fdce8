//! Who may connect. The kernel says who a peer is, before a byte from it is read.

use std::io;
use std::os::fd::AsFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::server::Connected;

use crate::base::sys;

/// For each socket, beside one for each MCP server and computer. Further connections wait to be accepted.
const MAX_CONNECTIONS: usize = 32;
const RETRY_ACCEPT_AFTER: Duration = Duration::from_millis(100);

pub struct Admitted {
    pub users: Vec<u32>,
    pub group: Option<u32>,
}

pub struct Connection {
    stream: UnixStream,
    _counted: OwnedSemaphorePermit,
}

impl Admitted {
    fn includes(&self, stream: &UnixStream) -> io::Result<bool> {
        let peer = stream.peer_cred()?;
        Ok(match self.group {
            _ if self.users.contains(&peer.uid()) => true,
            Some(group) => {
                peer.gid() == group || sys::peer_groups(stream.as_fd())?.contains(&group)
            }
            None => false,
        })
    }
}

/// The connections of admitted peers. Any other is closed at once.
pub fn connections(
    listener: UnixListener,
    admitted: Admitted,
    lasting_jobs: usize,
) -> ReceiverStream<io::Result<Connection>> {
    let (sender, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS + lasting_jobs));
        while let Ok(counted) = room.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, _)) if admitted.includes(&stream).unwrap_or(false) => {
                    if sender.send(Ok(Connection { stream, _counted: counted })).await.is_err() {
                        break;
                    }
                }
                // Not logged, or any account on the host could flood the journal.
                Ok(_) => {}
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(RETRY_ACCEPT_AFTER).await;
                }
            }
        }
    });
    ReceiverStream::new(receiver)
}

impl Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, data)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
