//! Unpacks a zip archive. Its stdin names the workspace's rebuildable folders.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use bulkhead_proto::{MAX_PATH_BYTES, WorkspacePath, link_stays_inside, tools};

const FILE_MODE: u32 = 0o644;
const MAX_SKIPPED: usize = 200;
const MAX_SKIPPED_NAME_CHARS: usize = 255;
/// Where macOS puts resource forks, which mean nothing elsewhere.
const MAC_METADATA: &str = "__MACOSX";

#[derive(clap::Args)]
pub struct Unzip {
    archive: PathBuf,
    folder: PathBuf,
    max_bytes: u64,
}

enum Report {
    Unpacked { skipped: Vec<String> },
    TooLarge,
    UnknownEncoding,
}

impl Unzip {
    pub fn main(self) -> ExitCode {
        ExitCode::from(match self.unpack() {
            Ok(Report::Unpacked { skipped }) => {
                println!("{}", serde_json::Value::from(skipped));
                0
            }
            Ok(Report::TooLarge) => tools::TOO_LARGE,
            Ok(Report::UnknownEncoding) => tools::UNKNOWN_ENCODING,
            Err(error) => {
                eprintln!("{error:#}");
                tools::BAD_FILE
            }
        })
    }

    fn unpack(&self) -> anyhow::Result<Report> {
        let mut archive = zip::ZipArchive::new(BufReader::new(File::open(&self.archive)?))?;
        let (mut left, mut skipped) = (self.max_bytes, Vec::new());
        let (mut links, mut folders) = (Vec::new(), Folders::read()?);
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
            let path = WorkspacePath::parse(&name).ok();
            let Some(path) = path.filter(|it| folders.keep(&self.folder.join(it.as_str()))) else {
                note_skipped(&mut skipped, &name);
                continue;
            };
            if entry.is_symlink() {
                links.push((index, path));
                continue;
            }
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
        // Last, so that nothing of the archive is written through one.
        for (index, path) in links {
            let target = io::read_to_string(archive.by_index(index)?.take(MAX_PATH_BYTES as u64));
            let target = target.ok().filter(|target| link_stays_inside(path.as_str(), target));
            if target.is_none_or(|target| self.link(&path, &target).is_err()) {
                note_skipped(&mut skipped, path.as_str());
            }
        }
        Ok(Report::Unpacked { skipped })
    }

    fn link(&self, path: &WorkspacePath, target: &str) -> io::Result<()> {
        let link = self.folder.join(path.as_str());
        // Beneath another link, its `..` would start from somewhere else.
        if link.ancestors().skip(1).any(Path::is_symlink) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        make_way(&link)?;
        symlink(target, link)
    }
}

struct Folders {
    rebuildable: HashSet<PathBuf>,
    /// Those that are known to keep what they are given.
    checked: HashSet<PathBuf>,
}

impl Folders {
    fn read() -> io::Result<Self> {
        let list = io::read_to_string(io::stdin())?;
        let rebuildable = list.split_terminator('\0').map(|it| Path::new("/workspace").join(it));
        Ok(Self { rebuildable: rebuildable.collect(), checked: HashSet::new() })
    }

    /// Beneath a link a file would land elsewhere, and in a rebuildable folder outside undo.
    fn keep(&mut self, file: &Path) -> bool {
        let Some(parent) = file.parent().filter(|it| !self.checked.contains(*it)) else {
            return true;
        };
        let keeps = !parent.ancestors().any(|it| self.rebuildable.contains(it) || it.is_symlink());
        self.checked.extend(keeps.then(|| parent.to_owned()));
        keeps
    }
}

fn note_skipped(skipped: &mut Vec<String>, name: &str) {
    if skipped.len() < MAX_SKIPPED {
        skipped.push(name.chars().take(MAX_SKIPPED_NAME_CHARS).collect());
    }
}

/// Windows may write names in its own code page without saying which. They are read as western,
/// which turns any other script into symbols.
pub fn is_garbled(name: &str, raw: &[u8]) -> bool {
    name.as_bytes() != raw && name.chars().any(|it| !it.is_ascii() && !('À'..='ÿ').contains(&it))
}

fn make_way(path: &Path) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    // Writing in place would change the file's other names too, or the archive itself.
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn write(path: &Path, mode: u32, mut contents: impl Read) -> io::Result<u64> {
    make_way(path)?;
    io::copy(
        &mut contents,
        &mut File::options().write(true).create_new(true).mode(mode).open(path)?,
    )
}
