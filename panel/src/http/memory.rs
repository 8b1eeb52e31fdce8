//! A person's notes for their models.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::auth::Caller;
use super::extract::{Json, Path};
use super::{AppState, Items, Routes};
use crate::base::error::Result;
use crate::features::memory::{self, Note};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(list_notes, add_note)).routes(routes!(edit_note, delete_note))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NoteText {
    /// Up to 300 characters.
    text: Option<String>,
}

/// Newest first.
#[utoipa::path(get, path = "/me/memory", responses((status = 200, body = Items<Note>)))]
async fn list_notes(State(app): AppState, Caller(user): Caller) -> Result<Json<Items<Note>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| memory::list(db, &user.id)).await? }))
}

/// Answers with the earlier note if one reads the same.
#[utoipa::path(post, path = "/me/memory", request_body = NoteText, responses((status = 201, body = Note)))]
async fn add_note(
    State(app): AppState,
    Caller(user): Caller,
    Json(NoteText { text }): Json<NoteText>,
) -> Result<(StatusCode, Json<Note>)> {
    let text = text.unwrap_or_default();
    let (note, _) = app.core.db.write(move |db| memory::add(db, &user.id, &text, false)).await?;
    Ok((StatusCode::CREATED, Json(note)))
}

#[utoipa::path(patch, path = "/me/memory/{id}", request_body = NoteText, responses((status = 200, body = Note)))]
async fn edit_note(
    State(app): AppState,
    Caller(user): Caller,
    Path(id): Path<String>,
    Json(NoteText { text }): Json<NoteText>,
) -> Result<Json<Note>> {
    app.core.db.write(move |db| memory::edit(db, &user.id, &id, text.as_deref())).await.map(Json)
}

#[utoipa::path(delete, path = "/me/memory/{id}", responses((status = 204)))]
async fn delete_note(
    State(app): AppState,
    Caller(user): Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    app.core.db.write(move |db| memory::delete(db, &user.id, &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
