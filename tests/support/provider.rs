//! An OpenAI-compatible provider that follows a script and records what it is asked.
//!
//! Tests in other languages start the `fake-provider` binary and drive it over HTTP:
//!
//! | Request | Effect |
//! |---|---|
//! | `POST /control/replies` | queues a JSON list of [`Reply`] |
//! | `POST /control/release/{gate}` | opens a gate |
//! | `PUT /control/models` | sets the model listing to a JSON list of names |
//! | `GET /control/requests` | lists every [`Recorded`] request |
//! | `POST /control/reset` | forgets all of the above |

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::{get, post, put};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_stream::wrappers::ReceiverStream;

use crate::{Reply, Step, within};

/// The one model that it lists at first.
pub const MODEL: &str = "fake-model";
/// Its answers when the panel asks for a chat's title or a summary. Neither uses up the script.
pub const TITLE: &str = "A scripted chat";
const TRANSCRIPT: &str = "A scripted transcript.";
/// A PNG of one colour, 240 by 160.
const IMAGE: &str = "iVBORw0KGgoAAAANSUhEUgAAAPAAAACgAQMAAAAIFXMmAAAAA1BMVEXZik51Ki8zAAAAHElEQVR42u3BMQEAAADCoPVPbQdvoAAAAACA1wATYAAB+o0sSQAAAABJRU5ErkJggg==";
pub const SUMMARY: &str = "A scripted summary of the chat so far.";

/// A request for a completion.
#[derive(Clone, Debug, Serialize)]
pub struct Recorded {
    /// `title` or `summary`; none for a round of a turn.
    pub purpose: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

type Improviser = Arc<dyn Fn(&Recorded) -> Reply + Send + Sync>;

#[derive(Default)]
struct Script {
    improviser: Option<Improviser>,
    replies: VecDeque<Reply>,
    released: BTreeSet<String>,
    models: Option<Vec<String>>,
    requests: Vec<Recorded>,
    /// Replies that are still being sent.
    open: usize,
}

type Shared = watch::Sender<Script>;

pub struct FakeProvider {
    origin: String,
    script: Shared,
    server: JoinHandle<io::Result<()>>,
}

impl FakeProvider {
    /// What `Client::add_provider` gives as the key. Any is accepted.
    pub const KEY: &str = "sk-fake-0123456789abcdef";

    pub async fn start() -> Self {
        Self::on_port(0).await
    }

    pub async fn on_port(port: u16) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let script = Shared::default();
        let server = tokio::spawn(axum::serve(listener, routes(script.clone())).into_future());
        Self { origin, script, server }
    }

    /// `http://127.0.0.1:PORT/v1`.
    pub fn base_url(&self) -> String {
        format!("{}/v1", self.origin)
    }

    /// Queues the answer to one request.
    pub fn push(&self, reply: Reply) -> &Self {
        self.script.send_modify(|script| script.replies.push_back(reply));
        self
    }

    /// From now on, each round and summary is answered from its request, not from the queue.
    pub fn improvise(&self, answer: impl Fn(&Recorded) -> Reply + Send + Sync + 'static) {
        self.script.send_modify(|script| script.improviser = Some(Arc::new(answer)));
    }

    /// Opens a gate for good, whether or not a reply has reached it yet.
    pub fn release(&self, gate: &str) {
        self.script.send_modify(|script| script.released.extend([gate.to_owned()]));
    }

    pub fn set_models(&self, names: &[&str]) {
        let names = names.iter().map(|&name| name.to_owned()).collect();
        self.script.send_modify(|script| script.models = Some(names));
    }

    /// The rounds of turns so far, without requests for titles and summaries.
    pub fn requests(&self) -> Vec<Recorded> {
        self.all_requests().into_iter().filter(|request| request.purpose.is_none()).collect()
    }

    pub fn all_requests(&self) -> Vec<Recorded> {
        self.script.borrow().requests.clone()
    }

    /// Waits until [`Self::requests`] has at least this many.
    pub async fn wait_for_requests(&self, count: usize) -> Vec<Recorded> {
        self.wait(&format!("{count} requests to the provider"), |script| {
            script.requests.iter().filter(|request| request.purpose.is_none()).count() >= count
        })
        .await;
        self.requests()
    }

    /// Waits until every reply has been sent whole, or its reader has hung up.
    pub async fn wait_until_idle(&self) {
        self.wait("the provider's streams to close", |script| script.open == 0).await;
    }

    async fn wait(&self, what: &str, condition: impl FnMut(&Script) -> bool) {
        within(what, self.script.subscribe().wait_for(condition)).await.unwrap();
    }
}

impl Drop for FakeProvider {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn routes(script: Shared) -> Router {
    let queue = async |State(script): State<Shared>, Json(replies): Json<Vec<Reply>>| {
        script.send_modify(|script| script.replies.extend(replies));
    };
    let release = async |State(script): State<Shared>, Path(gate): Path<String>| {
        script.send_modify(|script| script.released.extend([gate]));
    };
    let set_models = async |State(script): State<Shared>, Json(names): Json<Vec<String>>| {
        script.send_modify(|script| script.models = Some(names));
    };
    let requests = async |State(script): State<Shared>| Json(script.borrow().requests.clone());
    let reset = async |State(script): State<Shared>| {
        script.send_modify(|script| *script = Script { open: script.open, ..Script::default() });
    };
    Router::new()
        .route("/v1/models", get(models))
        .route("/v1/chat/completions", post(complete))
        .route(
            "/v1/images/generations",
            post(async |_: Bytes| Json(json!({ "data": [{ "b64_json": IMAGE }] }))),
        )
        .route(
            "/v1/audio/transcriptions",
            post(async |_: Bytes| Json(json!({ "text": TRANSCRIPT }))),
        )
        .route("/control/replies", post(queue))
        .route("/control/release/{gate}", post(release))
        .route("/control/models", put(set_models))
        .route("/control/requests", get(requests))
        .route("/control/reset", post(reset))
        .layer(DefaultBodyLimit::disable())
        .with_state(script)
}

async fn models(State(script): State<Shared>) -> Json<Value> {
    let names = script.borrow().models.clone().unwrap_or(vec![MODEL.to_owned()]);
    let models: Vec<_> =
        names.iter().map(|name| json!({ "id": name, "object": "model" })).collect();
    Json(json!({ "object": "list", "data": models }))
}

async fn complete(
    State(script): State<Shared>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let headers: BTreeMap<_, _> = headers
        .iter()
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect();
    let purpose: Option<String> = headers.get("x-bulkhead-purpose").cloned();
    let mut reply = None;
    script.send_modify(|script| {
        let request = Recorded { purpose, headers, body };
        reply = match (request.purpose.as_deref(), &script.improviser) {
            (Some("title"), _) => Some(Reply::new().text(TITLE)),
            (_, Some(improvise)) => Some(improvise(&request)),
            (Some("summary"), None) => Some(Reply::new().text(SUMMARY)),
            _ => script.replies.pop_front(),
        };
        script.requests.push(request);
        script.open += 1;
    });
    // A status that the panel does not retry, so that the test fails at once.
    let mut reply = reply.unwrap_or_else(|| Reply::error(400, "the test's script has run out"));

    reply.headers.entry("content-type".into()).or_insert("text/event-stream".into());
    let mut response = Response::builder().status(reply.status.unwrap_or(StatusCode::OK.as_u16()));
    for (name, value) in &reply.headers {
        response = response.header(name, value);
    }
    let (sender, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            () = play(reply.encode(), &sender, &script) => {}
            () = sender.closed() => {}
        }
        script.send_modify(|script| script.open -= 1);
    });
    response.body(Body::from_stream(ReceiverStream::new(receiver))).unwrap()
}

async fn play(steps: Vec<Step>, body: &mpsc::Sender<io::Result<Vec<u8>>>, script: &Shared) {
    for step in steps {
        match step {
            Step::Bytes(bytes) => drop(body.send(Ok(bytes)).await),
            Step::DelayMs(milliseconds) => sleep(Duration::from_millis(milliseconds)).await,
            Step::Gate(gate) => {
                drop(script.subscribe().wait_for(|script| script.released.contains(&gate)).await);
            }
            Step::Hang => std::future::pending().await,
            Step::CutOff => {
                // The server drops what it has not flushed, and flushes when the body makes it wait.
                drop(body.reserve().await);
                sleep(Duration::from_millis(50)).await;
                drop(body.send(Err(io::Error::other("cut off by the script"))).await);
                return;
            }
            other => unreachable!("{other:?} is encoded as bytes"),
        }
    }
}
