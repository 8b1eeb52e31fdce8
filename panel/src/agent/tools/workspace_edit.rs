use serde_json::json;

use super::Context;
use crate::agent::gate::WorkspaceEdit;
use crate::base::error::{Error, Result};
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;
use crate::features::workspaces::check_text_size;

pub fn spec() -> ToolSpec {
    let properties = json!({
        "path": { "type": "string" },
        "old_text": { "type": "string" },
        "new_text": { "type": "string" },
        "replace_all": { "type": "boolean" },
    });
    let description = "Replace exact text in a file. old_text must occur once, unless replace_all.";
    super::spec("workspace_edit", description, &["path", "old_text", "new_text"], properties)
}

pub async fn run(context: &Context<'_>, call: WorkspaceEdit) -> Result<ToolResult> {
    let path = call.path.0;
    if call.old_text.is_empty() {
        return Err(Error::invalid(
            "old_text is empty. To write a whole file, use workspace_write.",
        ));
    }
    let opened = context.workspace.open_text(&path, None).await?;
    let (content, old_text) = (&opened.file.content, opened.file.like_content(&call.old_text));
    let count = content.matches(&old_text).count();
    if count == 0 {
        return Err(Error::Invalid(format!(
            "old_text is not in {path}. Read the file and copy the text exactly."
        )));
    }
    if count > 1 && call.replace_all != Some(true) {
        return Err(Error::Invalid(format!(
            "old_text occurs {count} times in {path}. Include more of the text around it, or set replace_all."
        )));
    }
    check_text_size(
        &path,
        (content.len() - count * old_text.len() + count * call.new_text.len()) as u64,
    )?;
    let edited = content.replace(&old_text, &call.new_text);
    let changes = context.workspace.save_text(&path, opened, edited).await?;
    Ok(ToolResult::success(format!("Edited {path} ({count} replaced).")).with_step(Some(changes)))
}
