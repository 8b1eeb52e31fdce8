//! A person's saved prompts.

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;

use super::auth::{self, Caller};
use super::extract::Json;
use super::{App, AppState, Items, Routes};
use crate::base::error::{Error, Result};
use crate::features::prompts::{self, Prompt, SavedPrompt};

pub(super) fn routes() -> Routes {
    routes![list_prompts, save_prompt, replace_prompt, delete_prompt]
}

struct OwnPrompt {
    user_id: String,
    id: String,
}

impl FromRequestParts<Arc<App>> for OwnPrompt {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let owned = auth::owned(parts, app, |db, user, id| {
            prompts::check_owned(db, &user.id, id)?;
            Ok(Self { user_id: user.id.clone(), id: id.to_owned() })
        });
        owned.await
    }
}

#[utoipa::path(get, path = "/me/prompts", responses((status = 200, body = Items<SavedPrompt>)))]
async fn list_prompts(
    State(app): AppState,
    Caller(user): Caller,
) -> Result<Json<Items<SavedPrompt>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| prompts::list(db, &user.id)).await? }))
}

#[utoipa::path(post, path = "/me/prompts", request_body = Prompt, responses((status = 201, body = SavedPrompt)))]
async fn save_prompt(
    State(app): AppState,
    Caller(user): Caller,
    Json(prompt): Json<Prompt>,
) -> Result<(StatusCode, Json<SavedPrompt>)> {
    let saved = app.core.db.write(move |db| prompts::add(db, &user.id, &prompt)).await?;
    Ok((StatusCode::CREATED, Json(saved)))
}

#[utoipa::path(put, path = "/me/prompts/{id}", request_body = Prompt, responses((status = 200, body = SavedPrompt)))]
async fn replace_prompt(
    State(app): AppState,
    OwnPrompt { user_id, id }: OwnPrompt,
    Json(prompt): Json<Prompt>,
) -> Result<Json<SavedPrompt>> {
    app.core.db.write(move |db| prompts::replace(db, &user_id, id, &prompt)).await.map(Json)
}

#[utoipa::path(delete, path = "/me/prompts/{id}", responses((status = 204)))]
async fn delete_prompt(
    State(app): AppState,
    OwnPrompt { user_id, id }: OwnPrompt,
) -> Result<StatusCode> {
    app.core.db.write(move |db| prompts::delete(db, &user_id, &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
