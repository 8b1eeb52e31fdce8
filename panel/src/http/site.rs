//! The site's logo and manifest, and what its people store.

use std::num::NonZeroU16;

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::Admin;
use super::download::Binary;
use super::extract::{Json, Query};
use super::{AppState, Items, Routes, extract};
use crate::base::chunks;
use crate::base::error::Result;
use crate::features::branding::{self, Logo};
use crate::ops::retention::{self, Expiring};
use crate::ops::site_storage::{self, UserStorage};
use crate::store::settings::Retention;

pub(super) fn routes() -> Routes {
    routes![get_logo, get_manifest, set_logo, remove_logo, site_storage, preview_retention]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LogoQuery {
    /// The session's `site.logo`. With it, browsers keep the answer.
    v: Option<String>,
}

/// Bulkhead's own, until an admin has set one. Needs no login.
#[utoipa::path(get, path = "/logo", params(LogoQuery), responses((status = 200, body = Binary, content_type = "image/png")))]
async fn get_logo(State(app): AppState, Query(query): Query<LogoQuery>) -> Result<Response> {
    let found = app.core.db.read(|db| Ok((branding::logo_version(db)?, branding::logo(db)?)));
    let (version, png) = found.await?;
    let lasts = version.is_some() && version == query.v;
    let caching = if lasts { "public, max-age=31536000, immutable" } else { "no-cache" };
    Ok(([(header::CONTENT_TYPE, "image/png"), (header::CACHE_CONTROL, caching)], png)
        .into_response())
}

/// What lets a browser install the app. Needs no login.
#[utoipa::path(get, path = "/manifest", responses((status = 200, body = Object, content_type = "application/manifest+json")))]
async fn get_manifest(State(app): AppState) -> Result<Response> {
    let base = app.base().to_owned();
    let manifest = app.core.db.read(move |db| branding::manifest(db, &base)).await?;
    Ok(([(header::CONTENT_TYPE, "application/manifest+json")], Json(manifest)).into_response())
}

/// Takes a square PNG of 192 to 1,024 pixels.
#[utoipa::path(put, path = "/admin/logo", request_body(content = Binary, content_type = "application/octet-stream"), responses((status = 204)))]
async fn set_logo(State(app): AppState, _: Admin, body: Body) -> Result<StatusCode> {
    let upload = extract::upload(body);
    let png = chunks::collect_up_to(upload, branding::MAX_LOGO_BYTES, branding::unfit_logo).await?;
    let logo = Logo::check(png)?;
    app.core.db.write(move |db| branding::set_logo(db, &logo)).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(delete, path = "/admin/logo", responses((status = 204)))]
async fn remove_logo(State(app): AppState, _: Admin) -> Result<StatusCode> {
    app.core.db.write(branding::remove_logo).await.map(|()| StatusCode::NO_CONTENT)
}

/// Every user, those who store most first.
#[utoipa::path(get, path = "/admin/storage", responses((status = 200, body = Items<UserStorage>)))]
async fn site_storage(State(app): AppState, _: Admin) -> Result<Json<Items<UserStorage>>> {
    Ok(Json(Items { items: site_storage::by_user(&app.core).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RetentionQuery {
    #[param(value_type = u16, minimum = 1)]
    days: NonZeroU16,
    /// True if left out.
    keep_pinned: Option<bool>,
}

/// Whose chats such a retention period would delete now, and how many. Changes nothing.
#[utoipa::path(get, path = "/admin/retention", params(RetentionQuery), responses((status = 200, body = Items<Expiring>)))]
async fn preview_retention(
    State(app): AppState,
    _: Admin,
    Query(query): Query<RetentionQuery>,
) -> Result<Json<Items<Expiring>>> {
    let rule = Retention { days: Some(query.days), keep_pinned: query.keep_pinned != Some(false) };
    Ok(Json(Items { items: app.core.db.read(move |db| retention::preview(db, rule)).await? }))
}
