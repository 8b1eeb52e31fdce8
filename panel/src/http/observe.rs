//! Gives each API request an id, and counts and logs its outcome.

use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::extract::{ConnectInfo, MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use bulkhead_proto::Id;
use tracing::Instrument;

use super::{App, AppState};
use crate::ops::metrics;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub async fn observe(State(app): AppState, request: Request, next: Next) -> Response {
    let (started, id) = (Instant::now(), proxys_id(&app, &request).unwrap_or_else(new_id));
    let (method, route) = (request.method().clone(), request.extensions().get().cloned());
    // At this level, so that an error has its id whatever the log's level is.
    let span = tracing::error_span!("request", id);
    let mut response = next.run(request).instrument(span.clone()).await;

    let (status, took) = (response.status().as_u16(), started.elapsed());
    metrics::count_response(status, took);
    // The route's pattern, since the path can hold a file's name and the query a search.
    let (route, ms) = (route.as_ref().map(MatchedPath::as_str), took.as_millis() as u64);
    span.in_scope(|| match status {
        500.. => tracing::warn!(%method, route, status, ms, "answered"),
        ..400 if method.is_safe() => tracing::debug!(%method, route, status, ms, "answered"),
        _ => tracing::info!(%method, route, status, ms, "answered"),
    });
    response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    response
}

/// Taking it joins the proxy's log to ours.
fn proxys_id(app: &App, request: &Request) -> Option<String> {
    let given = request.headers().get(REQUEST_ID)?.to_str().ok()?;
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>()?.ip().to_canonical();
    (app.trusted_proxies.contains(&peer) && Id::parse(given).is_ok()).then(|| given.to_owned())
}

/// Scrambled, so that ids neither repeat after a restart nor tell how busy the site is.
fn new_id() -> String {
    static REQUESTS: AtomicU64 = AtomicU64::new(0);
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    format!("{:016x}", KEY.hash_one(REQUESTS.fetch_add(1, Ordering::Relaxed)))
}
