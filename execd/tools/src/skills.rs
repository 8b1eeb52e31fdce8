//! Finds the skills in a zip archive. It prints one line of JSON that lists their files, and then
//! the contents of those files, one after another.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use bulkhead_proto::{WorkspacePath, tools};
use serde::Serialize;
use zip::ZipArchive;

use crate::entries::path_of_file;

const MANIFEST: &str = "SKILL.md";
const MAX_SKIPPED: usize = 200;

#[derive(clap::Args)]
pub struct Skills {
    archive: PathBuf,
    max_files: usize,
    max_bytes: usize,
}

#[derive(Default, Serialize)]
struct Listing {
    skills: Vec<Skill>,
    /// Links and unusable names.
    skipped: Vec<String>,
}

#[derive(Serialize)]
struct Skill {
    /// With its closing slash; the archive's own top is "".
    folder: String,
    /// Each path from that folder, with the file's size.
    files: Vec<(String, usize)>,
}

impl Skills {
    pub fn main(self) -> ExitCode {
        ExitCode::from(self.print().unwrap_or_else(|error| {
            eprintln!("{error:#}");
            tools::BAD_FILE
        }))
    }

    fn print(&self) -> anyhow::Result<u8> {
        let mut archive = ZipArchive::new(BufReader::new(File::open(&self.archive)?))?;
        let (mut paths, mut listing) = (Vec::new(), Listing::default());
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index)?;
            let Some(name) = path_of_file(&entry.name()?) else { continue };
            match WorkspacePath::parse(&name) {
                Ok(path) if !entry.is_symlink() => paths.push((path, index)),
                _ if listing.skipped.len() < MAX_SKIPPED => listing.skipped.push(name),
                _ => {}
            }
        }
        paths.sort_by(|a, b| a.0.as_str().cmp(b.0.as_str()));

        let (mut contents, mut count) = (Vec::new(), 0);
        for folder in skill_folders(paths.iter().map(|(path, _)| path)) {
            let first = paths.partition_point(|(path, _)| path.as_str() < folder);
            let inside = paths[first..]
                .iter()
                .map_while(|(path, index)| Some((path.as_str().strip_prefix(folder)?, *index)));
            let mut files = Vec::new();
            for (path, index) in inside {
                // What counts is what comes out, not what the archive declares.
                let room = (self.max_bytes - contents.len() + 1) as u64;
                let read = archive.by_index(index)?.take(room).read_to_end(&mut contents);
                let size = read.with_context(|| format!("at {folder}{path}"))?;
                count += 1;
                if contents.len() > self.max_bytes || count > self.max_files {
                    return Ok(tools::TOO_LARGE);
                }
                files.push((
                    if path.eq_ignore_ascii_case(MANIFEST) { MANIFEST } else { path }.into(),
                    size,
                ));
            }
            listing.skills.push(Skill { folder: folder.into(), files });
        }
        println!("{}", serde_json::to_string(&listing)?);
        io::stdout().write_all(&contents)?;
        Ok(0)
    }
}

/// Each outermost folder that has a `SKILL.md`.
fn skill_folders<'a>(paths: impl Iterator<Item = &'a WorkspacePath>) -> Vec<&'a str> {
    let manifests = paths.filter(|path| path.name().eq_ignore_ascii_case(MANIFEST));
    let mut folders: Vec<_> =
        manifests.map(|path| &path.as_str()[..path.as_str().len() - MANIFEST.len()]).collect();
    folders.sort_unstable();
    folders.dedup_by(|inner, outer| inner.starts_with(*outer));
    folders
}
