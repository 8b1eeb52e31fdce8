//! Reading others' saved chats, the log of those reads, and the audit log.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::http::header;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::{self, Admin, Caller};
use super::chats::DetailQuery;
use super::download::{Binary, csv_headers};
use super::extract::{Json, Path, Query};
use super::{App, AppState, Routes};
use crate::base::error::{Error, Result};
use crate::features::chats::{ChatPage, Part, Place, Shelf};
use crate::ops::oversight::csv;
use crate::ops::oversight::log::{self, AuditPage, Filter};
use crate::ops::oversight::reading::{self, ChatReads, OverseenChat, Position, ReadingAdmin};

const AUDIT_PAGE_SIZE: usize = 100;

pub(super) fn routes() -> Routes {
    routes![
        list_users_chats,
        read_users_chat,
        read_users_part,
        read_users_image,
        list_chat_reads,
        list_audit,
        export_audit
    ]
}

impl FromRequestParts<Arc<App>> for ReadingAdmin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let Admin(admin) = Admin::from_request_parts(parts, app).await?;
        Ok(Self::new(&app.core.db, admin, auth::visitor(parts, app)?))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ShelfQuery {
    shelf: Option<Shelf>,
    after: Option<String>,
}

/// A user's saved chats. The user can see that you looked.
#[utoipa::path(get, path = "/admin/users/{id}/chats", params(ShelfQuery), responses((status = 200, body = ChatPage)))]
async fn list_users_chats(
    overseer: ReadingAdmin,
    Path(id): Path<String>,
    Query(query): Query<ShelfQuery>,
) -> Result<Json<ChatPage>> {
    overseer.list(id, query.shelf.unwrap_or_default(), query.after).await.map(Json)
}

/// Up to 40 messages of anyone's saved chat. Its owner can see that you looked.
#[utoipa::path(get, path = "/admin/chats/{id}", params(Position, DetailQuery), responses((status = 200, body = OverseenChat)))]
async fn read_users_chat(
    overseer: ReadingAdmin,
    Path(id): Path<String>,
    Query(position): Query<Position>,
    Query(wanted): Query<DetailQuery>,
) -> Result<Json<OverseenChat>> {
    overseer.open(id, position, wanted.detail()).await.map(Json)
}

/// One part of a message, whole. Its owner can see that you looked.
#[utoipa::path(get, path = "/admin/chats/{id}/messages/{message}/parts/{part}", responses((status = 200, body = Part)))]
async fn read_users_part(
    overseer: ReadingAdmin,
    Path((id, message, part)): Path<(String, i64, usize)>,
) -> Result<Json<Part>> {
    overseer.part(id, Place { message, part }).await.map(Json)
}

#[utoipa::path(get, path = "/admin/chats/{id}/images/{image}", responses((status = 200, body = Binary, content_type = "image/*")))]
async fn read_users_image(
    overseer: ReadingAdmin,
    Path((id, image)): Path<(String, String)>,
) -> Result<Response> {
    let image = overseer.image(id, image).await?;
    Ok(([(header::CONTENT_TYPE, image.media_type)], image.data).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReadsQuery {
    after: Option<i64>,
}

/// Each time that an admin listed or read your chats, newest first.
#[utoipa::path(get, path = "/me/reads", params(ReadsQuery), responses((status = 200, body = ChatReads)))]
async fn list_chat_reads(
    State(app): AppState,
    Caller(user): Caller,
    Query(query): Query<ReadsQuery>,
) -> Result<Json<ChatReads>> {
    app.core.db.read(move |db| reading::reads_of(db, &user.id, query.after)).await.map(Json)
}

/// Logins, admins' changes and reads, approvals and runs: 100 to a page, newest first.
/// The owner of a chat whose command is on the page can see that you looked.
#[utoipa::path(get, path = "/admin/audit", params(Filter), responses((status = 200, body = AuditPage)))]
async fn list_audit(
    State(app): AppState,
    admin: ReadingAdmin,
    Query(filter): Query<Filter>,
) -> Result<Json<AuditPage>> {
    log::page(&app.core, admin, filter, AUDIT_PAGE_SIZE).await.map(Json)
}

/// Every entry that passes the filter.
#[utoipa::path(get, path = "/admin/audit.csv", params(Filter), responses((status = 200, body = String, content_type = "text/csv")))]
async fn export_audit(
    State(app): AppState,
    admin: ReadingAdmin,
    Query(filter): Query<Filter>,
) -> Result<Response> {
    let rows = csv::export(app.core.clone(), admin, filter).await?;
    Ok((csv_headers("bulkhead-audit.csv"), Body::from_stream(rows)).into_response())
}
