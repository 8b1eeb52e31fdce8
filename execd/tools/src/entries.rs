//! Prints some of the files of a zip archive: a line of JSON about them, and then their contents.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use bulkhead_proto::{WorkspacePath, tools};
use serde_json::json;

use crate::unzip::is_garbled;

/// What operating systems and tools leave in a folder.
const LITTER: &[&str] = &["__MACOSX", ".DS_Store", "Thumbs.db", ".git", "__pycache__"];
/// Keeps the line of JSON short.
const FILES_AT_ONCE: usize = 200;
const MAX_SKIPPED_NAME_CHARS: usize = 255;

#[derive(clap::Args)]
pub struct Entries {
    archive: PathBuf,
    /// `next` of the call before, or 0
    first: usize,
    /// Of the whole archive
    max_files: usize,
    /// Of one file, and of all that one call prints
    max_bytes: u64,
}

impl Entries {
    pub fn main(self) -> ExitCode {
        let Err(error) = self.print() else { return ExitCode::SUCCESS };
        eprintln!("{error:#}");
        ExitCode::from(tools::BAD_FILE)
    }

    fn print(&self) -> anyhow::Result<()> {
        let archive = zip::ZipArchive::new(BufReader::new(File::open(&self.archive)?));
        let mut archive = archive.ok().context("It is not a zip archive, or is damaged.")?;
        let listed = self.list(&mut archive)?;
        let (mut files, mut skipped, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        let mut next = self.first;
        for (index, name) in listed.iter().skip(self.first).take(FILES_AT_ONCE) {
            let start = contents.len();
            // What counts is what comes out, not what the archive declares.
            let read = archive.by_index(*index).ok().filter(|entry| !entry.is_symlink());
            let read = read
                .and_then(|entry| entry.take(self.max_bytes + 1).read_to_end(&mut contents).ok());
            match read
                .filter(|size| *size as u64 <= self.max_bytes)
                .zip(WorkspacePath::parse(name).ok())
            {
                Some(_) if contents.len() as u64 > self.max_bytes => {
                    contents.truncate(start);
                    break;
                }
                Some((size, path)) => files.push((path.to_string(), size)),
                None => {
                    contents.truncate(start);
                    skipped.push(name.chars().take(MAX_SKIPPED_NAME_CHARS).collect::<String>());
                }
            }
            next += 1;
        }
        let next = Some(next).filter(|next| *next < listed.len());
        let mut output = io::stdout().lock();
        writeln!(output, "{}", json!({ "files": files, "skipped": skipped, "next": next }))?;
        Ok(output.write_all(&contents).and_then(|()| output.flush())?)
    }

    /// Each file's index and name, less a folder that holds them all.
    fn list(
        &self,
        archive: &mut zip::ZipArchive<BufReader<File>>,
    ) -> anyhow::Result<Vec<(usize, String)>> {
        let mut listed = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index)?;
            let name = entry.name()?;
            ensure!(
                !is_garbled(&name, entry.name_raw()),
                "Its file names are not UTF-8, and it does not say what they are. Zip it again with UTF-8 names."
            );
            ensure!(!entry.encrypted(), "It has a password. Zip it again without one.");
            listed.extend(path_of_file(&name).map(|path| (index, path)));
            ensure!(
                listed.len() <= self.max_files,
                "It has over {} files. Split it.",
                self.max_files
            );
        }
        let top = listed.first().and_then(|(_, name)| Some(name[..=name.find('/')?].to_owned()));
        if let Some(top) = top.filter(|top| listed.iter().all(|(_, name)| name.starts_with(top))) {
            listed.iter_mut().for_each(|(_, name)| name.replace_range(..top.len(), ""));
        }
        Ok(listed)
    }
}

/// `None` for a folder's entry, and for litter.
pub fn path_of_file(name: &str) -> Option<String> {
    // Some Windows tools separate names with backslashes.
    let path = name.replace('\\', "/");
    (!path.ends_with('/') && !path.split('/').any(|part| LITTER.contains(&part))).then_some(path)
}
