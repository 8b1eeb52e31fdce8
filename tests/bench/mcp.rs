//! What Bulkhead adds to a warm call to a stdio server.

use std::process::Stdio;

use bulkhead_tests::{MODEL, Reply, Site};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::timing::{Samples, report_ratio};

const PROBE: &str = include_str!("../support/mcp/probe.cjs");
const CALLS_PER_TURN: u32 = 50;
const STARTS: u32 = 9;

pub async fn run(rounds: u32) {
    let (site, args) = (Site::start().await, ["-e", PROBE, "stdio"]);
    let form = json!({ "name": "probe", "command": "node", "args": args });
    let id = site.admin.post("/admin/mcp-servers", form).await.id();
    let unasked = json!({ "tools": [{ "name": "echo", "ask": "never" }] });
    site.admin.patch(&format!("/admin/mcp-servers/{id}/tools"), unasked).await.ok();

    let mut node = tokio::process::Command::new("node");
    let node = node.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut node = node.spawn().unwrap();
    let mut stdin = node.stdin.take().unwrap();
    let mut lines = BufReader::new(node.stdout.take().unwrap()).lines();
    let words = json!({ "words": "hello" });
    let params = json!({ "name": "echo", "arguments": words });
    let request = format!("{}\n", json!({ "id": 1, "method": "tools/call", "params": params }));

    let (mut direct, mut whole, mut reported) =
        (Samples::default(), Samples::default(), Vec::new());
    for _ in 0..rounds.div_ceil(CALLS_PER_TURN) {
        let mut reply = Reply::new();
        for _ in 0..CALLS_PER_TURN {
            reply = reply.tool_call("probe__echo", words.clone());
            let call = async {
                stdin.write_all(request.as_bytes()).await.unwrap();
                while !lines.next_line().await.unwrap().unwrap().contains("hello") {}
            };
            direct.time(call).await;
        }
        site.fake.push(reply).push(Reply::new().text("Done."));
        let new = json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [id] });
        let mut events = site.admin.begin(&site.admin.post("/chats", new).await.id(), "Go").await;
        events.wait_for("tool_result").await;
        for _ in 1..CALLS_PER_TURN {
            let result = async {
                let result = events.wait_for("tool_result").await.data;
                assert_eq!(result["output"], "hello");
                reported.push(result["duration_ms"].as_u64().unwrap());
            };
            whole.time(result).await;
        }
        events.finish().await;
    }
    reported.sort_unstable();
    // The panel reports whole milliseconds, rounded down, so this is an upper bound.
    let bound = reported[reported.len() / 2] + 1;
    println!("  a warm call made directly: {:.2} ms", direct.median());
    println!("  from the panel into the sandbox and back: under {bound} ms");
    println!("  with the gate, and the chat's writes to disk: {:.2} ms", whole.median());

    let (mut ours, mut bare) = (Samples::default(), Samples::default());
    let (restart, call) = (format!("/admin/mcp-servers/{id}/restart"), "probe__echo");
    for _ in 0..STARTS {
        let new = json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [id] });
        let chat = site.admin.post("/chats", new).await.id();
        ours.time(async {
            site.admin.post(&restart, json!({})).await.ok();
            site.call(&chat, call, words.clone()).await
        })
        .await;
        let mut node = tokio::process::Command::new("node");
        assert!(
            bare.time(
                node.args(args)
                    .stdin(Stdio::null())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .status()
            )
            .await
            .unwrap()
            .success()
        );
    }
    report_ratio(
        "restarting the server, and a turn that calls it / starting it directly",
        ours.median(),
        bare.median(),
        "ms",
    );
}
