use serde_json::json;

use super::Context;
use crate::agent::gate::WorkspaceDelete;
use crate::base::error::Result;
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;

pub fn spec() -> ToolSpec {
    let properties = json!({ "path": { "type": "string" } });
    super::spec("workspace_delete", "Delete a file or folder.", &["path"], properties)
}

pub async fn run(context: &Context<'_>, call: WorkspaceDelete) -> Result<ToolResult> {
    let path = call.path.0;
    let changes = context.workspace.delete(&path).await?;
    Ok(ToolResult::success(format!("Deleted {path}.")).with_step(Some(changes)))
}
