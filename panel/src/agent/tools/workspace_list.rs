use serde::Deserialize;
use serde_json::json;

use super::arguments::Path;
use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::base::text::quoted;
use crate::features::chats::ToolResult;
use crate::features::workspaces::{FileEntry, parse_path};

/// A tree with more entries than this is listed one level at a time.
const MAX_TREE_ENTRIES: usize = 200;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceList {
    path: Option<Path>,
    page: Option<usize>,
}

impl Tool for WorkspaceList {
    const NAME: &str = "workspace_list";
    const GROUP: Group = Group::Files;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "path": { "type": "string" }, "page": { "type": "integer" } });
        Spec::new("List the files in the workspace or in one folder.", &[], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::UseFiles
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        context.host.core.computers.settle(context.workspace.chat()).await;
        let path = match &self.path {
            Some(path) => context.stored_path(path).await?,
            None => parse_path("")?,
        };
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
        let line = |entry: &FileEntry| {
            let what = match entry {
                FileEntry { link: Some(target), .. } => format!("link to {}", quoted(target)),
                FileEntry { rebuildable: true, .. } => "folder, contents not listed".into(),
                FileEntry { folder: true, .. } => "folder".into(),
                FileEntry { size, .. } => format!("{size} bytes"),
            };
            format!("{} {what}\n", quoted(&entry.path))
        };
        Ok(ToolResult::success(
            context.page(&entries.iter().map(line).collect::<String>(), self.page)?,
        ))
    }
}
