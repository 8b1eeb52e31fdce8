//! Streamable HTTP, and the older transport of one event stream and an address to post to.

use std::error::Error;
use std::num::NonZeroUsize;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use sse_core::{SseDecoder, SseEvent};
use tokio::time::timeout;
use url::Url;

use super::channel::{Channel, Inbox};
use super::{Client, Fault, Handshake, MAX_MESSAGE_BYTES};
use crate::features::mcp::log::Logger;

const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(MAX_MESSAGE_BYTES).unwrap();
/// A server of a newer kind may open an event stream too, and never name an address on it.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(10);

pub struct Remote<'a> {
    /// It must follow no redirect to another origin: the headers are credentials.
    pub http: &'a reqwest::Client,
    pub url: &'a Url,
    pub headers: HeaderMap,
}

impl Client {
    /// Tries each way of speaking, newest first.
    pub async fn over_http(remote: &Remote<'_>, log: &Logger) -> Result<Self, Fault> {
        let streamable = |handshake| {
            let headers = remote.headers.iter().map(|(name, value)| (name.clone(), value.clone()));
            let config = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str())
                .custom_headers(headers.collect())
                // A new session is a new connection, whose tools are compared with their pins first.
                .reinit_on_expired_session(false)
                .max_sse_event_size(MAX_MESSAGE_BYTES)
                .max_json_response_size(MAX_MESSAGE_BYTES);
            let transport = StreamableHttpClientTransport::with_client(remote.http.clone(), config);
            Self::open(transport, handshake, log)
        };
        let mut cause = Fault::Closed;
        for handshake in Handshake::ALL {
            match streamable(handshake).await {
                Err(fault @ (Fault::Other(_) | Fault::Closed)) => cause = fault,
                opened => return opened,
            }
        }
        match timeout(ENDPOINT_PATIENCE, event_channel(remote)).await {
            Ok(Ok(channel)) => Self::open(channel, Handshake::Initialize, log).await,
            Ok(Err(refused @ Fault::Unauthorized(_))) => Err(refused),
            _ => Err(cause),
        }
    }
}

async fn event_channel(remote: &Remote<'_>) -> Result<Channel, Fault> {
    let (http, headers) = (remote.http.clone(), remote.headers.clone());
    let request = http.get(remote.url.clone()).headers(headers.clone());
    let mut events = Events {
        response: send(request.header(ACCEPT, "text/event-stream")).await?,
        decoder: SseDecoder::with_limit(MAX_EVENT_BYTES),
        unread: Bytes::new(),
    };
    let endpoint = events.next("endpoint").await.and_then(|to| remote.url.join(&to).ok());
    // The headers go wherever this points.
    let endpoint = endpoint.filter(|to| to.origin() == remote.url.origin()).ok_or(Fault::Closed)?;
    let post = move |message| {
        let request = http.post(endpoint.clone()).headers(headers.clone()).body(message);
        send(request.header(CONTENT_TYPE, "application/json")).map(|sent| sent.map(drop)).boxed()
    };
    Ok(Channel::new(post, |inbox| events.deliver(inbox)))
}

async fn send(request: RequestBuilder) -> Result<Response, Fault> {
    let response = request.send().await.map_err(|error| fault(&error))?;
    let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|text| text.to_str().ok());
    match (response.status(), challenge) {
        (StatusCode::UNAUTHORIZED, _) | (StatusCode::FORBIDDEN, Some(_)) => {
            Err(Fault::Unauthorized(challenge.unwrap_or_default().to_owned()))
        }
        (status, _) if status.is_success() => Ok(response),
        (status, _) => Err(Fault::Other(format!("HTTP {status}"))),
    }
}

struct Events {
    response: Response,
    decoder: SseDecoder,
    unread: Bytes,
}

impl Events {
    /// The data of the next event of this name.
    async fn next(&mut self, name: &str) -> Option<String> {
        loop {
            match self.decoder.next(&mut self.unread).transpose().ok()? {
                Some(SseEvent::Message(event)) if event.event == name => return Some(event.data),
                Some(_) => {}
                None => self.unread = self.response.chunk().await.ok()??,
            }
        }
    }

    async fn deliver(mut self, inbox: Inbox) {
        while let Some(data) = self.next("message").await {
            if let Ok(message) = serde_json::from_str(&data) {
                let _ = inbox.send(message).await;
            }
        }
    }
}

/// Keeps the root cause only. The outer ones quote the address, which may hold a key.
pub(super) fn fault(error: &(dyn Error + 'static)) -> Fault {
    match (error.downcast_ref(), error.downcast_ref::<StreamableHttpError<reqwest::Error>>()) {
        (Some(Fault::Unauthorized(challenge)), _) => Fault::Unauthorized(challenge.clone()),
        (Some(Fault::Closed), _) => Fault::Closed,
        (_, Some(StreamableHttpError::SessionExpired)) => {
            Fault::Other("HTTP 404: it has forgotten the session".into())
        }
        (_, Some(StreamableHttpError::Client(cause))) => fault(cause),
        (_, Some(StreamableHttpError::UnexpectedServerResponse(text))) => {
            match text.starts_with("HTTP 401") {
                true => Fault::Unauthorized(String::new()),
                false => Fault::Other(text.to_string()),
            }
        }
        _ => error.source().map_or_else(|| Fault::Other(error.to_string()), fault),
    }
}
