//! The engine behind `web_search`.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::auth::Admin;
use super::extract::Json;
use super::{AppState, Routes};
use crate::base::error::Result;
use crate::features::web;
use crate::features::web::engine::{SearchEngine, SearchEngineForm};

const TEST_QUERY: &str = "weather";

pub(super) fn routes() -> Routes {
    routes![get_search_engine, set_search_engine, remove_search_engine, test_search_engine]
}

#[derive(Serialize, ToSchema)]
struct SearchSetup {
    /// Without one, models are not offered `web_search`.
    engine: Option<SearchEngine>,
}

#[utoipa::path(get, path = "/admin/search-engine", responses((status = 200, body = SearchSetup)))]
async fn get_search_engine(State(app): AppState, _: Admin) -> Result<Json<SearchSetup>> {
    Ok(Json(SearchSetup { engine: app.core.db.read(SearchEngine::load).await? }))
}

/// The key is stored encrypted and never returned.
#[utoipa::path(put, path = "/admin/search-engine", request_body = SearchEngineForm, responses((status = 200, body = SearchSetup)))]
async fn set_search_engine(
    State(app): AppState,
    _: Admin,
    Json(form): Json<SearchEngineForm>,
) -> Result<Json<SearchSetup>> {
    let vault = app.core.vault.clone();
    let saved = app.core.db.write(move |db| {
        let engine = SearchEngine::from_form(db, &vault, form)?;
        engine.save(db).map(|()| Json(SearchSetup { engine: Some(engine) }))
    });
    saved.await
}

#[utoipa::path(delete, path = "/admin/search-engine", responses((status = 204)))]
async fn remove_search_engine(State(app): AppState, _: Admin) -> Result<StatusCode> {
    app.core.db.write(SearchEngine::remove).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct SearchTest {
    results: usize,
}

/// Makes one search with these settings, without saving them.
#[utoipa::path(post, path = "/admin/search-engine/test", request_body = SearchEngineForm, responses((status = 200, body = SearchTest)))]
async fn test_search_engine(
    State(app): AppState,
    _: Admin,
    Json(form): Json<SearchEngineForm>,
) -> Result<Json<SearchTest>> {
    let (core, vault) = (&app.core, app.core.vault.clone());
    let engine = core.db.read(move |db| SearchEngine::from_form(db, &vault, form)).await?;
    let hits = web::search(&core.egress, &core.vault, &engine, TEST_QUERY).await?;
    Ok(Json(SearchTest { results: hits.len() }))
}
