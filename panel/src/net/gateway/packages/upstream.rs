//! The gateway's own requests: always a GET, with no header but its own, into the cache.

use std::time::{Duration, Instant};

use aws_lc_rs::digest::{self, Algorithm};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::{BodyExt, Empty};
use hyper::header::{ACCEPT, HeaderMap, HeaderValue, LOCATION};
use hyper::{Request, StatusCode};
use tokio::time::timeout;
use url::Url;

use super::Errand;
use super::cache::Entry;
use super::sources::Index;
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::net::egress::Exchange;
use crate::net::egress::headers::sensitive;

/// For this long a list of versions is not fetched again.
pub(super) const FRESH: Duration = Duration::from_secs(5 * 60);
pub(super) const ANYTHING: &str = "*/*";
const MAX_DOCUMENT_MIB: u64 = 128;
const MAX_FILE_MIB: u64 = 2048;
const MAX_REDIRECTS: usize = 5;
/// Clients are told not to retry, so that a refusal ends them at once.
const ATTEMPTS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(60);

/// What the index says that a file hashes to.
pub(super) type Digest = (&'static Algorithm, Vec<u8>);

struct Order<'a> {
    index: &'a Index,
    url: &'a Url,
    accept: &'static str,
    max_mib: u64,
    digest: Option<&'a Digest>,
}

type Chunks = BoxStream<'static, Result<Bytes>>;

pub(super) fn document_key(url: &Url, accept: &str) -> String {
    format!("document {url} {accept}")
}

impl Errand<'_> {
    /// Something that changes. While the index is down or the toll refuses, an old copy does.
    pub(super) async fn document(
        &self,
        index: &Index,
        url: &Url,
        accept: &'static str,
    ) -> Result<Entry> {
        let key = document_key(url, accept);
        let _turn = self.mirror.cache.turn_for(&key).await;
        let old = match self.mirror.cache.find(&key).await {
            Some(entry) if entry.is_younger_than(FRESH) => return Ok(entry),
            old => old,
        };
        let order = Order { index, url, accept, max_mib: MAX_DOCUMENT_MIB, digest: None };
        let Some(old) = old else { return self.download(&key, order).await };
        let outages = &self.mirror.outages;
        let Some(patience) = outages.patience_for(url, Instant::now()) else { return Ok(old) };
        if (self.toll)().await.is_err() {
            return Ok(old);
        }
        match self.try_download(&key, &order, patience).await {
            Err(Error::Upstream(_)) => {
                outages.note_failure(url, Instant::now());
                Ok(old)
            }
            fetched => fetched.inspect(|_| outages.note_success(url)),
        }
    }

    /// Something that never changes. The caller vouches for the host of `url`.
    pub(super) async fn file(
        &self,
        index: &Index,
        url: &Url,
        digest: Option<&Digest>,
    ) -> Result<Entry> {
        let hash = digest.map(|(_, bytes)| hex::encode(bytes)).unwrap_or_default();
        let key = format!("file {} {hash}", super::sources::without_secrets(url.clone()));
        let _turn = self.mirror.cache.turn_for(&key).await;
        if let Some(entry) = self.mirror.cache.find(&key).await {
            return Ok(entry);
        }
        self.download(&key, Order { index, url, accept: ANYTHING, max_mib: MAX_FILE_MIB, digest })
            .await
    }

    async fn download(&self, key: &str, order: Order<'_>) -> Result<Entry> {
        (self.toll)().await?;
        for _ in 1..ATTEMPTS {
            match self.try_download(key, &order, PATIENCE).await {
                Err(Error::Upstream(_)) => {}
                outcome => return outcome,
            }
        }
        self.try_download(key, &order, PATIENCE).await
    }

    async fn try_download(
        &self,
        key: &str,
        order: &Order<'_>,
        patience: Duration,
    ) -> Result<Entry> {
        let host = Target::of(order.url)?;
        let silent = |_| Error::Upstream(format!("{host} did not answer in time."));
        let (from, mut chunks) = timeout(patience, self.follow(order)).await.map_err(silent)??;
        let (mut draft, mut bytes) = (self.mirror.cache.draft(&from).await?, 0);
        let mut hash = order.digest.map(|(algorithm, _)| digest::Context::new(algorithm));
        while let Some(chunk) = timeout(patience, chunks.try_next()).await.map_err(silent)?? {
            bytes += chunk.len() as u64;
            if bytes > order.max_mib << 20 {
                let most = order.max_mib;
                return Err(Error::TooLarge(format!(
                    "{host} sent more than the limit of {most} MiB."
                )));
            }
            hash.iter_mut().for_each(|hash| hash.update(&chunk));
            draft.write(&chunk).await?;
        }
        if hash.zip(order.digest).is_some_and(|(hash, (_, due))| hash.finish().as_ref() != due) {
            return Err(Error::Upstream(format!(
                "A file from {host} does not have its listed hash."
            )));
        }
        draft.keep(key, u64::from(self.settings.cache_mib) << 20).await
    }

    async fn follow(&self, order: &Order<'_>) -> Result<(Url, Chunks)> {
        let mut url = order.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let host = Target::of(&url)?;
            let (status, headers, chunks) = self.get(order, &url).await?;
            let next = headers.get(LOCATION).and_then(|it| url.join(it.to_str().ok()?).ok());
            url = match (status.as_u16(), next) {
                (200, _) => return Ok((url, chunks)),
                (301..=308, Some(next)) => next,
                (404 | 410, _) => return Err(self.unknown()),
                (401 | 403, _) => {
                    return Err(Error::Forbidden(format!(
                        "{host} answered {status} for {}. If it needs a token, an admin can store one in the package settings.",
                        self.wanted.name
                    )));
                }
                _ => return Err(Error::Upstream(format!("{host} answered {status}."))),
            };
        }
        Err(Error::Upstream("The index redirects in a circle.".into()))
    }

    async fn get(&self, order: &Order<'_>, url: &Url) -> Result<(StatusCode, HeaderMap, Chunks)> {
        let (host, mut headers) = (Target::of(url)?, HeaderMap::new());
        headers.insert(ACCEPT, HeaderValue::from_static(order.accept));
        if let Some((name, token)) = &order.index.token
            && url.origin() == order.index.url.origin()
            && url.path().starts_with(&format!("{}/", order.index.token_path))
        {
            headers.insert(name, sensitive(token).map_err(Error::internal)?);
        }
        let broken = Error::Upstream(format!("The answer of {host} broke off."));
        if url.origin() == order.url.origin() || self.sources.has_host(&host) {
            let sent = self.mirror.egress.configured().get(url.clone()).headers(headers).send();
            let response = sent.await.map_err(|error| {
                let cause = anyhow::Error::from(error.without_url());
                Error::Upstream(format!("Could not reach {host}: {}.", cause.root_cause()))
            })?;
            let (status, headers) = (response.status(), response.headers().clone());
            return Ok((
                status,
                headers,
                response.bytes_stream().map_err(move |_| broken.clone()).boxed(),
            ));
        }
        // A redirect may lead to any public host, as to a CDN, and to no other private one.
        let mut request = Request::new(Empty::<Bytes>::new());
        *request.headers_mut() = headers;
        let guarded = self.mirror.egress.guarded(Vec::new());
        let Exchange { response, connection } = guarded.open(url, request).await?;
        let (head, body) = response.into_parts();
        let chunks = body.into_data_stream().map_err(move |_| {
            let _open = &connection;
            broken.clone()
        });
        Ok((head.status, head.headers, chunks.boxed()))
    }
}
