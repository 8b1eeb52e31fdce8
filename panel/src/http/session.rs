//! First-run set-up, signing up, and logging in and out.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::Json;
use super::{App, AppState, Routes, auth, cookies, problem};
use crate::base::error::{Error, Result};
use crate::features::accounts::sign_in::{self, Application, Credentials, NewLogin};
use crate::features::accounts::sso::config::Sso;
use crate::features::accounts::{self, User, Visitor, invitations, logins};
use crate::features::{branding, transcription};
use crate::store::secrets::Secret;
use crate::store::settings::{Capability, Retention, Settings, SignUp};

pub(super) fn routes() -> Routes {
    routes![get_session, set_up, sign_up, check_invitation, log_in, log_out]
}

#[derive(Serialize, ToSchema)]
pub(super) struct Session {
    /// `null` if not logged in.
    user: Option<User>,
    /// There is no account yet; the link that the server printed makes the first.
    setup_needed: bool,
    sign_up: SignUp,
    site: Site,
    /// The name of the sign-on provider, if there is one.
    sso: Option<String>,
    /// What the site lets this user's chats do.
    capabilities: Vec<Capability>,
    /// Whether a model turns speech into text.
    transcribes: bool,
    /// The user's choice, or else the site's.
    default_model: Option<String>,
    /// Where people reach the panel, without a final slash, if the operator has said.
    public_url: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Site {
    name: String,
    /// For `/logo?v=`; `null` while the site has Bulkhead's.
    logo: Option<String>,
    /// Empty if there is none, or nobody is logged in.
    announcement: String,
    /// `null` if nobody is logged in.
    retention: Option<Retention>,
}

impl Session {
    async fn of(app: &App, user: Option<User>) -> Result<Self> {
        let url = app.public_url.as_ref().map(crate::base::site::base_url).map(str::to_owned);
        app.core.db.read(|db| Self::load(db, user, url)).await
    }

    fn load(db: &Connection, user: Option<User>, public_url: Option<String>) -> Result<Self> {
        let settings = Settings::load(db)?;
        let allowed = |capability: &Capability| {
            user.as_ref().is_some_and(|user| user.may_use(*capability, &settings).is_ok())
        };
        Ok(Self {
            setup_needed: !accounts::any_exist(db)?,
            sign_up: settings.accounts.sign_up,
            site: Site {
                name: settings.site.name.clone(),
                logo: branding::logo_version(db)?,
                announcement: user
                    .as_ref()
                    .map(|_| settings.site.announcement.clone())
                    .unwrap_or_default(),
                retention: user.as_ref().map(|_| settings.retention),
            },
            sso: Sso::find(db)?.map(|sso| sso.options.name),
            capabilities: Capability::ALL.iter().copied().filter(allowed).collect(),
            transcribes: user.is_some() && transcription::model(db)?.is_some(),
            default_model: user.as_ref().and_then(|user| {
                user.preferences.default_model.clone().or(settings.chats.default_model)
            }),
            user,
            public_url,
        })
    }
}

/// Who is logged in, if anyone. Needs no login.
#[utoipa::path(get, path = "/session", responses((status = 200, body = Session)))]
async fn get_session(State(app): AppState, headers: HeaderMap) -> Result<Json<Session>> {
    let user = auth::caller_if_any(&app, &headers).await?;
    Session::of(&app, user).await.map(Json)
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
async fn set_up(
    State(app): AppState,
    visitor: Visitor,
    Json(setup): Json<Setup>,
) -> Result<Response> {
    let done = || Error::Forbidden("Bulkhead is already set up. Log in instead.".into());
    if app.setup_token.as_ref().ok_or_else(done)?.digest() != setup.token.digest() {
        return Err(Error::Forbidden(
            "This set-up link is not valid. Use the one that the server printed when it last started.".into(),
        ));
    }
    let hash = app.core.accounts.hasher.hash_new(setup.password).await?;
    let admission = app.core.db.write(move |db| {
        if accounts::any_exist(db)? {
            return Err(done());
        }
        sign_in::admit(
            db,
            User::create(db, &setup.username, Some(&hash), true)?,
            &visitor,
            "set-up",
        )
    });
    welcome(&app, admission.await?).await
}

/// Makes an account, by invitation or if sign-up is open. 202 if it waits for an admin.
#[utoipa::path(post, path = "/signup", request_body = Application, responses((status = 200, body = Session), (status = 202)))]
async fn sign_up(
    State(app): AppState,
    visitor: Visitor,
    Json(application): Json<Application>,
) -> Result<Response> {
    match app.core.accounts.sign_up(visitor, application).await? {
        Some(admission) => welcome(&app, admission).await,
        None => Ok(StatusCode::ACCEPTED.into_response()),
    }
}

#[derive(Deserialize, ToSchema)]
struct InvitationToken {
    invitation: Secret,
}

/// 403, with the cause, if signing up with this invitation would be refused. Needs no login.
#[utoipa::path(post, path = "/signup/check", request_body = InvitationToken, responses((status = 204)))]
async fn check_invitation(
    State(app): AppState,
    Json(InvitationToken { invitation }): Json<InvitationToken>,
) -> Result<StatusCode> {
    app.core.db.read(move |db| invitations::find(db, &invitation)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Sets the login cookie. 428 if the password is right and `code` is needed too.
#[utoipa::path(post, path = "/login", request_body = Credentials, responses((status = 200, body = Session)))]
async fn log_in(
    State(app): AppState,
    visitor: Visitor,
    Json(credentials): Json<Credentials>,
) -> Result<Response> {
    match app.core.accounts.log_in(visitor, credentials).await? {
        Some(admission) => welcome(&app, admission).await,
        None => Ok(problem::respond(
            StatusCode::PRECONDITION_REQUIRED,
            "Enter the code from your authenticator app, or a recovery code.".into(),
        )),
    }
}

/// Ends the login or the token that the request came with, and its event streams.
#[utoipa::path(post, path = "/logout", responses((status = 204)))]
async fn log_out(State(app): AppState, headers: HeaderMap) -> Result<Response> {
    if let Some(credential) = auth::credential(&headers)
        && app.core.db.write(move |db| logins::end(db, &credential)).await?
    {
        app.recheck_streams();
    }
    Ok((StatusCode::NO_CONTENT, [cookies::LOGIN.clear(&app)]).into_response())
}

pub(super) async fn welcome(app: &App, admission: NewLogin) -> Result<Response> {
    let cookies = cookies::admitting(app, &admission);
    let session = Session::of(app, Some(admission.user)).await?;
    Ok((cookies, Json(session)).into_response())
}
