use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::capture::Capture;
use super::context::Context;
use super::report::Report;
use super::shell;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::features::chats::ToolResult;
use crate::features::computers::{Computer, Process, Unread};

const MAX_INPUT_BYTES: usize = 100_000;
/// How long a process gets to show that it has started, or to answer its input.
const FIRST_WORDS: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_secs(10);
/// Output that pauses for this long is taken to be whole.
const QUIET: Duration = Duration::from_millis(300);
// What these keys do on a terminal, which a background process does not have.
const INTERRUPT: &str = "\u{3}";
const END_OF_INPUT: char = '\u{4}';

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriteStdin {
    #[serde(alias = "session_id")]
    process: u64,
    chars: Option<String>,
    wait_seconds: Option<u32>,
    yield_time_ms: Option<u32>,
}

impl Tool for WriteStdin {
    const NAME: &str = "write_stdin";
    const GROUP: Group = Group::Processes;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({
            "process": { "type": "integer" },
            "chars": { "type": "string" },
            "wait_seconds": { "type": "integer" },
        });
        let description = "Get a background process's new output, after sending it chars if given. \
            wait_seconds waits for its end.";
        Spec::new(description, &["process"], properties)
    }

    fn action(&self) -> Action<'_> {
        match self.chars.as_deref() {
            None | Some("" | INTERRUPT) => Action::TendProcess,
            Some(_) => Action::RunCommand,
        }
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (computer, process) = shell::find_process(context, self.process)?;
        let chars = self.chars.unwrap_or_default();
        if chars == INTERRUPT {
            process.stop().await;
        } else if !chars.is_empty() && process.is_running() {
            context.unless_stopped(send(&process, &chars)).await?;
        }
        let longest = context.facts.settings.commands.longest_seconds();
        let asked = self.wait_seconds.or(self.yield_time_ms.map(|it| it.div_ceil(1000)));
        let wait = async {
            let _ = match asked.map(|it| Duration::from_secs(it.min(longest).into())) {
                Some(time) => timeout(time, process.ended()).await,
                None if chars.is_empty() => timeout(POLL, process.until_quiet(QUIET)).await,
                None => timeout(FIRST_WORDS, process.until_quiet(QUIET)).await,
            };
        };
        context.host.stop.run_until_cancelled(wait).await;
        Ok(report(context, &computer, &process).await.into())
    }
}

async fn send(process: &Process, chars: &str) -> Result<()> {
    if chars.len() > MAX_INPUT_BYTES {
        return Err(Error::TooLarge(format!(
            "Send {MAX_INPUT_BYTES} bytes at most. Put more in a file."
        )));
    }
    let (text, ends) = chars.strip_suffix(END_OF_INPUT).map_or((chars, false), |it| (it, true));
    let sending = async {
        process.write(text.to_owned().into()).await?;
        if ends { process.close_input().await } else { Ok(()) }
    };
    let unread = |_| Error::Conflict("That process is not reading its input.".into());
    timeout(POLL, sending).await.map_err(unread)?
}

/// Waits a moment, so that a command which fails at once says so.
pub async fn report_start(
    context: &Context<'_>,
    computer: &Computer,
    process: &Process,
) -> Result<ToolResult> {
    context.host.stop.run_until_cancelled(timeout(FIRST_WORDS, process.until_quiet(QUIET))).await;
    Ok(report(context, computer, process).await.into())
}

/// What it has printed since the model last looked, and how it stands.
pub async fn report(context: &Context<'_>, computer: &Computer, process: &Process) -> Report {
    let (Unread { output, missed, end }, id) = (process.take_unread(), process.id());
    let mut capture = Capture::new(context.host.max_chars);
    capture.push(&output);
    let missed = (missed > 0).then(|| format!("[… {missed} earlier bytes were not kept]\n"));
    let report =
        Report { stdout: missed.unwrap_or_default() + &capture.finish(), ..Report::default() };
    let report = match end {
        None => Report { process: Some(id), ..report }
            .with_notes([format!("Process {id} is running in the background.")]),
        Some((end, notes)) => {
            context.host.core.computers.settle(computer.chat()).await;
            Report { end: Some(end), ..report }
                .with_notes([format!("Process {id} has ended.")])
                .with_notes(notes)
        }
    };
    report.with_notes(shell::news(context, computer))
}
