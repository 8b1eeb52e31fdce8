//! Who is calling, and what is theirs. A handler has no other way to get a user or a chat.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use rusqlite::Connection;
use serde::Deserialize;

use super::App;
use super::extract::Path;
use crate::accounts::{User, logins};
use crate::chats::OwnedChat;
use crate::error::{Error, Result};
use crate::secrets::Secret;
use crate::workspaces::{Actor, Workspace};

pub const COOKIE: &str = "bulkhead_login";

pub struct Caller(pub User);
pub struct Admin(pub User);

/// A route's `{id}`.
#[derive(Deserialize)]
struct PathId {
    id: String,
}

pub fn login_token(headers: &HeaderMap) -> Option<Secret> {
    let cookies = headers
        .get_all(header::COOKIE)
        .iter()
        .flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let mut values = cookies.filter_map(|cookie| {
        str::from_utf8(cookie).ok()?.trim().strip_prefix(COOKIE)?.strip_prefix('=')
    });
    values.next().map(|value| Secret::new(value.to_owned()))
}

/// Finds the caller and runs `check` for them, in one read.
async fn as_caller<T: Send + 'static>(
    parts: &Parts,
    app: &App,
    check: impl FnOnce(&Connection, User) -> Result<T> + Send + 'static,
) -> Result<T> {
    let stranger = || Error::Unauthenticated("You are not logged in. Log in and try again.".into());
    let token = login_token(&parts.headers).ok_or_else(stranger)?;
    app.core.db.read(move |db| check(db, logins::user_of(db, &token)?.ok_or_else(stranger)?)).await
}

/// What the route's `{id}` names, if `find` says that it is the caller's.
pub async fn owned<T: Send + 'static>(
    parts: &mut Parts,
    app: &App,
    find: fn(&Connection, &User, &str) -> Result<T>,
) -> Result<T> {
    let Path(PathId { id }) = Path::from_request_parts(parts, &()).await?;
    as_caller(parts, app, move |db, user| find(db, &user, &id)).await
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        as_caller(parts, app, |_, user| Ok(Self(user))).await
    }
}

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let Caller(user) = Caller::from_request_parts(parts, app).await?;
        if user.admin {
            Ok(Self(user))
        } else {
            Err(Error::Forbidden("Only an admin can do this.".into()))
        }
    }
}

impl FromRequestParts<Arc<App>> for OwnedChat {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        owned(parts, app, |db, user, id| Self::check(db, &user.id, id)).await
    }
}

impl FromRequestParts<Arc<App>> for Workspace {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let chat = OwnedChat::from_request_parts(parts, app).await?;
        Ok(Self::new(&app.core.db, &app.core.execd, &chat, Actor::Person))
    }
}
