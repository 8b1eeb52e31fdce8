//! A person at a browser: requests carry their cookies and the panel's own origin.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use reqwest::header::{COOKIE, HeaderMap, ORIGIN, SET_COOKIE};
use reqwest::{Body, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{Events, FakeProvider, MODEL, within};

/// Of every account that the helpers make.
pub const PASSWORD: &str = "correct horse battery staple";

/// Paths are relative to `/api/v1`. A clone is another tab of the same browser.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    origin: String,
    cookies: Arc<Mutex<BTreeMap<String, String>>>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    /// Null unless the body is JSON.
    pub body: Value,
}

impl Response {
    /// The body of a request that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "status {}: {}", self.status, self.text());
        self.body
    }

    /// The id of what a request must have created.
    #[track_caller]
    pub fn id(self) -> String {
        let body = self.ok();
        body["id"].as_str().unwrap_or_else(|| panic!("no id in {body}")).to_owned()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    /// Empty if there is no such header.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Client {
    pub fn new(origin: &str) -> Self {
        // A kept connection would fail the first request after a restart.
        let http = plain_http().pool_max_idle_per_host(0).build().unwrap();
        Self { http, origin: origin.to_owned(), cookies: Arc::default() }
    }

    pub fn keeping_connections(self) -> Self {
        Self { http: plain_http().build().unwrap(), ..self }
    }

    /// A request with no header at all, to a path from the site's root.
    pub fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.origin))
    }

    /// A request as this person's browser would start it; pass it to [`Self::send`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        // Without the site's sub-path, if it has one.
        let origin = self.origin.split('/').take(3).collect::<Vec<_>>().join("/");
        let request = self.bare(method, &format!("/api/v1{path}")).header(ORIGIN, origin);
        match self.cookie() {
            cookie if cookie.is_empty() => request,
            cookie => request.header(COOKIE, cookie),
        }
    }

    /// The value of this person's `Cookie` header.
    pub fn cookie(&self) -> String {
        let cookies = self.cookies.lock().unwrap();
        let set = cookies.iter().filter(|(_, value)| !value.is_empty());
        set.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ")
    }

    pub async fn send(&self, request: RequestBuilder) -> Response {
        let response = within("a response", request.send()).await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        for cookie in headers.get_all(SET_COOKIE) {
            let pair = cookie.to_str().unwrap().split(';').next().unwrap();
            let (name, value) = pair.split_once('=').unwrap();
            self.cookies.lock().unwrap().insert(name.to_owned(), value.to_owned());
        }
        let bytes = within("a response's body", response.bytes()).await.unwrap();
        let body = serde_json::from_slice(&bytes).unwrap_or_default();
        Response { status, headers, bytes, body }
    }

    pub async fn get(&self, path: &str) -> Response {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn delete(&self, path: &str) -> Response {
        self.send(self.request(Method::DELETE, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Response {
        self.send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Response {
        self.send(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Response {
        self.send(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn put_bytes(&self, path: &str, bytes: impl Into<Body>) -> Response {
        self.send(self.request(Method::PUT, path).body(bytes)).await
    }

    /// Follows a chat from now on.
    pub async fn events(&self, chat: &str) -> Events {
        Events::open(self.request(Method::GET, &format!("/chats/{chat}/events"))).await
    }

    /// Follows a chat from just after the event with this id.
    pub async fn events_after(&self, chat: &str, id: impl ToString) -> Events {
        let request = self.request(Method::GET, &format!("/chats/{chat}/events"));
        Events::open(request.header("last-event-id", id.to_string())).await
    }

    pub async fn log_in(&self, username: &str, password: &str) -> Response {
        self.post("/login", json!({ "username": username, "password": password })).await
    }

    /// As an admin, adds an account. Returns that person, logged in.
    pub async fn add_user(&self, username: &str) -> Client {
        self.post("/admin/users", json!({ "username": username, "password": PASSWORD })).await.ok();
        let user = Self { cookies: Arc::default(), ..self.clone() };
        user.log_in(username, PASSWORD).await.ok();
        user
    }

    /// As an admin, adds the provider under the name `fake`. Returns its id.
    pub async fn add_provider(&self, provider: &FakeProvider) -> String {
        let body = json!({
            "name": "fake",
            "kind": "openai-chat",
            "base_url": provider.base_url(),
            "api_key": FakeProvider::KEY,
            "models": [MODEL],
        });
        self.post("/admin/providers", body).await.id()
    }

    /// As an admin, merges `patch` into the site's settings.
    pub async fn change_settings(&self, patch: Value) {
        self.patch("/admin/settings", patch).await.ok();
    }

    /// Starts a chat with the fake provider's model. Returns its id.
    pub async fn new_chat(&self) -> String {
        self.post("/chats", json!({ "model": format!("fake/{MODEL}") })).await.id()
    }

    /// Sends a message without waiting for the reply.
    pub async fn say(&self, chat: &str, text: &str) {
        self.post(&format!("/chats/{chat}/messages"), json!({ "text": text })).await.ok();
    }
}

fn plain_http() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .no_proxy()
        .no_gzip()
        .redirect(reqwest::redirect::Policy::none())
        // Loading the system's roots would take longer than most tests.
        .tls_certs_only([])
}
