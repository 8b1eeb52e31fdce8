//! Listing, opening, changing and following chats.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::auth::Caller;
use super::download::disposition;
use super::extract::{Json, Query};
use super::{AppState, Created, Routes};
use crate::agent::events::Event;
use crate::agent::gate;
use crate::agent::gate::approvals::{self, Approval};
use crate::agent::gate::grants::Grant;
use crate::agent::turn::options::{self, NewChat};
use crate::base::error::{Error, Result};
use crate::features::chats::comparison::Comparison;
use crate::features::chats::export::{self, ChatExport, ExportFormat};
use crate::features::chats::paging::{self, Detail, MessagePage};
use crate::features::chats::queue::{self, QueuedMessage};
use crate::features::chats::{self, Chat, ChatPage, OwnedChat, Shelf, search};
use crate::features::workspaces::undone;
use crate::store::fulltext;

pub(super) fn routes() -> Routes {
    routes![list_chats, create_chat, open_chat, edit_chat, delete_chat, follow_chat, export_chat]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    /// Searches titles and messages, on both shelves.
    q: Option<String>,
    shelf: Option<Shelf>,
    after: Option<String>,
}

/// Your chats, 50 to a page: pinned ones first, then the newest.
#[utoipa::path(get, path = "/chats", params(ListQuery), responses((status = 200, body = ChatPage)))]
async fn list_chats(
    State(app): AppState,
    Caller(user): Caller,
    Query(query): Query<ListQuery>,
) -> Result<Json<ChatPage>> {
    let words = fulltext::Query::parse(&query.q.unwrap_or_default())?;
    let page = app.core.db.read(move |db| {
        let page = match words {
            Some(words) => search::search(db, &user.id, &words, query.after.as_deref()),
            None => {
                chats::list(db, &user.id, query.shelf.unwrap_or_default(), query.after.as_deref())
            }
        };
        approvals::mark_waiting(db, page?)
    });
    page.await.map(Json)
}

#[utoipa::path(post, path = "/chats", request_body = NewChat, responses((status = 201, body = Created)))]
async fn create_chat(
    State(app): AppState,
    Caller(user): Caller,
    Json(new): Json<NewChat>,
) -> Result<(StatusCode, Json<Created>)> {
    let chat = app.core.db.write(move |db| new.create(db, &user.id));
    Ok((StatusCode::CREATED, Json(Created { id: chat.await?.id().to_owned() })))
}

/// A chat as of `last_event`.
#[derive(Serialize, ToSchema)]
pub(super) struct ChatView {
    #[serde(flatten)]
    chat: Chat,
    #[serde(flatten)]
    page: MessagePage,
    /// Those that wait for an answer.
    approvals: Vec<Approval>,
    grants: Vec<Grant>,
    queue: Vec<QueuedMessage>,
    /// The replies whose changes to the workspace have been taken back.
    undone: Vec<i64>,
    /// Set while the last reply waits to be kept or not.
    comparison: Option<Comparison>,
}

impl ChatView {
    pub(super) fn load(db: &Connection, owned: &OwnedChat, detail: Detail) -> Result<Self> {
        let chat = Chat::load(db, owned)?;
        Ok(Self {
            page: paging::page(db, owned, chat.leaf, detail)?,
            approvals: approvals::pending(db, owned)?,
            grants: gate::granted(db, owned)?,
            queue: queue::list(db, owned)?,
            undone: undone::replies(db, owned)?,
            comparison: Comparison::open(db, owned)?,
            chat,
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct DetailQuery {
    /// 40 messages with no step `folded`, however large they are.
    whole: Option<bool>,
}

impl DetailQuery {
    pub(super) fn detail(&self) -> Detail {
        if self.whole == Some(true) { Detail::Whole } else { Detail::Light }
    }
}

/// The chat with the newest messages of the branch on show.
#[utoipa::path(get, path = "/chats/{id}", params(DetailQuery), responses((status = 200, body = ChatView)))]
async fn open_chat(
    State(app): AppState,
    chat: OwnedChat,
    Query(query): Query<DetailQuery>,
) -> Result<Json<ChatView>> {
    app.core.db.read(move |db| ChatView::load(db, &chat, query.detail())).await.map(Json)
}

/// A merge patch of `title`, `pinned`, `archived` and the fields of `ChatOptions`, side by side.
#[utoipa::path(patch, path = "/chats/{id}", request_body = Object, responses((status = 200, body = Chat)))]
async fn edit_chat(
    State(app): AppState,
    chat: OwnedChat,
    Json(patch): Json<Value>,
) -> Result<Json<Chat>> {
    app.turns
        .change(&chat, move |db, chat| {
            options::edit_chat(db, chat, &patch).map(|()| Event::Changed)
        })
        .await?;
    app.core.db.read(move |db| Chat::load(db, &chat)).await.map(Json)
}

/// Stops its turn and erases it with its workspace.
#[utoipa::path(delete, path = "/chats/{id}", responses((status = 204)))]
async fn delete_chat(State(app): AppState, chat: OwnedChat) -> Result<StatusCode> {
    app.turns.delete(&chat).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FollowQuery {
    /// As the `Last-Event-ID` header, which outranks it.
    after: Option<u64>,
}

/// Server-sent events, from now or after a given event. They can be resumed for a day.
#[utoipa::path(get, path = "/chats/{id}/events", params(FollowQuery),
    responses((status = 200, body = Event, content_type = "text/event-stream")))]
async fn follow_chat(
    State(app): AppState,
    chat: OwnedChat,
    headers: HeaderMap,
    Query(query): Query<FollowQuery>,
) -> Result<Response> {
    let resumed = headers.get("last-event-id").map(|value| {
        let number = value.to_str().ok().and_then(|text| text.parse().ok());
        number.ok_or_else(|| Error::invalid("Last-Event-ID must be the number of an event."))
    });
    let events = app.turns.follow(&chat, resumed.transpose()?.or(query.after)).await?;
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        // Tells nginx not to hold events back.
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, Body::from_stream(events.take_until(app.stopping.clone().cancelled_owned())))
        .into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ExportQuery {
    #[param(inline)]
    format: ExportFormat,
}

/// Markdown of the branch on show, or JSON of every branch.
#[utoipa::path(get, path = "/chats/{id}/export", params(ExportQuery),
    responses((status = 200, content((ChatExport = "application/json"), (String = "text/markdown")))))]
async fn export_chat(
    State(app): AppState,
    chat: OwnedChat,
    Query(query): Query<ExportQuery>,
) -> Result<Response> {
    let (media_type, extension) = match query.format {
        ExportFormat::Markdown => ("text/markdown; charset=utf-8", "md"),
        ExportFormat::Json => ("application/json", "json"),
    };
    let (title, file) = export::file(&app.core.db, chat, query.format).await?;
    let name = format!("{}.{extension}", if title.is_empty() { "chat" } else { &title });
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_DISPOSITION, disposition("attachment", &name)),
    ];
    Ok((headers, Body::from_stream(file)).into_response())
}
