//! What runs in a chat's computer, and ending it.

use axum::extract::State;
use axum::http::StatusCode;

use super::extract::{Json, Path};
use super::{App, AppState, Routes};
use crate::base::error::{Error, Result};
use crate::features::chats::OwnedChat;
use crate::features::computers::{ComputerState, Process, ProcessOutput, Why};
use crate::ops::computers::settle_and_announce;

pub(super) fn routes() -> Routes {
    routes![show_computer, end_computer, show_process, stop_process]
}

/// Asking neither starts a computer nor keeps it from idling.
#[utoipa::path(get, path = "/chats/{id}/computer", responses((status = 200, body = ComputerState)))]
async fn show_computer(State(app): AppState, chat: OwnedChat) -> Result<Json<ComputerState>> {
    match app.core.computers.find(&chat) {
        Some(computer) => computer.state().await.map(Json),
        None => Ok(Json(ComputerState::default())),
    }
}

/// Ends all of its processes, and empties its `/tmp`. The workspace stays.
#[utoipa::path(delete, path = "/chats/{id}/computer", responses((status = 204)))]
async fn end_computer(State(app): AppState, chat: OwnedChat) -> Result<StatusCode> {
    if let Some(computer) = app.core.computers.find(&chat) {
        computer.end(Why::Person).await;
        settle_and_announce(&app.core, &app.turns, &computer).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// The last few processes that have ended are still there.
#[utoipa::path(get, path = "/chats/{id}/computer/processes/{process}", responses((status = 200, body = ProcessOutput)))]
async fn show_process(
    State(app): AppState,
    chat: OwnedChat,
    Path((_id, process)): Path<(String, u64)>,
) -> Result<Json<ProcessOutput>> {
    Ok(Json(find(&app, &chat, process)?.output()))
}

/// Kills it, with all that it started.
#[utoipa::path(delete, path = "/chats/{id}/computer/processes/{process}", responses((status = 204)))]
async fn stop_process(
    State(app): AppState,
    chat: OwnedChat,
    Path((_id, process)): Path<(String, u64)>,
) -> Result<StatusCode> {
    find(&app, &chat, process)?.stop().await;
    Ok(StatusCode::NO_CONTENT)
}

fn find(app: &App, chat: &OwnedChat, id: u64) -> Result<Process> {
    app.core
        .computers
        .find(chat)
        .and_then(|it| it.process(id))
        .ok_or_else(|| Error::no_such("process"))
}
