//! The tools that need more of the sandbox than a command does, under the units.

use bulkhead_tests::{Client, FakeProvider, Reply, assert_has};
use serde_json::{Value, json};

use crate::machine::admin;

const SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "tiny", "version": "1"}},
        "tools/list": {"tools": [{"name": "greet", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "ahoy"}]},
    }.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"#;

const PDF: &str = "%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 400 99] /Contents 4 0 R
  /Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >> >> endobj
4 0 obj <</Length 62>> stream
BT /F 9 Tf 9 50 Td (The tide turns at six in the morning) Tj ET
endstream endobj
trailer <</Root 1 0 R>>";

pub async fn a_document_and_an_mcp_server_work() {
    let admin = admin().await;
    let fake = crate::job::provider_again(&admin).await;
    let server = json!({ "name": "tiny", "command": "python3", "args": ["-c", SERVER] });
    let server = admin.post("/admin/mcp-servers", server).await.id();
    let chat = admin.new_chat().await;
    admin.patch(&format!("/chats/{chat}"), json!({ "mcp_servers": [server] })).await.ok();
    admin.upload(&chat, "tide.pdf", PDF).await;
    admin.upload(&chat, "moon.rtf", r"{\rtf1\ansi The moon is {\b full} tonight.\par}").await;

    for (tool, arguments, expected) in [
        ("workspace_read", json!({ "path": "tide.pdf" }), "The tide turns"),
        ("workspace_read", json!({ "path": "moon.rtf" }), "The moon is **full**"),
        ("tiny__greet", json!({}), "ahoy"),
    ] {
        assert_has(&call(&admin, &fake, &chat, tool, arguments).await, expected);
    }
    admin.delete(&format!("/admin/mcp-servers/{server}")).await.ok();
}

async fn call(admin: &Client, fake: &FakeProvider, chat: &str, tool: &str, with: Value) -> Value {
    fake.push(Reply::new().tool_call(tool, with)).push(Reply::new().text("Done."));
    admin.settle(admin.begin(chat, "Go").await, "once").await.result["output"].take()
}
