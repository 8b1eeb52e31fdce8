//! Prints the files of a zip archive one after another, in flat memory. A JSON list of each one's
//! name, offset and size follows, and last that list's length in eight bytes, big-endian.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use bulkhead_proto::tools;

use crate::entries::path_of_file;

const BUFFER_BYTES: usize = 256 << 10;

#[derive(clap::Args)]
pub struct Spill {
    archive: PathBuf,
    max_files: usize,
    /// Of all the files, unpacked
    max_bytes: u64,
    /// Names of files to leave out
    except: Vec<String>,
}

impl Spill {
    pub fn main(self) -> ExitCode {
        let Err(error) = self.print() else { return ExitCode::SUCCESS };
        eprintln!("{error:#}");
        ExitCode::from(tools::BAD_FILE)
    }

    fn print(&self) -> anyhow::Result<()> {
        let damaged = "It is not a zip archive, or is damaged.";
        let archive = zip::ZipArchive::new(BufReader::new(File::open(&self.archive)?));
        let mut archive = archive.ok().context(damaged)?;
        ensure!(archive.len() <= self.max_files, "It has over {} files. Split it.", self.max_files);
        let mut output = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
        let (mut listed, mut offset) = (Vec::new(), 0);
        for index in 0..archive.len() {
            let is_locked = archive.by_index_raw(index).is_ok_and(|entry| entry.encrypted());
            ensure!(!is_locked, "It has a password. Zip it again without one.");
            let entry = archive.by_index(index).ok().context(damaged)?;
            let is_wanted = |path: &String| {
                !entry.is_symlink()
                    && !self.except.iter().any(|it| path.rsplit('/').next() == Some(it))
            };
            let Some(path) = path_of_file(&entry.name()?).filter(is_wanted) else { continue };
            // What counts is what comes out, not what the archive declares.
            let room = self.max_bytes - offset;
            let size = io::copy(&mut entry.take(room + 1), &mut output).ok().context(damaged)?;
            ensure!(size <= room, "It unpacks to over {} MiB. Split it.", self.max_bytes >> 20);
            listed.push((path, offset, size));
            offset += size;
        }
        let listing = serde_json::to_vec(&listed)?;
        output.write_all(&listing)?;
        output.write_all(&(listing.len() as u64).to_be_bytes())?;
        Ok(output.flush()?)
    }
}
