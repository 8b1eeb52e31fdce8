//! What every API request passes: the origin check, and headers that keep replies inert.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::Instrument;
use url::Url;

use super::{AppState, admission};
use crate::base::error::{Error, Result};

/// Opened in a tab, a reply runs nothing, loads nothing and has no origin.
const INERT: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub async fn guard(State(app): AppState, request: Request, next: Next) -> Response {
    let response = if request.method().is_safe() {
        admission::scope(request, |it| admission::hold_answer(it, next)).await.into_response()
    } else if let Err(refusal) = check_origin(request.headers(), app.public_url.as_ref()) {
        refusal.into_response()
    } else {
        // In a task of its own, so that hanging up cannot leave a change half made.
        let answer = admission::scope(request, |it| next.run(it));
        tokio::spawn(answer.in_current_span()).await.map_err(Error::from).into_response()
    };
    inert(response)
}

pub fn inert(mut response: Response) -> Response {
    for (name, value) in INERT {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Browsers say where a request comes from, and pages cannot forge that. Scripts say nothing.
pub fn check_origin(headers: &HeaderMap, public_url: Option<&Url>) -> Result<()> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let ours = match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"))
                || public_url.is_some_and(|url| url.origin().ascii_serialization() == origin)
        }
        (None, None) => true,
    };
    if ours {
        return Ok(());
    }
    Err(Error::Forbidden(
        "This request came from another site, so it was refused. If Bulkhead is behind a proxy, the \
         operator must set public_url to the address in your browser."
            .into(),
    ))
}
