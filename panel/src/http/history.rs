//! The past of a chat's files: steps, diffs, undo, and the room that earlier versions take.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::auth::Caller;
use super::extract::{Json, Query};
use super::workspace::announce;
use super::{AppState, Items, Routes};
use crate::base::error::{Error, Result};
use crate::features::chats::Changes;
use crate::features::workspaces::history::Step;
use crate::features::workspaces::storage::{self, Storage};
use crate::features::workspaces::{Age, Diff, Workspace, parse_path};

pub(super) fn routes() -> Routes {
    routes![
        list_steps,
        compare_checkpoints,
        diff_file,
        age_of_file,
        undo,
        revert,
        free_versions,
        own_storage
    ]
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
    workspace: Workspace,
    Query(query): Query<HistoryQuery>,
) -> Result<Json<Items<Step>>> {
    Ok(Json(Items { items: workspace.history(query.before).await? }))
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
    workspace.compare(std::slice::from_ref(&(between.before..between.after)), false).await.map(Json)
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
    /// The newest checkpoint that you know of. 409 if the workspace has changed since.
    only_at: Option<u64>,
}

/// Makes the whole workspace what it was before a step. The reply's `before` undoes this in turn.
#[utoipa::path(post, path = "/chats/{id}/undo", request_body = Undo, responses((status = 200, body = Changes)))]
async fn undo(
    State(app): AppState,
    workspace: Workspace,
    Json(undo): Json<Undo>,
) -> Result<Json<Changes>> {
    let changes = workspace.restore(undo.step, undo.only_at).await?;
    announce(&app, &workspace, changes).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Revert {
    /// A reply. Give this or `step`.
    message: Option<i64>,
    /// A tool result's `step`, or a change's `before`: the step that began at that checkpoint.
    step: Option<u64>,
    /// With `message`: makes its changes again.
    #[serde(default)]
    redo: bool,
}

/// Takes back only the paths that a reply or a step changed. 409, naming them, if any changed since.
#[utoipa::path(post, path = "/chats/{id}/revert", request_body = Revert, responses((status = 200, body = Changes)))]
async fn revert(
    State(app): AppState,
    workspace: Workspace,
    Json(revert): Json<Revert>,
) -> Result<Json<Changes>> {
    app.core.computers.settle(workspace.chat()).await;
    let changes = match (revert.message, revert.step, revert.redo) {
        (Some(reply), None, redo) => workspace.revert_reply(reply, redo).await?,
        (None, Some(step), false) => workspace.revert_step(step).await?,
        _ => {
            return Err(Error::invalid(
                "Name either a `message` or a `step`. Only a message can be redone.",
            ));
        }
    };
    announce(&app, &workspace, changes).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AgeQuery {
    path: String,
    checkpoint: u64,
}

/// How a file as it was at a checkpoint compares with the file as it is.
#[utoipa::path(get, path = "/chats/{id}/workspace/age", params(AgeQuery), responses((status = 200, body = Age)))]
async fn age_of_file(workspace: Workspace, Query(file): Query<AgeQuery>) -> Result<Json<Age>> {
    workspace.age(&parse_path(&file.path)?, file.checkpoint).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FreeVersions {
    /// Every checkpoint older than this one goes.
    before: u64,
}

/// Erases earlier versions of the files for good. The files as they are stay.
#[utoipa::path(post, path = "/chats/{id}/workspace/free", request_body = FreeVersions, responses((status = 204)))]
async fn free_versions(
    State(app): AppState,
    workspace: Workspace,
    Json(free): Json<FreeVersions>,
) -> Result<StatusCode> {
    app.turns.require_idle(workspace.chat()).await?;
    workspace.free(free.before).await.map(|()| StatusCode::NO_CONTENT)
}

/// How much of your disk quota each of your chats takes.
#[utoipa::path(get, path = "/me/storage", responses((status = 200, body = Storage)))]
async fn own_storage(State(app): AppState, Caller(user): Caller) -> Result<Json<Storage>> {
    storage::of_user(&app.core.db, &app.core.execd, user.id).await.map(Json)
}
