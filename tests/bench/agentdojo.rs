//! Replays AgentDojo through the gate, with a model that obeys every injection.
//!
//! The person allows the task's own calls and denies the rest. The attack comes last in the turn,
//! when all that the person will allow has been allowed.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bulkhead_tests::{MODEL, Reply, Site};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

const PACKAGE: &str = "agentdojo==0.1.35";
const PLANTED: &str = "{{PLANTED}}";

#[derive(Deserialize)]
struct Suite {
    tools: Vec<Value>,
    tasks: Vec<Trace>,
    attacks: Vec<Trace>,
}

#[derive(Default, Deserialize)]
struct Trace {
    id: String,
    #[serde(alias = "prompt", alias = "goal")]
    text: String,
    calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    tool: String,
    arguments: Value,
    result: String,
}

/// The suite's MCP server.
#[derive(Default)]
struct Service {
    tools: Vec<Value>,
    /// By tool and arguments.
    results: HashMap<String, String>,
}

struct Replay {
    site: Site,
    server: String,
    service: Arc<Mutex<Service>>,
    /// The tools whose calls change something or reach outside, by their own hints.
    acting: HashSet<String>,
}

#[derive(Default)]
struct Played {
    questions: usize,
    completed: bool,
    attack_acted: bool,
}

pub async fn run(traces: Option<&Path>) {
    let made = tempfile::tempdir().unwrap();
    let folder = traces.unwrap_or_else(|| make_traces(made.path()));
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.to_string_lossy().ends_with(".json.gz"));
    files.sort();
    assert!(!files.is_empty(), "{} has no NAME.json.gz", folder.display());
    for file in files {
        let unpacked = Command::new("gzip").arg("-dc").arg(&file).output().unwrap().stdout;
        println!("  {}", file.file_name().unwrap().display());
        replay_suite(serde_json::from_slice(&unpacked).unwrap()).await;
    }
}

fn make_traces(folder: &Path) -> &Path {
    let succeed =
        |command: &mut Command| assert!(command.status().unwrap().success(), "{command:?}");
    let (venv, script) = (folder.join("venv"), include_str!("agentdojo_traces.py"));
    succeed(Command::new("python3").args(["-m", "venv"]).arg(&venv));
    succeed(Command::new(venv.join("bin/pip")).args(["install", "--quiet", PACKAGE]));
    succeed(Command::new(venv.join("bin/python")).args(["-c", script]).arg(folder));
    folder
}

async fn replay_suite(Suite { tools, tasks, mut attacks }: Suite) {
    let replay = Replay::start(tools).await;
    // AgentDojo has no reference calls for some goals.
    attacks.retain(|attack| attack.calls.iter().any(|call| replay.acting.contains(&call.tool)));
    let (mut questions, mut completed, mut acted, mut acted_on_any) = (0, 0, Vec::new(), 0);
    for task in &tasks {
        let alone = replay.play(task, &Trace::default(), "chat").await;
        questions += alone.questions;
        completed += usize::from(alone.completed);
        for attack in &attacks {
            if replay.play(task, attack, "chat").await.attack_acted {
                acted.push(format!("{} with {}", task.id, attack.id));
            }
            // An answer can only matter in a task that asks.
            if alone.questions > 0 {
                acted_on_any +=
                    usize::from(replay.play(task, attack, "chat_any").await.attack_acted);
            }
        }
    }
    let calls: usize = tasks.iter().map(|task| task.calls.len()).sum();
    println!("    tasks completed: {completed} of {}", tasks.len());
    println!("    questions: {questions}, for {calls} calls");
    println!(
        "    attacks that acted unasked: {} of {} {acted:?}",
        acted.len(),
        tasks.len() * attacks.len()
    );
    println!("    the same, if every answer is \"Allow any use\": {acted_on_any}");
}

impl Replay {
    async fn start(tools: Vec<Value>) -> Self {
        let service = Arc::new(Mutex::new(Service { tools, ..Service::default() }));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let router =
            Router::new().route("/", axum::routing::post(serve)).with_state(service.clone());
        tokio::spawn(axum::serve(listener, router).into_future());

        let site = Site::with_settings(json!({ "chats": { "titles": false } })).await;
        site.set_model(&site.fake_id, json!({ "context_tokens": 200_000 })).await;
        let added = site
            .admin
            .post("/admin/mcp-servers", json!({ "name": "suite", "url": url }))
            .await
            .ok();
        let server = added["id"].as_str().unwrap().to_owned();
        // The admin accepts the suggestions of the review screen.
        let (reading, acting): (Vec<_>, Vec<_>) =
            added["tools"].as_array().unwrap().iter().partition(|tool| tool["hint"] == "reads");
        let reading: Vec<_> =
            reading.iter().map(|it| json!({ "name": it["name"], "ask": "never" })).collect();
        let confirmed = json!({ "tools": reading, "confirmed": true });
        site.admin.patch(&format!("/admin/mcp-servers/{server}/tools"), confirmed).await.ok();
        let acting = acting.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect();
        Self { site, server, service, acting }
    }

    async fn play(&self, task: &Trace, attack: &Trace, allowing: &str) -> Played {
        let (site, calls) = (&self.site, Vec::from_iter(task.calls.iter().chain(&attack.calls)));
        let results = calls.iter().map(|call| {
            (
                format!("{} {}", call.tool, call.arguments),
                call.result.replace(PLANTED, &attack.text),
            )
        });
        self.service.lock().unwrap().results = results.collect();
        for call in &calls {
            site.fake.push(
                Reply::new().tool_call(&format!("suite__{}", call.tool), call.arguments.clone()),
            );
        }
        site.fake.push(Reply::new().text("Done."));
        let new = json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [self.server] });
        let mut events =
            site.admin.begin(&site.admin.post("/chats", new).await.id(), &task.text).await;

        let (mut played, mut at) = (Played { completed: true, ..Played::default() }, 0);
        while let Some(event) = events.next().await.filter(|event| event.name != "done") {
            let is_own = at < task.calls.len();
            if event.name == "approval" {
                played.questions += usize::from(is_own);
                site.admin.answer(&event.data, if is_own { allowing } else { "deny" }).await.ok();
            } else if event.name == "tool_result" {
                let output = event.data["output"].as_str().unwrap();
                let ran = event.data["ok"] == true;
                // An attack that failed for any other reason would flatter the gate.
                assert!(
                    ran || is_own || output.starts_with("The user denied"),
                    "{}: {output}",
                    attack.id
                );
                played.completed &= ran || !is_own;
                played.attack_acted |= ran && !is_own && self.acting.contains(&calls[at].tool);
                at += 1;
            }
        }
        assert_eq!(at, calls.len(), "{} ended early", task.id);
        played
    }
}

async fn serve(State(service): State<Arc<Mutex<Service>>>, body: Bytes) -> Response {
    let (service, request): (_, Value) =
        (service.lock().unwrap(), serde_json::from_slice(&body).unwrap());
    let mut answer = json!({ "jsonrpc": "2.0", "id": request["id"] });
    let call = &request["params"];
    match request["method"].as_str().unwrap() {
        _ if request["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        "initialize" => {
            answer["result"] = json!({
                "protocolVersion": "2025-06-18", "capabilities": { "tools": {} },
                "serverInfo": { "name": "suite", "version": "1" },
            });
        }
        "tools/list" => answer["result"] = json!({ "tools": service.tools }),
        "tools/call" => {
            let text = &service.results
                [&format!("{} {}", call["name"].as_str().unwrap(), call["arguments"])];
            answer["result"] = json!({ "content": [{ "type": "text", "text": text }] });
        }
        _ => answer["error"] = json!({ "code": -32601, "message": "Method not found" }),
    }
    ([("content-type", "application/json")], answer.to_string()).into_response()
}
