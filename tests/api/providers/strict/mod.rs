//! A provider of every kind that is as strict as the real ones, about credentials, call results,
//! signatures and the prefix that a signature binds to. It answers a person with two calls, and
//! their results with text.

mod dialect;
mod google;

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use dialect::Dialect;
pub use google::{Google, TOKEN};
use serde_json::{Value, json};

pub const KEY: &str = "sk-strict-0123456789";
pub const CHANGED_PREFIX: &str = "Invalid signature: it is bound to a different conversation";

/// One answer, as it must come back.
struct Issued {
    dialect: Dialect,
    signature: String,
    text: String,
    preamble: Value,
    before: Vec<Value>,
    answer: Vec<Value>,
}

#[derive(Default)]
pub struct Record {
    issued: Vec<Issued>,
    pub accepted: Vec<(Uri, HeaderMap, Value)>,
    pub refusals: Vec<String>,
}

pub struct Strict {
    pub origin: String,
    pub google: Google,
    pub record: Arc<Mutex<Record>>,
}

impl Strict {
    pub async fn start() -> Self {
        let (record, google) = (Arc::default(), Google::new());
        let routes = Router::new().route("/{*path}", post(answer)).with_state(Arc::clone(&record));
        Self { origin: super::serve(routes.merge(google.routes())).await, google, record }
    }

    pub fn credential(&self, kind: &str) -> String {
        match kind {
            "vertex" => self.google.key_file(&format!("{}/token", self.origin)),
            _ => KEY.to_owned(),
        }
    }

    pub fn refusals(&self) -> Vec<String> {
        self.record.lock().unwrap().refusals.clone()
    }

    pub fn last_request(&self) -> (Uri, HeaderMap, Value) {
        self.record.lock().unwrap().accepted.last().unwrap().clone()
    }
}

async fn answer(
    State(record): State<Arc<Mutex<Record>>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let Some((dialect, header, credential)) = Dialect::of(&uri.to_string()) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    if headers.get(header).is_none_or(|value| *value != credential) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    if headers.contains_key("x-bulkhead-purpose") {
        return events(dialect.answer("title", "A title", &[]).0);
    }
    let mut record = record.lock().unwrap();
    let (preamble, history) = dialect.split(&body);
    let checked =
        dialect.check(&body, &history).and_then(|()| record.check(dialect, &preamble, &history));
    if let Err(message) = checked {
        record.refusals.push(message.to_owned());
        let error = json!({ "error": { "message": message } });
        return (StatusCode::BAD_REQUEST, Json(error)).into_response();
    }

    let number = record.accepted.len();
    let (signature, text) = (format!("signed-{number}+/="), format!("Answer {number}."));
    let calls = ["a", "b"].map(|name| {
        let path = format!("{number}{name}.txt");
        (format!("id_{number}{name}"), json!({ "path": path, "content": "你好🦀" }))
    });
    let calls =
        if dialect.result_ids(history.last().unwrap()).is_empty() { &calls[..] } else { &[] };
    let (stream, answer) = dialect.answer(&signature, &text, calls);
    record.issued.push(Issued { dialect, signature, text, preamble, before: history, answer });
    record.accepted.push((uri, headers, body));
    events(stream)
}

impl Record {
    fn check(
        &mut self,
        dialect: Dialect,
        preamble: &Value,
        history: &[Value],
    ) -> Result<(), &'static str> {
        let sent = json!(history).to_string();
        let own =
            self.issued.iter().filter(|one| one.dialect == dialect && sent.contains(&one.text));
        let own: Vec<_> = own.collect();
        for issued in &own {
            let at = history.windows(issued.answer.len()).position(|part| part == issued.answer);
            let at = at.ok_or("A signature is missing, or its message was altered")?;
            if issued.preamble != *preamble || issued.before != history[..at] {
                // From here on, the way forward is to leave these signatures out.
                self.issued.retain(|issued| issued.dialect != dialect);
                return Err(CHANGED_PREFIX);
            }
        }
        let valid: usize = own.iter().map(|issued| sent.matches(&issued.signature).count()).sum();
        (sent.matches("signed-").count() == valid).then_some(()).ok_or("A signature is not ours")
    }
}

fn events(events: Vec<Value>) -> Response {
    let frames: String = events.iter().map(|event| format!("data: {event}\r\n\r\n")).collect();
    ([("content-type", "text/event-stream")], frames).into_response()
}
