//! A person's notes for their models.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::auth::Caller;
use super::extract::{Json, Path};
use super::{AppState, Items, Routes};
use crate::base::error::Result;
use crate::features::chats::NoteOrigin;
use crate::features::memory::{self, Note};

pub(super) fn routes() -> Routes {
    routes![list_notes, add_note, edit_note, delete_note]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NoteText {
    /// Up to 300 characters.
    text: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewNote {
    /// Up to 300 characters.
    text: String,
    /// To bring back a note that was deleted.
    was: Option<NoteOrigin>,
}

/// Newest first.
#[utoipa::path(get, path = "/me/memory", responses((status = 200, body = Items<Note>)))]
async fn list_notes(State(app): AppState, Caller(user): Caller) -> Result<Json<Items<Note>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| memory::list(db, &user.id)).await? }))
}

/// Answers with the earlier note if one reads the same.
#[utoipa::path(post, path = "/me/memory", request_body = NewNote, responses((status = 201, body = Note)))]
async fn add_note(
    State(app): AppState,
    Caller(user): Caller,
    Json(NewNote { text, was }): Json<NewNote>,
) -> Result<(StatusCode, Json<Note>)> {
    let added = app.core.db.write(move |db| match was {
        Some(was) => memory::restore(db, &user.id, &text, was),
        None => memory::add(db, &user.id, &text, false).map(|(note, _)| note),
    });
    Ok((StatusCode::CREATED, Json(added.await?)))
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
