//! A person's own account: preferences, password, second factor, logins and tokens.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::auth::{BrowserLogin, Caller, credential};
use super::extract::{Json, Path};
use super::{App, AppState, Items, Routes, session};
use crate::base::error::Result;
use crate::features::accounts::logins::{self, Kind, Login};
use crate::features::accounts::manage::{self, Account};
use crate::features::accounts::totp::{self, Enrolment};
use crate::features::accounts::{Preferences, User, Visitor, sign_in, sso};
use crate::store::audit;
use crate::store::secrets::Secret;

const DEFAULT_TOKEN_DAYS: u32 = 90;

pub(super) fn routes() -> Routes {
    routes![
        get_own_account,
        edit_preferences,
        change_password,
        begin_totp,
        confirm_totp,
        renew_recovery_codes,
        turn_off_totp,
        disconnect_sso,
        list_logins,
        revoke_login,
        list_tokens,
        create_token,
        revoke_token
    ]
}

#[derive(Serialize, ToSchema)]
struct OwnAccount {
    #[serde(flatten)]
    account: Account,
    recovery_codes_left: u32,
}

#[utoipa::path(get, path = "/me", responses((status = 200, body = OwnAccount)))]
async fn get_own_account(State(app): AppState, Caller(user): Caller) -> Result<Json<OwnAccount>> {
    let own = app.core.db.read(move |db| {
        let recovery_codes_left = totp::recovery_codes_left(db, &user.id)?;
        Ok(OwnAccount { account: manage::account(db, &user.id)?, recovery_codes_left })
    });
    own.await.map(Json)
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

/// Changes your password, and ends your other logins and your tokens.
#[utoipa::path(post, path = "/me/password", request_body = PasswordChange, responses((status = 200, body = session::Session)))]
async fn change_password(
    State(app): AppState,
    person: BrowserLogin,
    Json(change): Json<PasswordChange>,
) -> Result<Response> {
    let (hash, visitor) =
        (app.core.accounts.hasher.hash_new(change.new).await?, person.visitor.clone());
    let admission =
        with_password(&app, person, change.current, "password_changed", move |db, user| {
            manage::change_password(db, &user.id, &hash)?;
            sign_in::admit(db, user, &visitor, "new password")
        });
    let admission = admission.await?;
    app.recheck_streams();
    session::welcome(&app, admission).await
}

#[derive(Deserialize, ToSchema)]
struct OwnPassword {
    password: Secret,
}

#[derive(Deserialize, ToSchema)]
struct AppCode {
    code: Secret,
}

/// Starts setting up two-step login. It is off until it has been confirmed.
#[utoipa::path(post, path = "/me/totp", request_body = OwnPassword, responses((status = 200, body = Enrolment)))]
async fn begin_totp(
    State(app): AppState,
    person: BrowserLogin,
    Json(own): Json<OwnPassword>,
) -> Result<Json<Enrolment>> {
    let vault = app.core.vault.clone();
    let begin = move |db: &_, user| totp::begin(db, &vault, &user);
    with_password(&app, person, own.password, "totp_begun", begin).await.map(Json)
}

/// Turns two-step login on, and returns the recovery codes.
#[utoipa::path(post, path = "/me/totp/confirm", request_body = AppCode, responses((status = 200, body = Items<String>)))]
async fn confirm_totp(
    State(app): AppState,
    BrowserLogin { user, visitor }: BrowserLogin,
    Json(AppCode { code }): Json<AppCode>,
) -> Result<Json<Items<String>>> {
    let vault = app.core.vault.clone();
    let codes = app.core.db.write(move |db| {
        record(db, &visitor, &user, "totp_on")?;
        totp::confirm(db, &vault, &user.id, &code)
    });
    Ok(Json(Items { items: codes.await? }))
}

/// Replaces your recovery codes.
#[utoipa::path(post, path = "/me/totp/recovery-codes", request_body = OwnPassword, responses((status = 200, body = Items<String>)))]
async fn renew_recovery_codes(
    State(app): AppState,
    person: BrowserLogin,
    Json(own): Json<OwnPassword>,
) -> Result<Json<Items<String>>> {
    let renew = |db: &_, user: User| totp::renew_recovery_codes(db, &user.id);
    let items = with_password(&app, person, own.password, "recovery_codes_renewed", renew).await?;
    Ok(Json(Items { items }))
}

#[utoipa::path(post, path = "/me/totp/off", request_body = OwnPassword, responses((status = 204)))]
async fn turn_off_totp(
    State(app): AppState,
    person: BrowserLogin,
    Json(own): Json<OwnPassword>,
) -> Result<StatusCode> {
    with_password(&app, person, own.password, "totp_off", |db, user| totp::remove(db, &user.id))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Disconnects your account from the sign-on provider. The password shows that you can still get in.
#[utoipa::path(post, path = "/me/sso/disconnect", request_body = OwnPassword, responses((status = 204)))]
async fn disconnect_sso(
    State(app): AppState,
    person: BrowserLogin,
    Json(own): Json<OwnPassword>,
) -> Result<StatusCode> {
    let disconnect = |db: &_, user: User| sso::disconnect(db, &user.id);
    with_password(&app, person, own.password, "sso_disconnected", disconnect).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn with_password<T: Send + 'static>(
    app: &App,
    BrowserLogin { user, visitor }: BrowserLogin,
    password: Secret,
    action: &'static str,
    change: impl FnOnce(&Connection, User) -> Result<T> + Send + 'static,
) -> Result<T> {
    let proof = app.core.accounts.confirm(&visitor, &user, password).await?;
    let changed = app.core.db.write(move |db| {
        let user = proof.redeem(db)?;
        record(db, &visitor, &user, action)?;
        change(db, user)
    });
    changed.await
}

fn record(db: &Connection, visitor: &Visitor, user: &User, action: &'static str) -> Result<i64> {
    audit::record(db, visitor.acting_as(Some(&user.id)), action, &user.id, json!({}))
}

type Listed = Result<Json<Items<Login>>>;

/// The browsers in which you are logged in.
#[utoipa::path(get, path = "/me/logins", responses((status = 200, body = Items<Login>)))]
async fn list_logins(State(app): AppState, Caller(user): Caller, headers: HeaderMap) -> Listed {
    list(&app, user, Kind::Browser, &headers).await
}

#[utoipa::path(get, path = "/me/tokens", responses((status = 200, body = Items<Login>)))]
async fn list_tokens(State(app): AppState, Caller(user): Caller, headers: HeaderMap) -> Listed {
    list(&app, user, Kind::Token, &headers).await
}

async fn list(app: &App, user: User, kind: Kind, headers: &HeaderMap) -> Listed {
    let current = credential(headers);
    let items = app.core.db.read(move |db| logins::list(db, &user.id, kind, current.as_ref()));
    Ok(Json(Items { items: items.await? }))
}

#[utoipa::path(delete, path = "/me/logins/{id}", responses((status = 204)))]
async fn revoke_login(
    State(app): AppState,
    Caller(user): Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    revoke(&app, user, Kind::Browser, id).await
}

#[utoipa::path(delete, path = "/me/tokens/{id}", responses((status = 204)))]
async fn revoke_token(
    State(app): AppState,
    Caller(user): Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    revoke(&app, user, Kind::Token, id).await
}

async fn revoke(app: &App, user: User, kind: Kind, id: String) -> Result<StatusCode> {
    app.core.db.write(move |db| logins::revoke(db, &user.id, kind, &id)).await?;
    app.recheck_streams();
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewToken {
    name: String,
    /// From 1 to 366; 90 if left out.
    days: Option<u32>,
    #[serde(default)]
    scope: logins::Scope,
}

/// A token that is shown this once.
#[derive(Serialize, ToSchema)]
pub(super) struct Issued {
    id: String,
    token: String,
}

impl Issued {
    pub(super) fn reply((id, token): (String, Secret)) -> (StatusCode, Json<Self>) {
        (StatusCode::CREATED, Json(Self { id, token: token.expose().to_owned() }))
    }
}

/// Makes a token for `Authorization: Bearer`. It acts as you, but cannot change how you log in.
#[utoipa::path(post, path = "/me/tokens", request_body = NewToken, responses((status = 201, body = Issued)))]
async fn create_token(
    State(app): AppState,
    BrowserLogin { user, visitor }: BrowserLogin,
    Json(new): Json<NewToken>,
) -> Result<(StatusCode, Json<Issued>)> {
    let days = new.days.unwrap_or(DEFAULT_TOKEN_DAYS);
    let made = app
        .core
        .db
        .write(move |db| logins::make_token(db, &user.id, &visitor, &new.name, days, new.scope));
    made.await.map(Issued::reply)
}
