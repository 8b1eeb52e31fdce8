//! One message to a line. Whatever else a server prints goes to its log.

use std::sync::Arc;

use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;

use super::channel::{Channel, Inbox};
use super::{Client, Fault, Handshake, MAX_MESSAGE_BYTES};
use crate::features::mcp::log::{Logger, read_line};

impl Client {
    pub async fn over_stdio(
        stdin: impl AsyncWrite + Send + Unpin + 'static,
        stdout: impl AsyncRead + Send + Unpin + 'static,
        handshake: Handshake,
        log: &Logger,
    ) -> Result<Self, Fault> {
        let stdin = Arc::new(Mutex::new(stdin));
        let send = move |mut line: Vec<u8>| {
            let stdin = stdin.clone();
            line.push(b'\n');
            async move {
                let mut stdin = stdin.lock().await;
                stdin.write_all(&line).await.and(stdin.flush().await).map_err(|_| Fault::Closed)
            }
            .boxed()
        };
        let channel = Channel::new(send, |inbox| receive(stdout, inbox, log.clone()));
        Self::open(channel, handshake, log).await
    }
}

async fn receive(stdout: impl AsyncRead + Unpin, inbox: Inbox, log: Logger) {
    let mut stdout = BufReader::new(stdout);
    while let Some(line) = read_line(&mut stdout, MAX_MESSAGE_BYTES).await {
        if line.len() >= MAX_MESSAGE_BYTES {
            // Nobody can tell which call it answers, so all of them must fail.
            return log.note(&format!("It sent a message over {} MiB.", MAX_MESSAGE_BYTES >> 20));
        }
        let line = String::from_utf8_lossy(&line);
        match serde_json::from_str(line.trim_start_matches('\u{feff}')) {
            Ok(message) => drop(inbox.send(message).await),
            Err(_) => log.output(&line),
        }
    }
}
