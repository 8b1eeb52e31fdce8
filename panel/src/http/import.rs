//! Uploading an export of one's own chats.

use axum::body::Body;
use axum::extract::State;

use super::auth::Caller;
use super::download::Binary;
use super::extract::Json;
use super::{AppState, Routes, extract};
use crate::base::error::Result;
use crate::ops::import::ImportReport;
use crate::ops::import::upload::{self, ImportProgress};

pub(super) fn routes() -> Routes {
    routes![import_chats, import_progress]
}

/// Takes ChatGPT's or Claude's zip archive, or a JSON export of these, Open WebUI or Bulkhead.
/// What is already here is left as it is.
#[utoipa::path(post, path = "/me/import", request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 200, body = ImportReport)))]
async fn import_chats(
    State(app): AppState,
    Caller(user): Caller,
    body: Body,
) -> Result<Json<ImportReport>> {
    upload::receive(&app.core, &user.id, extract::upload(body)).await.map(Json)
}

#[utoipa::path(get, path = "/me/import", responses((status = 200, body = ImportProgress)))]
async fn import_progress(Caller(user): Caller) -> Json<ImportProgress> {
    Json(upload::progress(&user.id))
}
