//! Projects, their documents and the people they are shared with.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::auth::{self, Caller};
use super::download::{self, Binary};
use super::extract::{Json, Path, Query, upload};
use super::{App, AppState, Items, Routes};
use crate::agent::gate::approvals;
use crate::base::error::{Error, Result};
use crate::features::chats::{self, ChatPage};
use crate::features::projects::archives::{self, UnpackedArchive};
use crate::features::projects::documents::{self, ProjectDocument};
use crate::features::projects::members::{self, ProjectMember};
use crate::features::projects::passages::{self, Passage};
use crate::features::projects::search::{self, IndexProgress};
use crate::features::projects::{
    self, Membership, Project, ProjectEdit, ProjectRole, ProjectSummary, Setup,
};

pub(super) fn routes() -> Routes {
    routes![
        list_projects,
        create_project,
        open_project,
        edit_project,
        delete_project,
        list_project_chats,
        get_project_document,
        put_project_document,
        delete_project_document,
        get_project_passage,
        put_project_archive,
        set_up_project,
        share_project,
        share_with_everyone,
        stop_sharing_with_everyone,
        remove_project_member
    ]
}

impl FromRequestParts<Arc<App>> for Membership {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        auth::owned(parts, app, |db, user, id| Self::check(db, &user.id, id)).await
    }
}

#[derive(Serialize, ToSchema)]
struct ProjectView {
    #[serde(flatten)]
    project: Project,
    setup: Setup,
    /// The same, less what is not open to you.
    your_setup: Setup,
    documents: Vec<ProjectDocument>,
    members: Vec<ProjectMember>,
    /// The names of your groups that it is shared with.
    your_groups: Vec<String>,
    max_document_bytes: usize,
    /// `null` if the site has no embedding model, and so searches by keywords alone.
    indexing: Option<IndexProgress>,
}

fn view(db: &Connection, member: &Membership) -> Result<Json<ProjectView>> {
    Ok(Json(ProjectView {
        project: Project::load(db, member)?,
        setup: Setup::load(db, member)?,
        your_setup: Setup::open_to(db, member)?,
        documents: documents::list(db, member)?,
        members: members::list(db, member)?,
        your_groups: members::groups_of(db, member)?,
        max_document_bytes: documents::MAX_DOCUMENT_BYTES,
        indexing: search::progress(db, member)?,
    }))
}

/// Yours, then those shared with you.
#[utoipa::path(get, path = "/projects", responses((status = 200, body = Items<ProjectSummary>)))]
async fn list_projects(
    State(app): AppState,
    Caller(user): Caller,
) -> Result<Json<Items<ProjectSummary>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| projects::list(db, &user.id)).await? }))
}

/// Needs a `name`. To chat in it, give its id as a chat's `project`.
#[utoipa::path(post, path = "/projects", request_body = ProjectEdit, responses((status = 201, body = ProjectView)))]
async fn create_project(
    State(app): AppState,
    Caller(user): Caller,
    Json(new): Json<ProjectEdit>,
) -> Result<(StatusCode, Json<ProjectView>)> {
    let created = app.core.db.write(move |db| view(db, &Project::create(db, &user.id, &new)?));
    Ok((StatusCode::CREATED, created.await?))
}

#[utoipa::path(get, path = "/projects/{id}", responses((status = 200, body = ProjectView)))]
async fn open_project(State(app): AppState, member: Membership) -> Result<Json<ProjectView>> {
    app.core.db.read(move |db| view(db, &member)).await
}

/// For editors.
#[utoipa::path(patch, path = "/projects/{id}", request_body = ProjectEdit, responses((status = 200, body = ProjectView)))]
async fn edit_project(
    State(app): AppState,
    member: Membership,
    Json(edit): Json<ProjectEdit>,
) -> Result<Json<ProjectView>> {
    app.core
        .db
        .write(move |db| Project::edit(db, &member, &edit).and_then(|()| view(db, &member)))
        .await
}

/// For editors. Replaces the whole setup.
#[utoipa::path(put, path = "/projects/{id}/setup", request_body = Setup, responses((status = 200, body = ProjectView)))]
async fn set_up_project(
    State(app): AppState,
    member: Membership,
    Json(setup): Json<Setup>,
) -> Result<Json<ProjectView>> {
    app.core.db.write(move |db| setup.save(db, &member).and_then(|()| view(db, &member))).await
}

/// For its owner. Everyone keeps their chats.
#[utoipa::path(delete, path = "/projects/{id}", responses((status = 204)))]
async fn delete_project(State(app): AppState, member: Membership) -> Result<StatusCode> {
    projects::deletion::delete(&app.core.db, member).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PageQuery {
    after: Option<String>,
}

/// Your own chats in it, 50 to a page. Nobody sees another's.
#[utoipa::path(get, path = "/projects/{id}/chats", params(PageQuery), responses((status = 200, body = ChatPage)))]
async fn list_project_chats(
    State(app): AppState,
    member: Membership,
    Query(PageQuery { after }): Query<PageQuery>,
) -> Result<Json<ChatPage>> {
    let page = app.core.db.read(move |db| {
        let page =
            chats::list_in_project(db, member.user_id(), member.project_id(), after.as_deref());
        approvals::mark_waiting(db, page?)
    });
    page.await.map(Json)
}

#[derive(Deserialize)]
struct DocumentPath {
    name: String,
}

/// The bytes as they were uploaded.
#[utoipa::path(get, path = "/projects/{id}/documents/{*name}",
    responses((status = 200, body = Binary, content_type = "*/*")))]
async fn get_project_document(
    State(app): AppState,
    member: Membership,
    Path(DocumentPath { name }): Path<DocumentPath>,
) -> Result<Response> {
    let headers = download::file_headers(&name, true);
    let (size, contents) = documents::contents(&app.core.db, member, name).await?;
    Ok((headers, [(header::CONTENT_LENGTH, size)], Body::from_stream(contents)).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PassageQuery {
    /// From 1.
    part: Option<usize>,
    /// Without `part`: the first passage of this page of a PDF.
    page: Option<usize>,
}

/// One passage of a document's text, as a reply cites it.
#[utoipa::path(get, path = "/projects/{id}/passages/{*name}", params(PassageQuery), responses((status = 200, body = Passage)))]
async fn get_project_passage(
    State(app): AppState,
    member: Membership,
    Path(DocumentPath { name }): Path<DocumentPath>,
    Query(PassageQuery { part, page }): Query<PassageQuery>,
) -> Result<Json<Passage>> {
    let passage = app.core.db.read(move |db| {
        let document = documents::find_alike(db, &member, &name)?;
        let document = document.ok_or_else(|| Error::no_such("document"))?;
        passages::find(db, &member, &document, part, page)?.ok_or_else(|| Error::no_such("passage"))
    });
    passage.await.map(Json)
}

/// For editors. Adds or replaces a document, and answers once it can be found by its words,
/// unless it is a scan that is still `reading`.
#[utoipa::path(put, path = "/projects/{id}/documents/{*name}",
    request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 200, body = ProjectDocument)))]
async fn put_project_document(
    State(app): AppState,
    member: Membership,
    Path(DocumentPath { name }): Path<DocumentPath>,
    body: Body,
) -> Result<Json<ProjectDocument>> {
    documents::put(&app.core.db, &app.core.execd, member, name, upload(body)).await.map(Json)
}

/// For editors. Unpacks a zip archive into the folder `name`, replacing documents of the same name.
#[utoipa::path(put, path = "/projects/{id}/archives/{*name}",
    request_body(content = Binary, content_type = "application/zip"),
    responses((status = 200, body = UnpackedArchive)))]
async fn put_project_archive(
    State(app): AppState,
    member: Membership,
    Path(DocumentPath { name }): Path<DocumentPath>,
    body: Body,
) -> Result<Json<UnpackedArchive>> {
    archives::unpack(&app.core.db, &app.core.execd, member, name, upload(body)).await.map(Json)
}

/// For editors. The name of a folder deletes all that is in it.
#[utoipa::path(delete, path = "/projects/{id}/documents/{*name}", responses((status = 204)))]
async fn delete_project_document(
    State(app): AppState,
    member: Membership,
    Path(DocumentPath { name }): Path<DocumentPath>,
) -> Result<StatusCode> {
    documents::delete(&app.core.db, member, name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ProjectShare {
    username: String,
    /// `viewer` or `editor`.
    role: ProjectRole,
}

/// For its owner. Adds a person or changes their role.
#[utoipa::path(post, path = "/projects/{id}/members", request_body = ProjectShare, responses((status = 200, body = ProjectView)))]
async fn share_project(
    State(app): AppState,
    member: Membership,
    Json(share): Json<ProjectShare>,
) -> Result<Json<ProjectView>> {
    let shared = app.core.db.write(move |db| {
        members::share(db, &member, &share.username, share.role)?;
        view(db, &member)
    });
    shared.await
}

/// For its owner. Makes every account a viewer.
#[utoipa::path(put, path = "/projects/{id}/everyone", responses((status = 204)))]
async fn share_with_everyone(State(app): AppState, owner: Membership) -> Result<StatusCode> {
    app.core.db.write(move |db| members::share_with_everyone(db, &owner, true)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// For its owner. Those who are named keep their roles.
#[utoipa::path(delete, path = "/projects/{id}/everyone", responses((status = 204)))]
async fn stop_sharing_with_everyone(State(app): AppState, owner: Membership) -> Result<StatusCode> {
    app.core.db.write(move |db| members::share_with_everyone(db, &owner, false)).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct MemberPath {
    user: String,
}

/// The owner removes a person, or a person leaves. It holds from their chats' next step.
#[utoipa::path(delete, path = "/projects/{id}/members/{user}", responses((status = 204)))]
async fn remove_project_member(
    State(app): AppState,
    member: Membership,
    Path(MemberPath { user }): Path<MemberPath>,
) -> Result<StatusCode> {
    app.core.db.write(move |db| members::remove(db, &member, &user)).await?;
    Ok(StatusCode::NO_CONTENT)
}
