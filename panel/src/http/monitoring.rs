//! What monitors ask: health, readiness and metrics.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde::Serialize;
use utoipa::ToSchema;

use super::auth::Admin;
use super::extract::Json;
use super::{App, AppState, Routes};
use crate::base::error::Result;
use crate::features::accounts;
use crate::ops::metrics;

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
}

pub(super) fn routes() -> Routes {
    routes![health, ready, get_metrics]
}

/// All that `metrics_listen` serves.
pub fn metrics_router(app: Arc<App>) -> Router {
    Router::new().route("/metrics", get(metrics_page)).with_state(app)
}

/// Whether the panel is up. Needs no login.
#[utoipa::path(get, path = "/health", responses((status = 200, body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether the database and execd answer too; 503 if execd does not. Needs no login.
#[utoipa::path(get, path = "/ready", responses((status = 200, body = Health)))]
async fn ready(State(app): AppState) -> Result<Json<Health>> {
    tokio::try_join!(app.core.db.read(accounts::any_exist), app.core.execd.status())?;
    Ok(Json(Health { status: "ok" }))
}

/// Metrics in Prometheus's text format.
#[utoipa::path(get, path = "/admin/metrics", responses((status = 200, body = String, content_type = "text/plain")))]
async fn get_metrics(app: AppState, _: Admin) -> Result<Response> {
    metrics_page(app).await
}

async fn metrics_page(State(app): AppState) -> Result<Response> {
    let kind = [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    Ok((kind, metrics::report(&app.core).await?).into_response())
}
