use serde_json::json;

use super::Context;
use crate::agent::gate::WorkspaceWrite;
use crate::base::error::Result;
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;

pub fn spec() -> ToolSpec {
    let properties = json!({ "path": { "type": "string" }, "content": { "type": "string" } });
    super::spec(
        "workspace_write",
        "Create or replace a text file.",
        &["path", "content"],
        properties,
    )
}

pub async fn run(context: &Context<'_>, call: WorkspaceWrite) -> Result<ToolResult> {
    let (path, size) = (call.path.0, call.content.len());
    let changes = context.workspace.write_bytes(&path, None, call.content.into_bytes()).await?;
    Ok(ToolResult::success(format!("Wrote {path} ({size} bytes).")).with_step(Some(changes)))
}
