//! Arranging a chat's files, and their history: steps, diffs and undo.

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::download::{self, Binary};
use super::extract::{Json, Query};
use super::{App, AppState, Items, Routes};
use crate::agent::events::Event;
use crate::base::error::Result;
use crate::features::chats::{Changes, OwnedChat};
use crate::features::workspaces::history::{self, Step};
use crate::features::workspaces::{Diff, Workspace, parse_path};

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(make_folder))
        .routes(routes!(move_file))
        .routes(routes!(extract_zip))
        .routes(routes!(download_zip))
        .routes(routes!(list_steps))
        .routes(routes!(compare_checkpoints))
        .routes(routes!(diff_file))
        .routes(routes!(undo))
}

/// Tells the chat's other tabs of a person's change.
pub(super) async fn announce(
    app: &App,
    workspace: &Workspace,
    changes: Changes,
) -> Result<Json<Changes>> {
    let checkpoint = changes.after;
    app.turns.change(workspace.chat(), move |_, _| Ok(Event::Files { checkpoint })).await?;
    Ok(Json(changes))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewFolder {
    path: String,
}

#[utoipa::path(post, path = "/chats/{id}/workspace/folders", request_body = NewFolder, responses((status = 200, body = Changes)))]
async fn make_folder(
    State(app): AppState,
    workspace: Workspace,
    Json(folder): Json<NewFolder>,
) -> Result<Json<Changes>> {
    let changes = workspace.make_folder(&parse_path(&folder.path)?).await?;
    announce(&app, &workspace, changes).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FromTo {
    from: String,
    to: String,
}

/// Renames or moves a file or folder. 409 if something is already at `to`.
#[utoipa::path(post, path = "/chats/{id}/workspace/move", request_body = FromTo, responses((status = 200, body = Changes)))]
async fn move_file(
    State(app): AppState,
    workspace: Workspace,
    Json(paths): Json<FromTo>,
) -> Result<Json<Changes>> {
    let changes = workspace.rename(&parse_path(&paths.from)?, &parse_path(&paths.to)?).await?;
    announce(&app, &workspace, changes).await
}

#[derive(Serialize, ToSchema)]
struct Extracted {
    changes: Changes,
    /// Links and unusable names, which were left out.
    skipped: Vec<String>,
}

/// Unpacks the zip archive at `from` into the folder `to`.
#[utoipa::path(post, path = "/chats/{id}/workspace/extract", request_body = FromTo, responses((status = 200, body = Extracted)))]
async fn extract_zip(
    State(app): AppState,
    workspace: Workspace,
    Json(paths): Json<FromTo>,
) -> Result<Json<Extracted>> {
    let (changes, skipped) =
        workspace.extract(&parse_path(&paths.from)?, &parse_path(&paths.to)?).await?;
    Ok(Json(Extracted { changes: announce(&app, &workspace, changes).await?.0, skipped }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ZipQuery {
    /// The folder; the whole workspace if absent.
    path: Option<String>,
}

#[utoipa::path(get, path = "/chats/{id}/workspace/zip", params(ZipQuery),
    responses((status = 200, body = Binary, content_type = "application/zip")))]
async fn download_zip(workspace: Workspace, Query(query): Query<ZipQuery>) -> Result<Response> {
    let path = parse_path(&query.path.unwrap_or_default())?;
    let name = format!("{}.zip", if path.is_top() { "workspace" } else { path.name() });
    Ok((download::file_headers(&name, true), Body::from_stream(workspace.zip(&path).await?))
        .into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct HistoryQuery {
    /// The id of the last step of the page before.
    before: Option<i64>,
}

/// 50 steps, newest first.
#[utoipa::path(get, path = "/chats/{id}/workspace/history", params(HistoryQuery), responses((status = 200, body = Items<Step>)))]
async fn list_steps(
    State(app): AppState,
    chat: OwnedChat,
    Query(query): Query<HistoryQuery>,
) -> Result<Json<Items<Step>>> {
    Ok(Json(Items {
        items: app.core.db.read(move |db| history::list(db, &chat, query.before)).await?,
    }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Between {
    before: u64,
    after: u64,
}

/// The files that differ between two checkpoints. 409 if one has been evicted.
#[utoipa::path(get, path = "/chats/{id}/workspace/changes", params(Between), responses((status = 200, body = Changes)))]
async fn compare_checkpoints(
    workspace: Workspace,
    Query(between): Query<Between>,
) -> Result<Json<Changes>> {
    workspace.compare(between.before, between.after).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DiffQuery {
    path: String,
}

#[utoipa::path(get, path = "/chats/{id}/workspace/diff", params(Between, DiffQuery), responses((status = 200, body = Diff)))]
async fn diff_file(
    workspace: Workspace,
    Query(between): Query<Between>,
    Query(file): Query<DiffQuery>,
) -> Result<Json<Diff>> {
    workspace.diff(&parse_path(&file.path)?, between.before, between.after).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Undo {
    /// A tool result's `step`, or any other checkpoint: a change's `before`, a message's own.
    step: u64,
}

/// Makes the workspace what it was before a step. The reply's `before` undoes this in turn.
#[utoipa::path(post, path = "/chats/{id}/undo", request_body = Undo, responses((status = 200, body = Changes)))]
async fn undo(
    State(app): AppState,
    workspace: Workspace,
    Json(undo): Json<Undo>,
) -> Result<Json<Changes>> {
    let changes = workspace.restore(undo.step).await?;
    announce(&app, &workspace, changes).await
}
