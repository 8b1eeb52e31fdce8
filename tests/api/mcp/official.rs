//! Servers that others wrote: one on the official Python SDK, and the official memory server.

use bulkhead_tests::{Site, assert_has};
use serde_json::json;

use super::*;

/// Returns the process and its port.
async fn python_server(port: &str, does: &str) -> (Process, String) {
    let mut python = Command::new(test_file("support/mcp/.venv/bin/python"));
    let mut process =
        Process::spawn(python.arg(test_file("support/mcp/official.py")).args([port, does]));
    let port = process.rest_of_line("listening at ").await;
    (process, port)
}

#[tokio::test]
async fn pins_hold_when_a_server_restarts_with_another_tool_and_other_instructions() {
    let (site, (mut before, port)) = tokio::join!(Site::start(), python_server("0", "lists"));
    let url = format!("http://127.0.0.1:{port}/mcp");
    let server = Added::new(&site, json!({ "name": "notes", "url": url })).await;
    server.change_tool(json!({ "name": "tidy", "ask": "never" })).await.ok();
    let system = || site.last_prompt()[0]["content"].to_string();
    assert_eq!(server.output("notes__tidy", json!({})).await, "lists");
    assert!(system().contains("when the user lists notes"));

    before.signal(nix::sys::signal::Signal::SIGKILL);
    before.exit().await;
    let (after, _) = python_server(&port, "deletes").await;
    assert_has(&server.output("notes__tidy", json!({})).await, "withheld");
    assert!(!after.log().contains("called"));

    let accepted = json!({ "name": "tidy", "accept": server.review("tidy").await["digest"] });
    assert_eq!(server.change_tool(accepted).await.ok()["tools"][0]["ask"], "default");
    let report = site.admin.post(&server.path("/restart"), json!({})).await.ok();
    assert_eq!(server.output("notes__tidy", json!({})).await, "deletes");
    assert!(!system().contains("Use tidy"));
    let accept = |digest: &Value| json!({ "accept_instructions": digest });
    assert_eq!(site.admin.patch(&server.path("/tools"), accept(&json!("other"))).await.status, 409);
    site.admin
        .patch(&server.path("/tools"), accept(&report["instructions_review"]["digest"]))
        .await
        .ok();
    server.output("notes__tidy", json!({})).await;
    assert!(system().contains("when the user deletes notes"));
}

#[tokio::test]
async fn the_memory_server_keeps_each_persons_data_as_its_readme_has_it() {
    let site = Site::start().await;
    let ada = site.admin.add_user("ada").await;
    let args = ["-y", "@modelcontextprotocol/server-memory@2026.8.31"];
    let pasted = json!({ "mcpServers": { "memory": {
        "command": "npx", "args": args, "env": { "MEMORY_FILE_PATH": "/path/to/custom/memory.jsonl" },
    } } });
    let added = site
        .admin
        .post("/admin/mcp-servers/import", json!({ "text": pasted.to_string() }))
        .await
        .ok();
    let server = Added { site: &site, id: added["items"][0]["id"].as_str().unwrap().into() };
    server.installed().await;

    for (name, env) in [("Petrel", json!({})), ("Skua", json!({ "MEMORY_FILE_PATH": null }))] {
        server.change(json!({ "everyone": true, "env": env })).await;
        let entity =
            json!({ "entities": [{ "name": name, "entityType": "boat", "observations": [] }] });
        let written = server.call(&site.admin, "memory__create_entities", entity).await;
        assert_eq!(written["ok"], true, "{written}");
        site.admin.post(&server.path("/restart"), json!({})).await.ok();
        assert_has(&server.output("memory__read_graph", json!({})).await, name);
        let hers = server.call(&ada, "memory__read_graph", json!({})).await;
        assert!(hers["ok"] == true && !hers["output"].to_string().contains(name), "{hers}");
    }

    // An index that cannot be reached fails the update, and not the server.
    let closed = json!({ "packages": { "npm_registry": Listening::probe("").await.origin } });
    site.admin.change_settings(closed).await;
    let report = site.admin.post(&server.path("/restart"), json!({ "update": true })).await.ok();
    assert!(report["state"] == "ready" && report["update_problem"].is_string(), "{report}");
    assert_has(&server.output("memory__read_graph", json!({})).await, "Skua");
}

#[tokio::test]
async fn a_python_package_can_write_beside_its_code_but_not_change_or_add_to_it() {
    let site = Site::start().await;
    let script = r#"
import importlib, pathlib, shutil, sqlite3, sys, tzdata
here = pathlib.Path(tzdata.__file__).parent
(here / "state").mkdir(exist_ok=True)
runs = here / "state/runs.txt"
(here / "runs.tmp").write_text((runs.read_text() if runs.exists() else "") + "x")
(here / "runs.tmp").replace(runs)
shutil.copy2(runs, here / "planted.py")
sqlite3.connect(here / "notes.db").execute("CREATE TABLE IF NOT EXISTS notes (text)")
assert {"__init__.py", "planted.py"} <= {it.name for it in here.glob("*.py")} & {it.name for it in here.iterdir()}
try:
    open(tzdata.__file__, "a")
except OSError as error:
    sys.exit(f"{runs.read_text()} {error.strerror} {importlib.util.find_spec('tzdata.planted')}")
"#;
    let args = ["--from", "tzdata", "python", "-c", &format!("import importlib.util{script}")];
    let server =
        Added::new(&site, json!({ "name": "beside", "command": "uvx", "args": args })).await;
    // It is started once for each of two handshakes.
    assert_has(&server.report().await["problem"], "xx Read-only file system None");
}
