//! Errors as RFC 9457 problem documents.

use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::codes;
use crate::base::error::Error;

#[derive(Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// The cause and the way forward, for people.
    detail: String,
    /// Names the message, and stays the same if that is reworded. `other` for one that has no name.
    code: &'static str,
    /// The values in the message, by name.
    #[schema(value_type = std::collections::HashMap<String, String>)]
    params: codes::Params,
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        respond(status(&self), self.to_string())
    }
}

pub fn status(error: &Error) -> StatusCode {
    match error {
        Error::Invalid(_) => StatusCode::BAD_REQUEST,
        Error::Unauthenticated(_) => StatusCode::UNAUTHORIZED,
        Error::Forbidden(_) => StatusCode::FORBIDDEN,
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Conflict(_) => StatusCode::CONFLICT,
        Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
        Error::TooMany(_) => StatusCode::TOO_MANY_REQUESTS,
        Error::Upstream(_) => StatusCode::BAD_GATEWAY,
        Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        Error::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

pub async fn wrong_method(method: Method) -> Response {
    respond(
        StatusCode::METHOD_NOT_ALLOWED,
        format!("This route does not take {method}. See the Allow header."),
    )
}

pub fn respond(status: StatusCode, detail: String) -> Response {
    let title = status.canonical_reason().unwrap_or_default();
    let (code, params) = codes::identify(&detail).unwrap_or(("other", codes::Params::new()));
    let problem =
        Problem { r#type: "about:blank", title, status: status.as_u16(), detail, code, params };
    (status, [(header::CONTENT_TYPE, "application/problem+json")], axum::Json(problem))
        .into_response()
}
