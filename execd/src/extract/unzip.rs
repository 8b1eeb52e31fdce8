//! Unpacks a zip archive. This runs inside a sandbox, never in the daemon.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use bulkhead_proto::WorkspacePath;
use serde::{Deserialize, Serialize};

use crate::sandbox::plan::{OWN_BINARY, WORKSPACE};
use crate::tree::FILE_MODE;

const MAX_SKIPPED: usize = 200;
const MAX_SKIPPED_NAME_CHARS: usize = 255;
/// Where macOS puts resource forks, which mean nothing elsewhere.
const MAC_METADATA: &str = "__MACOSX";

#[derive(clap::Args)]
pub struct Job {
    archive: PathBuf,
    folder: PathBuf,
    max_bytes: u64,
}

/// Printed as JSON.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Unpacked { skipped: Vec<String> },
    TooLarge,
    UnknownEncoding,
    Unreadable(String),
}

impl Job {
    pub fn argv(archive: &WorkspacePath, folder: &WorkspacePath, max_bytes: u64) -> Vec<String> {
        let (archive, folder) = (format!("{WORKSPACE}/{archive}"), format!("{WORKSPACE}/{folder}"));
        vec![OWN_BINARY.into(), "unzip".into(), archive, folder, max_bytes.to_string()]
    }

    pub fn main(self) -> ExitCode {
        let report = self.unpack().unwrap_or_else(|error| Report::Unreadable(format!("{error:#}")));
        match (serde_json::to_writer(io::stdout(), &report), report) {
            (Ok(()), Report::Unpacked { .. }) => ExitCode::SUCCESS,
            _ => ExitCode::FAILURE,
        }
    }

    fn unpack(&self) -> anyhow::Result<Report> {
        let mut archive = zip::ZipArchive::new(BufReader::new(File::open(&self.archive)?))?;
        let (mut left, mut skipped) = (self.max_bytes, Vec::new());
        fs::create_dir_all(&self.folder).context("cannot make the folder to unpack into")?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let name = entry.name()?;
            if is_garbled(&name, entry.name_raw()) {
                return Ok(Report::UnknownEncoding);
            }
            // Some Windows tools separate names with backslashes.
            let name = name.replace('\\', "/");
            if name.split('/').next() == Some(MAC_METADATA) {
                continue;
            }
            let Some(path) = WorkspacePath::parse(&name).ok().filter(|_| !entry.is_symlink())
            else {
                if skipped.len() < MAX_SKIPPED {
                    skipped.push(name.chars().take(MAX_SKIPPED_NAME_CHARS).collect());
                }
                continue;
            };
            let path = self.folder.join(path.as_str());
            let written = if name.ends_with('/') {
                fs::create_dir_all(path).map(|()| 0)
            } else {
                let executable = entry.unix_mode().unwrap_or(0) & 0o111;
                // What counts is what comes out, not what the archive declares.
                write(&path, FILE_MODE | executable, entry.by_ref().take(left + 1))
            };
            match left.checked_sub(written.with_context(|| format!("at {name:?}"))?) {
                Some(rest) => left = rest,
                None => return Ok(Report::TooLarge),
            }
        }
        Ok(Report::Unpacked { skipped })
    }
}

/// Windows may write names in its own code page without saying which. They are read as western,
/// which turns any other script into symbols.
fn is_garbled(name: &str, raw: &[u8]) -> bool {
    name.as_bytes() != raw && name.chars().any(|it| !it.is_ascii() && !('À'..='ÿ').contains(&it))
}

fn write(path: &Path, mode: u32, mut contents: impl Read) -> io::Result<u64> {
    path.parent().map(fs::create_dir_all).transpose()?;
    // Writing in place would change the file's other names too, or the archive itself.
    crate::scratch::if_found(fs::remove_file(path))?;
    io::copy(
        &mut contents,
        &mut File::options().write(true).create_new(true).mode(mode).open(path)?,
    )
}
