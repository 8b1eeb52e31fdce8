//! Runs, inside a sandbox, the reader in `bulkhead-tools` and the converter in `helpers/`.

use std::sync::LazyLock;

use bulkhead_proto::{WorkspacePath, tools, wire};
use bytes::Bytes;
use serde::de::DeserializeOwned;

use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::exec::bundles::Bundle;
use crate::exec::client::Execd;
use crate::exec::{Ending, Feed, Printed};
use crate::features::workspaces::Workspace;
use crate::store::settings::Limits;

/// The system's own, which no site or chat can add packages to.
const PYTHON: &str = "/usr/bin/python3";
/// Apart from the limits on commands, which may be switched off. execd's ceilings still apply.
pub const LIMITS: Limits =
    Limits { seconds: 120, memory_mib: 1024, processes: 64, cpu_percent: 100 };
pub const MAX_OUTPUT_BYTES: usize = 32 << 20;
/// What the queue and the audit log call a run that belongs to no chat.
const NO_WORKSPACE: &str = "documents";
pub const INPUT: &str = "/tmp/input";
const NOT_FOUND: u8 = 127;

const FILES: &[(&str, &str)] = &[
    ("__main__.py", include_str!("helpers/__main__.py")),
    ("conversion.py", include_str!("helpers/conversion.py")),
    ("page.html", include_str!("helpers/page.html")),
    ("pictures.py", include_str!("helpers/pictures.py")),
    ("programs.py", include_str!("helpers/programs.py")),
    ("table_style.xml", include_str!("helpers/table_style.xml")),
];
pub static BUNDLE: LazyLock<Bundle> = LazyLock::new(|| Bundle::built_in(FILES));

/// The one file that a job is shown.
pub enum Source<'a> {
    Bytes { user_id: &'a str, bytes: Bytes },
    File(&'a Workspace, &'a WorkspacePath),
}

/// Isolated mode keeps the working folder and the environment out of Python's search for modules.
pub fn argv(job: &[&str]) -> Vec<String> {
    [PYTHON, "-I", "/helpers"].iter().chain(job).map(|word| (*word).to_owned()).collect()
}

/// What one of the reader's jobs printed, which is JSON.
pub async fn read<T: DeserializeOwned + Send + 'static>(
    execd: &Execd,
    source: &Source<'_>,
    kind: &str,
    job: &[&str],
) -> Result<T> {
    let argv =
        [tools::PROGRAM, "read", INPUT, "--kind", kind].into_iter().chain(job.iter().copied());
    let printed = run(execd, source, argv.map(str::to_owned).collect(), None).await?;
    Ok(cpu::run(move || serde_json::from_slice(&printed)).await??)
}

/// What one of the converter's jobs printed.
pub async fn render(execd: &Execd, source: &Source<'_>, job: &[&str]) -> Result<Vec<u8>> {
    run(execd, source, argv(job), Some(BUNDLE.clone())).await
}

/// The sandbox has no workspace, and dropping the future ends it.
pub async fn run(
    execd: &Execd,
    source: &Source<'_>,
    argv: Vec<String>,
    helpers: Option<Bundle>,
) -> Result<Vec<u8>> {
    let job = wire::Job {
        target: Some(source.target()),
        argv,
        limits: Some(LIMITS.into()),
        helpers: helpers.as_ref().map_or("", Bundle::id).into(),
        kind: Some(wire::job::Kind::Helper(wire::Helper::default())),
        ..wire::Job::default()
    };
    let (bundles, mut printed) = (Vec::from_iter(helpers), Printed::new(MAX_OUTPUT_BYTES));
    let end = execd.run(job, bundles, || source.open(), |output| printed.add(output)).await?;
    result(printed, end.ending().into(), end.status)
}

impl Source<'_> {
    fn target(&self) -> wire::Target {
        match self {
            Self::Bytes { user_id, .. } => target_outside_chats(user_id),
            Self::File(workspace, _) => workspace.target(),
        }
    }

    async fn open(&self) -> Result<Feed> {
        Ok(match self {
            Self::Bytes { bytes, .. } => Feed::bytes(bytes),
            Self::File(workspace, path) => {
                Feed::input(workspace.open(path, None, 0, None).await?.contents)
            }
        })
    }
}

pub fn target_outside_chats(user_id: &str) -> wire::Target {
    wire::Target { workspace: NO_WORKSPACE.into(), user: user_id.into(), author: None }
}

pub fn lacks_program(error: &Error) -> bool {
    matches!(error, Error::Unavailable(cause) if cause.contains("apt install"))
}

/// What a job printed, or why it failed.
pub fn result(printed: Printed, ending: Ending, status: i32) -> Result<Vec<u8>> {
    use Ending::*;
    let said = printed.message();
    let too_large = |limit: &str| {
        Error::TooLarge(format!("It is over the limit on {limit}. Split it into smaller files."))
    };
    Err(match (ending, u8::try_from(status).unwrap_or(u8::MAX)) {
        (Exited, 0) if printed.stdout.len() <= MAX_OUTPUT_BYTES => return Ok(printed.stdout),
        (Exited, 0) => too_large(&format!("a result, {} MiB", MAX_OUTPUT_BYTES >> 20)),
        (Exited, tools::BAD_FILE) => Error::Invalid(said),
        (Exited, tools::MISSING_PROGRAM) => Error::Unavailable(said),
        (Exited, NOT_FOUND) if said.contains(tools::PROGRAM) => Error::Unavailable(
            "This needs bulkhead-tools. The operator must install it beside bulkhead-execd.".into(),
        ),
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
        (Cancelled | ComputerEnded | KilledByOperator, _) => {
            Error::Unavailable("It was stopped.".into())
        }
    })
}
