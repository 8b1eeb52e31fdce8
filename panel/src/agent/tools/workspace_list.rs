use serde_json::json;

use super::Context;
use crate::agent::gate::WorkspaceList;
use crate::base::error::Result;
use crate::base::text::quoted;
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;
use crate::features::workspaces::{FileEntry, parse_path};

/// A tree with more entries than this is listed one level at a time.
const MAX_TREE_ENTRIES: usize = 200;

pub fn spec() -> ToolSpec {
    let properties = json!({ "path": { "type": "string" }, "page": { "type": "integer" } });
    super::spec(
        "workspace_list",
        "List the files in the workspace or in one folder.",
        &[],
        properties,
    )
}

pub async fn run(context: &Context<'_>, call: WorkspaceList) -> Result<ToolResult> {
    let path = call.path.map_or_else(|| parse_path(""), |path| Ok(path.0))?;
    let mut entries = context.workspace.list(&path, true, String::new()).await?.items;
    if entries.is_empty() {
        return Ok(ToolResult::success("[no files]"));
    }
    if entries.len() > MAX_TREE_ENTRIES {
        entries.clear();
        let mut next = Some(String::new());
        while let Some(after) = next {
            let listing = context.workspace.list(&path, false, after).await?;
            entries.extend(listing.items);
            next = listing.next;
        }
    }
    let line = |entry: &FileEntry| match entry.folder {
        true => format!("{} folder\n", quoted(&entry.path)),
        false => format!("{} {} bytes\n", quoted(&entry.path), entry.size),
    };
    Ok(ToolResult::success(context.page(&entries.iter().map(line).collect::<String>(), call.page)?))
}
