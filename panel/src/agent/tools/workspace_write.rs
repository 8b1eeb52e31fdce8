use serde::Deserialize;
use serde_json::json;

use super::arguments::Path;
use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::features::chats::ToolResult;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceWrite {
    path: Path,
    content: String,
}

impl Tool for WorkspaceWrite {
    const NAME: &str = "workspace_write";
    const GROUP: Group = Group::Files;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "path": { "type": "string" }, "content": { "type": "string" } });
        Spec::new("Create or replace a text file.", &["path", "content"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::WriteFile
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (path, size) = (context.stored_path(&self.path).await?, self.content.len());
        let changes = context.workspace.write_bytes(&path, None, self.content.into_bytes()).await?;
        Ok(ToolResult::success(format!("Wrote {path} ({size} bytes).")).with_step(Some(changes)))
    }
}
