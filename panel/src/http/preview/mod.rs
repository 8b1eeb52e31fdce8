//! Opening and closing previews. `site` answers the requests that their pages make.

mod files;
mod headers;
mod passing;
mod port;
mod reporter;
mod site;

use std::num::NonZeroU16;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use bulkhead_proto::Id;
use serde::{Deserialize, Serialize};
pub(super) use site::divert;
use url::Url;
use utoipa::ToSchema;

use super::extract::{Json, Path};
use super::{App, AppState, Routes};
use crate::base::error::{Error, Result};
use crate::features::chats::OwnedChat;
use crate::features::live_access::{LiveAccess, RECHECK};
use crate::features::previews::{Preview, Source, Viewer};
use crate::features::workspaces::parse_path;
use crate::store::settings::Capability;

pub(super) fn routes() -> Routes {
    routes![open_preview, close_preview, preview_frame]
}

#[derive(Deserialize)]
struct ViewerId {
    viewer: String,
}

/// Either `page` or `port`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PreviewRequest {
    /// A file of the workspace.
    page: Option<String>,
    /// Shows the page's workspace as it was at this checkpoint.
    checkpoint: Option<u64>,
    /// A port on which something listens in the chat's computer.
    #[schema(value_type = Option<u16>, minimum = 1)]
    port: Option<NonZeroU16>,
    /// Asks for an opaque origin under the panel's address, even if it could have its own site.
    #[serde(default)]
    opaque: bool,
}

#[derive(Serialize, ToSchema)]
struct OpenPreview {
    /// Every address of the preview is this, followed by a path.
    root: String,
    /// It has no site of its own, so no lasting storage, no cookies and no absolute paths.
    opaque: bool,
}

/// Opens a preview for 90 seconds; ask again to keep it open. `viewer` is a random id of yours.
#[utoipa::path(put, path = "/chats/{id}/previews/{viewer}", request_body = PreviewRequest, responses((status = 200, body = OpenPreview)))]
async fn open_preview(
    State(app): AppState,
    mut access: LiveAccess,
    Path(ViewerId { viewer }): Path<ViewerId>,
    headers: HeaderMap,
    Json(request): Json<PreviewRequest>,
) -> Result<Json<OpenPreview>> {
    Id::parse(&viewer).map_err(Error::invalid)?;
    let source = request.source()?;
    access.needs = matches!(source, Source::Port(_)).then_some(Capability::Commands);
    access.check(&app.core.db).await?;
    let panel = panel_address(&app, &headers)?;
    let viewer = Viewer { id: &viewer, panel: &panel, opaque: request.opaque };
    let (preview, is_new) = app.previews.open(access, source, &viewer)?;
    let (root, opaque) = (preview.address.root.clone(), !preview.address.is_own_site());
    if is_new {
        tokio::spawn(close_in_the_end(app, preview));
    }
    Ok(Json(OpenPreview { root, opaque }))
}

async fn close_in_the_end(app: Arc<App>, preview: Arc<Preview>) {
    tokio::select! {
        _ = preview.access.lost(&app.core.db, app.revocations.subscribe()) => {}
        () = app.previews.abandoned(&preview) => {}
        () = hold_computer(&app, &preview), if matches!(preview.source, Source::Port(_)) => {}
        () = app.stopping.cancelled() => {}
    }
    app.previews.close(&preview);
}

/// Keeps whichever computer the chat has from idling, and never returns.
async fn hold_computer(app: &App, preview: &Preview) {
    loop {
        if let Some(computer) = app.core.computers.find(&preview.access.chat) {
            let _hold = computer.hold();
            computer.ended().await;
        }
        tokio::time::sleep(RECHECK).await;
    }
}

#[utoipa::path(delete, path = "/chats/{id}/previews/{viewer}", responses((status = 204)))]
async fn close_preview(
    State(app): AppState,
    chat: OwnedChat,
    Path(ViewerId { viewer }): Path<ViewerId>,
) -> StatusCode {
    app.previews.leave(&chat, &viewer);
    StatusCode::NO_CONTENT
}

/// A page without scripts that frames the preview, and lets that frame go nowhere else.
#[utoipa::path(get, path = "/chats/{id}/previews/{viewer}/frame", responses((status = 200, body = String, content_type = "text/html")))]
async fn preview_frame(
    State(app): AppState,
    chat: OwnedChat,
    Path(ViewerId { viewer }): Path<ViewerId>,
) -> Result<Response> {
    let address = &app.previews.shown_by(&chat, &viewer)?.address;
    let policy = format!(
        "default-src 'none'; style-src 'unsafe-inline'; frame-src {}/; frame-ancestors 'self'",
        address.root
    );
    let page = format!(
        "<!doctype html><html lang=\"en\"><title>Preview</title>\
         <iframe title=\"Preview\" sandbox=\"{}\" src=\"{}\" \
         style=\"position: fixed; inset: 0; width: 100%; height: 100%; border: 0\"></iframe>",
        headers::sandbox(address),
        site::entrance(address),
    );
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], Html(page)).into_response())
}

impl PreviewRequest {
    fn source(&self) -> Result<Source> {
        match (&self.page, self.port, self.checkpoint) {
            (Some(page), None, checkpoint) => {
                let page = parse_path(page)?;
                let folder = page.as_str().rsplit_once('/').map_or("", |(folder, _)| folder);
                Ok(Source::Files { folder: parse_path(folder)?, checkpoint })
            }
            (None, Some(port), None) => Ok(Source::Port(port.get())),
            _ => Err(Error::invalid("Name a page, with a checkpoint if you like, or else a port.")),
        }
    }
}

/// The guard has checked `Origin`. It goes into policies and a page, so its host must be plain.
fn panel_address(app: &App, headers: &HeaderMap) -> Result<Url> {
    let text = |name| headers.get(name)?.to_str().ok();
    let stated = text(header::ORIGIN).and_then(|origin| Url::parse(origin).ok());
    let reached = || Url::parse(&format!("http://{}", text(header::HOST)?)).ok();
    let is_plain = |url: &Url| {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte);
        matches!(url.scheme(), "http" | "https")
            && url.host_str().is_some_and(|host| host.bytes().all(plain))
    };
    let address = stated.or_else(|| app.public_url.clone()).or_else(reached).filter(is_plain);
    address.ok_or_else(|| Error::invalid("Send the panel's address in the Origin header."))
}
