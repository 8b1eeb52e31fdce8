//! The files of a zip archive that is in no workspace, a part at a time.

use bulkhead_proto::tools;
use bytes::Bytes;
use serde::Deserialize;

use super::cannot;
use super::helper::{self, Source};
use crate::base::error::{Error, Result};
use crate::exec::client::Execd;

/// Of one file, and of one part. The rest of a job's output is for the names.
pub const MAX_ENTRY_BYTES: usize = helper::MAX_OUTPUT_BYTES - (2 << 20);

pub struct Entries {
    /// The paths are the archive's word, less a folder that holds them all.
    pub files: Vec<(String, Bytes)>,
    /// Links, and files that are too large, damaged or unusably named.
    pub skipped: Vec<String>,
    /// Pass as `first` for the next part.
    pub next: Option<usize>,
}

#[derive(Deserialize)]
struct Listing {
    files: Vec<(String, usize)>,
    skipped: Vec<String>,
    next: Option<usize>,
}

pub async fn entries(
    execd: &Execd,
    user_id: &str,
    name: &str,
    bytes: Bytes,
    first: usize,
    max_files: usize,
) -> Result<Entries> {
    let numbers = [first, max_files, MAX_ENTRY_BYTES].map(|number| number.to_string());
    let argv =
        [tools::PROGRAM, "entries", helper::INPUT].map(str::to_owned).into_iter().chain(numbers);
    let printed = helper::run(execd, &Source::Bytes { user_id, bytes }, argv.collect(), None).await;
    let mut printed = Bytes::from(printed.map_err(cannot("unpack", name))?);
    let line = printed.iter().position(|&byte| byte == b'\n').ok_or(Error::Internal)?;
    let Listing { files, skipped, next } = serde_json::from_slice(&printed.split_to(line + 1))?;
    let files = files.into_iter().map(|(path, size)| {
        (size <= printed.len()).then(|| (path, printed.split_to(size))).ok_or(Error::Internal)
    });
    let next = next.filter(|next| (first + 1..max_files).contains(next));
    Ok(Entries { files: files.collect::<Result<_>>()?, skipped, next })
}
