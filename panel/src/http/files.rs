//! The contents of a chat's files: raw, and as text for the editor.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::download::{self, Binary};
use super::extract::{Json, Path, Query, upload};
use super::workspace::announce;
use super::{AppState, Routes, ranges};
use crate::base::error::{Error, Result};
use crate::features::chats::Changes;
use crate::features::workspaces::{
    FileListing, MAX_TEXT_BYTES, Workspace, check_text_size, parse_path,
};

pub(super) fn routes() -> Routes {
    // Twice the limit on text leaves room for JSON's escapes.
    routes![open_text, save_text].with_bodies_up_to(2 * MAX_TEXT_BYTES).merge(routes![
        list_files,
        get_file,
        put_file,
        delete_file
    ])
}

#[derive(Deserialize)]
pub(super) struct FilePath {
    pub path: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    /// The folder; the top if absent.
    path: Option<String>,
    recursive: Option<bool>,
    after: Option<String>,
}

/// 1,000 entries to a page.
#[utoipa::path(get, path = "/chats/{id}/files", params(ListQuery), responses((status = 200, body = FileListing)))]
async fn list_files(
    workspace: Workspace,
    Query(query): Query<ListQuery>,
) -> Result<Json<FileListing>> {
    let path = parse_path(&query.path.unwrap_or_default())?;
    workspace
        .list(&path, query.recursive == Some(true), query.after.unwrap_or_default())
        .await
        .map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct AsOf {
    /// The file as it was at this checkpoint.
    pub checkpoint: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReadQuery {
    /// The file as it was at this checkpoint.
    checkpoint: Option<u64>,
    /// Gives the file as it is if the checkpoint did not have it, or is no longer stored and the
    /// file has not changed since.
    or_current: Option<bool>,
    /// Saves even an image instead of showing it.
    download: Option<bool>,
}

/// The bytes as stored. Takes a `Range`; the `ETag` is the file's version.
#[utoipa::path(get, path = "/chats/{id}/files/{*path}", params(ReadQuery),
    responses((status = 200, body = Binary, content_type = "*/*"),
        (status = 206, body = Binary, content_type = "*/*")))]
async fn get_file(
    workspace: Workspace,
    Path(file): Path<FilePath>,
    Query(query): Query<ReadQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    let (path, range) = (parse_path(&file.path)?, download::requested_range(&headers));
    let (offset, length) = range.unwrap_or_default();
    let opened = workspace.open(&path, query.checkpoint, offset, length).await;
    let is_as_now = match (&opened, query.checkpoint.filter(|_| query.or_current == Some(true))) {
        (Err(Error::NotFound(_)), Some(_)) => true,
        (Err(Error::Conflict(_)), Some(then)) => !workspace.may_have_changed(&path, then).await?,
        _ => false,
    };
    let opened =
        if is_as_now { workspace.open(&path, None, offset, length).await? } else { opened? };
    let kind = download::file_headers(path.name(), query.download == Some(true));
    Ok(ranges::send(opened, range, kind))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WriteQuery {
    /// Any name. Uploads that follow each other under one name are one step in the history.
    batch: Option<String>,
}

/// Creates or replaces a file, all or nothing. With `If-Match`, 409 if it has changed.
#[utoipa::path(put, path = "/chats/{id}/files/{*path}", params(WriteQuery),
    request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 200, body = Changes)))]
async fn put_file(
    State(app): AppState,
    workspace: Workspace,
    Path(file): Path<FilePath>,
    Query(query): Query<WriteQuery>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Changes>> {
    let workspace = workspace.in_batch(query.batch.as_deref())?;
    let version = headers
        .get(header::IF_MATCH)
        .map(|tag| String::from_utf8_lossy(tag.as_bytes()).trim_matches('"').to_owned());
    let changes = workspace.write(&parse_path(&file.path)?, version, upload(body)).await?;
    announce(&app, &workspace, changes).await
}

/// Deletes a file, or a folder with its contents.
#[utoipa::path(delete, path = "/chats/{id}/files/{*path}", responses((status = 200, body = Changes)))]
async fn delete_file(
    State(app): AppState,
    workspace: Workspace,
    Path(file): Path<FilePath>,
) -> Result<Json<Changes>> {
    let changes = workspace.delete(&parse_path(&file.path)?).await?;
    announce(&app, &workspace, changes).await
}

#[derive(Serialize, ToSchema)]
struct FileText {
    text: String,
    encoding: &'static str,
    version: String,
}

/// A file of up to 8 MiB decoded, whatever its encoding. 400 if it is not text.
#[utoipa::path(get, path = "/chats/{id}/text/{*path}", params(AsOf), responses((status = 200, body = FileText)))]
async fn open_text(
    workspace: Workspace,
    Path(file): Path<FilePath>,
    Query(query): Query<AsOf>,
) -> Result<Json<FileText>> {
    let opened = workspace.open_text(&parse_path(&file.path)?, query.checkpoint).await?;
    Ok(Json(FileText {
        encoding: opened.file.encoding.name(),
        text: opened.file.content,
        version: opened.version,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TextEdit {
    text: String,
    /// The version that was opened; absent to overwrite whatever is there, or to make the file.
    version: Option<String>,
}

/// Saves text in the file's own encoding and line ends. 409 if the file has changed.
#[utoipa::path(put, path = "/chats/{id}/text/{*path}", request_body = TextEdit, responses((status = 200, body = Changes)))]
async fn save_text(
    State(app): AppState,
    workspace: Workspace,
    Path(file): Path<FilePath>,
    Json(edit): Json<TextEdit>,
) -> Result<Json<Changes>> {
    let path = parse_path(&file.path)?;
    check_text_size(&path, edit.text.len() as u64)?;
    let changes = match workspace.open_text(&path, None).await {
        Err(Error::NotFound(_)) if edit.version.is_none() => {
            workspace.write_bytes(&path, None, edit.text.into()).await?
        }
        opened => {
            let mut opened = opened?;
            opened.version = edit.version.unwrap_or(opened.version);
            workspace.save_text(&path, opened, edit.text).await?
        }
    };
    announce(&app, &workspace, changes).await
}
