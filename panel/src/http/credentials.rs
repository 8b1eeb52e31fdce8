//! Tokens that the gateway adds to a sandbox's requests: a person's own, and the site's.

use axum::extract::State;
use axum::http::StatusCode;
use serde_json::json;

use super::auth::{Admin, Caller};
use super::extract::{Json, Path};
use super::{AppState, Created, Routes};
use crate::base::error::Result;
use crate::features::credentials::{self, CredentialList, NewCredential};
use crate::store::audit::{self, Actor};
use crate::store::credentials::StoredCredential;

pub(super) fn routes() -> Routes {
    routes![
        list_own_credentials,
        add_own_credential,
        remove_own_credential,
        list_site_credentials,
        add_site_credential,
        remove_site_credential
    ]
}

#[utoipa::path(get, path = "/me/credentials", responses((status = 200, body = CredentialList)))]
async fn list_own_credentials(
    State(app): AppState,
    Caller(user): Caller,
) -> Result<Json<CredentialList>> {
    app.core.db.read(move |db| credentials::list(db, Some(&user.id))).await.map(Json)
}

/// Your commands then use it at that host, once you approve, and never see it.
#[utoipa::path(post, path = "/me/credentials", request_body = NewCredential, responses((status = 201, body = Created)))]
async fn add_own_credential(
    State(app): AppState,
    Caller(user): Caller,
    Json(new): Json<NewCredential>,
) -> Result<(StatusCode, Json<Created>)> {
    let vault = app.core.vault.clone();
    let id = app.core.db.write(move |db| {
        let id = new.store(db, &vault, Some(&user.id))?;
        audit::record(db, Actor::user(&user.id), "credential_added", &id, json!({})).map(|_| id)
    });
    Ok((StatusCode::CREATED, Json(Created { id: id.await? })))
}

/// It also ends the connections that are using it.
#[utoipa::path(delete, path = "/me/credentials/{id}", responses((status = 204)))]
async fn remove_own_credential(
    State(app): AppState,
    Caller(user): Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    let removed = app.core.db.write(move |db| {
        StoredCredential::remove(db, Some(&user.id), &id)?;
        audit::record(db, Actor::user(&user.id), "credential_removed", &id, json!({}))
    });
    removed.await.map(|_| StatusCode::NO_CONTENT)
}

#[utoipa::path(get, path = "/admin/credentials", responses((status = 200, body = CredentialList)))]
async fn list_site_credentials(State(app): AppState, _: Admin) -> Result<Json<CredentialList>> {
    app.core.db.read(|db| credentials::list(db, None)).await.map(Json)
}

/// For the commands of everyone who has none of their own there, or for a package index.
#[utoipa::path(post, path = "/admin/credentials", request_body = NewCredential, responses((status = 201, body = Created)))]
async fn add_site_credential(
    State(app): AppState,
    _: Admin,
    Json(new): Json<NewCredential>,
) -> Result<(StatusCode, Json<Created>)> {
    let vault = app.core.vault.clone();
    let id = app.core.db.write(move |db| new.store(db, &vault, None)).await?;
    Ok((StatusCode::CREATED, Json(Created { id })))
}

#[utoipa::path(delete, path = "/admin/credentials/{id}", responses((status = 204)))]
async fn remove_site_credential(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    app.core.db.write(move |db| StoredCredential::remove(db, None, &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
