use serde_json::json;

use super::Context;
use crate::chats::{ToolResult, images};
use crate::error::{Error, Result};
use crate::gate::WorkspaceRead;
use crate::providers::ToolSpec;

pub fn spec() -> ToolSpec {
    let properties = json!({ "path": { "type": "string" }, "page": { "type": "integer" } });
    super::spec(
        "workspace_read",
        "Read a text file, in pages, or look at an image.",
        &["path"],
        properties,
    )
}

pub async fn run(context: &Context<'_>, call: WorkspaceRead) -> Result<ToolResult> {
    let path = call.path.0;
    if let (_, Some(image)) = context.workspace.inspect(&path).await? {
        if !context.host.vision {
            return Err(Error::Invalid(format!(
                "{path} is an image, and this model cannot see images."
            )));
        }
        let chat = context.workspace.chat().clone();
        let id = context.host.core.db.write(move |db| images::store(db, &chat, &image)).await?;
        return Ok(ToolResult {
            images: vec![id],
            ..ToolResult::success(format!("The image {path}:"))
        });
    }
    let content = context.workspace.open_text(&path, None).await?.file.content;
    if content.is_empty() {
        return Ok(ToolResult::success("[empty file]"));
    }
    Ok(ToolResult::success(context.page(&content, call.page)?))
}
