//! Sharing a chat, and reading one that is shared.

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::auth::{self, Caller};
use super::download::{self, Binary};
use super::extract::{Json, Path, Query};
use super::files::FilePath;
use super::{App, AppState, Created, Items, Routes, ranges};
use crate::base::error::{Error, Result};
use crate::features::chats::OwnedChat;
use crate::features::shares::{
    self, Contents, Included, Reader, Share, ShareEdit, SharePage, SharedMessages,
};
use crate::features::workspaces::{Actor, Workspace, parse_path};
use crate::ops::shared_chats;

pub(super) fn routes() -> Routes {
    routes![
        list_shares_of_chat,
        share_chat,
        preview_share,
        list_shares,
        open_share,
        edit_share,
        withdraw_share,
        get_shared_file,
        get_shared_image,
        continue_share
    ]
}

impl FromRequestParts<Arc<App>> for Reader {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        auth::owned(parts, app, |db, user, id| Self::check(db, &user.id, id)).await
    }
}

#[utoipa::path(get, path = "/chats/{id}/shares", responses((status = 200, body = Items<Share>)))]
async fn list_shares_of_chat(State(app): AppState, chat: OwnedChat) -> Result<Json<Items<Share>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| shares::of_chat(db, &chat)).await? }))
}

/// What a share of the branch on show would hold.
#[utoipa::path(get, path = "/chats/{id}/shares/preview", responses((status = 200, body = Included)))]
async fn preview_share(State(app): AppState, workspace: Workspace) -> Result<Json<Included>> {
    Ok(Json(Contents::gather(&app.core.db, &workspace, None).await?.included()))
}

/// Needs `with`. Without a `message`, it shares the branch on show.
#[utoipa::path(post, path = "/chats/{id}/shares", request_body = ShareEdit, responses((status = 201, body = Created)))]
async fn share_chat(
    State(app): AppState,
    workspace: Workspace,
    Json(ShareEdit { with, message }): Json<ShareEdit>,
) -> Result<(StatusCode, Json<Created>)> {
    let (db, with) = (&app.core.db, with.unwrap_or_default());
    let contents = Contents::gather(db, &workspace, message).await?;
    let id = db.write(move |db| shares::create(db, workspace.chat(), &with, &contents)).await?;
    Ok((StatusCode::CREATED, Json(Created { id })))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    /// Those that you have shared instead.
    own: Option<bool>,
    after: Option<i64>,
}

/// The chats that others have shared with you, 50 to a page.
#[utoipa::path(get, path = "/shares", params(ListQuery), responses((status = 200, body = SharePage)))]
async fn list_shares(
    State(app): AppState,
    Caller(user): Caller,
    Query(ListQuery { own, after }): Query<ListQuery>,
) -> Result<Json<SharePage>> {
    app.core.db.read(move |db| shares::list(db, &user.id, own == Some(true), after)).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PageQuery {
    /// `earlier` of the page after.
    last: Option<i64>,
}

#[derive(Serialize, ToSchema)]
struct ShareView {
    #[serde(flatten)]
    share: Share,
    #[serde(flatten)]
    page: SharedMessages,
}

/// With up to 40 of its newest messages, as readers see them.
#[utoipa::path(get, path = "/shares/{id}", params(PageQuery), responses((status = 200, body = ShareView)))]
async fn open_share(
    State(app): AppState,
    reader: Reader,
    Query(PageQuery { last }): Query<PageQuery>,
) -> Result<Json<ShareView>> {
    let view = app.core.db.read(move |db| {
        Ok(ShareView { share: Share::load(db, &reader)?, page: reader.page(db, last)? })
    });
    view.await.map(Json)
}

/// For its owner. A `message` updates it, with the chat's title and the files.
#[utoipa::path(patch, path = "/shares/{id}", request_body = ShareEdit, responses((status = 200, body = Share)))]
async fn edit_share(
    State(app): AppState,
    owner: Reader,
    Json(ShareEdit { with, message }): Json<ShareEdit>,
) -> Result<Json<Share>> {
    let db = &app.core.db;
    let workspace = Workspace::new(db, &app.core.execd, owner.own_chat()?, Actor::Person);
    let contents = match message {
        Some(_) => Some(Contents::gather(db, &workspace, message).await?),
        None => None,
    };
    let edited = db.write(move |db| {
        shares::edit(db, &owner, with.as_deref(), contents.as_ref())?;
        Share::load(db, &owner)
    });
    edited.await.map(Json)
}

/// For its owner. Readers keep the chats that they have made from it.
#[utoipa::path(delete, path = "/shares/{id}", responses((status = 204)))]
async fn withdraw_share(State(app): AppState, owner: Reader) -> Result<StatusCode> {
    app.core.db.write(move |db| shares::delete(db, &owner)).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    /// The version that this reply links to, and not the newest that is shared.
    message: Option<i64>,
    /// Saves even an image instead of showing it.
    download: Option<bool>,
}

/// A file that one of its replies links to. Takes a `Range`.
#[utoipa::path(get, path = "/shares/{id}/files/{*path}", params(FileQuery),
    responses((status = 200, body = Binary, content_type = "application/octet-stream")))]
async fn get_shared_file(
    State(app): AppState,
    reader: Reader,
    Path(file): Path<FilePath>,
    Query(query): Query<FileQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    let (path, range) = (parse_path(&file.path)?, download::requested_range(&headers));
    let wanted = (path.as_str(), query.message);
    let opened = reader.open(&app.core.db, &app.core.execd, wanted, range.unwrap_or_default());
    let kind = download::file_headers(path.name(), query.download == Some(true));
    Ok(ranges::send(opened.await?, range, kind))
}

#[utoipa::path(get, path = "/shares/{id}/images/{image}", responses((status = 200, body = Binary, content_type = "image/*")))]
async fn get_shared_image(
    State(app): AppState,
    reader: Reader,
    Path((_id, image)): Path<(String, String)>,
) -> Result<Response> {
    let image = app.core.db.read(move |db| reader.image(db, &image)).await?;
    Ok(([(header::CONTENT_TYPE, image.media_type)], image.data).into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Continuation {
    /// `provider/model`.
    model: String,
}

/// Makes a chat of your own with its messages and files.
#[utoipa::path(post, path = "/shares/{id}/continue", request_body = Continuation, responses((status = 201, body = Created)))]
async fn continue_share(
    State(app): AppState,
    reader: Reader,
    Json(Continuation { model }): Json<Continuation>,
) -> Result<(StatusCode, Json<Created>)> {
    let chat = shared_chats::take_over(&app.core, &app.turns, reader, model).await?;
    Ok((StatusCode::CREATED, Json(Created { id: chat.id().to_owned() })))
}
