use serde_json::json;

use super::Context;
use crate::agent::gate::ConvertFile;
use crate::base::error::Result;
use crate::base::text;
use crate::features::chats::ToolResult;
use crate::features::documents::{self, File, TARGETS};
use crate::features::providers::ToolSpec;

pub fn spec() -> ToolSpec {
    let properties = json!({ "path": { "type": "string" }, "to": { "type": "string" } });
    let description =
        format!("Convert a document. `to` is the new file's path, ending in: {TARGETS}.");
    super::spec("convert_file", description, &["path", "to"], properties)
}

pub async fn run(context: &Context<'_>, call: ConvertFile) -> Result<ToolResult> {
    let source = File::open(&context.host.core.documents, &context.workspace, &call.path.0).await?;
    let converted = documents::convert(&source, &call.to.0, context.host.stop).await?;
    let result = converted.notes.map_or_else(ToolResult::failure, |notes| {
        let notes = text::clip(&notes, context.host.max_chars);
        ToolResult::success(format!("Wrote {}.\n{notes}", call.to.0).trim_end())
    });
    Ok(result.with_step(converted.changes))
}
