//! A WebSocket, opened with the headers of any other request.

use futures_util::{SinkExt, StreamExt};
use reqwest::{RequestBuilder, Upgraded};
use serde_json::Value;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::within;

pub struct Socket {
    stream: WebSocketStream<Upgraded>,
    /// What has come and has not been waited for. Text and binary messages are joined.
    unread: String,
}

impl Socket {
    /// The error is the status of a refusal.
    pub async fn open(request: RequestBuilder) -> Result<Self, u16> {
        let request = request
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==");
        let response = within("a WebSocket", request.send()).await.unwrap();
        if response.status() != 101 {
            return Err(response.status().as_u16());
        }
        let upgraded = response.upgrade().await.unwrap();
        let stream = WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await;
        Ok(Self { stream, unread: String::new() })
    }

    pub async fn send(&mut self, bytes: &str) {
        self.stream.send(Message::binary(bytes.to_owned())).await.unwrap();
    }

    pub async fn send_json(&mut self, value: Value) {
        self.stream.send(Message::text(value.to_string())).await.unwrap();
    }

    /// Returns all that came before `text`.
    pub async fn wait_for(&mut self, text: &str) -> String {
        loop {
            if let Some((before, after)) = self.unread.split_once(text) {
                let before = before.to_owned();
                self.unread = after.to_owned();
                return before;
            }
            assert!(self.read(text).await, "it ended before {text:?}: {:?}", self.unread);
        }
    }

    /// Waits for the other side to end it, and returns the rest.
    pub async fn rest(mut self) -> String {
        while self.read("the end").await {}
        self.unread
    }

    async fn read(&mut self, what: &str) -> bool {
        let what = format!("{what} after {:?}", self.unread);
        let Some(Ok(message)) = within(&what, self.stream.next()).await else { return false };
        self.unread.push_str(&String::from_utf8_lossy(&message.into_data()));
        true
    }
}
