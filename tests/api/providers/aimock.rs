//! The same conversation against a mock server that others wrote.

use std::path::Path;
use std::process::Command;

use bulkhead_tests::Process;
use serde_json::json;

use super::strict::Strict;
use super::{KINDS, Site};

#[tokio::test]
async fn a_tool_using_conversation_passes_on_every_kind() {
    let write = |path: &str| {
        let arguments = json!({ "path": path, "content": "written" }).to_string();
        json!({ "name": "workspace_write", "arguments": arguments })
    };
    let fixtures = json!({ "fixtures": [
        { "match": { "hasToolResult": true }, "response": { "content": "Both are written." } },
        {
            "match": { "toolName": "workspace_write" },
            "response": { "reasoning": "Two files.", "toolCalls": [write("a.txt"), write("b.txt")] },
        },
        { "match": {}, "response": { "content": "A title" } },
    ] });
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    std::fs::write(&file, fixtures.to_string()).unwrap();
    let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("node_modules/.bin/llmock");
    assert!(program.exists(), "aimock is missing: run `npm --prefix tests ci`");
    let mut command = Command::new(program);
    let mut aimock =
        Process::spawn(command.args(["-h", "127.0.0.1", "-p", "0", "-f"]).arg(file.path()));
    let origin = aimock.rest_of_line("listening on ").await;

    // aimock has no token endpoint for Vertex.
    let (site, strict) = (Site::start().await, Strict::start().await);
    for kind in KINDS {
        site.add(kind, kind, &origin, &strict.credential(kind)).await;
        let chat = site.chat_with(&format!("{kind}/m")).await;
        assert_eq!(
            site.turn(&chat, "Write two files", "completed").await.text(),
            "Both are written."
        );
        for name in ["a.txt", "b.txt"] {
            let file = site.admin.get(&format!("/chats/{chat}/files/{name}")).await;
            assert_eq!(file.text(), "written", "{kind}");
        }
    }
}
