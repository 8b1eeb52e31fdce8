//! Unpacking an archive is a command like any other, whose program is `unzip`.

pub mod unzip;

use std::sync::Arc;

use bulkhead_proto::WorkspacePath;
use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{Ending, Extracted, Limits};
use tokio::sync::mpsc;

use self::unzip::{Job, Report};
use crate::daemon::{Caller, Daemon};
use crate::error::{Error, Result};
use crate::run::Command;
use crate::threads::blocking;
use crate::workspace::Target;

const SECONDS: u32 = 300;
const MAX_REPORT_BYTES: usize = 1 << 20;

pub async fn extract(
    daemon: &Arc<Daemon>,
    caller: Caller,
    target: Target,
    archive: WorkspacePath,
    folder: WorkspacePath,
) -> Result<Extracted> {
    let workspace = daemon.workspaces.get(&target.workspace);
    let budget = workspace.budget_for(&target);
    let argv = Job::argv(&archive, &folder, budget.most.bytes);
    let path = archive.clone();
    blocking(move || workspace.open(&path, 0)).await?;

    let limits = Limits { seconds: SECONDS, ..Limits::default() };
    let command = Command::new(daemon, caller, target, argv, limits)?.all_or_nothing();
    let (progress, mut parts) = mpsc::channel(1);
    let read_report = async move {
        let mut report = Vec::new();
        while let Some(part) = parts.recv().await {
            match part {
                Part::Stdout(data) if report.len() < MAX_REPORT_BYTES => report.extend(data),
                _ => {}
            }
        }
        serde_json::from_slice(&report).ok()
    };
    let (finished, report) =
        tokio::join!(command.run(daemon, progress, std::future::pending()), read_report);
    let finished = finished?;

    let lead = format!("Nothing was unpacked from \"{archive}\".");
    let stopped = |reason: &str| format!("{lead} {reason}");
    match (finished.ending(), report) {
        (Ending::Exited, Some(Report::Unpacked { skipped })) => {
            Ok(Extracted { step: finished.step, skipped })
        }
        (Ending::Exited, Some(Report::Unreadable(cause))) => {
            Err(Error::Invalid(stopped(&format!(
                "It could not be read ({cause}). Use a zip archive with ordinary compression and no password."
            ))))
        }
        (_, Some(Report::UnknownEncoding)) => Err(Error::Invalid(stopped(
            "Its file names are not UTF-8, and it does not say what they are. Zip it again with \
             UTF-8 names, or have the model unpack it and tell it their language.",
        ))),
        (_, Some(Report::TooLarge)) => Err(Error::Exhausted(stopped(&budget.tightest.to_string()))),
        (Ending::Cancelled | Ending::KilledByOperator, _) => {
            Err(Error::Refused(stopped("It was stopped. Try again.")))
        }
        _ => Err(Error::Exhausted(stopped(&finished.notes.join(" ")))),
    }
}
