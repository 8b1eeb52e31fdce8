//! Models, and the providers that serve them. No reply here holds a credential.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::auth::{Admin, Caller};
use super::extract::{Json, Path};
use super::{AppState, Items, Routes};
use crate::base::error::Result;
use crate::features::providers::known::{self, KnownModels};
use crate::features::providers::{
    Check, LocalServer, Model, ModelSettings, NewProvider, Preset, Provider, ProviderChange,
    ProviderDraft, presets,
};
use crate::features::usage::models;

pub(super) fn routes() -> Routes {
    routes![
        list_models,
        list_providers,
        create_provider,
        edit_provider,
        delete_provider,
        edit_model,
        list_presets,
        list_offered_models,
        test_provider,
        find_local_servers,
        list_known_models,
        refresh_known_models,
        apply_known_models
    ]
}

/// The chat models that are open to you.
#[utoipa::path(get, path = "/models", responses((status = 200, body = Items<Model>)))]
async fn list_models(State(app): AppState, Caller(user): Caller) -> Result<Json<Items<Model>>> {
    let mut items = app.core.db.read(move |db| models::open_to(db, &user)).await?;
    items.retain(|model| model.settings.chat);
    Ok(Json(Items { items }))
}

#[utoipa::path(get, path = "/admin/providers", responses((status = 200, body = Items<Provider>)))]
async fn list_providers(State(app): AppState, _: Admin) -> Result<Json<Items<Provider>>> {
    Ok(Json(Items { items: app.core.providers.list().await? }))
}

/// Each model's settings are read from the provider's listing, if it has one.
#[utoipa::path(post, path = "/admin/providers", request_body = NewProvider, responses((status = 201, body = Provider)))]
async fn create_provider(
    State(app): AppState,
    _: Admin,
    Json(new): Json<NewProvider>,
) -> Result<(StatusCode, Json<Provider>)> {
    Ok((StatusCode::CREATED, Json(app.core.providers.create(new).await?)))
}

#[utoipa::path(patch, path = "/admin/providers/{id}", request_body = ProviderChange, responses((status = 200, body = Provider)))]
async fn edit_provider(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
    Json(change): Json<ProviderChange>,
) -> Result<Json<Provider>> {
    app.core.providers.change(id, change).await.map(Json)
}

/// Chats with its models stay, and can go on with another model.
#[utoipa::path(delete, path = "/admin/providers/{id}", responses((status = 204)))]
async fn delete_provider(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    app.core.providers.delete(id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Replaces the settings of the model that the body names.
#[utoipa::path(put, path = "/admin/providers/{id}/model", request_body = ModelSettings, responses((status = 200, body = Provider)))]
async fn edit_model(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
    Json(settings): Json<ModelSettings>,
) -> Result<Json<Provider>> {
    app.core.providers.change_model(id, settings).await.map(Json)
}

#[utoipa::path(get, path = "/admin/providers/presets", responses((status = 200, body = Items<Preset>)))]
async fn list_presets(_: Admin) -> Json<Items<Preset<'static>>> {
    Json(Items { items: presets() })
}

/// The chat models that a provider, saved or not, says it has. Nothing is saved.
#[utoipa::path(post, path = "/admin/providers/models", request_body = ProviderDraft, responses((status = 200, body = Items<ModelSettings>)))]
async fn list_offered_models(
    State(app): AppState,
    _: Admin,
    Json(draft): Json<ProviderDraft>,
) -> Result<Json<Items<ModelSettings>>> {
    Ok(Json(Items { items: app.core.providers.offered_models(draft).await? }))
}

/// Sends one short request to a provider, saved or not. Its failure is a 200 with `ok` false.
#[utoipa::path(post, path = "/admin/providers/test", request_body = ProviderDraft, responses((status = 200, body = Check)))]
async fn test_provider(
    State(app): AppState,
    _: Admin,
    Json(draft): Json<ProviderDraft>,
) -> Result<Json<Check>> {
    app.core.providers.check(draft).await.map(Json)
}

/// Looks for model servers at the addresses of the local presets. This dials ports of the panel's
/// host, so a test of a client should answer it in the panel's place.
#[utoipa::path(post, path = "/admin/providers/find-local", responses((status = 200, body = Items<LocalServer>)))]
async fn find_local_servers(State(app): AppState, _: Admin) -> Json<Items<LocalServer>> {
    let usual: Vec<_> = presets().into_iter().filter(|preset| preset.local).collect();
    Json(Items { items: app.core.providers.find_local(&usual).await })
}

/// The prices and context sizes that the public table of models offers for the saved models.
#[utoipa::path(get, path = "/admin/known-models", responses((status = 200, body = KnownModels)))]
async fn list_known_models(State(app): AppState, _: Admin) -> Result<Json<KnownModels>> {
    app.core.db.read(known::offers).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TableAddress {
    /// Of a copy of the table; by default, the original's.
    url: Option<String>,
}

/// Fetches the current table. No model changes until an offer is applied.
#[utoipa::path(post, path = "/admin/known-models/refresh", request_body = TableAddress, responses((status = 200, body = KnownModels)))]
async fn refresh_known_models(
    State(app): AppState,
    _: Admin,
    Json(table): Json<TableAddress>,
) -> Result<Json<KnownModels>> {
    app.core.providers.refresh_known_models(table.url).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OfferChoice {
    /// Each as `provider/model`.
    models: Vec<String>,
}

#[utoipa::path(post, path = "/admin/known-models/apply", request_body = OfferChoice, responses((status = 200, body = KnownModels)))]
async fn apply_known_models(
    State(app): AppState,
    _: Admin,
    Json(choice): Json<OfferChoice>,
) -> Result<Json<KnownModels>> {
    app.core.db.write(move |db| known::apply_offers(db, &choice.models)).await.map(Json)
}
