//! Serves the panel until it is told to stop.

use tokio::signal::unix::{SignalKind, signal};

use crate::config::Config;

pub async fn run(_config: Config, listener: std::net::TcpListener) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    println!("Bulkhead is ready at http://{}", listener.local_addr()?);
    let router = axum::Router::new().fallback(crate::http::assets::serve);
    let server = axum::serve(tokio::net::TcpListener::from_std(listener)?, router);
    Ok(server.with_graceful_shutdown(async move { terminate.recv().await.unwrap_or(()) }).await?)
}
