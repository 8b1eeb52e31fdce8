//! Skills as zip archives. The panel writes them, and has a sandbox read them.

use std::io::{Cursor, Write};

use bulkhead_proto::{WorkspacePath, tools};
use bytes::Bytes;
use rusqlite::Connection;
use serde::Deserialize;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::edition::{self, Files, MAX_BYTES};
use super::store::Skill;
use super::{MANIFEST, sandbox};
use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::exec::Ending;
use crate::exec::client::Execd;
use crate::features::accounts::User;

const MAX_IMPORTED_FILES: usize = 10_000;

pub struct Unpacked {
    pub folders: Vec<Folder>,
    /// Links and unusable names.
    pub skipped: Vec<String>,
}

pub struct Folder {
    /// Where the archive has it, with a closing slash; "" for its top.
    pub path: String,
    /// With paths from there.
    pub files: Files,
}

/// The first line that `bulkhead-tools skills` prints. The files' contents follow it.
#[derive(Deserialize)]
struct Listing {
    skills: Vec<Listed>,
    skipped: Vec<String>,
}

#[derive(Deserialize)]
struct Listed {
    folder: String,
    files: Vec<(String, usize)>,
}

/// Each outermost folder that has a `SKILL.md` is a skill. Whatever lies outside them is ignored.
/// What is no archive is taken for a bare `SKILL.md`.
pub async fn unpack(execd: &Execd, admin: &User, bytes: Bytes) -> Result<Unpacked> {
    if !bytes.starts_with(b"PK") {
        let files = Files::from([(MANIFEST.into(), bytes)]);
        return Ok(Unpacked {
            folders: vec![Folder { path: String::new(), files }],
            skipped: Vec::new(),
        });
    }
    let limits = [MAX_IMPORTED_FILES, MAX_BYTES].map(|limit| limit.to_string());
    let argv = [tools::PROGRAM, "skills", "/tmp/input", &limits[0], &limits[1]];
    let (end, printed) = sandbox::run(execd, admin, &argv, None, bytes).await?;
    match (Ending::from(end.ending()), u8::try_from(end.status)) {
        (Ending::Exited, Ok(0)) => cpu::run(move || split(&printed.stdout.into())).await?,
        (Ending::Exited, Ok(tools::TOO_LARGE)) => Err(Error::TooLarge(format!(
            "One import can have {MAX_IMPORTED_FILES} files and {} MiB. Import fewer skills at once.",
            MAX_BYTES >> 20
        ))),
        _ => Err(unreadable(printed.message())),
    }
}

fn split(printed: &Bytes) -> Result<Unpacked> {
    let cut_off = || unreadable("its list of files is too long");
    let end = printed.iter().position(|byte| *byte == b'\n').ok_or_else(cut_off)?;
    let (Listing { skills, skipped }, mut rest) =
        (serde_json::from_slice(&printed[..end])?, &printed[end + 1..]);
    if skills.is_empty() {
        return Err(Error::Invalid(format!(
            "The archive has no {MANIFEST}. Zip the folder that holds it."
        )));
    }
    let mut file = |(path, size): (String, usize)| {
        let contents = printed.slice_ref(rest.split_off(..size).ok_or_else(cut_off)?);
        Ok((WorkspacePath::parse(&path).map_err(unreadable)?.to_string(), contents))
    };
    let folder = |Listed { folder, files }| {
        Ok(Folder { path: folder, files: files.into_iter().map(&mut file).collect::<Result<_>>()? })
    };
    Ok(Unpacked { folders: skills.into_iter().map(folder).collect::<Result<_>>()?, skipped })
}

/// One top folder, named after the skill, as other programs expect.
pub fn pack(db: &Connection, skill: &Skill) -> Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, contents) in edition::files(db, &skill.id, None)? {
        let mode = if contents.starts_with(b"#!") { 0o755 } else { 0o644 };
        let options = SimpleFileOptions::default().unix_permissions(mode);
        archive.start_file(format!("{}/{path}", skill.name), options).map_err(Error::internal)?;
        archive.write_all(&contents).map_err(Error::internal)?;
    }
    Ok(archive.finish().map_err(Error::internal)?.into_inner())
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!(
        "The archive could not be read ({cause}). Use a zip with ordinary compression and no password."
    ))
}
