//! Site settings and the sandbox's state.

use axum::extract::State;
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::auth::Admin;
use super::extract::{Json, Query};
use super::{AppState, Routes};
use crate::base::error::Result;
use crate::features::{projects, providers};
use crate::ops::self_check::{self, SandboxReport};
use crate::store::settings::Settings;

pub(super) fn routes() -> Routes {
    routes![get_settings, edit_settings, check_sandbox]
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
        Some(_) => self_check::ceilings(&app.core.execd).await.ok(),
        None => None,
    };
    let saved = app.core.db.write(move |db| {
        let (before, after) = (Settings::load(db)?, Settings::update(db, &patch, ceilings)?);
        providers::check_task_models(db, &before.task_models, &after.task_models).map(|()| after)
    });
    saved.await.inspect(|_| projects::search::wake_indexer()).map(Json)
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
    self_check::report(&app.core.execd, query.fresh == Some(true)).await.map(Json)
}
