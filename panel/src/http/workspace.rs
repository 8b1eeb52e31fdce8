//! Arranging a chat's files: folders, moves, copies and zip archives.

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::auth::Caller;
use super::download::{self, Binary};
use super::extract::{Json, Query};
use super::{App, AppState, Routes};
use crate::agent::events::Event;
use crate::base::error::{Error, Result};
use crate::features::chats::{Changes, OwnedChat};
use crate::features::projects::{Membership, documents};
use crate::features::workspaces::waiting::{self, Waiting};
use crate::features::workspaces::{Actor, Workspace, parse_path};

pub(super) fn routes() -> Routes {
    routes![make_folder, move_file, copy_file, extract_zip, download_zip, own_waits]
}

/// Tells the chat's other tabs of a person's change.
pub(super) async fn announce(
    app: &App,
    workspace: &Workspace,
    changes: Changes,
) -> Result<Json<Changes>> {
    let checkpoint = changes.after;
    app.turns.change(workspace.chat(), move |db, chat| Event::files(db, chat, checkpoint)).await?;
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FileCopy {
    /// The id of a chat of yours.
    chat: Option<String>,
    /// Or else of a project that you are in.
    project: Option<String>,
    from: String,
    to: String,
    /// As for an upload.
    batch: Option<String>,
}

/// Copies a file from another chat, or a project's document. It replaces any file at `to`.
#[utoipa::path(post, path = "/chats/{id}/workspace/copy", request_body = FileCopy, responses((status = 200, body = Changes)))]
async fn copy_file(
    State(app): AppState,
    workspace: Workspace,
    Json(FileCopy { chat, project, from, to, batch }): Json<FileCopy>,
) -> Result<Json<Changes>> {
    let (db, user) = (&app.core.db, workspace.chat().user_id().to_owned());
    let (workspace, to) = (workspace.in_batch(batch.as_deref())?, parse_path(&to)?);
    let changes = match (chat, project) {
        (Some(chat), None) => {
            let chat = db.read(move |db| OwnedChat::check(db, &user, &chat)).await?;
            let source = Workspace::new(db, &app.core.execd, &chat, Actor::Person);
            let file = source.open(&parse_path(&from)?, None, 0, None).await?;
            workspace.write(&to, None, file.contents).await?
        }
        (None, Some(project)) => {
            let member = db.read(move |db| Membership::check(db, &user, &project)).await?;
            let (_, contents) = documents::contents(db, member, from).await?;
            workspace.write(&to, None, contents).await?
        }
        _ => return Err(Error::invalid("Name either the `chat` or the `project` to copy from.")),
    };
    announce(&app, &workspace, changes).await
}

#[derive(Serialize, ToSchema)]
struct Extracted {
    changes: Changes,
    /// Links that lead outside the archive, and unusable names, which were left out.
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

/// What holds up your changes to files, and the opening of your documents.
#[utoipa::path(get, path = "/me/waiting", responses((status = 200, body = Waiting)))]
async fn own_waits(State(app): AppState, Caller(user): Caller) -> Result<Json<Waiting>> {
    waiting::of_user(&app.core.execd, user.id).await.map(Json)
}
