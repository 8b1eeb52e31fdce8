//! Accepts connections and speaks HTTP/1.1 on them, with a deadline for all that a client owes.

mod paced;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::{Request, StatusCode};
use axum::serve::Listener;
use futures_util::TryFutureExt;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use nix::sys::socket::setsockopt;
use nix::sys::socket::sockopt::TcpUserTimeout;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower_service::Service;

use self::paced::Paced;
use super::admission::{Admission, Place};

/// Counted from the answer before, so it also ends an idle connection. Proxies keep theirs for up
/// to two minutes, and should be the ones to close them.
const HEAD_PATIENCE: Duration = Duration::from_secs(150);
const BODY_PATIENCE: Duration = Duration::from_secs(120);
const MAX_HEAD_BYTES: usize = 64 << 10;
/// A client that reads nothing for this long is hung up on, which frees its download.
const MAX_UNREAD_MS: u32 = 120_000;

#[derive(Clone)]
pub struct Server {
    router: Router,
    admission: Arc<Admission>,
    stopping: CancellationToken,
    head_patience: Duration,
    body_patience: Duration,
}

impl Server {
    pub fn new(router: Router, admission: Arc<Admission>, stopping: CancellationToken) -> Self {
        let (head_patience, body_patience) = (HEAD_PATIENCE, BODY_PATIENCE);
        Self { router, admission, stopping, head_patience, body_patience }
    }

    /// Returns once it is stopping and the requests in flight have been answered.
    pub async fn serve(self, mut listener: TcpListener) {
        let connections = TaskTracker::new();
        // Unlike the listener's own, axum's `accept` waits out a failure.
        while let Some((stream, peer)) =
            self.stopping.run_until_cancelled(Listener::accept(&mut listener)).await
        {
            let close = self.stopping.child_token();
            let place = self.admission.enter(close.clone());
            connections.spawn(self.clone().converse(stream, peer, place, close));
        }
        drop(listener);
        connections.close();
        connections.wait().await;
    }

    async fn converse(
        self,
        stream: TcpStream,
        peer: SocketAddr,
        place: Arc<Place>,
        close: CancellationToken,
    ) {
        // Without this, each small event would wait for the acknowledgement of the one before.
        let _ = stream.set_nodelay(true);
        let _ = setsockopt(&stream, TcpUserTimeout, &MAX_UNREAD_MS);
        // A WebSocket outlives this task, so the stream itself keeps the visit that opened it.
        let upgraded = Arc::new(OnceLock::new());
        let kept = upgraded.clone();
        let stream = InspectReader::new(stream, move |_| {
            let _lasts = &kept;
        });

        let service = service_fn(|request: Request<Incoming>| {
            let (visit, upgraded) = (place.visit(), upgraded.clone());
            let mut request = request.map(|body| Paced::new(body, self.body_patience));
            request.extensions_mut().insert(ConnectInfo(peer));
            request.extensions_mut().insert(visit.clone());
            let answer = self.router.clone().call(request);
            answer.map_ok(move |response| {
                if response.status() == StatusCode::SWITCHING_PROTOCOLS {
                    upgraded.get_or_init(|| visit.clone());
                }
                // The body keeps the visit, at no cost for a chunk.
                response.map(|body| {
                    body.map_err(move |error| {
                        let _lasts = &visit;
                        error
                    })
                })
            })
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(self.head_patience)
            .max_header_size(MAX_HEAD_BYTES);
        let mut connection =
            pin!(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
        let ended = close.run_until_cancelled(connection.as_mut()).await;
        if ended.is_none() && self.stopping.is_cancelled() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
