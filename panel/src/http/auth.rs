//! Who is calling, and what is theirs. A handler has no other way to get a user or a chat.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use rusqlite::Connection;
use serde::Deserialize;

use super::extract::Path;
use super::{App, admission, cookies, trail};
use crate::base::error::{Error, Result};
use crate::features::accounts::logins::{self, Credential, Kind, Scope};
use crate::features::accounts::{User, Visitor};
use crate::features::chats::OwnedChat;
use crate::features::live_access::LiveAccess;
use crate::features::workspaces::{Actor, Workspace};
use crate::store::secrets::Secret;

/// The web app says whom its page shows, since all of a browser's tabs share one cookie.
const PAGE_USER: &str = "bulkhead-user";

pub struct Caller(pub User);
/// Taking one puts the request in the audit log, unless it only reads.
pub struct Admin(pub User);

/// Logged in, not using a token: a stolen token must not be able to outlive itself.
pub struct BrowserLogin {
    pub user: User,
    pub visitor: Visitor,
}

/// A route's `{id}`.
#[derive(Deserialize)]
struct PathId {
    id: String,
}

/// An `Authorization` header that is not ours may be a proxy's, and is ignored.
pub fn credential(headers: &HeaderMap) -> Option<Credential> {
    let bearer = || {
        let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let token = token.trim();
        let ours = scheme.eq_ignore_ascii_case("bearer") && token.starts_with(logins::TOKEN_PREFIX);
        ours.then(|| Credential { kind: Kind::Token, secret: Secret::new(token.to_owned()) })
    };
    bearer()
        .or_else(|| Some(Credential { kind: Kind::Browser, secret: cookies::LOGIN.read(headers)? }))
}

pub fn visitor(parts: &Parts, app: &App) -> Result<Visitor> {
    let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().ok_or(Error::Internal)?;
    let user_agent = parts.headers.get(header::USER_AGENT).and_then(|value| value.to_str().ok());
    Ok(Visitor {
        address: client_address(peer.ip(), &parts.headers, &app.trusted_proxies),
        user_agent: user_agent.unwrap_or_default().to_owned(),
        browser: cookies::BROWSER.read(&parts.headers),
    })
}

/// Each proxy adds its peer at the end. What comes before the first stranger is the stranger's word.
fn client_address(peer: IpAddr, headers: &HeaderMap, proxies: &[IpAddr]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut address = peer.to_canonical();
    while proxies.contains(&address)
        && let Some(Ok(hop)) = hops.next().map(|hop| String::from_utf8_lossy(hop).trim().parse())
    {
        address = IpAddr::to_canonical(&hop);
    }
    address
}

async fn as_caller<T: Send + 'static>(
    headers: &HeaderMap,
    app: &App,
    check: impl FnOnce(&Connection, User) -> Result<T> + Send + 'static,
) -> Result<T> {
    within_scope(headers, app, Scope::All, check).await
}

/// For the OpenAI-compatible API, which takes a token of any scope and no cookie.
pub async fn as_token_holder<T: Send + 'static>(
    headers: &HeaderMap,
    app: &App,
    check: fn(&Connection, User) -> Result<T>,
) -> Result<T> {
    if credential(headers).is_none_or(|it| it.kind != Kind::Token) {
        return Err(Error::Unauthenticated(
            "Give an API token from your settings as the API key.".into(),
        ));
    }
    within_scope(headers, app, Scope::Models, check).await
}

/// Finds the caller and runs `check` for them, in one read.
async fn within_scope<T: Send + 'static>(
    headers: &HeaderMap,
    app: &App,
    needed: Scope,
    check: impl FnOnce(&Connection, User) -> Result<T> + Send + 'static,
) -> Result<T> {
    let stranger = || Error::Unauthenticated("You are not logged in. Log in and try again.".into());
    let (credential, writer) = (credential(headers).ok_or_else(stranger)?, app.core.db.clone());
    let page_user = headers.get(PAGE_USER).cloned();
    let checked = app.core.db.read(move |db| {
        let holder = logins::holder(db, &credential)?.ok_or_else(|| match credential.kind {
            Kind::Browser => stranger(),
            Kind::Token => Error::Unauthenticated(
                "This token is wrong, revoked or expired. Make a new one in your settings.".into(),
            ),
        })?;
        if page_user.is_some_and(|id| id != holder.user.id) {
            return Err(Error::Unauthenticated(
                "Someone else has logged in since this page was opened. Reload it.".into(),
            ));
        }
        if holder.use_is_news {
            drop(writer.write(move |db| logins::note_use(db, &credential)));
        }
        if ![Scope::All, needed].contains(&holder.scope) {
            return Err(Error::Forbidden(
                "This token is only for the models at /v1. Make another one in your settings."
                    .into(),
            ));
        }
        Ok((holder.user.id.clone(), check(db, holder.user)?))
    });
    let (user_id, checked) = checked.await?;
    admission::claim(&user_id).map(|()| checked)
}

pub async fn caller_if_any(app: &App, headers: &HeaderMap) -> Result<Option<User>> {
    match as_caller(headers, app, |_, user| Ok(user)).await {
        Err(Error::Unauthenticated(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// What the route's `{id}` names, if `find` says that it is the caller's.
pub async fn owned<T: Send + 'static>(
    parts: &mut Parts,
    app: &App,
    find: fn(&Connection, &User, &str) -> Result<T>,
) -> Result<T> {
    let Path(PathId { id }) = Path::from_request_parts(parts, &()).await?;
    as_caller(&parts.headers, app, move |db, user| find(db, &user, &id)).await
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        as_caller(&parts.headers, app, |_, user| Ok(Self(user))).await
    }
}

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let Caller(user) = Caller::from_request_parts(parts, app).await?;
        if !user.admin {
            return Err(Error::Forbidden("Only an admin can do this.".into()));
        }
        trail::begin(parts, app, &user, visitor(parts, app)?).await.map(|()| Self(user))
    }
}

impl FromRequestParts<Arc<App>> for BrowserLogin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let Caller(user) = Caller::from_request_parts(parts, app).await?;
        if credential(&parts.headers).is_some_and(|it| it.kind == Kind::Token) {
            return Err(Error::Forbidden("A token cannot do this. Log in instead.".into()));
        }
        Ok(Self { user, visitor: visitor(parts, app)? })
    }
}

impl FromRequestParts<Arc<App>> for Visitor {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        visitor(parts, app)
    }
}

impl FromRequestParts<Arc<App>> for OwnedChat {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        owned(parts, app, |db, user, id| Self::check(db, &user.id, id)).await
    }
}

impl FromRequestParts<Arc<App>> for LiveAccess {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let chat = OwnedChat::from_request_parts(parts, app).await?;
        let credential = credential(&parts.headers).ok_or(Error::Internal)?;
        Ok(Self { credential, chat, needs: None })
    }
}

impl FromRequestParts<Arc<App>> for Workspace {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let chat = OwnedChat::from_request_parts(parts, app).await?;
        Ok(Self::new(&app.core.db, &app.core.execd, &chat, Actor::Person))
    }
}
