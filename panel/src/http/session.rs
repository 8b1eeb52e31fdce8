//! First-run set-up, logging in and out, and a person's own account.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::auth::{COOKIE, Caller, login_token};
use super::extract::Json;
use super::{App, AppState, Routes};
use crate::accounts::{self, Preferences, User, logins};
use crate::error::{Error, Result};
use crate::secrets::Secret;
use crate::settings::{Capability, Settings};

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(get_session))
        .routes(routes!(set_up))
        .routes(routes!(log_in))
        .routes(routes!(log_out))
        .routes(routes!(edit_preferences))
        .routes(routes!(change_password))
}

#[derive(Serialize, ToSchema)]
struct Session {
    /// `null` if not logged in.
    user: Option<User>,
    /// There is no account yet; the link that the server printed makes the first.
    setup_needed: bool,
    /// What the site lets this user's chats do.
    capabilities: Vec<Capability>,
    /// The user's choice, or else the site's.
    default_model: Option<String>,
}

impl Session {
    fn of(db: &Connection, user: Option<User>) -> Result<Self> {
        let Some(user) = user else {
            let setup_needed = !accounts::any_exist(db)?;
            return Ok(Self {
                user: None,
                setup_needed,
                capabilities: Vec::new(),
                default_model: None,
            });
        };
        let settings = Settings::load(db)?;
        let allowed = |capability: &Capability| settings.allows(*capability, &user).is_ok();
        Ok(Self {
            setup_needed: false,
            capabilities: Capability::ALL.iter().copied().filter(allowed).collect(),
            default_model: user.preferences.default_model.clone().or(settings.chats.default_model),
            user: Some(user),
        })
    }
}

/// Who is logged in, if anyone. Needs no login.
#[utoipa::path(get, path = "/session", responses((status = 200, body = Session)))]
async fn get_session(State(app): AppState, headers: HeaderMap) -> Result<Json<Session>> {
    let token = login_token(&headers);
    let session = app.core.db.read(move |db| {
        Session::of(db, token.map_or(Ok(None), |token| logins::user_of(db, &token))?)
    });
    session.await.map(Json)
}

#[derive(Deserialize, ToSchema)]
struct Setup {
    /// From the link that the server printed.
    token: Secret,
    username: String,
    password: Secret,
}

/// Creates the first account, as admin, and logs it in.
#[utoipa::path(post, path = "/setup", request_body = Setup, responses((status = 200, body = Session)))]
async fn set_up(State(app): AppState, Json(setup): Json<Setup>) -> Result<Response> {
    let done = || Error::Forbidden("Bulkhead is already set up. Log in instead.".into());
    if app.setup_token.as_ref().ok_or_else(done)?.digest() != setup.token.digest() {
        return Err(Error::Forbidden(
            "This set-up link is not valid. Use the one that the server printed when it last started.".into(),
        ));
    }
    let hash = app.core.hasher.hash_new(setup.password).await?;
    begin_login(&app, move |db| {
        if accounts::any_exist(db)? {
            Err(done())
        } else {
            User::create(db, &setup.username, &hash, true)
        }
    })
    .await
}

#[derive(Deserialize, ToSchema)]
struct Credentials {
    username: String,
    password: Secret,
}

/// Sets the login cookie.
#[utoipa::path(post, path = "/login", request_body = Credentials, responses((status = 200, body = Session)))]
async fn log_in(State(app): AppState, Json(credentials): Json<Credentials>) -> Result<Response> {
    let core = &app.core;
    let user =
        accounts::authenticate(&core.db, &core.hasher, &credentials.username, credentials.password)
            .await?;
    let user =
        user.ok_or_else(|| Error::Unauthenticated("The username or password is wrong.".into()))?;
    begin_login(&app, |_| Ok(user)).await
}

#[utoipa::path(post, path = "/logout", responses((status = 204)))]
async fn log_out(State(app): AppState, headers: HeaderMap) -> Result<Response> {
    if let Some(token) = login_token(&headers) {
        app.core.db.write(move |db| logins::end(db, &token)).await?;
    }
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, cookie(&app, "", 0))]).into_response())
}

/// A merge patch of your preferences.
#[utoipa::path(patch, path = "/me/preferences", request_body = Object, responses((status = 200, body = Preferences)))]
async fn edit_preferences(
    State(app): AppState,
    Caller(user): Caller,
    Json(patch): Json<Value>,
) -> Result<Json<Preferences>> {
    app.core.db.write(move |db| User::update_preferences(db, &user.id, &patch)).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
struct PasswordChange {
    current: Secret,
    new: Secret,
}

/// Changes your password and ends your other logins.
#[utoipa::path(post, path = "/me/password", request_body = PasswordChange, responses((status = 200, body = Session)))]
async fn change_password(
    State(app): AppState,
    Caller(user): Caller,
    Json(change): Json<PasswordChange>,
) -> Result<Response> {
    let core = &app.core;
    if accounts::authenticate(&core.db, &core.hasher, &user.username, change.current)
        .await?
        .is_none()
    {
        return Err(Error::Forbidden("The current password is wrong.".into()));
    }
    let hash = core.hasher.hash_new(change.new).await?;
    begin_login(&app, move |db| accounts::change_password(db, &user.id, &hash).map(|()| user)).await
}

async fn begin_login(
    app: &App,
    user: impl FnOnce(&Connection) -> Result<User> + Send + 'static,
) -> Result<Response> {
    let begun = app.core.db.write(|db| {
        let user = user(db)?;
        Ok((logins::begin(db, &user.id)?, Session::of(db, Some(user))?))
    });
    let (token, session) = begun.await?;
    let cookie = cookie(app, token.expose(), logins::LIFETIME_MS / 1000);
    Ok(([(header::SET_COOKIE, cookie)], Json(session)).into_response())
}

fn cookie(app: &App, value: &str, seconds: i64) -> String {
    let https = app.public_url.as_ref().is_some_and(|url| url.scheme() == "https");
    let secure = if https { "; Secure" } else { "" };
    format!("{COOKIE}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
}
