//! A person's scheduled tasks.

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;

use super::auth::{self, BrowserLogin, Caller};
use super::extract::Json;
use super::{App, AppState, Created, Items, Routes};
use crate::base::error::{Error, Result};
use crate::features::schedules::{self, OwnedSchedule, Schedule, Task};
use crate::ops::scheduling;

pub(super) fn routes() -> Routes {
    routes![list_schedules, create_schedule, replace_schedule, delete_schedule, run_schedule]
}

impl FromRequestParts<Arc<App>> for OwnedSchedule {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        auth::owned(parts, app, |db, user, id| Self::check(db, &user.id, id)).await
    }
}

#[utoipa::path(get, path = "/schedules", responses((status = 200, body = Items<Schedule>)))]
async fn list_schedules(
    State(app): AppState,
    Caller(user): Caller,
) -> Result<Json<Items<Schedule>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| schedules::list(db, &user.id)).await? }))
}

/// Takes a login and no token, since a task would outlive the token.
#[utoipa::path(post, path = "/schedules", request_body = Task, responses((status = 201, body = Schedule)))]
async fn create_schedule(
    State(app): AppState,
    BrowserLogin { user, .. }: BrowserLogin,
    Json(task): Json<Task>,
) -> Result<(StatusCode, Json<Schedule>)> {
    let created = app.core.db.write(move |db| scheduling::create(db, &user.id, task));
    Ok((StatusCode::CREATED, Json(created.await?)))
}

/// Takes a login and no token.
#[utoipa::path(put, path = "/schedules/{id}", request_body = Task, responses((status = 200, body = Schedule)))]
async fn replace_schedule(
    State(app): AppState,
    schedule: OwnedSchedule,
    _: BrowserLogin,
    Json(task): Json<Task>,
) -> Result<Json<Schedule>> {
    app.core.db.write(move |db| scheduling::replace(db, &schedule, task)).await.map(Json)
}

/// The chats of its runs stay.
#[utoipa::path(delete, path = "/schedules/{id}", responses((status = 204)))]
async fn delete_schedule(State(app): AppState, schedule: OwnedSchedule) -> Result<StatusCode> {
    app.core.db.write(move |db| schedule.delete(db)).await.map(|()| StatusCode::NO_CONTENT)
}

/// Starts a run now, and gives its chat. 409 while the run before has not ended.
#[utoipa::path(post, path = "/schedules/{id}/run", responses((status = 201, body = Created)))]
async fn run_schedule(
    State(app): AppState,
    schedule: OwnedSchedule,
) -> Result<(StatusCode, Json<Created>)> {
    let chat = scheduling::start_now(&app.core.db, &app.turns, schedule).await?;
    Ok((StatusCode::CREATED, Json(Created { id: chat.id().to_owned() })))
}
