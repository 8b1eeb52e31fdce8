//! Site settings, the sandbox's state, and accounts.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::auth::Admin;
use super::extract::{Json, Query};
use super::{AppState, Items, Routes};
use crate::accounts::{self, User};
use crate::error::Result;
use crate::sandbox::{self, SandboxReport};
use crate::secrets::Secret;
use crate::settings::Settings;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(get_settings, edit_settings))
        .routes(routes!(check_sandbox))
        .routes(routes!(list_users, create_user))
}

#[utoipa::path(get, path = "/admin/settings", responses((status = 200, body = Settings)))]
async fn get_settings(State(app): AppState, _: Admin) -> Result<Json<Settings>> {
    app.core.db.read(Settings::load).await.map(Json)
}

/// A merge patch of the settings. It holds from the next tool call, also in running turns.
#[utoipa::path(patch, path = "/admin/settings", request_body = Object, responses((status = 200, body = Settings)))]
async fn edit_settings(
    State(app): AppState,
    _: Admin,
    Json(patch): Json<Value>,
) -> Result<Json<Settings>> {
    let ceilings = match patch.pointer("/commands/limits") {
        Some(_) => sandbox::ceilings(&app.core.execd).await.ok(),
        None => None,
    };
    app.core.db.write(move |db| Settings::update(db, &patch, ceilings)).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CheckQuery {
    /// Try every layer again instead of returning the last result.
    fresh: Option<bool>,
}

/// The sandbox's self-check, as `bulkheadctl doctor` prints it. 503 while execd is down.
#[utoipa::path(get, path = "/admin/sandbox", params(CheckQuery), responses((status = 200, body = SandboxReport)))]
async fn check_sandbox(
    State(app): AppState,
    _: Admin,
    Query(query): Query<CheckQuery>,
) -> Result<Json<SandboxReport>> {
    sandbox::report(&app.core.execd, query.fresh == Some(true)).await.map(Json)
}

#[utoipa::path(get, path = "/admin/users", responses((status = 200, body = Items<User>)))]
async fn list_users(State(app): AppState, _: Admin) -> Result<Json<Items<User>>> {
    Ok(Json(Items { items: app.core.db.read(accounts::list).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewUser {
    username: String,
    password: Secret,
    admin: Option<bool>,
}

#[utoipa::path(post, path = "/admin/users", request_body = NewUser, responses((status = 201, body = User)))]
async fn create_user(
    State(app): AppState,
    _: Admin,
    Json(new): Json<NewUser>,
) -> Result<(StatusCode, Json<User>)> {
    let hash = app.core.hasher.hash_new(new.password).await?;
    let user = app
        .core
        .db
        .write(move |db| User::create(db, &new.username, &hash, new.admin == Some(true)));
    Ok((StatusCode::CREATED, Json(user.await?)))
}
