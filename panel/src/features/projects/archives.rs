//! Adds the files of a zip archive to a project. Only a sandbox opens the archive.

use bytes::Bytes;
use futures_util::Stream;
use serde::Serialize;
use utoipa::ToSchema;

use super::Membership;
use super::documents::{self, MAX_DOCUMENTS};
use crate::base::error::{Error, Result};
use crate::base::text::quoted;
use crate::exec::client::Execd;
use crate::features::documents::archive;
use crate::store::db::Db;

#[derive(Default, Serialize, ToSchema)]
pub struct UnpackedArchive {
    /// How many documents were added or replaced.
    pub added: usize,
    /// Links, and files that are over 30 MiB, damaged or unusably named.
    pub skipped: Vec<String>,
}

/// Into `folder`, replacing documents of the same name. Each is added as a whole or not at all.
pub async fn unpack(
    db: &Db,
    execd: &Execd,
    member: Membership,
    folder: String,
    upload: impl Stream<Item = Result<Bytes>>,
) -> Result<UnpackedArchive> {
    let (bytes, _slot) = documents::receive(db, &member, &folder, upload).await?;
    let (mut unpacked, mut next) = (UnpackedArchive::default(), Some(0));
    while let Some(first) = next {
        let user_id = member.user_id();
        let part =
            archive::entries(execd, user_id, &folder, bytes.clone(), first, MAX_DOCUMENTS).await?;
        unpacked.skipped.extend(part.skipped);
        for (path, contents) in part.files {
            let name = format!("{folder}/{path}");
            if documents::check_name(&name).is_err() {
                unpacked.skipped.push(path);
                continue;
            }
            // With so many files, the request waits for no OCR.
            let added = documents::add(db, execd, member.clone(), name, contents, 0).await;
            added.map_err(|cause| stopped_at(&path, unpacked.added, cause))?;
            unpacked.added += 1;
        }
        next = part.next;
    }
    match unpacked.added + unpacked.skipped.len() {
        0 => Err(Error::invalid("That archive has no files.")),
        _ => Ok(unpacked),
    }
}

fn stopped_at(path: &str, added: usize, cause: Error) -> Error {
    let told =
        |cause| format!("Unpacking stopped at {}, after {added} files. {cause}", quoted(path));
    match cause {
        Error::TooLarge(cause) => Error::TooLarge(told(cause)),
        Error::Conflict(cause) => Error::Conflict(told(cause)),
        Error::Unavailable(cause) => Error::Unavailable(told(cause)),
        other => other,
    }
}
