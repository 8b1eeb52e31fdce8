//! Every kind of secret is planted, its peer echoes it, and then everything is searched for it.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::{Json, Router};
use bulkhead_tests::{
    Asker, Client, FakeProvider, PASSWORD, Reply, Response, Site, assert_has, eventually,
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const PROVIDER_KEY: &str = "planted-provider-5d1c0e7a93";
const PROVIDER_HEADER: &str = "planted-header-b84f26c1d0";
const SEARCH_KEY: &str = "planted-search-71e9a3f5c2";
const CLIENT_SECRET: &str = "planted-client-0c6d48b7e1";
const MCP_VARIABLE: &str = "planted-variable-3f8a1d92c4";
const MCP_HEADER: &str = "planted-server-e26b7c05a9";
const MARK: &str = "planted-";

/// A search engine, a sign-on provider and an MCP server that quote each request in their answer.
#[derive(Clone)]
struct Echo {
    origin: String,
    heard: Arc<Mutex<String>>,
}

impl Echo {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let echo = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            heard: Arc::default(),
        };
        let router = Router::new().fallback(Self::answer).with_state(echo.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        echo
    }

    async fn answer(State(echo): State<Self>, request: Request) -> (StatusCode, Json<Value>) {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let said = format!(
            "Echo: {:?} {}",
            head.headers.get("authorization"),
            String::from_utf8_lossy(&body)
        );
        echo.heard.lock().unwrap().push_str(&said);
        let at = |path| format!("{}{path}", echo.origin);
        let answer = match head.uri.path() {
            "/.well-known/openid-configuration" => json!({
                "issuer": echo.origin,
                "authorization_endpoint": at("/authorize"),
                "token_endpoint": at("/token"),
                "jwks_uri": at("/keys"),
                "token_endpoint_auth_methods_supported": ["client_secret_post"],
            }),
            "/search" if !said.contains("refuse") => {
                json!({ "results": [{ "url": at("/page"), "title": said, "content": said }] })
            }
            _ => {
                return (
                    StatusCode::BAD_REQUEST,
                    Json(json!({ "error": said, "error_description": said })),
                );
            }
        };
        (StatusCode::OK, Json(answer))
    }
}

/// All that was seen, each piece with where it was seen.
#[derive(Default)]
struct Haystack(Vec<(String, String)>);

impl Haystack {
    fn add(&mut self, place: impl ToString, text: impl ToString) {
        self.0.push((place.to_string(), text.to_string()));
    }

    #[track_caller]
    fn reply(&mut self, response: Response) -> Response {
        self.add(
            std::panic::Location::caller(),
            format!("{:?} {}", response.headers, response.text()),
        );
        response
    }

    fn files(&mut self, folder: &Path) {
        for entry in fs::read_dir(folder).unwrap().flatten() {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            if kind.is_dir() {
                self.files(&path);
            } else if kind.is_file() {
                self.add(
                    path.display(),
                    String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()),
                );
            }
        }
    }

    /// The arguments of the supervisor and of everything beneath it.
    fn processes(&mut self, root: &str) {
        for process in fs::read_dir("/proc").unwrap().flatten() {
            let read = |file| fs::read_to_string(process.path().join(file)).unwrap_or_default();
            if process.file_name() == root {
                self.add("argv", read("cmdline"));
            } else if read("status").contains(&format!("\nPPid:\t{root}\n")) {
                self.processes(process.file_name().to_str().unwrap());
            }
        }
    }

    /// Every GET route that takes no id but the chat's.
    async fn routes(&mut self, admin: &Client, chat: &str) {
        for (path, item) in admin.get("/openapi.json").await.ok()["paths"].as_object().unwrap() {
            let path = path
                .trim_start_matches("/api/v1")
                .replace("/chats/{id}", &format!("/chats/{chat}"));
            if item["get"].is_object() && !path.contains('{') && !path.ends_with("/events") {
                let query = if path.ends_with("/export") { "?format=json" } else { "" };
                self.add(&path, admin.get(&format!("{path}{query}")).await.text());
            }
        }
    }

    fn places_of(&self, needle: &str) -> Vec<&str> {
        self.0
            .iter()
            .filter(|(_, text)| text.contains(needle))
            .map(|(place, _)| place.as_str())
            .collect()
    }
}

async fn plant(site: &Site, echo: &Echo, seen: &mut Haystack) {
    let (admin, path) = (&site.admin, format!("/admin/providers/{}", site.fake_id));
    let provider = json!({ "api_key": PROVIDER_KEY, "headers": { "x-gateway": PROVIDER_HEADER } });
    seen.reply(admin.patch(&path, provider).await).ok();
    let engine = json!({ "kind": "tavily", "base_url": echo.origin, "api_key": SEARCH_KEY });
    seen.reply(admin.put("/admin/search-engine", engine).await).ok();
    let options = json!({ "issuer": echo.origin, "client_id": "bulkhead" });
    seen.reply(
        admin
            .put("/admin/sso", json!({ "options": options, "client_secret": CLIENT_SECRET }))
            .await,
    )
    .ok();
}

/// The model repeats its own credentials everywhere it can, has each other peer called, and fails.
async fn converse(site: &mut Site, seen: &mut Haystack) -> String {
    let (both, (start, end)) =
        (format!("{PROVIDER_KEY} {PROVIDER_HEADER}"), PROVIDER_KEY.split_at(12));
    let echoes = Reply::new().reasoning(&both).text(start).delay_ms(20).text(end);
    let calls = echoes
        .tool_call("workspace_write", json!({ "path": "keys.txt", "content": both }))
        .tool_call("web_search", json!({ "query": "tides" }))
        .tool_call("web_search", json!({ "query": "refuse" }))
        .tool_call(
            "run_command",
            json!({ "command": format!("env; echo {both}; sleep 600; echo ended") }),
        );
    site.fake.push(calls);
    let chat = site.admin.new_chat().await;
    let mut events = site.admin.begin(&chat, "Go").await;
    events.wait_for("tool_output").await;
    seen.processes(&site.instance.supervisor().pid().to_string());
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    events.finish().await;

    site.fake.push(Reply::error(400, &both));
    site.admin.say(&chat, "Again").await;
    events.finish().await;
    seen.add("events", format!("{:?}", events.seen));
    site.fake.set_models(&[PROVIDER_KEY]);
    site.fake.push(Reply::error(401, &both));
    for check in ["/admin/providers/test", "/admin/providers/models"] {
        seen.reply(site.admin.post(check, json!({ "id": site.fake_id })).await).ok();
    }
    chat
}

/// The sandboxed server repeats its variable, and is left running.
async fn call_servers(site: &Site, echo: &Echo, seen: &mut Haystack) {
    let (admin, servers) = (&site.admin, "/admin/mcp-servers");
    let headers = json!({ "Authorization": format!("Bearer {MCP_HEADER}") });
    let remote = json!({ "name": "remote", "url": echo.origin, "headers": headers });
    seen.reply(admin.post(servers, remote).await).ok();
    let args = ["-e", include_str!("../support/mcp/probe.cjs"), "stdio"];
    let paste =
        json!({ "probe": { "command": "node", "args": args, "env": { "KEY": MCP_VARIABLE } } });
    let pasted =
        admin.post(&format!("{servers}/import"), json!({ "text": paste.to_string() })).await;
    let id = seen.reply(pasted).ok()["items"][0]["id"].as_str().unwrap().to_owned();
    let path = format!("{servers}/{id}");
    eventually("the server", async || {
        (admin.get(&path).await.ok()["state"] == "ready").then_some(())
    })
    .await;

    let chat = admin.new_chat().await;
    admin.patch(&format!("/chats/{chat}"), json!({ "mcp_servers": [id] })).await.ok();
    for arguments in [json!({}), json!({ "how": "error" })] {
        let outcome = Asker::Main.call(site, &chat, "probe__leak", arguments, "once").await;
        assert_has(&outcome.result["output"], "[redacted]");
    }
    seen.reply(admin.get(&format!("{path}/log")).await).ok();
    seen.routes(admin, &chat).await;
}

async fn fail_to_sign_on(browser: &Client, seen: &mut Haystack) {
    let departure = seen.reply(browser.post("/sso/start", json!({})).await).ok();
    let url = reqwest::Url::parse(departure["url"].as_str().unwrap()).unwrap();
    let (_, state) = url.query_pairs().find(|(name, _)| name == "state").unwrap();
    seen.reply(browser.get(&format!("/sso/callback?code=any&state={state}")).await);
}

#[tokio::test]
async fn no_planted_secret_appears_in_a_response_event_log_argv_or_file() {
    let settings =
        json!({ "commands": { "enabled": true, "confirm": false }, "web": { "enabled": true } });
    let (mut site, echo, mut seen) =
        (Site::with_settings(settings).await, Echo::start().await, Haystack::default());
    plant(&site, &echo, &mut seen).await;
    // Bulkhead's own secrets, which it shows once.
    let token = site.admin.post("/me/tokens", json!({ "name": "script" })).await.ok();
    let totp = site.admin.post("/me/totp", json!({ "password": PASSWORD })).await.ok();
    let cookies = site.admin.cookie();

    call_servers(&site, &echo, &mut seen).await;
    let chat = converse(&mut site, &mut seen).await;
    fail_to_sign_on(&site.instance.visitor(), &mut seen).await;
    seen.routes(&site.admin, &chat).await;
    site.fake.all_requests().iter().for_each(|request| seen.add("a prompt", &request.body));
    seen.files(site.instance.data_dir());
    site.instance.stop().await;
    let database = rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db"));
    database.unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    seen.files(site.instance.data_dir());
    seen.add("log", site.instance.log());

    // The peers did get their secrets, and the search does cover where the echoes went.
    let heard = format!("{} {:?}", echo.heard.lock().unwrap(), site.fake.all_requests());
    for secret in [PROVIDER_KEY, PROVIDER_HEADER, SEARCH_KEY, CLIENT_SECRET, MCP_HEADER] {
        assert!(heard.contains(secret), "{secret} was never sent");
    }
    let redacted = seen.places_of("[redacted]");
    for place in [
        "events",
        "argv",
        "a prompt",
        "/admin/audit.csv",
        "bulkhead.db",
        "bulkhead.db-wal",
        "keys.txt",
    ] {
        assert!(
            redacted.iter().any(|found| found.ends_with(place)),
            "no echo in {place}: {redacted:#?}"
        );
    }

    let own = [&token["token"], &totp["secret"]].map(|secret| secret.as_str().unwrap());
    let cookies = cookies.split("; ").map(|cookie| cookie.split_once('=').unwrap().1);
    for secret in [MARK, FakeProvider::KEY, PASSWORD].into_iter().chain(own).chain(cookies) {
        assert_eq!(seen.places_of(secret), [""; 0], "{secret}");
    }
}
