//! What model calls have cost, and the limits on them.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::{Admin, Caller};
use super::extract::{Json, Query};
use super::{App, AppState, Items, Routes, download};
use crate::base::error::Result;
use crate::features::usage::limits::{self, Allowance, UsageLimit};
use crate::features::usage::model_caps::{self, ModelAllowance, ModelCap};
use crate::features::usage::models::{self, ModelAccess};
use crate::features::usage::{self, Month, UsageReport};

pub(super) fn routes() -> Routes {
    routes![
        own_usage,
        export_own_usage,
        export_site_usage,
        own_allowances,
        site_usage,
        list_usage_limits,
        set_usage_limit,
        own_model_allowances,
        list_model_caps,
        set_model_cap,
        list_model_access,
        set_model_access
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct MonthQuery {
    /// `YYYY-MM`, in UTC. This month if left out.
    month: Option<String>,
}

impl MonthQuery {
    fn month(&self) -> Result<Month> {
        self.month.as_deref().map_or_else(|| Ok(Month::current()), Month::parse)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UserQuery {
    /// A user's id. Everyone if left out.
    user: Option<String>,
}

#[utoipa::path(get, path = "/me/usage", params(MonthQuery), responses((status = 200, body = UsageReport)))]
async fn own_usage(
    State(app): AppState,
    Caller(user): Caller,
    Query(query): Query<MonthQuery>,
) -> Result<Json<UsageReport>> {
    app.core.db.read(move |db| usage::report(db, query.month()?, Some(&user.id))).await.map(Json)
}

/// The limits that hold for you, and what has been used of them.
#[utoipa::path(get, path = "/me/allowances", responses((status = 200, body = Items<Allowance>)))]
async fn own_allowances(
    State(app): AppState,
    Caller(user): Caller,
) -> Result<Json<Items<Allowance>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| limits::allowances(db, &user)).await? }))
}

#[utoipa::path(get, path = "/admin/usage", params(MonthQuery, UserQuery), responses((status = 200, body = UsageReport)))]
async fn site_usage(
    State(app): AppState,
    _: Admin,
    Query(query): Query<MonthQuery>,
    Query(UserQuery { user }): Query<UserQuery>,
) -> Result<Json<UsageReport>> {
    app.core.db.read(move |db| usage::report(db, query.month()?, user.as_deref())).await.map(Json)
}

/// A row for each day and model.
#[utoipa::path(get, path = "/me/usage.csv", params(MonthQuery), responses((status = 200, body = String, content_type = "text/csv")))]
async fn export_own_usage(
    State(app): AppState,
    Caller(user): Caller,
    Query(query): Query<MonthQuery>,
) -> Result<Response> {
    export(&app, query.month()?, Some(user.id)).await
}

/// A row for each day, user and model.
#[utoipa::path(get, path = "/admin/usage.csv", params(MonthQuery, UserQuery), responses((status = 200, body = String, content_type = "text/csv")))]
async fn export_site_usage(
    State(app): AppState,
    _: Admin,
    Query(query): Query<MonthQuery>,
    Query(UserQuery { user }): Query<UserQuery>,
) -> Result<Response> {
    export(&app, query.month()?, user).await
}

async fn export(app: &App, month: Month, user: Option<String>) -> Result<Response> {
    let text = app.core.db.read(move |db| usage::export(db, month, user.as_deref())).await?;
    Ok((download::csv_headers(&format!("bulkhead-usage-{}.csv", month.name())), text)
        .into_response())
}

#[utoipa::path(get, path = "/admin/limits", responses((status = 200, body = Items<UsageLimit>)))]
async fn list_usage_limits(State(app): AppState, _: Admin) -> Result<Json<Items<UsageLimit>>> {
    Ok(Json(Items { items: app.core.db.read(limits::list).await? }))
}

/// Replaces the limit of the subject that the body names. Without any cap, removes it.
#[utoipa::path(put, path = "/admin/limits", request_body = UsageLimit, responses((status = 204)))]
async fn set_usage_limit(
    State(app): AppState,
    _: Admin,
    Json(limit): Json<UsageLimit>,
) -> Result<StatusCode> {
    app.core.db.write(move |db| limits::set(db, &limit)).await.map(|()| StatusCode::NO_CONTENT)
}

/// The caps on the models that are open to you, and what has been used of them.
#[utoipa::path(get, path = "/me/model-allowances", responses((status = 200, body = Items<ModelAllowance>)))]
async fn own_model_allowances(
    State(app): AppState,
    Caller(user): Caller,
) -> Result<Json<Items<ModelAllowance>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| model_caps::allowances(db, &user)).await? }))
}

#[utoipa::path(get, path = "/admin/model-caps", responses((status = 200, body = Items<ModelCap>)))]
async fn list_model_caps(State(app): AppState, _: Admin) -> Result<Json<Items<ModelCap>>> {
    Ok(Json(Items { items: app.core.db.read(model_caps::list).await? }))
}

/// Replaces the cap on the model and period that the body names. Without any amount, removes it.
#[utoipa::path(put, path = "/admin/model-caps", request_body = ModelCap, responses((status = 204)))]
async fn set_model_cap(
    State(app): AppState,
    _: Admin,
    Json(cap): Json<ModelCap>,
) -> Result<StatusCode> {
    app.core.db.write(move |db| model_caps::set(db, &cap)).await.map(|()| StatusCode::NO_CONTENT)
}

/// Every model, and who may use it.
#[utoipa::path(get, path = "/admin/model-access", responses((status = 200, body = Items<ModelAccess>)))]
async fn list_model_access(State(app): AppState, _: Admin) -> Result<Json<Items<ModelAccess>>> {
    Ok(Json(Items { items: app.core.db.read(models::list).await? }))
}

#[utoipa::path(put, path = "/admin/model-access", request_body = ModelAccess, responses((status = 204)))]
async fn set_model_access(
    State(app): AppState,
    _: Admin,
    Json(access): Json<ModelAccess>,
) -> Result<StatusCode> {
    app.core.db.write(move |db| models::set(db, &access)).await.map(|()| StatusCode::NO_CONTENT)
}
