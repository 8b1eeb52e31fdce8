use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Spec, Tool};
use super::web_fetch::WebFetch;
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::base::text;
use crate::features::chats::{Part, Source, Status, ToolResult, text_of};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpawnSubagent {
    task: String,
}

impl Tool for SpawnSubagent {
    const NAME: &str = "spawn_subagent";
    const GROUP: Group = Group::Subagents;

    fn spec(_: &Facts) -> Spec {
        Spec::new(
            "Hand a self-contained task to a helper that shares the workspace but not this \
         conversation. Returns its report. Several calls run side by side.",
            &["task"],
            json!({ "task": { "type": "string" } }),
        )
    }

    fn action(&self) -> Action<'_> {
        Action::StartSubagent
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let message = (context.host.delegate)(self.task).await?;
        let after_last_call = message.parts.rsplit(|part| matches!(part, Part::Tool(_))).next();
        let report = text_of(after_last_call.unwrap_or_default());
        let report = text::clip(&report, context.host.max_chars);
        let unfinished = |why: &str| {
            ToolResult::failure(
                format!("{report}\n[The subagent did not finish: {why}]").trim_start(),
            )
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
        let sources = message.calls().flat_map(|call| {
            let (sources, read) =
                (call.result.iter().flat_map(|it| &it.sources), call.tool == WebFetch::NAME);
            sources.map(move |source| Source { read, ..source.clone() })
        });
        let result = ToolResult { sources: sources.collect(), ..result };
        Ok(result.with_step(message.outcome.changes))
    }
}
