//! MCP servers: the admin's side, and each person's own. No reply here holds a credential.

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use super::auth::{self, Admin, Caller};
use super::extract::{Json, Path};
use super::{App, AppState, Items, Routes};
use crate::base::error::{Error, Result};
use crate::exec::HostFolder;
use crate::features::accounts::User;
use crate::features::mcp::{
    self, Connection, LogLine, SecretChanges, Server, ServerForm, ServerReport, SignInAnswer,
    ToolChanges,
};
use crate::store::secrets::Secret;

pub(super) fn routes() -> Routes {
    routes![
        list_mcp_servers,
        create_mcp_server,
        import_mcp_servers,
        show_mcp_server,
        edit_mcp_server,
        delete_mcp_server,
        restart_mcp_server,
        edit_mcp_tools,
        read_mcp_log,
        list_host_folders,
        list_mcp_connections,
        enter_mcp_secrets,
        erase_mcp_connection,
        begin_mcp_sign_in,
        finish_mcp_sign_in,
        describe_mcp_client
    ]
}

#[utoipa::path(get, path = "/admin/mcp-servers", responses((status = 200, body = Items<ServerReport>)))]
async fn list_mcp_servers(State(app): AppState, _: Admin) -> Result<Json<Items<ServerReport>>> {
    Ok(Json(Items { items: app.core.mcp.reports().await? }))
}

/// Returns once the server is installed and its tools are listed. One that fails to start is saved
/// all the same, with a `problem`. It is open to admins only until it is shared.
#[utoipa::path(post, path = "/admin/mcp-servers", request_body = ServerForm, responses((status = 201, body = ServerReport)))]
async fn create_mcp_server(
    State(app): AppState,
    Admin(admin): Admin,
    Json(form): Json<ServerForm>,
) -> Result<(StatusCode, Json<ServerReport>)> {
    Ok((StatusCode::CREATED, Json(app.core.mcp.create(&admin, form).await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct McpPaste {
    /// `mcpServers` JSON, as a README gives it.
    text: Secret,
}

/// Adds all of the servers or none, and returns while they are being installed.
#[utoipa::path(post, path = "/admin/mcp-servers/import", request_body = McpPaste, responses((status = 202, body = Items<ServerReport>)))]
async fn import_mcp_servers(
    State(app): AppState,
    Admin(admin): Admin,
    Json(paste): Json<McpPaste>,
) -> Result<(StatusCode, Json<Items<ServerReport>>)> {
    let items = app.core.mcp.import(&admin, paste.text.expose()).await?;
    Ok((StatusCode::ACCEPTED, Json(Items { items })))
}

#[utoipa::path(get, path = "/admin/mcp-servers/{id}", responses((status = 200, body = ServerReport)))]
async fn show_mcp_server(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<Json<ServerReport>> {
    app.core.mcp.report(id).await.map(Json)
}

/// Ends the processes and connections that the change concerns.
#[utoipa::path(patch, path = "/admin/mcp-servers/{id}", request_body = ServerForm, responses((status = 200, body = ServerReport)))]
async fn edit_mcp_server(
    State(app): AppState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    Json(form): Json<ServerForm>,
) -> Result<Json<ServerReport>> {
    app.core.mcp.change(&admin, id, form).await.map(Json)
}

/// Also erases everyone's secrets and data for it.
#[utoipa::path(delete, path = "/admin/mcp-servers/{id}", responses((status = 204)))]
async fn delete_mcp_server(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    app.core.mcp.delete(id).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct McpRestart {
    /// Install its package again, at the newest version that its command allows.
    update: Option<bool>,
}

/// Starts it afresh for this admin, and lists its tools again.
#[utoipa::path(post, path = "/admin/mcp-servers/{id}/restart", request_body = McpRestart, responses((status = 200, body = ServerReport)))]
async fn restart_mcp_server(
    State(app): AppState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    Json(restart): Json<McpRestart>,
) -> Result<Json<ServerReport>> {
    app.core.mcp.check(&admin, &id, restart.update == Some(true)).await.map(Json)
}

#[utoipa::path(patch, path = "/admin/mcp-servers/{id}/tools", request_body = ToolChanges, responses((status = 200, body = ServerReport)))]
async fn edit_mcp_tools(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
    Json(changes): Json<ToolChanges>,
) -> Result<Json<ServerReport>> {
    app.core.mcp.change_tools(id, changes).await.map(Json)
}

/// The newest lines since the panel started, install progress included.
#[utoipa::path(get, path = "/admin/mcp-servers/{id}/log", responses((status = 200, body = Items<LogLine>)))]
async fn read_mcp_log(
    State(app): AppState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<Json<Items<LogLine>>> {
    Ok(Json(Items { items: app.core.mcp.log(id).await? }))
}

/// Those that the operator declared in execd's file.
#[utoipa::path(get, path = "/admin/host-folders", responses((status = 200, body = Items<HostFolder>)))]
async fn list_host_folders(State(app): AppState, _: Admin) -> Result<Json<Items<HostFolder>>> {
    Ok(Json(Items { items: app.core.sandboxes.host_folders().await? }))
}

/// The server that a route's `{id}` names, if the caller may use it.
struct Usable(Server, User);

impl FromRequestParts<Arc<App>> for Usable {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let found = auth::owned(parts, app, |db, user, id| Server::find_usable(db, &user.id, id));
        found.await.map(|(server, user)| Self(server, user))
    }
}

/// The servers that you may add to a chat.
#[utoipa::path(get, path = "/mcp-servers", responses((status = 200, body = Items<Connection>)))]
async fn list_mcp_connections(
    State(app): AppState,
    Caller(user): Caller,
) -> Result<Json<Items<Connection>>> {
    Ok(Json(Items { items: app.core.db.read(move |db| Connection::all(db, &user)).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct McpOwnSecrets {
    /// By name. `null` removes one; one that is not named stays.
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    secrets: SecretChanges,
}

#[utoipa::path(patch, path = "/mcp-servers/{id}/connection", request_body = McpOwnSecrets, responses((status = 200, body = Connection)))]
async fn enter_mcp_secrets(
    State(app): AppState,
    Usable(server, user): Usable,
    Json(own): Json<McpOwnSecrets>,
) -> Result<Json<Connection>> {
    app.core.mcp.enter_secrets(server, &user.id, own.secrets).await.map(Json)
}

/// Erases your secrets, your sign-in and what the server has stored for you.
#[utoipa::path(delete, path = "/mcp-servers/{id}/connection", responses((status = 204)))]
async fn erase_mcp_connection(
    State(app): AppState,
    Usable(server, user): Usable,
) -> Result<StatusCode> {
    app.core.mcp.disconnect(server, &user.id).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct McpSignInPage {
    url: String,
}

#[utoipa::path(post, path = "/mcp-servers/{id}/sign-in", responses((status = 200, body = McpSignInPage)))]
async fn begin_mcp_sign_in(
    State(app): AppState,
    Usable(server, user): Usable,
    headers: HeaderMap,
) -> Result<Json<McpSignInPage>> {
    let origin = || Url::parse(headers.get(header::ORIGIN)?.to_str().ok()?).ok();
    let site = app.public_url.clone().or_else(origin);
    let site = site.ok_or_else(|| Error::invalid("Sign in from a browser."))?;
    let url = app.core.mcp.begin_sign_in(server, &user.id, &site).await?;
    Ok(Json(McpSignInPage { url: url.into() }))
}

#[utoipa::path(post, path = "/mcp-sign-in", request_body = SignInAnswer, responses((status = 200, body = Connection)))]
async fn finish_mcp_sign_in(
    State(app): AppState,
    Caller(user): Caller,
    Json(answer): Json<SignInAnswer>,
) -> Result<Json<Connection>> {
    app.core.mcp.finish_sign_in(&user.id, answer).await.map(Json)
}

/// Bulkhead's OAuth client metadata document, which has no addresses unless `public_url` is set.
#[utoipa::path(get, path = "/mcp-client", responses((status = 200, body = Object)))]
async fn describe_mcp_client(State(app): AppState) -> Json<Value> {
    Json(mcp::client_document(app.public_url.as_ref()))
}
