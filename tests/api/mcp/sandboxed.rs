//! stdio servers: installing them, what they can reach, and when they start and end.

use std::fs;

use bulkhead_tests::{Forge, Options, Reply, Site, assert_has, binary, open_folder};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use super::*;

async fn add_probe<'a>(site: &'a Site, name: &str) -> Added<'a> {
    let source = fs::read_to_string(test_file("support/mcp/probe.cjs")).expect("the probe");
    let form = json!({
        "name": name, "command": "node", "args": ["-e", source, "stdio"], "env": { "KEY": KEY },
    });
    let server = Added::new(site, form).await;
    assert_eq!(server.report().await["state"], "ready", "{}", server.log().await);
    server
}

async fn site_with(execd_toml: String) -> Site {
    Site::start_with(Options { execd_toml: Some(execd_toml), ..Options::default() }).await
}

/// Waits until `bulkheadctl ps` shows this many of the server's sandboxes.
async fn running(server: &Added<'_>, count: usize) {
    eventually(&format!("{count} sandboxes"), async || {
        let mut ps = Command::new(binary("bulkheadctl"));
        let ps =
            ps.arg("--socket").arg(server.site.instance.operator_socket()).args(["--json", "ps"]);
        let shown = String::from_utf8(ps.output().ok()?.stdout).ok()?;
        (shown.matches(&server.id).count() == count).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_official_servers_and_a_python_one_run_from_pasted_json() {
    let site = Site::start().await;
    let text = r#"{
      // As READMEs have them.
      "mcpServers": {
        "everything": {
          "command": "npx", "args": ["-y", "@modelcontextprotocol/server-everything@2026.8.31"],
        },
        "files": {
          "command": "npx",
          "args": ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "/data"],
          "autoApprove": ["write_file"],
        },
        "time": { "command": "uvx", "args": ["mcp-server-time@2026.10.19", "--local-timezone=UTC"] },
      },
    }"#;
    let pasted = site.admin.post("/admin/mcp-servers/import", json!({ "text": text })).await.ok();
    let [everything, files, time] = [0, 1, 2]
        .map(|at| Added { site: &site, id: pasted["items"][at]["id"].as_str().unwrap().into() });
    for server in [&everything, &files, &time] {
        let log = server.installed().await;
        let report = server.report().await;
        assert_eq!((&report["problem"], &report["hosts"]), (&json!(null), &json!([])), "{log}");
    }
    assert_eq!(time.report().await["package"], "mcp-server-time 2026.10.19");

    let image = everything.call(&site.admin, "everything__get-tiny-image", json!({})).await;
    assert_has(&image["changes"]["files"][0]["path"], ".png");
    let note = json!({ "path": "/data/note.txt", "content": "你好" });
    let chat = files.chat(&site.admin).await;
    assert!(call_in(&site, &site.admin, &chat, "files__write_file", note).await.approval.is_some());
    let path = json!({ "path": "/data/note.txt" });
    assert_eq!(files.output("files__read_text_file", path).await, "你好");
    let noon =
        json!({ "source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo" });
    assert_has(&time.output("time__convert_time", noon).await, "T21:00:00+09:00");
}

#[tokio::test]
async fn a_server_finds_no_host_file_and_no_other_users_data() {
    let (shown, hidden) = (open_folder(), open_folder());
    fs::write(shown.path().join("page"), "from the handbook").unwrap();
    fs::write(hidden.path().join("page"), "not for servers").unwrap();
    let site = site_with(format!("[folders.handbook]\npath = {:?}", shown.path())).await;
    let (server, ada) = (add_probe(&site, "probe").await, site.admin.add_user("ada").await);
    server.change(json!({ "everyone": true })).await;
    let read = async |person: &Client, path: &str| {
        server.call(person, "probe__read", json!({ "path": path })).await["output"].take()
    };
    server.output("probe__write", json!({ "path": "/data/own", "words": "the admin's" })).await;
    assert_eq!(read(&site.admin, "/data/own").await, "the admin's");
    let (page, state) = (hidden.path().join("page"), site.instance.data_dir().join("execd.toml"));
    let [page, state] = [&page, &state].map(|path| path.to_str().unwrap());
    for path in ["/data/own", "/mnt/handbook/page", page, state] {
        assert_has(&read(&ada, path).await, "ENOENT");
    }
    running(&server, 2).await;

    let by_path = server.change(json!({ "folders": [hidden.path()] })).await;
    assert_eq!(by_path["state"], "failed");
    server.change(json!({ "folders": ["handbook"] })).await;
    assert_eq!(read(&ada, "/mnt/handbook/page").await, "from the handbook");
    let scribble = json!({ "path": "/mnt/handbook/page", "words": "" });
    assert_has(&server.output("probe__write", scribble).await, "EROFS");

    assert_eq!(read(&site.admin, "/data/own").await, "the admin's");
    site.admin.delete(&server.own_path("/connection")).await.ok();
    assert_has(&read(&site.admin, "/data/own").await, "ENOENT");
    site.admin.delete(&server.path("")).await.ok();
    running(&server, 0).await;
}

#[tokio::test]
async fn a_server_has_no_network_but_its_grant_and_loses_that_within_a_turn() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut peer, _)) = listener.accept().await {
            let _ = peer.write_all(b"greetings").await;
        }
    });
    let site = Site::start().await;
    let server = add_probe(&site, "probe").await;
    let dial = json!({ "host": "127.0.0.1", "port": port });
    assert_has(&server.output("probe__dial", dial.clone()).await, "ECONNREFUSED");
    server.output("probe__proxy", dial.clone()).await;
    server.logged("It was refused").await;
    let refused = server.report().await["refused"].take();
    assert_eq!(refused, json!([format!("127.0.0.1:{port}")]));
    assert_eq!(server.change(json!({ "hosts": refused })).await["refused"], json!([]));
    // Of a name that was only looked up, no port is known.
    server.output("probe__dial", json!({ "host": "db.test", "port": 5432 })).await;
    server.logged("connection to db.test.").await;
    assert_eq!(server.report().await["refused"], json!(["db.test"]));

    site.fake.push(Reply::new().tool_call("probe__dial", dial.clone()));
    site.script_call("probe__dial", dial);
    let mut events = site.admin.begin(&server.chat(&site.admin).await, "Go").await;
    site.admin.answer(&events.wait_for("approval").await.data, "once").await.ok();
    let second = events.wait_for("approval").await.data;
    server.change(json!({ "hosts": [] })).await;
    site.admin.answer(&second, "once").await.ok();
    events.finish().await;
    let results = events.named("tool_result");
    assert_eq!(results[0]["output"], "greetings");
    assert_has(&results[1]["output"], "ECONNREFUSED");
}

#[tokio::test]
async fn noise_goes_to_a_bounded_log_and_a_variable_goes_nowhere() {
    let site = Site::start().await;
    let server = add_probe(&site, "probe").await;
    server.logged("Probe is starting").await;
    server.logged("a JSON log").await;
    assert_eq!(server.output("probe__flood", json!({})).await, "flooded");
    assert_has(&server.output("probe__leak", json!({})).await, "[redacted] ends in def");
    server.logged("my key is [redacted]").await;
    let log = server.log().await;
    assert!(log.contains("noise 19999") && log.len() < 100_000, "{}", log.len());
    assert_no_canary(&server).await;
}

#[tokio::test]
async fn revoking_ends_a_persons_process_in_the_middle_of_a_call() {
    let site = Site::start().await;
    let (server, ada) = (add_probe(&site, "probe").await, site.admin.add_user("ada").await);
    server.change_tool(json!({ "name": "hang", "ask": "never" })).await.ok();
    for (path, revocation, left) in [
        (server.path(""), json!({ "everyone": false }), 1),
        (server.path(""), json!({ "enabled": false }), 0),
        ("/admin/settings".into(), json!({ "mcp": { "enabled": false } }), 0),
    ] {
        server.change(json!({ "enabled": true, "everyone": true })).await;
        site.script_call("probe__hang", json!({}));
        let mut events = ada.begin(&server.chat(&ada).await, "Go").await;
        events.wait_for("tool_output").await;
        running(&server, 2).await;
        site.admin.patch(&path, revocation).await.ok();
        assert_has(&events.wait_for("tool_result").await.data["output"], "switched off");
        events.finish().await;
        running(&server, left).await;
    }
}

#[tokio::test]
async fn deactivating_ends_a_persons_process_and_deleting_erases_their_data() {
    let site = Site::start().await;
    let (server, ada) = (add_probe(&site, "probe").await, site.admin.add_user("ada").await);
    server.change(json!({ "everyone": true })).await;
    server.call(&ada, "probe__write", json!({ "path": "/data/own", "words": "hers" })).await;
    let account = format!("/admin/users/{}", ada.get("/me").await.id());
    let stored = || {
        let mut find = Command::new("find");
        let found = find.arg(site.instance.data_dir()).args(["-name", "own"]).output().unwrap();
        !found.stdout.is_empty()
    };
    running(&server, 2).await;
    site.admin.patch(&account, json!({ "active": false })).await.ok();
    running(&server, 1).await;
    assert!(stored());
    site.admin.delete(&account).await.ok();
    eventually("the data to be erased", async || (!stored()).then_some(())).await;
}

#[tokio::test]
async fn a_server_stops_when_idle_and_starts_again_with_back_off() {
    let site = Site::start().await;
    let server = add_probe(&site, "probe").await;
    server.change(json!({ "idle_seconds": 1 })).await;
    running(&server, 0).await;
    server.change(json!({ "idle_seconds": null })).await;

    assert_has(&server.output("probe__exit", json!({})).await, "outcome is unknown");
    server.logged("exited with status 3").await;
    assert_eq!(server.output("probe__echo", json!({ "words": "back" })).await, "back");
    // The pause doubles with each crash, so in the end it outlasts any machine's slowness.
    eventually("a pause", async || {
        let output = server.output("probe__exit", json!({})).await;
        output.as_str()?.contains("can be tried again in").then_some(())
    })
    .await;
    site.admin.post(&server.path("/restart"), json!({})).await.ok();
    assert_eq!(server.output("probe__echo", json!({ "words": "back" })).await, "back");
}

#[tokio::test]
async fn adding_a_server_goes_on_after_the_admins_request_is_cut_off() {
    let shared = open_folder();
    let site = site_with(format!("[folders.shared]\npath = {:?}", shared.path())).await;
    let script = "until [ -e /mnt/shared/go ]; do sleep 0.1; done; exec node -e \"$0\" stdio";
    let args = ["-c", script, include_str!("../../support/mcp/probe.cjs")];
    let form = json!({ "name": "slow", "command": "sh", "args": args, "folders": ["shared"] });
    let reaches = async |state: &str| {
        let listed = async || site.admin.get("/admin/mcp-servers").await.ok();
        eventually(state, async || (listed().await["items"][0]["state"] == state).then_some(()))
            .await
    };
    tokio::select! {
        early = site.admin.post("/admin/mcp-servers", form) => panic!("{}", early.text()),
        () = reaches("starting") => {}
    }
    fs::write(shared.path().join("go"), "").unwrap();
    reaches("ready").await;
}

#[tokio::test]
async fn an_idle_server_makes_room_when_the_pool_is_full() {
    let site = site_with("[servers]\nrunning_per_user = 1".into()).await;
    let (first, second) = (add_probe(&site, "first").await, add_probe(&site, "second").await);
    running(&first, 0).await;
    assert_eq!(first.output("first__echo", json!({ "words": "again" })).await, "again");
    running(&second, 0).await;
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why_and_nothing_starts_without_execd() {
    let site = Site::start().await;
    let form =
        json!({ "name": "broken", "command": "sh", "args": ["-c", "echo no key >&2; exit 2"] });
    let broken = Added::new(&site, form).await;
    assert_has(&broken.report().await["problem"], "exited with status 2");
    broken.logged("no key").await;

    let server = add_probe(&site, "probe").await;
    site.instance.keep_execd_down().await;
    let report = site.admin.post(&server.path("/restart"), json!({})).await.ok();
    assert_eq!((&report["state"], &report["sessions"]), (&json!("failed"), &json!(0)));
    site.instance.revive_execd().await;
    assert_eq!(server.output("probe__echo", json!({ "words": "back" })).await, "back");
}

#[tokio::test]
async fn a_server_holds_only_a_placeholder_of_a_secret_that_is_tied_to_a_host() {
    let (site, api, other) =
        (Site::start().await, Forge::start(KEY).await, Forge::start(KEY).await);
    let server = add_probe(&site, "probe").await;
    let tie = |name| json!({ "hosts": [api.host, other.host], "tied": [{ "name": name, "host": api.host }] });
    assert_has(
        &site.admin.patch(&server.path(""), tie("KEYS")).await.body["detail"],
        "server's variables",
    );
    server.change(tie("KEY")).await;

    assert_has(
        &server.output("probe__read", json!({ "path": "/proc/self/environ" })).await,
        "KEY=placeholder-",
    );
    for (host, has_it) in [(&api, true), (&other, false)] {
        let echoed = server
            .output("probe__call", json!({ "address": format!("http://{}/echo", host.host) }))
            .await;
        assert_has(&echoed, if has_it { "token ****" } else { "token placeholder-" });
        let heard = host.take_heard().concat();
        assert_eq!(heard.matches(KEY).count(), usize::from(has_it), "{heard}");
    }
    assert_no_canary(&server).await;
}
