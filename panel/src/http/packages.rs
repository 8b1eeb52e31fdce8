//! The site's Python environment, and the log of what sandboxes reached.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::auth::Admin;
use super::extract::{Json, Query};
use super::{AppState, Items, Routes};
use crate::base::error::Result;
use crate::exec::tunnel::connections::{self, LoggedConnection};
use crate::features::packages::SitePython;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(get_python, change_python))
        .routes(routes!(cancel_python_change))
        .routes(routes!(list_connections))
}

#[utoipa::path(get, path = "/admin/python", responses((status = 200, body = SitePython)))]
async fn get_python(State(app): AppState, _: Admin) -> Result<Json<SitePython>> {
    app.core.packages.describe_site().await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PythonRequirements {
    /// As in a requirements file. Empty removes the environment.
    requirements: String,
}

/// Builds the environment anew. `change` in the reply to `GET` tells how that goes.
#[utoipa::path(put, path = "/admin/python", request_body = PythonRequirements, responses((status = 202)))]
async fn change_python(
    State(app): AppState,
    _: Admin,
    Json(wanted): Json<PythonRequirements>,
) -> Result<StatusCode> {
    app.core.packages.clone().change_site(wanted.requirements).map(|()| StatusCode::ACCEPTED)
}

#[utoipa::path(post, path = "/admin/python/cancel", responses((status = 204)))]
async fn cancel_python_change(State(app): AppState, _: Admin) -> StatusCode {
    app.core.packages.cancel_site_change();
    StatusCode::NO_CONTENT
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ConnectionsQuery {
    /// The id of the last one on the page before.
    before: Option<i64>,
}

/// Connections that sandboxes made or were refused, newest first.
#[utoipa::path(get, path = "/admin/connections", params(ConnectionsQuery), responses((status = 200, body = Items<LoggedConnection>)))]
async fn list_connections(
    State(app): AppState,
    _: Admin,
    Query(query): Query<ConnectionsQuery>,
) -> Result<Json<Items<LoggedConnection>>> {
    let items = app.core.db.read(move |db| connections::list(db, query.before)).await?;
    Ok(Json(Items { items }))
}
