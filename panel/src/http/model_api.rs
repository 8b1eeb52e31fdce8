//! The OpenAI-compatible API. It takes only tokens, so no other site can use a browser's login here.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use serde_json::Value;

use super::streams::LastWords;
use super::{App, AppState, admission, auth, extract, guard, observe, streams};
use crate::base::error::Error;
use crate::features::model_api::{Answer, ApiError, ApiUser, Incoming};

type Outcome<T> = Result<T, ApiError>;

/// Unlike the panel's own API, a request here ends when its caller hangs up.
pub(super) fn router(app: &Arc<App>) -> Router<Arc<App>> {
    let missing = "This API has GET /v1/models, POST /v1/chat/completions and POST /v1/embeddings.";
    Router::new()
        .route("/models", get(list_models))
        .route("/models/{*id}", get(get_model))
        .route("/chat/completions", post(complete))
        .route("/embeddings", post(embed))
        .fallback(async move || ApiError::new(404, missing))
        .method_not_allowed_fallback(async move || ApiError::new(405, missing))
        .layer(middleware::from_fn(|request, next: middleware::Next| {
            admission::scope(request, |it| next.run(it))
        }))
        .layer(middleware::from_fn_with_state(app.clone(), streams::end_with_login))
        .layer(middleware::map_response(async |response| guard::inert(response)))
        .layer(middleware::from_fn_with_state(app.clone(), observe::observe))
}

async fn list_models(State(app): AppState, user: ApiUser) -> Outcome<Json<Value>> {
    app.core.model_api.models(user).await.map(Json)
}

async fn get_model(
    State(app): AppState,
    user: ApiUser,
    Path(id): Path<String>,
) -> Outcome<Json<Value>> {
    app.core.model_api.model(user, id).await.map(Json)
}

async fn complete(State(app): AppState, user: ApiUser, body: Body) -> Outcome<Response> {
    Ok(match app.core.model_api.complete(user, incoming(body)).await? {
        Answer::Whole(answer) => Json(answer).into_response(),
        Answer::Stream(events) => {
            let last_words = |status, cause: &str| LastWords(ApiError::new(status, cause).event());
            let restart = last_words(503, "The server is stopping, so this answer is incomplete.");
            let revoked = last_words(401, "The token has ended, so this answer is incomplete.");
            let body = Body::from_stream(events.map(Ok::<_, Infallible>));
            let body =
                streams::cut_short(body, app.stopping.clone().cancelled_owned(), Some(restart));
            let headers = [("content-type", "text/event-stream"), ("x-accel-buffering", "no")];
            (headers, Extension(revoked), body).into_response()
        }
    })
}

async fn embed(State(app): AppState, user: ApiUser, body: Body) -> Outcome<Response> {
    let answer = app.core.model_api.embed(user, incoming(body)).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], Body::from_stream(answer)).into_response())
}

fn incoming(body: Body) -> Incoming<impl Stream<Item = Result<Bytes, Error>>> {
    let length = body.size_hint().exact().and_then(|length| length.try_into().ok());
    Incoming { length, chunks: extract::upload(body) }
}

impl FromRequestParts<Arc<App>> for ApiUser {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Outcome<Self> {
        Ok(auth::as_token_holder(&parts.headers, app, Self::check).await?)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, Json(self.body())).into_response();
        if self.is_final() {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }
}
