//! Words what a command or a process did for the model.

use super::watch::Watch;
use crate::features::chats::{Changes, CommandEnd, ToolResult, describe_changes};
use crate::features::workspaces::Finished;

const MAX_LISTED_CHANGES: usize = 20;

#[derive(Default)]
pub struct Report {
    pub stdout: String,
    pub stderr: String,
    /// `None` for a process that is still running.
    pub end: Option<CommandEnd>,
    /// Sentences.
    pub notes: Vec<String>,
    pub changes: Option<Changes>,
    /// The id of what goes on in the background.
    pub process: Option<u64>,
}

impl Report {
    pub fn with_output(self, watch: Watch) -> Self {
        Self { stdout: watch.stdout.finish(), stderr: watch.stderr.finish(), ..self }
    }

    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

impl From<Finished> for Report {
    fn from(Finished { end, changes, notes }: Finished) -> Self {
        Self { end: Some(end), changes, notes, ..Self::default() }
    }
}

impl From<Report> for ToolResult {
    fn from(Report { stdout, stderr, end, notes, changes, process }: Report) -> Self {
        let failure = end.as_ref().filter(|end| !end.succeeded()).map(CommandEnd::describe);
        let changed = changes.as_ref().filter(|changes| changes.total > 0).map(|changes| {
            describe_changes(
                &changes.files[..changes.files.len().min(MAX_LISTED_CHANGES)],
                changes.total,
            )
        });
        let ok = failure.is_none();
        let remarks = failure.into_iter().chain(notes).chain(changed).map(|it| format!("[{it}]"));
        let stderr = (!stderr.is_empty()).then(|| format!("[stderr]\n{stderr}"));

        let mut output = stdout;
        for section in stderr.into_iter().chain(remarks) {
            if !output.is_empty() && !output.ends_with('\n') {
                output.push('\n');
            }
            output += &section;
        }
        let output = if output.is_empty() { "[no output]".into() } else { output };
        Self { ok, output, command: end, process, ..Self::default() }.with_step(changes)
    }
}
