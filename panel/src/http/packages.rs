//! The site's Python environment, a chat's packages, and the logs of what sandboxes reached and took.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::auth::Admin;
use super::extract::{Json, Query};
use super::{AppState, Items, Routes};
use crate::base::error::Result;
use crate::exec::tunnel::connections::{self, LoggedConnection};
use crate::exec::tunnel::package_log::{self, LoggedPackage};
use crate::features::chats::OwnedChat;
use crate::features::computers::Why;
use crate::features::packages::SitePython;

pub(super) fn routes() -> Routes {
    routes![
        get_python,
        change_python,
        cancel_python_change,
        list_connections,
        list_package_requests,
        show_package_cache,
        empty_package_cache,
        reset_packages
    ]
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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PackagesQuery {
    /// Only packages whose names hold this.
    name: Option<String>,
    /// The id of the last one on the page before.
    before: Option<i64>,
}

/// The files that chats and installs took, and the names that they did not get, newest first.
#[utoipa::path(get, path = "/admin/packages", params(PackagesQuery), responses((status = 200, body = Items<LoggedPackage>)))]
async fn list_package_requests(
    State(app): AppState,
    _: Admin,
    Query(PackagesQuery { name, before }): Query<PackagesQuery>,
) -> Result<Json<Items<LoggedPackage>>> {
    let items =
        app.core.db.read(move |db| package_log::list(db, &name.unwrap_or_default(), before));
    Ok(Json(Items { items: items.await? }))
}

#[derive(Serialize, ToSchema)]
struct PackageCache {
    bytes: u64,
}

#[utoipa::path(get, path = "/admin/package-cache", responses((status = 200, body = PackageCache)))]
async fn show_package_cache(State(app): AppState, _: Admin) -> Result<Json<PackageCache>> {
    Ok(Json(PackageCache { bytes: app.core.sandboxes.shrink_package_cache(u64::MAX).await? }))
}

#[utoipa::path(delete, path = "/admin/package-cache", responses((status = 204)))]
async fn empty_package_cache(State(app): AppState, _: Admin) -> Result<StatusCode> {
    app.core.sandboxes.shrink_package_cache(0).await.map(|_| StatusCode::NO_CONTENT)
}

/// Ends the chat's computer, and removes what was installed outside its workspace.
#[utoipa::path(delete, path = "/chats/{id}/packages", responses((status = 204)))]
async fn reset_packages(State(app): AppState, chat: OwnedChat) -> Result<StatusCode> {
    if let Some(computer) = app.core.computers.find(&chat) {
        computer.end(Why::Packages).await;
    }
    app.core.packages.reset_chat(&chat).await.map(|()| StatusCode::NO_CONTENT)
}
