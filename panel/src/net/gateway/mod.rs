//! Where the panel reads a sandbox's requests itself: at a package index, and at a host for which
//! it holds a credential. The sandbox uses the host's real name, and trusts the panel's own CA.
//!
//! This folder reads requests and makes new ones. Whether one may be made is decided above it.

mod authority;
pub mod credentials;
pub mod packages;

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, TryStreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::ext::ReasonPhrase;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncWrite};
use tokio::time::timeout;

use self::authority::Authority;
use self::packages::Mirror;
use super::egress::Egress;
use crate::base::error::{Error, Result};
use crate::base::target::Target;

/// In the panel's state folder.
const CACHE: &str = "package-cache";
const TLS_HANDSHAKE: u8 = 0x16;
/// How long a program gets to begin, and to finish the handshake.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_BUFFERED_BYTES: usize = 128 * 1024;

pub type Body = UnsyncBoxBody<Bytes, io::Error>;
pub type Reply = Response<Body>;

pub struct Gateway {
    authority: Authority,
    pub mirror: Mirror,
}

/// A request, and whether it came over TLS.
pub type Answer<'a> =
    &'a (dyn Fn(Request<Incoming>, bool) -> BoxFuture<'static, Result<Reply>> + Send + Sync);

impl Gateway {
    pub fn new(state: &Path, egress: Egress) -> anyhow::Result<Self> {
        Ok(Self { authority: Authority::new()?, mirror: Mirror::new(state.join(CACHE), egress) })
    }

    /// In PEM, for sandboxes to trust.
    pub fn certificate(&self) -> &str {
        self.authority.certificate()
    }

    /// Plays `target` for one connection. `None` unless the program closed it in good order.
    pub async fn serve(
        &self,
        target: &Target,
        mut outward: impl AsyncBufRead + Unpin + Send,
        inward: impl AsyncWrite + Unpin + Send,
        answer: Answer<'_>,
    ) -> Option<()> {
        let first = *timeout(PATIENCE, outward.fill_buf()).await.ok()?.ok()?.first()?;
        let connection = tokio::io::join(outward, inward);
        if first != TLS_HANDSHAKE {
            return speak_http(connection, false, answer).await;
        }
        let handshake = self.authority.acceptor(&target.host()).ok()?.accept(connection);
        speak_http(timeout(PATIENCE, handshake).await.ok()?.ok()?, true, answer).await
    }
}

async fn speak_http(
    connection: impl AsyncRead + AsyncWrite + Unpin + Send,
    secure: bool,
    answer: Answer<'_>,
) -> Option<()> {
    let service = service_fn(|request: Request<Incoming>| {
        let in_json = accepts(&request, "json");
        answer(request, secure).map(move |reply| {
            Ok::<_, Infallible>(reply.unwrap_or_else(|why| refusal(&why, in_json)))
        })
    });
    let mut server = http1::Builder::new();
    server
        .max_buf_size(MAX_BUFFERED_BYTES)
        .serve_connection(TokioIo::new(connection), service)
        .await
        .ok()
}

fn accepts<B>(request: &Request<B>, kind: &str) -> bool {
    request
        .headers()
        .get(ACCEPT)
        .and_then(|it| it.to_str().ok())
        .is_some_and(|it| it.contains(kind))
}

/// Clients differ in which part of a reply they show, so the cause is in its first line too.
fn refusal(why: &Error, in_json: bool) -> Reply {
    let text = why.to_string();
    let mut reply = match in_json {
        true => whole("application/json", serde_json::json!({ "error": text }).to_string()),
        false => whole("text/plain; charset=utf-8", format!("{text}\n")),
    };
    *reply.status_mut() = match why {
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Upstream(_) | Error::Unavailable(_) | Error::Internal => StatusCode::BAD_GATEWAY,
        // Never 429, which clients wait out.
        _ => StatusCode::FORBIDDEN,
    };
    if !matches!(why, Error::NotFound(_))
        && let Ok(reason) = ReasonPhrase::try_from(text)
    {
        reply.extensions_mut().insert(reason);
    }
    reply
}

fn whole(kind: &'static str, body: impl Into<Bytes>) -> Reply {
    let body = Full::new(body.into()).map_err(|never| match never {});
    let mut reply = Response::new(body.boxed_unsync());
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    reply
}

fn streamed(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Body {
    StreamBody::new(chunks.map_ok(Frame::data)).boxed_unsync()
}
