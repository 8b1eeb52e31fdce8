//! axum's extractors, with refusals that are problem documents and name the field.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::trail::Trail;
use crate::base::error::{Error, Result};

/// A JSON body, whatever its `Content-Type`, or a JSON reply.
pub struct Json<T>(pub T);
pub struct Path<T>(pub T);
pub struct Query<T>(pub T);

impl<S: Sync + Send, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let trail = request.extensions().get::<Arc<Trail>>().cloned();
        let bytes = Bytes::from_request(request, state).await.map_err(|refusal| {
            match refusal.status() {
                StatusCode::PAYLOAD_TOO_LARGE => {
                    Error::TooLarge("The request is too large. Upload long text as a file.".into())
                }
                _ => Error::invalid("The request was cut off. Send it again."),
            }
        })?;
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
