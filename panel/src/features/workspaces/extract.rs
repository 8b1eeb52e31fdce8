//! Unpacks a zip archive. `bulkhead-tools` reads it inside a sandbox; the panel never does.

use bulkhead_proto::wire::{self, Ending};
use bulkhead_proto::{WorkspacePath, tools};
use futures_util::future;

use super::Workspace;
use super::history::Cause;
use crate::base::error::{Error, Result};
use crate::exec::{Feed, Printed};
use crate::features::chats::Changes;

const SECONDS: u32 = 300;
const MAX_REPORT_BYTES: usize = 1 << 20;
const NOT_FOUND: u8 = 127;

impl Workspace {
    /// All of it or nothing. Also returns the entries that were left out.
    pub async fn extract(
        &self,
        archive: &WorkspacePath,
        into: &WorkspacePath,
    ) -> Result<(Changes, Vec<String>)> {
        self.open(archive, None, 0, Some(1)).await?;
        let list =
            wire::ListRequest { target: Some(self.target()), limit: 1, ..Default::default() };
        let usage =
            self.execd.workspaces().list(list).await?.into_inner().usage.unwrap_or_default();

        let (from, to) = (format!("/workspace/{archive}"), format!("/workspace/{into}"));
        let kind = wire::Command { all_or_nothing: true, as_helper: true, ..Default::default() };
        let job = wire::Job {
            target: self.changing_target(&self.label(Cause::Extract)),
            argv: vec![
                tools::PROGRAM.into(),
                "unzip".into(),
                from,
                to,
                usage.max_bytes.to_string(),
            ],
            limits: Some(wire::Limits { seconds: SECONDS, ..Default::default() }),
            kind: Some(wire::job::Kind::Command(kind)),
            ..Default::default()
        };
        let (feed, mut printed) = (|| future::ok(Feed::nothing()), Printed::new(MAX_REPORT_BYTES));
        let end = self.execd.run(job, Vec::new(), feed, |output| printed.add(output)).await?;
        if (end.ending(), end.status) != (Ending::Exited, 0) {
            return Err(refusal(archive, &end, &printed, &usage));
        }
        let changes = self.record(self.label(Cause::Extract), end.step.unwrap_or_default()).await?;
        Ok((changes, serde_json::from_slice(&printed.stdout).map_err(Error::internal)?))
    }
}

fn refusal(
    archive: &WorkspacePath,
    end: &wire::Finished,
    printed: &Printed,
    usage: &wire::Usage,
) -> Error {
    let because = |reason: &str| format!("Nothing was unpacked from \"{archive}\". {reason}");
    match (end.ending(), u8::try_from(end.status)) {
        (Ending::Exited, Ok(tools::BAD_FILE)) => Error::Invalid(because(&format!(
            "It could not be read ({}). Use a zip archive with ordinary compression and no password.",
            printed.message()
        ))),
        (_, Ok(tools::UNKNOWN_ENCODING)) => Error::Invalid(because(
            "Its file names are not UTF-8, and it does not say what they are. Zip it again with \
             UTF-8 names, or have the model unpack it and tell it their language.",
        )),
        (_, Ok(tools::TOO_LARGE)) => Error::TooLarge(because(&usage.when_full)),
        (Ending::Exited, Ok(NOT_FOUND)) => Error::Unavailable(because(
            "The program bulkhead-tools is missing. The operator can install it beside \
             bulkhead-execd, and restart Bulkhead.",
        )),
        (Ending::Cancelled | Ending::KilledByOperator, _) => {
            Error::Conflict(because("It was stopped. Try again."))
        }
        _ => Error::TooLarge(because(&end.notes.join(" "))),
    }
}
