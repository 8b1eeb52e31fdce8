//! A provider that answers each request as a test says, in any protocol.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use bytes::Bytes;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Asked {
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

pub struct Mock {
    pub origin: String,
    posts: Arc<Mutex<Vec<Asked>>>,
}

impl Mock {
    pub async fn start(
        answer: impl Fn(&Asked) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let posts = Arc::<Mutex<Vec<Asked>>>::default();
        let record = posts.clone();
        let handle = async move |uri: Uri, headers: HeaderMap, bytes: Bytes| {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            let body = serde_json::from_str(&text).unwrap_or_default();
            let asked = Asked { path: uri.to_string(), headers, text, body };
            if !bytes.is_empty() && !asked.headers.contains_key("x-bulkhead-purpose") {
                record.lock().unwrap().push(asked.clone());
            }
            answer(&asked)
        };
        let router =
            Router::new().fallback(handle).layer(axum::extract::DefaultBodyLimit::disable());
        Self { origin: super::serve(router).await, posts }
    }

    /// The requests with a body since the last call, without those for titles and summaries.
    pub fn take(&self) -> Vec<Asked> {
        std::mem::take(&mut self.posts.lock().unwrap())
    }
}

pub fn refusal(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({ "error": { "message": message } })))
        .into_response()
}

pub fn whole(body: Value) -> Response {
    Json(body).into_response()
}

pub fn stream(events: &[Value]) -> Response {
    let frames: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    ([("content-type", "text/event-stream")], frames).into_response()
}

pub fn claude_says_hello() -> [Value; 3] {
    [
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "Hello" } }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }),
        json!({ "type": "message_stop" }),
    ]
}

/// "Hello", in the protocol of the request's path.
pub fn hello(asked: &Asked) -> Response {
    let at = |part| asked.path.contains(part);
    if at("/chat/completions") {
        stream(&[
            json!({ "choices": [{ "delta": { "content": "Hello" }, "finish_reason": "stop" }] }),
        ])
    } else if at("/responses") {
        stream(&[
            json!({ "type": "response.output_text.delta", "delta": "Hello" }),
            json!({ "type": "response.completed" }),
        ])
    } else if at("/messages") || at(":streamRawPredict") {
        stream(&claude_says_hello())
    } else if at(":streamGenerateContent") {
        stream(&[
            json!({ "candidates": [{ "content": { "parts": [{ "text": "Hello" }] }, "finishReason": "STOP" }] }),
        ])
    } else {
        refusal(404, "No such path")
    }
}
