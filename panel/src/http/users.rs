//! Admins' routes for users, groups and invitations.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::auth::Admin;
use super::extract::{Json, Path, Query};
use super::me::Issued;
use super::{App, AppState, Items, Routes};
use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::accounts::groups::{self, Group, GroupChange};
use crate::features::accounts::invitations::{self, Invitation, NewInvitation};
use crate::features::accounts::manage::{self, Account, AccountChange};
use crate::features::accounts::sso::config::Sso;
use crate::features::computers::Why;
use crate::features::projects::handover::{self, Handover};
use crate::features::schedules;
use crate::ops::account_deletion;
use crate::store::secrets::Secret;

pub(super) fn routes() -> Routes {
    routes![
        list_users,
        create_user,
        edit_user,
        delete_user,
        list_handovers,
        reset_user,
        list_groups,
        create_group,
        edit_group,
        delete_group,
        list_invitations,
        create_invitation,
        withdraw_invitation
    ]
}

#[utoipa::path(get, path = "/admin/users", responses((status = 200, body = Items<Account>)))]
async fn list_users(State(app): AppState, _: Admin) -> Result<Json<Items<Account>>> {
    Ok(Json(Items { items: app.core.db.read(manage::list).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewUser {
    username: String,
    /// Leave it out for someone who will use single sign-on, and name them by their email address.
    password: Option<Secret>,
    admin: Option<bool>,
    /// Group ids.
    groups: Option<Vec<String>>,
}

#[utoipa::path(post, path = "/admin/users", request_body = NewUser, responses((status = 201, body = Account)))]
async fn create_user(
    State(app): AppState,
    _: Admin,
    Json(NewUser { username, password, admin, groups }): Json<NewUser>,
) -> Result<(StatusCode, Json<Account>)> {
    let hash = match password {
        Some(password) => Some(app.core.accounts.hasher.hash_new(password).await?),
        None => None,
    };
    let account = app.core.db.write(move |db| {
        if hash.is_none() && Sso::find(db)?.is_none() {
            return Err(Error::invalid(
                "Give the user a password, or set up single sign-on first.",
            ));
        }
        let user = User::create(db, &username, hash.as_ref(), admin == Some(true))?;
        manage::change(db, &user.id, &AccountChange { groups, ..AccountChange::default() })
    });
    Ok((StatusCode::CREATED, Json(account.await?)))
}

/// Deactivating ends the user's logins, tokens, streams, turns and approvals.
#[utoipa::path(patch, path = "/admin/users/{id}", request_body = AccountChange, responses((status = 200, body = Account)))]
async fn edit_user(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
    Json(change): Json<AccountChange>,
) -> Result<Json<Account>> {
    change_account(&app, id, change).await.map(Json)
}

/// The user's projects that others are in, and who would get each if the user were deleted.
#[utoipa::path(get, path = "/admin/users/{id}/shared-projects", responses((status = 200, body = Items<Handover>)))]
async fn list_handovers(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<Json<Items<Handover>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| handover::planned(db, &id)).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DeletionQuery {
    /// Erase the projects that others are in too, instead of handing them over.
    erase_shared_projects: Option<bool>,
}

/// Erases the account with its chats, their workspaces and the projects that nobody else is in.
#[utoipa::path(delete, path = "/admin/users/{id}", params(DeletionQuery), responses((status = 204)))]
async fn delete_user(
    State(app): AppState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    Query(query): Query<DeletionQuery>,
) -> Result<StatusCode> {
    let deactivate = AccountChange { active: Some(false), ..AccountChange::default() };
    let account = change_account(&app, id, deactivate).await?;
    if query.erase_shared_projects != Some(true) {
        let owner = account.id.clone();
        app.core.db.write(move |db| handover::carry_out(db, &owner)).await?;
    }
    account_deletion::delete(&app.core.db, admin.id, account).await.map(|()| StatusCode::NO_CONTENT)
}

async fn change_account(app: &App, id: String, change: AccountChange) -> Result<Account> {
    let account = app.core.db.write(move |db| manage::change(db, &id, &change)).await?;
    if !account.active {
        app.recheck_streams();
        app.turns.stop_all(&account.id).await;
        app.core.computers.end_for_user(&account.id, Why::Changed).await;
    }
    Ok(account)
}

#[derive(Serialize, ToSchema)]
struct NewPassword {
    /// Shown this once.
    password: String,
}

/// Makes a new password the only way in: logins, tokens, two-step login and sign-on all end.
#[utoipa::path(post, path = "/admin/users/{id}/reset", responses((status = 200, body = NewPassword)))]
async fn reset_user(
    State(app): AppState,
    Admin(admin): Admin,
    Path(id): Path<String>,
) -> Result<Json<NewPassword>> {
    if id == admin.id {
        return Err(Error::Conflict("Change your own password in your account's settings.".into()));
    }
    let password = Secret::random();
    let hash = app.core.accounts.hasher.hash_new(password.clone()).await?;
    app.core
        .db
        .write(move |db| manage::reset(db, &id, &hash).and_then(|()| schedules::pause_all(db, &id)))
        .await?;
    app.recheck_streams();
    Ok(Json(NewPassword { password: password.expose().to_owned() }))
}

#[utoipa::path(get, path = "/admin/groups", responses((status = 200, body = Items<Group>)))]
async fn list_groups(State(app): AppState, _: Admin) -> Result<Json<Items<Group>>> {
    Ok(Json(Items { items: app.core.db.read(groups::list).await? }))
}

/// Its id can stand in any list of who may use something.
#[utoipa::path(post, path = "/admin/groups", request_body = GroupChange, responses((status = 201, body = Group)))]
async fn create_group(
    State(app): AppState,
    _: Admin,
    Json(new): Json<GroupChange>,
) -> Result<(StatusCode, Json<Group>)> {
    Ok((StatusCode::CREATED, Json(app.core.db.write(move |db| groups::create(db, &new)).await?)))
}

#[utoipa::path(patch, path = "/admin/groups/{id}", request_body = GroupChange, responses((status = 200, body = Group)))]
async fn edit_group(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
    Json(change): Json<GroupChange>,
) -> Result<Json<Group>> {
    app.core.db.write(move |db| groups::change(db, &id, &change)).await.map(Json)
}

#[utoipa::path(delete, path = "/admin/groups/{id}", responses((status = 204)))]
async fn delete_group(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    app.core.db.write(move |db| groups::delete(db, &id)).await.map(|()| StatusCode::NO_CONTENT)
}

#[utoipa::path(get, path = "/admin/invitations", responses((status = 200, body = Items<Invitation>)))]
async fn list_invitations(State(app): AppState, _: Admin) -> Result<Json<Items<Invitation>>> {
    Ok(Json(Items { items: app.core.db.read(invitations::list).await? }))
}

/// The link to hand over is `/join#TOKEN`. It works once, within seven days.
#[utoipa::path(post, path = "/admin/invitations", request_body = NewInvitation, responses((status = 201, body = Issued)))]
async fn create_invitation(
    State(app): AppState,
    Admin(admin): Admin,
    Json(new): Json<NewInvitation>,
) -> Result<(StatusCode, Json<Issued>)> {
    app.core.db.write(move |db| invitations::create(db, &admin, &new)).await.map(Issued::reply)
}

#[utoipa::path(delete, path = "/admin/invitations/{id}", responses((status = 204)))]
async fn withdraw_invitation(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    app.core.db.write(move |db| invitations::withdraw(db, &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
