//! Answering the gate's questions, and taking back "don't ask again".

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;
use utoipa::ToSchema;

use super::extract::{Json, Path};
use super::{App, AppState, Routes, auth};
use crate::agent::events::Event;
use crate::agent::gate::approvals::{self, Decision};
use crate::agent::gate::grants;
use crate::base::error::{Error, Result};
use crate::features::chats::OwnedChat;

pub(super) fn routes() -> Routes {
    routes![answer_approval, withdraw_grant]
}

struct OwnedApproval {
    chat: OwnedChat,
    id: String,
}

impl FromRequestParts<Arc<App>> for OwnedApproval {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        auth::owned(parts, app, |db, user, id| {
            Ok(Self { chat: approvals::chat_of(db, &user.id, id)?, id: id.to_owned() })
        })
        .await
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    decision: Decision,
    /// With `deny`: given to the model.
    note: Option<String>,
}

/// 409 if it is no longer waiting.
#[utoipa::path(post, path = "/approvals/{id}", request_body = Answer, responses((status = 204)))]
async fn answer_approval(
    State(app): AppState,
    approval: OwnedApproval,
    Json(answer): Json<Answer>,
) -> Result<StatusCode> {
    app.turns
        .answer(&approval.chat, approval.id, answer.decision, answer.note.unwrap_or_default())
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The gate asks again from the next call.
#[utoipa::path(delete, path = "/chats/{id}/grants/{grant}", responses((status = 204)))]
async fn withdraw_grant(
    State(app): AppState,
    chat: OwnedChat,
    Path((_id, grant)): Path<(String, String)>,
) -> Result<StatusCode> {
    app.turns
        .change(&chat, move |db, chat| grants::withdraw(db, chat, &grant).map(|()| Event::Changed))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
