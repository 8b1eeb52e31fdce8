//! Files as text: opened for editing, saved as they were encoded, and compared.

use std::time::Duration;

use bulkhead_proto::WorkspacePath;
use serde::Serialize;
use utoipa::ToSchema;

use super::Workspace;
use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::base::text::TextFile;
use crate::features::chats::Changes;

pub const MAX_TEXT_BYTES: usize = 8 << 20;
/// Past this the diff is still right, but may be longer than it need be.
const DIFF_EFFORT: Duration = Duration::from_secs(1);

pub struct OpenedText {
    pub file: TextFile,
    pub version: String,
}

#[derive(Serialize, ToSchema)]
pub struct Diff {
    /// Hunks in unified format; `null` if either side is binary or too large to compare.
    pub unified: Option<String>,
}

pub fn check_text_size(path: &WorkspacePath, bytes: u64) -> Result<()> {
    if bytes > MAX_TEXT_BYTES as u64 {
        return Err(Error::TooLarge(format!(
            "{path} is over {} MiB, too large to handle as text. Use a command, or download it.",
            MAX_TEXT_BYTES >> 20
        )));
    }
    Ok(())
}

impl Workspace {
    pub async fn open_text(
        &self,
        path: &WorkspacePath,
        checkpoint: Option<u64>,
    ) -> Result<OpenedText> {
        let mut opened = self.open(path, checkpoint, 0, None).await?;
        check_text_size(path, opened.size)?;
        let bytes = opened.collect().await?;
        let file = cpu::run(move || TextFile::decode(&bytes)).await?;
        let file = file.ok_or_else(|| Error::Invalid(format!("{path} is not a text file.")))?;
        Ok(OpenedText { file, version: opened.version })
    }

    /// Fails if the file has changed since it was opened.
    pub async fn save_text(
        &self,
        path: &WorkspacePath,
        opened: OpenedText,
        content: String,
    ) -> Result<Changes> {
        let OpenedText { file, version } = opened;
        let bytes = cpu::run(move || file.encode(&content)).await??;
        self.write_bytes(path, Some(version), bytes).await
    }

    pub async fn diff(&self, path: &WorkspacePath, before: u64, after: u64) -> Result<Diff> {
        let sides = tokio::try_join!(self.side(path, before), self.side(path, after))?;
        let (Some(old), Some(new)) = sides else { return Ok(Diff { unified: None }) };
        let unified = cpu::run(move || {
            let diff = similar::TextDiff::configure().timeout(DIFF_EFFORT).diff_lines(&old, &new);
            diff.unified_diff().to_string()
        });
        Ok(Diff { unified: Some(unified.await?) })
    }

    /// A file that did not exist compares as empty.
    async fn side(&self, path: &WorkspacePath, checkpoint: u64) -> Result<Option<String>> {
        match self.open_text(path, Some(checkpoint)).await {
            Ok(opened) => Ok(Some(opened.file.content)),
            Err(Error::NotFound(_)) => Ok(Some(String::new())),
            Err(Error::TooLarge(_) | Error::Invalid(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
