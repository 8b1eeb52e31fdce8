//! Sending, stopping, and moving about a chat's tree of messages.

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::chats::{ChatView, DetailQuery};
use super::download::Binary;
use super::extract::{Json, Path, Query};
use super::{AppState, Routes};
use crate::agent::turn::{Accepted, Outgoing};
use crate::base::error::Result;
use crate::features::chats::paging::{self, Detail, MessagePage};
use crate::features::chats::{OwnedChat, Part, Place, images, tree};

type Started = Result<(StatusCode, Json<Accepted>)>;

pub(super) fn routes() -> Routes {
    routes![
        list_messages,
        send_message,
        get_part,
        regenerate,
        continue_reply,
        compare,
        keep_reply,
        stop_turn,
        show_branch,
        unqueue_message,
        get_image
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PageQuery {
    /// `earlier` of the page after.
    last: i64,
}

/// Up to 40 messages of a branch, ending with the one named.
#[utoipa::path(get, path = "/chats/{id}/messages", params(PageQuery, DetailQuery), responses((status = 200, body = MessagePage)))]
async fn list_messages(
    State(app): AppState,
    chat: OwnedChat,
    Query(query): Query<PageQuery>,
    Query(wanted): Query<DetailQuery>,
) -> Result<Json<MessagePage>> {
    app.core
        .db
        .read(move |db| paging::page(db, &chat, Some(query.last), wanted.detail()))
        .await
        .map(Json)
}

/// One part of a message, whole. They count from 0.
#[utoipa::path(get, path = "/chats/{id}/messages/{message}/parts/{part}", responses((status = 200, body = Part)))]
async fn get_part(
    State(app): AppState,
    chat: OwnedChat,
    Path((_id, message, part)): Path<(String, i64, usize)>,
) -> Result<Json<Part>> {
    app.core.db.read(move |db| tree::part(db, &chat, Place { message, part })).await.map(Json)
}

/// Starts a turn, or queues the message if one is running. The reply comes as events.
#[utoipa::path(post, path = "/chats/{id}/messages", request_body = Outgoing, responses((status = 202, body = Accepted)))]
async fn send_message(
    State(app): AppState,
    chat: OwnedChat,
    Json(outgoing): Json<Outgoing>,
) -> Started {
    Ok((StatusCode::ACCEPTED, Json(app.turns.send(&chat, outgoing).await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MessageChoice {
    message: i64,
}

/// Writes another version of a reply. This is also how a failed one is retried.
#[utoipa::path(post, path = "/chats/{id}/regenerate", request_body = MessageChoice, responses((status = 202, body = Accepted)))]
async fn regenerate(
    State(app): AppState,
    chat: OwnedChat,
    Json(choice): Json<MessageChoice>,
) -> Started {
    Ok((StatusCode::ACCEPTED, Json(app.turns.regenerate(&chat, choice.message).await?)))
}

/// Goes on from a reply that was cut off, in a further reply.
#[utoipa::path(post, path = "/chats/{id}/continue", request_body = MessageChoice, responses((status = 202, body = Accepted)))]
async fn continue_reply(
    State(app): AppState,
    chat: OwnedChat,
    Json(choice): Json<MessageChoice>,
) -> Started {
    Ok((StatusCode::ACCEPTED, Json(app.turns.continue_reply(&chat, choice.message).await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Rival {
    /// The last reply on show.
    message: i64,
    /// `provider/model`.
    model: String,
}

/// Takes back the reply's changes to files, and has another model write a version of it.
#[utoipa::path(post, path = "/chats/{id}/compare", request_body = Rival, responses((status = 202, body = Accepted)))]
async fn compare(State(app): AppState, chat: OwnedChat, Json(rival): Json<Rival>) -> Started {
    Ok((StatusCode::ACCEPTED, Json(app.turns.compare(&chat, rival.message, rival.model).await?)))
}

/// Ends a comparison with one of its replies, whose files and model the chat then has.
#[utoipa::path(post, path = "/chats/{id}/keep", request_body = MessageChoice, responses((status = 204)))]
async fn keep_reply(
    State(app): AppState,
    chat: OwnedChat,
    Json(choice): Json<MessageChoice>,
) -> Result<StatusCode> {
    app.turns.keep(&chat, choice.message).await.map(|()| StatusCode::NO_CONTENT)
}

/// Stops the running turn and kills its command. A queued message then starts.
#[utoipa::path(post, path = "/chats/{id}/stop", responses((status = 204)))]
async fn stop_turn(State(app): AppState, chat: OwnedChat) -> Result<StatusCode> {
    app.turns.stop(&chat).await.map(|()| StatusCode::NO_CONTENT)
}

/// Shows the branch through a message. Files stay; undo to a message's `checkpoint` to get its.
#[utoipa::path(post, path = "/chats/{id}/branch", request_body = MessageChoice, responses((status = 200, body = ChatView)))]
async fn show_branch(
    State(app): AppState,
    chat: OwnedChat,
    Json(choice): Json<MessageChoice>,
) -> Result<Json<ChatView>> {
    app.turns.show_branch(&chat, choice.message).await?;
    app.core.db.read(move |db| ChatView::load(db, &chat, Detail::Light)).await.map(Json)
}

/// Takes back a queued message.
#[utoipa::path(delete, path = "/chats/{id}/queue/{queued}", responses((status = 204)))]
async fn unqueue_message(
    State(app): AppState,
    chat: OwnedChat,
    Path((_id, queued)): Path<(String, i64)>,
) -> Result<StatusCode> {
    app.turns.unqueue(&chat, queued).await.map(|()| StatusCode::NO_CONTENT)
}

/// An image as the model was shown it.
#[utoipa::path(get, path = "/chats/{id}/images/{image}", responses((status = 200, body = Binary, content_type = "image/*")))]
async fn get_image(
    State(app): AppState,
    chat: OwnedChat,
    Path((_id, image)): Path<(String, String)>,
) -> Result<Response> {
    let image = app.core.db.read(move |db| images::load(db, &chat, &image)).await?;
    Ok(([(header::CONTENT_TYPE, image.media_type)], image.data).into_response())
}
