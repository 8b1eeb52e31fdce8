//! Runs the Python in `helpers/`, which does all parsing of documents, inside a sandbox.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::LazyLock;

use bulkhead_proto::{WorkspacePath, wire};
use bytes::Bytes;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::exec::bundles::{self, Bundle};
use crate::exec::client::{self, CommandOutput, Execd};
use crate::features::chats::Ending;
use crate::features::workspaces::Workspace;
use crate::store::settings::Limits;

/// The system's own, which no site or chat can add packages to.
const PYTHON: &str = "/usr/bin/python3";
/// Apart from the limits on commands, which may be switched off. execd's ceilings still apply.
pub const LIMITS: Limits =
    Limits { seconds: 120, memory_mib: 1024, processes: 64, cpu_percent: 100 };
const MAX_OUTPUT_BYTES: usize = 32 << 20;
const MAX_MESSAGE_BYTES: usize = 2000;
/// What the queue and the audit log call a run that belongs to no chat.
const NO_WORKSPACE: &str = "documents";
const BAD_FILE: i32 = 3;
const MISSING_TOOL: i32 = 4;
const NOT_FOUND: i32 = 127;

const FILES: &[(&str, &str)] = &[
    ("__main__.py", include_str!("helpers/__main__.py")),
    ("conversion.py", include_str!("helpers/conversion.py")),
    ("page.html", include_str!("helpers/page.html")),
    ("pictures.py", include_str!("helpers/pictures.py")),
    ("programs.py", include_str!("helpers/programs.py")),
    ("readable.lua", include_str!("helpers/readable.lua")),
    ("reading.py", include_str!("helpers/reading.py")),
    ("sheets.py", include_str!("helpers/sheets.py")),
    ("slides.py", include_str!("helpers/slides.py")),
    ("table_style.xml", include_str!("helpers/table_style.xml")),
];
pub static BUNDLE: LazyLock<Bundle> = LazyLock::new(|| Bundle::built_in(FILES));

/// The one file that a job is shown.
pub enum Source<'a> {
    Bytes { user_id: &'a str, bytes: Bytes },
    File(&'a Workspace, &'a WorkspacePath),
}

/// What a run has printed, in bounded memory.
#[derive(Default)]
pub struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

/// Isolated mode keeps the working folder and the environment out of Python's search for modules.
pub fn argv(job: &[&str]) -> Vec<String> {
    [PYTHON, "-I", "/helpers"].iter().chain(job).map(|word| (*word).to_owned()).collect()
}

/// Returns what the job printed. The sandbox has no workspace, and dropping the future ends it.
pub async fn run(execd: &Execd, source: &Source<'_>, job: &[&str]) -> Result<Vec<u8>> {
    let start = wire::Start {
        target: Some(source.target()),
        argv: argv(job),
        limits: Some(LIMITS.into()),
        helpers: BUNDLE.id().into(),
        input_only: true,
        ..wire::Start::default()
    };
    let attempt = || async { execd.run_on(start.clone(), source.open().await?).await };
    let mut run = bundles::supplying(execd, vec![BUNDLE.clone()], attempt).await?;
    let mut printed = Printed::default();
    loop {
        match run.next().await? {
            Continue(output) => printed.add(output),
            Break(end) => return printed.finish(end.ending().into(), end.status),
        }
    }
}

impl Source<'_> {
    fn target(&self) -> wire::Target {
        let (workspace, user) = match self {
            Self::Bytes { user_id, .. } => (NO_WORKSPACE, *user_id),
            Self::File(workspace, _) => (workspace.chat().id(), workspace.chat().user_id()),
        };
        wire::Target { workspace: workspace.into(), user: user.into(), keep_checkpoint: 0 }
    }

    async fn open(&self) -> Result<client::Input> {
        Ok(match self {
            Self::Bytes { bytes, .. } => client::input(bytes),
            Self::File(workspace, path) => workspace.open(path, None, 0, None).await?.contents,
        })
    }
}

impl Printed {
    pub fn add(&mut self, output: CommandOutput) {
        let (kept, max_bytes, bytes) = match output {
            CommandOutput::Stdout(bytes) => (&mut self.stdout, MAX_OUTPUT_BYTES, bytes),
            CommandOutput::Stderr(bytes) => (&mut self.stderr, MAX_MESSAGE_BYTES, bytes),
            CommandOutput::Queued(_) | CommandOutput::Started => return,
        };
        if kept.len() <= max_bytes {
            kept.extend_from_slice(&bytes);
        }
    }

    pub fn finish(self, ending: Ending, status: i32) -> Result<Vec<u8>> {
        use Ending::*;
        let said = String::from_utf8_lossy(&self.stderr);
        let said = text::head(said.trim(), MAX_MESSAGE_BYTES).to_owned();
        let too_large = |limit: &str| {
            Error::TooLarge(format!(
                "It is over the limit on {limit}. Split it into smaller files."
            ))
        };
        Err(match (ending, status) {
            (Exited, 0) if self.stdout.len() <= MAX_OUTPUT_BYTES => return Ok(self.stdout),
            (Exited, 0) => too_large(&format!("a result, {} MiB", MAX_OUTPUT_BYTES >> 20)),
            (Exited, BAD_FILE) => Error::Invalid(said),
            (Exited, MISSING_TOOL) => Error::Unavailable(said),
            (Exited, NOT_FOUND) => Error::Unavailable(
                "This needs Python, which is not installed on the server. The operator can add it \
                 with: apt install python3"
                    .into(),
            ),
            (Exited | Signalled, _) => {
                Error::Invalid(format!("The program that opens it crashed. Save it again. {said}"))
            }
            (TimeLimit, _) => too_large("time for one document"),
            (MemoryLimit | ProcessLimit, _) => too_large("memory for one document"),
            (Quota, _) => {
                Error::TooLarge("The workspace has no room for it. Delete some files.".into())
            }
            (Cancelled | KilledByOperator, _) => Error::Unavailable("It was stopped.".into()),
        })
    }
}
