//! HTTP over guarded connections: one request each, no cookies, bounded in time and size.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_util::task::AbortOnDropHandle;
use url::{Position, Url};

use super::dial::unreachable;
use super::{Egress, Guarded, Target, USER_AGENT};
use crate::base::error::{Error, Result};

const MAX_REDIRECTS: usize = 10;

#[derive(Clone, Copy)]
pub struct Bounds {
    /// For everything, redirects included.
    pub time: Duration,
    /// Of the body, both as sent and decompressed.
    pub bytes: usize,
}

pub struct Fetched {
    /// Where the response came from.
    pub url: Url,
    pub response: Response<Bytes>,
    /// Where it redirects to, if the caller declined to go there.
    pub declined: Option<Url>,
}

pub struct Exchange {
    pub response: Response<Incoming>,
    /// The body arrives only while this is kept.
    pub connection: AbortOnDropHandle<hyper::Result<()>>,
}

/// The body of a request.
pub trait Outgoing: Body<Data = Bytes, Error: Into<Failure>> + Send + 'static {}
impl<B: Body<Data = Bytes, Error: Into<Failure>> + Send + 'static> Outgoing for B {}
type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Guarded {
    /// One request, whose URI is absolute. A redirect is returned, not followed.
    pub async fn send(&self, request: Request<Bytes>, bounds: Bounds) -> Result<Response<Bytes>> {
        let url = Url::parse(&request.uri().to_string())
            .map_err(|error| Error::Invalid(format!("That is not a web address: {error}.")))?;
        within(bounds, self.exchange(&url, request, bounds.bytes)).await
    }

    /// Follows the redirects that `may_follow(from, to)` accepts. Each is checked like the first.
    pub async fn get(
        &self,
        mut url: Url,
        accept: &'static str,
        bounds: Bounds,
        may_follow: impl Fn(&Url, &Url) -> bool,
    ) -> Result<Fetched> {
        within(bounds, async {
            for _ in 0..=MAX_REDIRECTS {
                let mut request = Request::new(Bytes::new());
                request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(accept));
                let response = self.exchange(&url, request, bounds.bytes).await?;
                match redirect(&url, &response) {
                    Some(next) if may_follow(&url, &next) => url = next,
                    declined => return Ok(Fetched { url, response, declined }),
                }
            }
            Err(Error::Upstream(format!("The site redirected more than {MAX_REDIRECTS} times.")))
        })
        .await
    }

    async fn exchange(
        &self,
        url: &Url,
        mut request: Request<Bytes>,
        max_bytes: usize,
    ) -> Result<Response<Bytes>> {
        let headers = request.headers_mut();
        headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        let Exchange { response, connection: _open } =
            self.open(url, request.map(Full::new)).await?;
        let (mut head, body) = response.into_parts();
        let mut body = read_body(body, max_bytes).await?;
        let encoding = head.headers.remove(header::CONTENT_ENCODING);
        if !body.is_empty()
            && encoding.is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"gzip"))
        {
            head.headers.remove(header::CONTENT_LENGTH);
            body = tokio::task::spawn_blocking(move || gunzip(&body, max_bytes)).await??;
        }
        Ok(Response::from_parts(head, body))
    }

    /// One request, whose response is left to the caller to read and to bound.
    pub async fn open(&self, url: &Url, request: Request<impl Outgoing>) -> Result<Exchange> {
        let target = Target::of(url)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::invalid("An address with a name or password in it is not fetched."));
        }
        self.egress.send_over(self.connect(&target).await?, url, request).await
    }
}

impl Egress {
    /// `stream` leads to the host of `url`, which replaces the request's own address and host.
    pub async fn send_over(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        url: &Url,
        mut request: Request<impl Outgoing>,
    ) -> Result<Exchange> {
        let target = Target::of(url)?;
        let path = &url[Position::BeforePath..Position::AfterQuery];
        let host = &url[Position::BeforeHost..Position::AfterPort];
        *request.uri_mut() = path.parse().map_err(Error::invalid)?;
        request.headers_mut().insert(header::HOST, host.parse().map_err(Error::invalid)?);
        if url.scheme() == "http" {
            return converse(stream, &target, request).await;
        }
        let name = ServerName::try_from(target.host()).map_err(|why| unreachable(&target, why))?;
        let stream = self.tls.connect(name, stream).await;
        converse(stream.map_err(|error| unreachable(&target, error))?, &target, request).await
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    target: &Target,
    request: Request<impl Outgoing>,
) -> Result<Exchange> {
    let failed = |error: hyper::Error| unreachable(target, error);
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(failed)?;
    let connection = AbortOnDropHandle::new(tokio::spawn(connection));
    Ok(Exchange { response: sender.send_request(request).await.map_err(failed)?, connection })
}

/// Stops reading as soon as there is more than `max_bytes`.
pub async fn read_body<B>(body: B, max_bytes: usize) -> Result<Bytes>
where
    B: Body<Error: std::error::Error + Send + Sync + 'static>,
{
    if body.size_hint().lower() > max_bytes as u64 {
        return Err(too_large(max_bytes));
    }
    match Limited::new(body, max_bytes).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large(max_bytes)),
        Err(_) => Err(Error::Upstream("The response broke off before its end. Try again.".into())),
    }
}

fn gunzip(packed: &[u8], max_bytes: usize) -> Result<Bytes> {
    let mut plain = Vec::new();
    MultiGzDecoder::new(packed)
        .take(max_bytes as u64 + 1)
        .read_to_end(&mut plain)
        .map_err(|error| Error::Upstream(format!("The response is not valid gzip: {error}.")))?;
    if plain.len() > max_bytes {
        return Err(too_large(max_bytes));
    }
    Ok(plain.into())
}

fn redirect(from: &Url, response: &Response<Bytes>) -> Option<Url> {
    let location = response.headers().get(header::LOCATION)?;
    let moved = response.status().is_redirection();
    from.join(&String::from_utf8_lossy(location.as_bytes())).ok().filter(|_| moved)
}

async fn within<T>(bounds: Bounds, work: impl Future<Output = Result<T>>) -> Result<T> {
    let seconds = bounds.time.as_secs();
    tokio::time::timeout(bounds.time, work).await.unwrap_or_else(|_| {
        Err(Error::Upstream(format!("The site did not finish answering within {seconds} s.")))
    })
}

fn too_large(max_bytes: usize) -> Error {
    let mib = max_bytes as f64 / f64::from(1 << 20);
    Error::TooLarge(format!("The response is larger than the limit of {mib:.1} MiB."))
}
