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
pub struct WorkspaceDelete {
    path: Path,
}

impl Tool for WorkspaceDelete {
    const NAME: &str = "workspace_delete";
    const GROUP: Group = Group::Files;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "path": { "type": "string" } });
        Spec::new("Delete a file or folder.", &["path"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::UseFiles
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let path = context.stored_path(&self.path).await?;
        let changes = context.workspace.delete(&path).await?;
        Ok(ToolResult::success(format!("Deleted {path}.")).with_step(Some(changes)))
    }
}
