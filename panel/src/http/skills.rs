//! Skills: which ones a person has, and how admins keep them.

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::auth::{Admin, Caller};
use super::download::{self, Binary};
use super::extract::upload;
use super::extract::{Json, Path, Query};
use super::{AppState, Items, Routes};
use crate::base::error::Result;
use crate::base::{chunks, cpu};
use crate::features::accounts::User;
use crate::features::core::Core;
use crate::features::skills::import::{self, Candidate, Choices, Plan};
use crate::features::skills::sandbox::{self, Needs};
use crate::features::skills::store::{self, Skill, SkillEntry};
use crate::features::skills::{self, UsableSkill, archive};
use crate::features::workspaces::parse_path;
use crate::store::settings::{Capability, Settings};

pub(super) fn routes() -> Routes {
    routes![
        list_own_skills,
        list_skills,
        import_skills,
        get_skill,
        share_skill,
        delete_skill,
        plan_skill_import,
        list_skill_needs,
        export_skill,
        open_skill_text,
        put_skill_file,
        delete_skill_file
    ]
}

#[derive(Serialize, ToSchema)]
struct SkillSummary {
    name: String,
    description: String,
}

/// The skills that the caller's chats can use.
#[utoipa::path(get, path = "/skills", responses((status = 200, body = Items<SkillSummary>)))]
async fn list_own_skills(
    State(app): AppState,
    Caller(user): Caller,
) -> Result<Json<Items<SkillSummary>>> {
    let skills =
        app.core.db.read(move |db| match user.may_use(Capability::Skills, &Settings::load(db)?) {
            Ok(()) => UsableSkill::all(db, &user),
            Err(_) => Ok(Vec::new()),
        });
    let summary = |skill: UsableSkill| SkillSummary {
        name: skill.name().into(),
        description: skill.description().into(),
    };
    Ok(Json(Items { items: skills.await?.into_iter().map(summary).collect() }))
}

#[utoipa::path(get, path = "/admin/skills", responses((status = 200, body = Items<Skill>)))]
async fn list_skills(State(app): AppState, _: Admin) -> Result<Json<Items<Skill>>> {
    Ok(Json(Items { items: app.core.db.read(store::list).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImportQuery {
    /// Replaces the files of every skill that has one of the names, instead of answering 409.
    replace: Option<bool>,
    /// Replaces only these skills, whose names are separated by commas.
    replace_only: Option<String>,
    /// Leaves these skills as they are.
    keep: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ImportedSkills {
    items: Vec<Skill>,
    /// Links and unusable names, which were left out.
    skipped: Vec<String>,
}

/// Adds every skill of a zip archive, or one from a bare `SKILL.md`; all or none.
/// A new skill is open to the caller alone until it is shared.
#[utoipa::path(post, path = "/admin/skills", params(ImportQuery),
    request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 200, body = ImportedSkills)))]
async fn import_skills(
    State(app): AppState,
    Admin(admin): Admin,
    Query(query): Query<ImportQuery>,
    body: Body,
) -> Result<Json<ImportedSkills>> {
    let (candidates, skipped) = receive_skills(&app.core, &admin, body).await?;
    let names =
        |list: Option<String>| list.unwrap_or_default().split(',').map(str::to_owned).collect();
    let choices = Choices {
        replace_all: query.replace == Some(true),
        replace: names(query.replace_only),
        keep: names(query.keep),
    };
    let add = import::add(&app.core.db, admin, candidates, choices);
    Ok(Json(ImportedSkills { items: add.await?, skipped }))
}

/// Says what importing these bytes would add, and which skills it could replace. Nothing changes.
#[utoipa::path(post, path = "/admin/skills/plan",
    request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 200, body = Plan)))]
async fn plan_skill_import(
    State(app): AppState,
    Admin(admin): Admin,
    body: Body,
) -> Result<Json<Plan>> {
    let (candidates, _) = receive_skills(&app.core, &admin, body).await?;
    app.core.db.read(move |db| import::plan(db, &candidates)).await.map(Json)
}

/// Also returns the names that were left out.
async fn receive_skills(
    core: &Core,
    admin: &User,
    body: Body,
) -> Result<(Vec<Candidate>, Vec<String>)> {
    let unpacked = archive::unpack(&core.execd, admin, receive(body).await?.into()).await?;
    let candidates = cpu::run(move || import::candidates(unpacked.folders));
    Ok((candidates.await??, unpacked.skipped))
}

/// The Python packages that its scripts need and the site's environment lacks.
#[utoipa::path(get, path = "/admin/skills/{id}/needs", responses((status = 200, body = Needs)))]
async fn list_skill_needs(
    State(app): AppState,
    Admin(admin): Admin,
    Path(id): Path<String>,
) -> Result<Json<Needs>> {
    sandbox::needs(&app.core.db, &app.core.execd, &admin, id).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct SkillDetail {
    skill: Skill,
    files: Vec<SkillEntry>,
}

#[utoipa::path(get, path = "/admin/skills/{id}", responses((status = 200, body = SkillDetail)))]
async fn get_skill(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<Json<SkillDetail>> {
    let detail = app.core.db.read(move |db| {
        Ok(SkillDetail { skill: store::find(db, &id)?, files: store::entries(db, &id)? })
    });
    detail.await.map(Json)
}

/// A merge patch of its `sharing`.
#[utoipa::path(patch, path = "/admin/skills/{id}", request_body = Object, responses((status = 200, body = Skill)))]
async fn share_skill(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
    Json(patch): Json<Value>,
) -> Result<Json<Skill>> {
    app.core.db.write(move |db| store::share(db, &id, &patch)).await.map(Json)
}

/// Deleting an edited copy of a shipped skill brings the original back.
#[utoipa::path(delete, path = "/admin/skills/{id}", responses((status = 204)))]
async fn delete_skill(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    store::delete(&app.core.db, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(get, path = "/admin/skills/{id}/zip", responses((status = 200, body = Binary, content_type = "application/zip")))]
async fn export_skill(State(app): AppState, _: Admin, Path(id): Path<String>) -> Result<Response> {
    let packed = app.core.db.read(move |db| {
        let skill = store::find(db, &id)?;
        Ok((
            download::file_headers(&format!("{}.zip", skill.name), true),
            archive::pack(db, &skill)?,
        ))
    });
    Ok(packed.await?.into_response())
}

#[derive(Serialize, ToSchema)]
struct SkillText {
    text: String,
}

/// 400 if the file is not text.
#[utoipa::path(get, path = "/admin/skills/{id}/text/{*path}", responses((status = 200, body = SkillText)))]
async fn open_skill_text(
    State(app): AppState,
    _: Admin,
    Path((id, path)): Path<(String, String)>,
) -> Result<Json<SkillText>> {
    Ok(Json(SkillText {
        text: app.core.db.read(move |db| store::read_text(db, &id, &path)).await?,
    }))
}

/// Creates or replaces a file. `SKILL.md` also sets the skill's name and description.
#[utoipa::path(put, path = "/admin/skills/{id}/files/{*path}",
    request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 200, body = Skill)))]
async fn put_skill_file(
    State(app): AppState,
    _: Admin,
    Path((id, path)): Path<(String, String)>,
    body: Body,
) -> Result<Json<Skill>> {
    store::write_file(&app.core.db, id, parse_path(&path)?, receive(body).await?.into())
        .await
        .map(Json)
}

#[utoipa::path(delete, path = "/admin/skills/{id}/files/{*path}", responses((status = 200, body = Skill)))]
async fn delete_skill_file(
    State(app): AppState,
    _: Admin,
    Path((id, path)): Path<(String, String)>,
) -> Result<Json<Skill>> {
    store::delete_file(&app.core.db, id, path).await.map(Json)
}

async fn receive(body: Body) -> Result<Vec<u8>> {
    chunks::collect_up_to(upload(body), skills::MAX_BYTES, skills::too_large).await
}
