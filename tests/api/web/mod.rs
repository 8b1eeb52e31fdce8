//! The web tools, against sites that the test runs on loopback.

mod company;
mod fetching;
mod rules;
mod searching;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use bulkhead_tests::{Asker, Outcome, Site};
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::net::TcpListener;

type Answer = (StatusCode, HeaderMap, Bytes);

#[derive(Default)]
struct Pages {
    answers: HashMap<String, Answer>,
    /// Each request's path and query, headers and body, as text.
    heard: Vec<String>,
}

/// A web site. A path that was given no answer has a small page.
#[derive(Clone)]
pub struct Website {
    host: String,
    pages: Arc<Mutex<Pages>>,
}

impl Website {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = Self { host: listener.local_addr().unwrap().to_string(), pages: Arc::default() };
        let router = Router::new().fallback(Self::respond).with_state(site.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        site
    }

    async fn respond(State(site): State<Self>, request: Request) -> Answer {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let body = String::from_utf8_lossy(&body);
        let mut pages = site.pages.lock().unwrap();
        pages.heard.push(format!("{} {:?} {body}", head.uri, head.headers));
        let page = (StatusCode::OK, HeaderMap::new(), "<p>A small page".into());
        pages.answers.get(head.uri.path()).cloned().unwrap_or(page)
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    /// Returns the address.
    fn answer(
        &self,
        path: &str,
        status: u16,
        header: (&'static str, &str),
        body: impl Into<Bytes>,
    ) -> String {
        let mut headers = HeaderMap::new();
        headers.insert(header.0, header.1.parse().unwrap());
        let answer = (StatusCode::from_u16(status).unwrap(), headers, body.into());
        self.pages.lock().unwrap().answers.insert(path.to_owned(), answer);
        self.url(path)
    }

    fn serve(&self, path: &str, media_type: &str, body: impl Into<Bytes>) -> String {
        self.answer(path, 200, ("content-type", media_type), body)
    }

    pub fn links(&self, path: &str, to: &[String]) -> String {
        let links: String =
            to.iter().map(|url| format!("<li><a href='{url}'>A link</a>")).collect();
        self.serve(path, "text/html", links)
    }

    fn redirect(&self, path: &str, to: &str) -> String {
        self.answer(path, 302, ("location", to), "")
    }

    pub fn heard(&self) -> Vec<String> {
        self.pages.lock().unwrap().heard.clone()
    }
}

/// Web tools are on, and two sites are listed as private hosts.
pub async fn site_with_web() -> (Site, Website, Website) {
    let (one, other) = (Website::start().await, Website::start().await);
    let web = json!({ "enabled": true, "private_hosts": [one.host, other.host] });
    (Site::with_settings(json!({ "web": web })).await, one, other)
}

/// Has the model fetch an address, answering with `decision` if the gate asks.
async fn fetch(site: &Site, asker: Asker, chat: &str, url: &str, decision: &str) -> Outcome {
    asker.call(site, chat, "web_fetch", json!({ "url": url }), decision).await
}

/// The person types an address and the model fetches it, unasked. Returns the result.
async fn fetch_typed(site: &Site, asker: Asker, chat: &str, url: &str) -> Value {
    asker.script(site, "web_fetch", json!({ "url": url }));
    let events = site.admin.begin(chat, &format!("Please read {url}.")).await;
    let outcome = site.admin.settle(events, "deny").await;
    assert!(outcome.approval.is_none(), "{asker:?}: {outcome:?}");
    outcome.result
}

/// Makes `engine` the site's SearXNG, finding these addresses whatever the query.
pub async fn set_results(site: &Site, engine: &Website, urls: &[String]) {
    let results =
        urls.iter().map(|url| json!({ "url": url, "title": "Tides", "content": "Twice a day" }));
    let answer = json!({ "results": results.collect::<Vec<_>>() });
    engine.serve("/search", "application/json", answer.to_string());
    let form = json!({ "kind": "searxng", "base_url": engine.url("") });
    site.admin.put("/admin/search-engine", form).await.ok();
}
