//! Sends a file, or the part of it that a request asked for.

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, IntoResponseParts, Response};

use super::problem;
use crate::features::workspaces::OpenedFile;

/// An offset, and a length unless it is all the rest.
pub type Range = (u64, Option<u64>);

/// `opened` holds just that range. `kind` says how a browser is to treat it.
pub fn send(opened: OpenedFile, range: Option<Range>, kind: impl IntoResponseParts) -> Response {
    let (offset, length) = range.unwrap_or_default();
    let (size, sent) =
        (opened.size, opened.size.saturating_sub(offset).min(length.unwrap_or(u64::MAX)));
    if offset > 0 && sent == 0 {
        let problem = problem::respond(
            StatusCode::RANGE_NOT_SATISFIABLE,
            format!("The file has only {size} bytes."),
        );
        return ([(header::CONTENT_RANGE, format!("bytes */{size}"))], problem).into_response();
    }
    let part = range
        .filter(|_| sent > 0)
        .map(|_| [(header::CONTENT_RANGE, format!("bytes {offset}-{}/{size}", offset + sent - 1))]);
    let status = if part.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    let about = [
        (header::CONTENT_LENGTH, sent.to_string()),
        (header::ETAG, format!("\"{}\"", opened.version)),
        (header::ACCEPT_RANGES, "bytes".into()),
    ];
    (status, kind, about, part, Body::from_stream(opened.contents)).into_response()
}
