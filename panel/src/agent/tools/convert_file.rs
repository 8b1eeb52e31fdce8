use serde::Deserialize;
use serde_json::json;

use super::arguments::Path;
use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::base::text;
use crate::features::chats::ToolResult;
use crate::features::documents::{self, File, TARGETS};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConvertFile {
    path: Path,
    to: Path,
}

impl Tool for ConvertFile {
    const NAME: &str = "convert_file";
    const GROUP: Group = Group::Conversion;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({ "path": { "type": "string" }, "to": { "type": "string" } });
        let description =
            format!("Convert a document. `to` is the new file's path, ending in: {TARGETS}.");
        Spec::new(description, &["path", "to"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::ConvertFile
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (from, to) =
            (context.stored_path(&self.path).await?, context.stored_path(&self.to).await?);
        let source = File::open(&context.host.core.documents, &context.workspace, &from).await?;
        let converted = documents::convert(&source, &to, context.host.stop).await?;
        let result = converted.notes.map_or_else(ToolResult::failure, |notes| {
            let notes = text::clip(&notes, context.host.max_chars);
            ToolResult::success(format!("Wrote {to}.\n{notes}").trim_end())
        });
        Ok(result.with_step(converted.changes))
    }
}
