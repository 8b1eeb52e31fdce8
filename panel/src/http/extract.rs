//! axum's extractors, with refusals that are problem documents and name the field.

use std::error::Error as _;
use std::sync::Arc;

use axum::RequestExt;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use http_body_util::LengthLimitError;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::admission;
use super::trail::Trail;
use crate::base::error::{Error, Result};
use crate::base::{acting, chunks};

/// Enough to log in or sign up.
const MAX_STRANGERS_BYTES: usize = 16 << 10;

/// A JSON body, whatever its `Content-Type`, or a JSON reply.
pub struct Json<T>(pub T);
pub struct Path<T>(pub T);
pub struct Query<T>(pub T);

/// The body in memory, within the route's limit and its user's share.
pub async fn whole(request: Request, too_large: &str) -> Result<Bytes> {
    let body = request.into_limited_body().into_data_stream().map(|chunk| match chunk {
        Ok(chunk) => admission::hold(chunk.len()).map(|()| chunk),
        Err(error) if error.source().is_some_and(|cause| cause.is::<LengthLimitError>()) => {
            Err(Error::TooLarge(too_large.into()))
        }
        Err(_) => Err(Error::invalid("The request was cut off. Send it again.")),
    });
    chunks::collect(body).await.map(Bytes::from)
}

/// The body as it arrives.
pub fn upload(body: Body) -> impl Stream<Item = Result<Bytes>> {
    body.into_data_stream()
        .map_err(|_| Error::invalid("The upload was cut off, so nothing was changed. Try again."))
}

impl<S: Sync + Send, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = Error;

    async fn from_request(mut request: Request, _: &S) -> Result<Self> {
        let trail = request.extensions().get::<Arc<Trail>>().cloned();
        if acting::user().is_none() {
            DefaultBodyLimit::max(MAX_STRANGERS_BYTES).apply(&mut request);
        }
        let bytes = whole(request, "The request is too large. Upload long text as a file.").await?;
        let axum::Json(value) = axum::Json::from_bytes(&bytes)
            .map_err(|refusal| Error::Invalid(refusal.body_text()))?;
        trail.inspect(|trail| trail.note_body(&bytes));
        Ok(Self(value))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

impl<S: Sync + Send, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|refusal| Error::NotFound(refusal.body_text()))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|refusal| Error::Invalid(refusal.body_text()))
    }
}
