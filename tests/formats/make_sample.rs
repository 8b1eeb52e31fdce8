//! Fills a site with one of everything and keeps what it stored, for later releases to open.
//!
//! At a release, run it as root beside that release's binaries: `make-sample tests/formats/format-N`.
#![allow(clippy::unwrap_used, reason = "a step that fails leaves no sample")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use bulkhead_tests::samples::zip_of;
use bulkhead_tests::{Client, FakeProvider, Instance, PASSWORD, Reply, binary};
use serde_json::{Value, json};

/// The key is sealed for the provider's address, so whoever opens the sample listens here again.
const PROVIDER_PORT: u16 = 18741;
const MODEL: &str = "mock/m";
const SKILL: &str =
    "---\nname: tides\ndescription: Reads tide tables.\n---\nHigh water comes twice a day.\n";
/// Counts its calls in `/data`, and shows that its variable and its argument arrived.
const SERVER: &str = r#"
import json, os, sys

def count():
    with open("/data/calls", "a") as calls:
        calls.write("x")
    text = f"calls={os.path.getsize('/data/calls')} env={len(os.environ['TOKEN'])} arg={len(sys.argv[1])}"
    return {"result": {"content": [{"type": "text", "text": text}]}}

about = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "probe", "version": "1"}}
answers = {
    "initialize": lambda: {"result": about},
    "tools/list": lambda: {"result": {"tools": [{"name": "count", "inputSchema": {"type": "object"}}]}},
    "tools/call": count,
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        answer = answers.get(request["method"], lambda: {"error": {"code": -32601, "message": "unknown"}})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer()}), flush=True)
"#;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let folder = PathBuf::from(env::args_os().nth(1).unwrap());
    let (mut instance, fake) =
        (Instance::start().await, FakeProvider::on_port(PROVIDER_PORT).await);
    let (admin, token) = (instance.visitor(), instance.setup_token().await);
    let first = json!({ "token": token, "username": "root-admin", "password": PASSWORD });
    admin.post("/setup", first).await.ok();
    let provider = json!({
        "name": "mock", "kind": "openai-chat", "base_url": fake.base_url(),
        "api_key": FakeProvider::KEY, "models": ["m"],
    });
    admin.post("/admin/providers", provider).await.ok();
    admin.change_settings(json!({ "commands": { "enabled": true } })).await;

    let mut facts = work(&admin, &fake).await;
    let export =
        admin.get(&format!("{}/export?format=json", facts["work"].as_str().unwrap())).await;
    fs::write(folder.join("export.json"), export.bytes).unwrap();
    let user = admin.add_user("bea").await;
    facts["talk"] = branches(&user, &fake).await.into();
    let waiting = user.post("/chats", json!({ "model": MODEL })).await.id();
    fake.push(command("echo approved > late.txt"));
    let approval = user.begin(&waiting, "Write it down").await.wait_for("approval").await;
    facts["waiting"] = format!("/chats/{waiting}").into();
    facts["approval"] = approval.data["id"].clone();
    facts["password"] = PASSWORD.into();
    facts["provider_key"] = FakeProvider::KEY.into();
    facts["provider_port"] = PROVIDER_PORT.into();
    fs::write(folder.join("facts.json"), format!("{facts:#}\n")).unwrap();

    let data = instance.data_dir().to_owned();
    let backup = ["backup", "--include-key", "--data-dir"];
    run(&binary("bulkhead"), &backup, &[&data, &folder.join("backup.tar.gz")]);
    instance.stop().await;
    let archive = folder.join("data.tar.gz");
    run(
        "tar".as_ref(),
        &["-czf"],
        &[&archive, "-C".as_ref(), &data, "panel".as_ref(), "execd".as_ref()],
    );
}

/// A chat in a project, with an upload, a command that changes it, and a call to a server.
async fn work(admin: &Client, fake: &FakeProvider) -> Value {
    let skill = zip_of(&[("tides/SKILL.md", SKILL)]);
    admin.send(admin.request(reqwest::Method::POST, "/admin/skills").body(skill)).await.ok();
    let project = admin.post("/projects", json!({ "name": "Harbour" })).await.id();
    admin
        .patch(&format!("/projects/{project}"), json!({ "instructions": "Answer in knots." }))
        .await
        .ok();
    let rules = format!("/projects/{project}/documents/rules.txt");
    admin.put_bytes(&rules, "Moorings are inspected every spring.").await.ok();
    let server = json!({
        "name": "probe", "command": "python3", "env": { "TOKEN": "0123456789abcdefghij" },
        "args": ["-c", SERVER, "postgres://app:sample-password@db.test/app"],
    });
    let mcp = admin.post("/admin/mcp-servers", server).await.id();

    let options = json!({ "model": MODEL, "project": project, "mcp_servers": [mcp] });
    let chat = admin.post("/chats", options).await.id();
    admin.put_bytes(&format!("/chats/{chat}/files/notes.txt"), "first\n").await.ok();
    fake.push(command("echo second > notes.txt; mkdir empty; install -m755 /dev/null run.sh"))
        .push(Reply::new().tool_call("probe__count", json!({})))
        .push(Reply::new().text("The lighthouse is lit."));
    let step =
        admin.settle(admin.begin(&chat, "Tidy up").await, "chat").await.result["step"].take();
    json!({ "work": format!("/chats/{chat}"), "step": step, "project": project, "mcp": mcp })
}

async fn branches(user: &Client, fake: &FakeProvider) -> String {
    let chat = user.post("/chats", json!({ "model": MODEL })).await.id();
    fake.push(Reply::new().text("One answer about pelicans."))
        .push(Reply::new().text("Another answer about pelicans."));
    user.turn(&chat, "Name a bird").await;
    let (reply, mut events) =
        (user.open(&chat).await["messages"][1]["id"].take(), user.events(&chat).await);
    user.post(&format!("/chats/{chat}/regenerate"), json!({ "message": reply })).await.ok();
    events.finish().await;
    format!("/chats/{chat}")
}

fn command(command: &str) -> Reply {
    Reply::new().tool_call("run_command", json!({ "command": command }))
}

fn run(program: &Path, options: &[&str], paths: &[&Path]) {
    assert!(Command::new(program).args(options).args(paths).status().unwrap().success());
}
