//! Single sign-on: setting it up, and the two ends of the trip to the provider.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::auth::{self, Admin, BrowserLogin};
use super::cookies::{self, SSO_FLOW, SSO_PROBLEM};
use super::extract::{Json, Query};
use super::{App, AppState, PREFIX, Routes};
use crate::base::error::Result;
use crate::features::accounts::Visitor;
use crate::features::accounts::sso::Callback;
use crate::features::accounts::sso::config::{self, SsoForm, SsoView};
use crate::store::secrets::Secret;

pub(super) fn routes() -> Routes {
    routes![get_sso, set_sso, remove_sso, start_sso, connect_sso, finish_sso]
}

#[utoipa::path(get, path = "/admin/sso", responses((status = 200, body = SsoView)))]
async fn get_sso(State(app): AppState, _: Admin, headers: HeaderMap) -> Result<Json<SsoView>> {
    let redirect_uri = redirect_uri(&app, &headers);
    app.core.db.read(|db| config::view(db, redirect_uri)).await.map(Json)
}

/// Looks the provider up, and saves it if it answers.
#[utoipa::path(put, path = "/admin/sso", request_body = SsoForm, responses((status = 200, body = SsoView)))]
async fn set_sso(
    State(app): AppState,
    _: Admin,
    headers: HeaderMap,
    Json(form): Json<SsoForm>,
) -> Result<Json<SsoView>> {
    app.core.accounts.save_sso(form, redirect_uri(&app, &headers)).await.map(Json)
}

#[utoipa::path(delete, path = "/admin/sso", responses((status = 204)))]
async fn remove_sso(State(app): AppState, _: Admin) -> Result<StatusCode> {
    app.core.db.write(config::remove).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct SsoRedirect {
    /// Send the browser here.
    url: String,
}

/// Begins a login at the provider. Needs no login.
#[utoipa::path(post, path = "/sso/start", responses((status = 200, body = SsoRedirect)))]
async fn start_sso(State(app): AppState, headers: HeaderMap) -> Result<Response> {
    depart(&app, &headers, None).await
}

#[derive(Deserialize, ToSchema)]
struct Connection {
    password: Secret,
}

/// Begins connecting your account to whoever you then log in as at the provider.
#[utoipa::path(post, path = "/me/sso/connect", request_body = Connection, responses((status = 200, body = SsoRedirect)))]
async fn connect_sso(
    State(app): AppState,
    BrowserLogin { user, visitor }: BrowserLogin,
    headers: HeaderMap,
    Json(connection): Json<Connection>,
) -> Result<Response> {
    app.core.accounts.confirm(&visitor, &user, connection.password).await?;
    depart(&app, &headers, Some(user.id)).await
}

async fn depart(app: &App, headers: &HeaderMap, connect: Option<String>) -> Result<Response> {
    let (url, flow) = app.core.accounts.start_sso(redirect_uri(app, headers), connect).await?;
    Ok(([SSO_FLOW.set(app, &flow)], Json(SsoRedirect { url: url.into() })).into_response())
}

/// A forged `Host` gains nothing: the provider accepts only the addresses registered with it.
fn redirect_uri(app: &App, headers: &HeaderMap) -> String {
    let host = headers.get(header::HOST).and_then(|value| value.to_str().ok());
    let origin = match &app.public_url {
        Some(url) => url.origin().ascii_serialization(),
        None => format!("http://{}", host.unwrap_or_default()),
    };
    format!("{origin}{}{PREFIX}/sso/callback", app.base())
}

/// Where the provider sends the browser back to. Needs no login.
#[utoipa::path(get, path = "/sso/callback", params(Callback), responses((status = 303)))]
async fn finish_sso(
    State(app): AppState,
    visitor: Visitor,
    headers: HeaderMap,
    Query(callback): Query<Callback>,
) -> Result<Response> {
    let caller = auth::caller_if_any(&app, &headers).await?;
    let page = if caller.is_some() { "/settings/access" } else { "/" };
    let home = Redirect::to(&format!("{}{page}", app.base()));
    let outcome =
        app.core.accounts.finish_sso(visitor, caller, SSO_FLOW.read(&headers), callback).await;
    let spent = AppendHeaders([SSO_FLOW.clear(&app)]);
    Ok(match outcome {
        Ok(admission) => (cookies::admitting(&app, &admission), spent, home).into_response(),
        Err(problem) => {
            let text = utf8_percent_encode(&problem.to_string(), NON_ALPHANUMERIC).to_string();
            (AppendHeaders([SSO_PROBLEM.set(&app, &text)]), spent, home).into_response()
        }
    })
}
