//! Uploading an export of one's own chats.

use axum::body::Body;
use axum::extract::State;
use futures_util::TryStreamExt;

use super::auth::Caller;
use super::download::Binary;
use super::extract::Json;
use super::{AppState, Routes};
use crate::base::error::{Error, Result};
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
    let cut_off = |_| Error::invalid("The upload was cut off. Send it again.");
    upload::receive(&app.core, &user.id, body.into_data_stream().map_err(cut_off)).await.map(Json)
}

#[utoipa::path(get, path = "/me/import", responses((status = 200, body = ImportProgress)))]
async fn import_progress(Caller(user): Caller) -> Json<ImportProgress> {
    Json(upload::progress(&user.id))
}
