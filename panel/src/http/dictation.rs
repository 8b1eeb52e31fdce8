//! Speech as text, for the composer.

use axum::body::Body;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::auth::Caller;
use super::download::Binary;
use super::extract::Json;
use super::{AppState, Routes, extract};
use crate::base::error::Result;

pub(super) fn routes() -> Routes {
    routes![transcribe]
}

#[derive(Serialize, ToSchema)]
struct Transcribed {
    /// Empty if nobody spoke.
    text: String,
}

/// Takes a recording of up to 25 MiB, and keeps nothing of it.
#[utoipa::path(post, path = "/transcriptions", request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 200, body = Transcribed)))]
async fn transcribe(
    State(app): AppState,
    Caller(user): Caller,
    body: Body,
) -> Result<Json<Transcribed>> {
    let upload = extract::upload(body);
    Ok(Json(Transcribed { text: app.core.transcription.of_dictation(&user.id, upload).await? }))
}
