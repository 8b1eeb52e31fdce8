//! Every request to a preview: who may make it, and who answers. None reaches the panel's routes.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use futures_util::StreamExt;

use super::headers::{self, KEY_COOKIE, text};
use super::{files, port, reporter};
use crate::base::error::{Error, Result};
use crate::features::previews::{Address, Preview, Source, not_open};
use crate::features::workspaces::{Actor, Workspace};
use crate::http::{App, AppState, admission, cookies, problem};
use crate::store::secrets::Secret;

/// Followed by the key, which it trades for a cookie.
const ENTER: &str = "/.bulkhead/enter?";
/// Tells the app that this browser can reach the preview, before anything of the model's is loaded.
const READY: &str = "/.bulkhead/ready";
const READY_PAGE: &str = concat!(
    "<!doctype html><script>",
    include_str!("../../../../web/framed/ready.js"),
    "</script>"
);

pub async fn divert(State(app): AppState, request: Request, next: Next) -> Response {
    let host = text(request.headers(), "host").unwrap_or_default();
    let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
    let Some((place, target)) = app.previews.layout.place_of(host, target) else {
        return next.run(request).await;
    };
    let target = target.to_owned();
    let answer = async |request: Request| {
        let (preview, (head, body)) = (app.previews.at(&place)?, request.into_parts());
        admit(&preview.address, &target, &head)?;
        // A model's script makes these requests, so they come out of its user's shares.
        admission::claim(preview.access.chat.user_id())?;
        preview.access.check(&app.core.db).await?;
        Ok(serve(&app, preview, &target, Request::from_parts(head, body)).await)
    };
    admission::scope(request, answer).await.unwrap_or_else(|refusal: Error| {
        (problem::status(&refusal), headers::INERT, refusal.to_string()).into_response()
    })
}

/// Where its frame starts.
pub fn entrance(address: &Address) -> String {
    match &address.key {
        Some(key) => format!("{}{ENTER}{}", address.root, key.expose()),
        None => format!("{}{READY}", address.root),
    }
}

fn admit(address: &Address, target: &str, request: &Parts) -> Result<()> {
    let (headers, refuse) = (&request.headers, |why: &str| Err(Error::Forbidden(why.into())));
    if let Some(key) = &address.key {
        let presented = match target.strip_prefix(ENTER) {
            Some(key) => Some(Secret::new(key.into())),
            None => cookies::value(headers, KEY_COOKIE),
        };
        presented.filter(|it| it.digest() == key.digest()).ok_or_else(not_open)?;
    }
    // A tab could send itself anywhere.
    if text(headers, "sec-fetch-dest") == Some("document") {
        return refuse(
            "A preview is shown only inside Bulkhead. Open it from its chat's workspace.",
        );
    }
    // A service worker could answer with pages that have none of our policies.
    if headers.contains_key("service-worker") {
        return refuse("A preview cannot have a service worker.");
    }
    if address.is_own_site() && text(headers, "sec-fetch-site") == Some("same-site") {
        return refuse("The operator must set preview_domain to another site than the panel's.");
    }
    if !is_from_itself(address, request) {
        return refuse("This request came from another site, so it was refused.");
    }
    Ok(())
}

/// Or from the frame around it, which `frame-ancestors` checks.
fn is_from_itself(address: &Address, request: &Parts) -> bool {
    let headers = &request.headers;
    match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (_, origin) if !address.is_own_site() => origin.is_none_or(|origin| origin == "null"),
        (Some("same-origin"), _) | (None, None) => true,
        (Some(_), _) => request.method == Method::GET && is_for_a_frame(headers),
        (None, Some(origin)) => origin == address.root,
    }
}

fn is_for_a_frame(headers: &HeaderMap) -> bool {
    match text(headers, "sec-fetch-dest") {
        Some(destination) => destination == "iframe",
        // Browsers do not say over plain HTTP.
        None => text(headers, "accept").is_some_and(|kinds| kinds.starts_with("text/html")),
    }
}

async fn serve(app: &App, preview: Arc<Preview>, target: &str, request: Request) -> Response {
    let (address, is_page) = (&preview.address, is_for_a_frame(request.headers()));
    let answered = answer(app, &preview, target, is_page, request);
    let answered = preview.closed.run_until_cancelled(answered).await;
    let mut response = answered.unwrap_or_else(|| Err(not_open())).unwrap_or_else(|error| {
        let message = html_escape::encode_text(&error.to_string()).into_owned();
        let page = format!("<!doctype html><p style=\"font: 15px sans-serif\">{message}");
        (problem::status(&error), Html(page)).into_response()
    });
    if is_page && target != READY {
        response = reporter::add_to(response, address);
    }
    headers::contain(response.headers_mut(), address);
    let closed = preview.closed.clone().cancelled_owned();
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(closed)))
}

async fn answer(
    app: &App,
    preview: &Preview,
    target: &str,
    is_page: bool,
    request: Request,
) -> Result<Response> {
    let address = &preview.address;
    if let Some(key) = address.key.as_ref().filter(|_| target.starts_with(ENTER)) {
        let cookie = [(header::SET_COOKIE, headers::key_cookie(key))];
        return Ok((cookie, Redirect::to(READY)).into_response());
    }
    let workspace =
        Workspace::new(&app.core.db, &app.core.execd, &preview.access.chat, Actor::Person);
    match (target, &preview.source) {
        (READY, _) => Ok(Html(READY_PAGE).into_response()),
        (reporter::PATH, _) => Ok(reporter::script()),
        // Without an origin, a page asks leave even to call its own server.
        _ if !address.is_own_site() && request.method() == Method::OPTIONS => {
            Ok(StatusCode::NO_CONTENT.into_response())
        }
        (_, Source::Files { folder, checkpoint }) => {
            let files = files::Files { workspace, folder, checkpoint: *checkpoint };
            files.answer(address, target, is_page, &request.into_parts().0).await
        }
        (_, Source::Port(port)) => {
            port::relay(&app.core.computers, preview, *port, target, request).await
        }
    }
}
