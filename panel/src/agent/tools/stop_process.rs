use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Spec, Tool};
use super::{shell, write_stdin};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::Result;
use crate::features::chats::{Ending, ToolResult};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StopProcess {
    #[serde(alias = "session_id")]
    process: u64,
}

impl Tool for StopProcess {
    const NAME: &str = "stop_process";
    const GROUP: Group = Group::Processes;

    fn spec(_: &Facts) -> Spec {
        Spec::new(
            "Kill a background process.",
            &["process"],
            json!({ "process": { "type": "integer" } }),
        )
    }

    fn action(&self) -> Action<'_> {
        Action::TendProcess
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (computer, process) = shell::find_process(context, self.process)?;
        process.stop().await;
        let mut report = write_stdin::report(context, &computer, &process).await;
        // That is what was asked for, and no failure.
        report.end.take_if(|end| end.ending == Ending::Cancelled);
        Ok(report.into())
    }
}
