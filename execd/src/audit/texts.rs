//! The text of commands, which lies beside the chain so that it can be erased.
//!
//! Each workspace has a file of JSON lines, whose time is that of its last command or its deletion.
//! The chain holds each line's digest. The salt goes with the line, so the digest confirms no guess.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Record;
use crate::base::config;
use crate::base::scratch::{create_private_folder, if_found, sync_parent};

const HOUR_MS: i64 = 60 * 60 * 1000;

#[derive(Clone)]
pub struct Texts {
    folder: PathBuf,
    workspaces: PathBuf,
    keep: Duration,
    keep_deleted: Duration,
}

/// What the chain has in place of a command.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reference {
    /// BLAKE3 of the line.
    pub digest: String,
    /// Empty if the text was never kept.
    pub file: String,
    offset: u64,
}

#[derive(Serialize, Deserialize)]
struct Text {
    salt: u128,
    argv: Vec<String>,
    /// Here if the command chose them.
    hosts: Vec<String>,
}

impl Texts {
    pub fn open(folder: PathBuf, workspaces: PathBuf, config: config::Audit) -> io::Result<Self> {
        create_private_folder(&folder)?;
        let keep = Duration::from_hours(u64::from(config.keep_days) * 24);
        let keep_deleted = Duration::from_hours(config.keep_deleted_hours.into());
        Ok(Self { folder, workspaces, keep, keep_deleted })
    }

    /// Moves the record's command out of it. Returns the file that it went to, yet to be synced.
    ///
    /// A run without a workspace, such as a server, has no deletion to wait for. Those of one name
    /// and hour share a file, which counts as deleted from the start.
    pub fn take_from(&self, record: &mut Record, time_ms: i64) -> io::Result<Option<File>> {
        let mut salt = [0; 16];
        File::open("/dev/urandom")?.read_exact(&mut salt)?;
        let argv = std::mem::take(&mut record.argv);
        record.online = !record.hosts.is_empty();
        let hosts = if record.role.is_empty() { std::mem::take(&mut record.hosts) } else { vec![] };
        let mut line = serde_json::to_vec(&Text { salt: u128::from_le_bytes(salt), argv, hosts })?;
        line.push(b'\n');
        let digest = blake3::hash(&line).to_string();

        let name = if self.workspaces.join(&record.workspace).try_exists()? {
            record.workspace.clone()
        } else if self.keep_deleted.is_zero() {
            record.command = Some(Reference { digest, file: String::new(), offset: 0 });
            return Ok(None);
        } else {
            format!("{}.{}", record.workspace, time_ms / HOUR_MS)
        };
        let path = self.folder.join(&name);
        let mut file = File::options().append(true).create(true).open(&path)?;
        let offset = file.metadata()?.len();
        if offset == 0 {
            sync_parent(&path)?;
        }
        file.write_all(&line)?;
        record.command = Some(Reference { digest, file: name, offset });
        Ok(Some(file))
    }

    /// Puts the command back. Returns false if it was kept, and is now gone or altered.
    pub fn fill(&self, record: &mut Record) -> io::Result<bool> {
        let Some(kept) = record.command.as_ref().filter(|it| !it.file.is_empty()) else {
            return Ok(true);
        };
        let Some(mut file) = if_found(File::open(self.folder.join(&kept.file)))? else {
            return Ok(false);
        };
        let mut line = Vec::new();
        file.seek(SeekFrom::Start(kept.offset))?;
        BufReader::new(file).read_until(b'\n', &mut line)?;
        if blake3::hash(&line).to_string() != kept.digest {
            return Ok(false);
        }
        let text: Text = serde_json::from_slice(&line)?;
        record.argv = text.argv;
        record.hosts.extend(text.hosts);
        Ok(true)
    }

    pub fn note_deletion(&self, workspace: &str) -> io::Result<()> {
        if let Some(file) = if_found(File::open(self.folder.join(workspace)))? {
            file.set_modified(SystemTime::now())?;
            file.sync_all()?;
        }
        Ok(())
    }

    pub fn names(&self) -> io::Result<impl Iterator<Item = io::Result<String>>> {
        let entries = fs::read_dir(&self.folder)?;
        Ok(entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())))
    }

    pub fn is_due(&self, name: &str) -> io::Result<bool> {
        let Some(file) = if_found(fs::metadata(self.folder.join(name)))? else { return Ok(false) };
        let age = file.modified()?.elapsed().unwrap_or_default();
        Ok(age > self.keep
            || age >= self.keep_deleted && !self.workspaces.join(name).try_exists()?)
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.folder.join(name))
    }
}
