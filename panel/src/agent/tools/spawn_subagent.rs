use serde_json::json;

use super::Context;
use crate::agent::gate::SpawnSubagent;
use crate::base::error::Result;
use crate::base::text;
use crate::features::chats::{Part, Status, ToolResult, text_of};
use crate::features::providers::ToolSpec;

pub fn spec() -> ToolSpec {
    super::spec(
        "spawn_subagent",
        "Hand a self-contained task to a helper that shares the workspace but not this \
         conversation. Returns its report. Several calls run side by side.",
        &["task"],
        json!({ "task": { "type": "string" } }),
    )
}

pub async fn run(context: &Context<'_>, call: SpawnSubagent) -> Result<ToolResult> {
    let message = (context.host.delegate)(call.task).await?;
    let after_last_call = message.parts.rsplit(|part| matches!(part, Part::Tool(_))).next();
    let report = text_of(after_last_call.unwrap_or_default());
    let report = text::clip(&report, context.host.max_chars);
    let unfinished = |why: &str| {
        ToolResult::failure(format!("{report}\n[The subagent did not finish: {why}]").trim_start())
    };
    let result = match message.status {
        Status::Completed if report.is_empty() => {
            ToolResult::success("[The subagent gave no report.]")
        }
        Status::Completed => ToolResult::success(&*report),
        Status::Failed => unfinished(message.outcome.error.as_deref().unwrap_or_default()),
        Status::Stopped => unfinished("cancelled by the user."),
        Status::Length | Status::RoundLimit => {
            unfinished("it ran out of room. Give it a smaller task.")
        }
        Status::Running | Status::Interrupted => unfinished("the server restarted."),
    };
    let read = message.calls().filter_map(|call| call.result.as_ref());
    let result = ToolResult { sources: read.flat_map(|it| it.sources.clone()).collect(), ..result };
    Ok(result.with_step(message.outcome.changes))
}
