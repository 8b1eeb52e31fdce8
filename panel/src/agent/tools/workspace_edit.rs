use serde::Deserialize;
use serde_json::json;

use super::arguments::Path;
use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::features::chats::ToolResult;
use crate::features::workspaces::check_text_size;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceEdit {
    path: Path,
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

impl Tool for WorkspaceEdit {
    const NAME: &str = "workspace_edit";
    const GROUP: Group = Group::Files;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({
            "path": { "type": "string" },
            "old_text": { "type": "string" },
            "new_text": { "type": "string" },
            "replace_all": { "type": "boolean" },
        });
        let description =
            "Replace exact text in a file. old_text must occur once, unless replace_all.";
        Spec::new(description, &["path", "old_text", "new_text"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::UseFiles
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let path = context.stored_path(&self.path).await?;
        if self.old_text.is_empty() {
            return Err(Error::invalid(
                "old_text is empty. To write a whole file, use workspace_write.",
            ));
        }
        let opened = context.workspace.open_text(&path, None).await?;
        let (content, old_text) = (&opened.file.content, opened.file.like_content(&self.old_text));
        let count = content.matches(&old_text).count();
        if count == 0 {
            return Err(Error::Invalid(format!(
                "old_text is not in {path}. Read the file and copy the text exactly."
            )));
        }
        if count > 1 && self.replace_all != Some(true) {
            return Err(Error::Invalid(format!(
                "old_text occurs {count} times in {path}. Include more of the text around it, or set replace_all."
            )));
        }
        check_text_size(
            &path,
            (content.len() - count * old_text.len() + count * self.new_text.len()) as u64,
        )?;
        let edited = content.replace(&old_text, &self.new_text);
        let changes = context.workspace.save_text(&path, opened, edited).await?;
        Ok(ToolResult::success(format!("Edited {path} ({count} replaced)."))
            .with_step(Some(changes)))
    }
}
