//! A transport made of a way to send and a task that receives.

use futures_util::future::BoxFuture;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::Fault;

pub type Sending = BoxFuture<'static, Result<(), Fault>>;
pub type Inbox = mpsc::Sender<ServerJsonRpcMessage>;

pub struct Channel {
    send: Box<dyn Fn(Vec<u8>) -> Sending + Send>,
    received: mpsc::Receiver<ServerJsonRpcMessage>,
    _receiving: AbortOnDropHandle<()>,
}

impl Channel {
    /// `send` is given one message as JSON. The connection has ended when `receive` returns.
    pub fn new<Receiving: Future<Output = ()> + Send + 'static>(
        send: impl Fn(Vec<u8>) -> Sending + Send + 'static,
        receive: impl FnOnce(Inbox) -> Receiving,
    ) -> Self {
        let (inbox, received) = mpsc::channel(1);
        let receiving = AbortOnDropHandle::new(tokio::spawn(receive(inbox)));
        Self { send: Box::new(send), received, _receiving: receiving }
    }
}

impl Transport<RoleClient> for Channel {
    type Error = Fault;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Fault>> + Send + 'static {
        let sending = serde_json::to_vec(&message).map(&self.send);
        async { sending.map_err(|error| Fault::Other(error.to_string()))?.await }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.received.recv().await
    }

    async fn close(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}
