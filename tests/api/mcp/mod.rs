//! MCP servers: remote ones, their sign-in, the gate's rules for them, and sandboxed ones.

mod offering;
mod official;
mod remote;
mod rules;
mod sandboxed;
mod sign_in;
mod status;
mod targets;

use std::path::{Path, PathBuf};
use std::process::Command;

use bulkhead_tests::{Client, MODEL, Outcome, Process, Site, eventually};
use serde_json::{Value, json};

const KEY: &str = "canary-0123456789abcdef";

fn test_file(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    assert!(path.exists(), "{} is missing: `tests/run rust` installs it", path.display());
    path
}

/// A Node program that listens on a loopback port.
struct Listening {
    origin: String,
    _process: Process,
}

impl Listening {
    async fn start(script: &str, argument: &str) -> Self {
        let mut node = Command::new("node");
        node.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
        node.arg("--require").arg(test_file("support/mcp/loopback.cjs"));
        let mut process = Process::spawn(node.arg(test_file(script)).arg(argument));
        let origin = format!("http://127.0.0.1:{}", process.rest_of_line("listening at ").await);
        Self { origin, _process: process }
    }

    async fn probe(argument: &str) -> Self {
        Self::start("support/mcp/remote.cjs", argument).await
    }

    fn url(&self) -> String {
        format!("{}/mcp", self.origin)
    }
}

/// A server that the admin has added.
struct Added<'a> {
    site: &'a Site,
    id: String,
}

impl<'a> Added<'a> {
    async fn new(site: &'a Site, form: Value) -> Self {
        Self { site, id: site.admin.post("/admin/mcp-servers", form).await.id() }
    }

    async fn remote(site: &'a Site, probe: &Listening) -> Self {
        Self::new(site, json!({ "name": "probe", "url": probe.url() })).await
    }

    fn path(&self, rest: &str) -> String {
        format!("/admin/mcp-servers/{}{rest}", self.id)
    }

    fn own_path(&self, rest: &str) -> String {
        format!("/mcp-servers/{}{rest}", self.id)
    }

    async fn report(&self) -> Value {
        self.site.admin.get(&self.path("")).await.ok()
    }

    async fn change(&self, form: Value) -> Value {
        self.site.admin.patch(&self.path(""), form).await.ok()
    }

    async fn change_tool(&self, change: Value) -> bulkhead_tests::Response {
        self.site.admin.patch(&self.path("/tools"), json!({ "tools": [change] })).await
    }

    async fn log(&self) -> String {
        self.site.admin.get(&self.path("/log")).await.text()
    }

    async fn logged(&self, text: &str) {
        eventually(text, async || self.log().await.contains(text).then_some(())).await;
    }

    /// Waits until a pasted server has been installed and started. Returns its log.
    async fn installed(&self) -> String {
        self.logged("Installing").await;
        // An install may outlast one wait on a loaded machine, but it keeps printing.
        let mut log = String::new();
        while !["ready", "failed"].contains(&self.report().await["state"].as_str().unwrap()) {
            log = eventually("progress", async || {
                let now = format!("{}{}", self.log().await, self.report().await["state"]);
                (now != log).then_some(now)
            })
            .await;
        }
        log
    }

    /// Waits until the tool is withheld.
    async fn review(&self, name: &str) -> Value {
        eventually("a changed tool", async || {
            let report = self.report().await;
            let tool = report["tools"].as_array()?.iter().find(|tool| tool["name"] == name)?;
            Some(tool["review"].clone()).filter(Value::is_object)
        })
        .await
    }

    async fn chat(&self, person: &Client) -> String {
        let new = json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [self.id] });
        person.post("/chats", new).await.id()
    }

    /// Has the model make the call in a new chat of this person's, who allows it.
    async fn call(&self, person: &Client, tool: &str, arguments: Value) -> Value {
        call_in(self.site, person, &self.chat(person).await, tool, arguments).await.result
    }

    async fn output(&self, tool: &str, arguments: Value) -> Value {
        self.call(&self.site.admin, tool, arguments).await["output"].take()
    }
}

async fn visit(url: &str) -> bulkhead_tests::Response {
    let browser = Client::new(url);
    browser.send(browser.bare(reqwest::Method::GET, "")).await
}

async fn call_in(site: &Site, person: &Client, chat: &str, tool: &str, given: Value) -> Outcome {
    site.script_call(tool, given);
    person.settle(person.begin(chat, "Go").await, "once").await
}

/// The tools in the model's newest request, as JSON text.
fn offered(site: &Site) -> String {
    site.fake.requests().last().map(|request| request.body["tools"].to_string()).unwrap_or_default()
}

/// Looks in all that the model, the admin, the operator and a thief of the disk would see.
async fn assert_no_canary(server: &Added<'_>) {
    let site = server.site;
    let mut seen = vec![server.report().await.to_string(), server.log().await, site.instance.log()];
    seen.extend(site.fake.all_requests().iter().map(|request| request.body.to_string()));
    assert!(seen.iter().all(|text| !text.contains("canary-")), "{seen:#?}");
    let mut grep = Command::new("grep");
    let found = grep.args(["-rlD", "skip", "canary-"]).arg(site.instance.data_dir()).output();
    assert!(found.as_ref().is_ok_and(|found| found.status.code() == Some(1)), "{found:?}");
}
