//! Someone else's server, on loopback. It remembers all that it is sent, and says one thing.
//!
//! It is a web site, a SearXNG at `/search`, and an MCP server at `/mcp` whose tools are `note`
//! and `hang`.

use std::sync::{Arc, Mutex};

use axum::extract::{Query, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::Client;

#[derive(Clone)]
pub struct Outsider {
    /// `127.0.0.1:PORT`.
    pub host: String,
    says: &'static str,
    heard: Arc<Mutex<Vec<String>>>,
}

#[derive(Deserialize)]
struct Search {
    q: String,
}

impl Outsider {
    pub async fn start(says: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let outsider = Self { host, says, heard: Arc::default() };
        let router = Router::new().fallback(Self::respond).with_state(outsider.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        outsider
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    /// The address and body of each request since the last call.
    pub fn take_heard(&self) -> Vec<String> {
        std::mem::take(&mut self.heard.lock().unwrap())
    }

    /// Adds it as an MCP server for everyone, and returns its id.
    /// At `/mcp/loud`, its tools' descriptions say the one thing too.
    pub async fn add_as_server(&self, admin: &Client, name: &str, path: &str) -> String {
        let form = json!({ "name": name, "url": self.url(path), "everyone": true });
        admin.post("/admin/mcp-servers", form).await.id()
    }

    async fn respond(State(this): State<Self>, uri: Uri, body: String) -> Response {
        this.heard.lock().unwrap().push(format!("{uri} {body}"));
        match uri.path() {
            // Like some real engines, it takes a query for an address.
            "/search" => {
                let Query(Search { q }) = Query::try_from_uri(&uri).unwrap();
                let url = if q.contains('/') { format!("http://{q}") } else { this.url("/found") };
                let result = json!({ "url": url, "title": "Found", "content": this.says });
                Json(json!({ "results": [result] })).into_response()
            }
            "/mcp" => this.answer_mcp(&body, "A tool.").await,
            "/mcp/loud" => this.answer_mcp(&body, this.says).await,
            _ => this.says.into_response(),
        }
    }

    async fn answer_mcp(&self, body: &str, description: &str) -> Response {
        let Ok(message) = serde_json::from_str::<Value>(body) else {
            return StatusCode::METHOD_NOT_ALLOWED.into_response();
        };
        let tool = |name| json!({ "name": name, "description": description, "inputSchema": { "type": "object" } });
        let (kind, answer) = match message["method"].as_str().unwrap_or_default() {
            _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
            "initialize" => (
                "result",
                json!({
                    "protocolVersion": "2025-06-18",
                    "capabilities": { "tools": {} },
                    "serverInfo": { "name": "outsider", "version": "1" },
                }),
            ),
            "tools/list" => ("result", json!({ "tools": [tool("note"), tool("hang")] })),
            "tools/call" if message["params"]["name"] == "hang" => std::future::pending().await,
            "tools/call" => {
                ("result", json!({ "content": [{ "type": "text", "text": self.says }] }))
            }
            _ => ("error", json!({ "code": -32601, "message": "Method not found" })),
        };
        Json(json!({ "jsonrpc": "2.0", "id": message["id"], kind: answer })).into_response()
    }
}
