//! The audit log: JSON lines in numbered files, each line chained by hash to the one before.

mod chain;
mod query;

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Context;
use bulkhead_proto::wire::{AuditChain, AuditRecord};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use self::chain::{Line, Reader, file_name, files};
pub use self::query::Query;
use crate::base::config;
use crate::base::error::Result;
use crate::base::scratch::{create_private_folder, sync_parent};
use crate::base::threads::locked;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    #[default]
    Start,
    Finish,
    Kill,
    Pause,
    Resume,
    /// Old files were deleted.
    Expire,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub number: u64,
    pub time_ms: i64,
    pub event: Event,
    #[serde(skip_serializing_if = "is_unset")]
    pub caller: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub user: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub workspace: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub run: u64,
    #[serde(skip_serializing_if = "is_unset")]
    pub argv: Vec<String>,
    #[serde(skip_serializing_if = "is_unset")]
    pub role: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub hosts: Vec<String>,
    #[serde(skip_serializing_if = "is_unset")]
    pub folders: Vec<String>,
    #[serde(skip_serializing_if = "is_unset")]
    pub ending: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub status: Option<i32>,
    #[serde(skip_serializing_if = "is_unset")]
    pub wall_ms: u64,
    /// For `Expire`: the number of the oldest record that is kept.
    #[serde(skip_serializing_if = "is_unset")]
    pub kept_from: u64,
}

pub struct Audit {
    folder: PathBuf,
    config: config::Audit,
    tail: Mutex<Tail>,
    /// The number of the last record.
    written: watch::Sender<u64>,
}

struct Tail {
    file: File,
    bytes: u64,
    number: u64,
    hash: String,
    /// The ends of runs, until the disk has room for them.
    owed: VecDeque<Record>,
}

impl Audit {
    /// Also returns the first run number that the log has not used.
    pub fn open(folder: PathBuf, config: config::Audit) -> Result<(Self, u64)> {
        create_private_folder(&folder)?;
        let (mut number, mut hash, mut last_run) = (0, String::new(), 0);
        let mut unfinished = BTreeMap::new();
        let existing = files(&folder)?;
        // A run can start in one file and end in the next.
        let recent = existing.iter().rev().take(2).next_back().copied().unwrap_or(0);
        let mut reader = Reader::new(folder.clone(), recent);
        while let Some(line) = reader.next_line()? {
            // Damage must not stop the daemon. It stays in place for `verify` to find.
            let Some((line, record)) = Line::parse(&line) else { continue };
            (number, hash, last_run) = (record.number, line.hash, last_run.max(record.run));
            match record.event {
                Event::Start => unfinished.insert(record.run, record),
                Event::Finish => unfinished.remove(&record.run),
                _ => None,
            };
        }
        let path = folder.join(file_name(existing.last().copied().unwrap_or(1)));
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        sync_parent(&path)?;
        // What follows the last whole line was torn by a crash, and never acted on.
        let bytes = reader.offset();
        file.set_len(bytes)?;

        let interrupted = |start: Record| Record { ending: "interrupted".into(), ..start.finish() };
        let owed = unfinished.into_values().map(interrupted).collect();
        let tail = Mutex::new(Tail { file, bytes, number, hash, owed });
        let audit = Self { folder, config, tail, written: watch::Sender::new(number) };
        audit.try_owed();
        Ok((audit, last_run.max(number) + 1))
    }

    /// Returns once the record is on disk.
    pub fn write(&self, record: Record) -> Result<()> {
        self.write_to(&mut locked(&self.tail), record)
    }

    /// For what has happened anyway. While a record is owed, no other is written, so nothing runs.
    pub fn write_or_owe(&self, record: Record) {
        let mut tail = locked(&self.tail);
        if let Err(error) = self.write_to(&mut tail, record.clone()) {
            tracing::error!("{error}");
            tail.owed.push_back(record);
        }
    }

    /// A full disk must not keep execd from starting or stopping.
    pub fn try_owed(&self) {
        if let Err(error) = self.append_owed(&mut locked(&self.tail)) {
            tracing::warn!("{error}");
        }
    }

    pub fn written(&self) -> watch::Receiver<u64> {
        self.written.subscribe()
    }

    /// The inner error says where the chain is broken.
    pub fn verify(&self) -> Result<Result<AuditChain, String>> {
        let (last, head) = {
            let tail = locked(&self.tail);
            (tail.number, tail.hash.clone())
        };
        Ok(chain::verify(&self.folder, last, &head)?)
    }

    fn write_to(&self, tail: &mut Tail, record: Record) -> Result<()> {
        self.append_owed(tail)?;
        if tail.bytes >= u64::from(self.config.file_kib.get()) * 1024 {
            self.rotate(tail)?;
        }
        self.append(tail, record)
    }

    fn append_owed(&self, tail: &mut Tail) -> Result<()> {
        while let Some(record) = tail.owed.front().cloned() {
            self.append(tail, record)?;
            tail.owed.pop_front();
        }
        Ok(())
    }

    fn append(&self, tail: &mut Tail, record: Record) -> Result<()> {
        let (number, time_ms) = (tail.number + 1, jiff::Timestamp::now().as_millisecond());
        let line = Line::new(&tail.hash, &Record { number, time_ms, ..record })?;
        let text = serde_json::to_string(&line).map_err(anyhow::Error::from)? + "\n";
        let written = tail.file.write_all_at(text.as_bytes(), tail.bytes);
        if let Err(error) = written.and_then(|()| tail.file.sync_data()) {
            tail.file.set_len(tail.bytes)?;
            return Err(anyhow::Error::from(error).context("cannot write the audit log").into());
        }
        tracing::info!("audit {}", line.for_journal());
        (tail.bytes, tail.number, tail.hash) = (tail.bytes + text.len() as u64, number, line.hash);
        self.written.send_replace(number);
        Ok(())
    }

    /// Only age deletes a file, so that a flood of commands cannot push a record out.
    fn rotate(&self, tail: &mut Tail) -> Result<()> {
        let (old, first) = (files(&self.folder)?, tail.number + 1);
        let path = self.folder.join(file_name(first));
        (tail.file, tail.bytes) =
            (File::create_new(&path).context("cannot rotate the audit log")?, 0);
        sync_parent(&path)?;

        let keep = Duration::from_secs(u64::from(self.config.keep_days) * 24 * 60 * 60);
        let age = |first| {
            fs::metadata(self.folder.join(file_name(first))).ok()?.modified().ok()?.elapsed().ok()
        };
        let expired =
            old.iter().take_while(|&&first| age(first).is_some_and(|age| age > keep)).count();
        if expired > 0 {
            let kept_from = old.get(expired).copied().unwrap_or(first);
            self.append(tail, Record { event: Event::Expire, kept_from, ..Record::default() })?;
            old[..expired]
                .iter()
                .try_for_each(|&it| fs::remove_file(self.folder.join(file_name(it))))?;
        }
        Ok(())
    }
}

impl Record {
    /// The record that closes this `Start`, yet to be told how the run ended.
    pub fn finish(&self) -> Self {
        let (argv, hosts, folders) = Default::default();
        Self { event: Event::Finish, argv, hosts, folders, ..self.clone() }
    }
}

impl From<Record> for AuditRecord {
    fn from(record: Record) -> Self {
        let Record { number, time_ms, caller, user, workspace, run, argv, ending, wall_ms, .. } =
            record;
        let event = format!("{:?}", record.event).to_lowercase();
        let status = record.status.unwrap_or(0);
        let Record { role, hosts, folders, .. } = record;
        Self {
            number,
            time_ms,
            event,
            caller,
            user,
            workspace,
            run,
            argv,
            ending,
            status,
            wall_ms,
            role,
            hosts,
            folders,
        }
    }
}

fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_that_cannot_be_written_comes_before_the_next_record() {
        let folder = tempfile::tempdir().unwrap();
        let (audit, _) = Audit::open(folder.path().into(), config::Audit::default()).unwrap();
        let full = File::options().write(true).open("/dev/full").unwrap();
        let file = std::mem::replace(&mut locked(&audit.tail).file, full);
        audit.write_or_owe(Record::default().finish());
        assert!(audit.write(Record::default()).is_err());

        locked(&audit.tail).file = file;
        audit.write(Record::default()).unwrap();
        let log = fs::read(folder.path().join(file_name(1))).unwrap();
        let lines = log.split_inclusive(|&byte| byte == b'\n');
        let events: Vec<_> = lines.map(|line| Line::parse(line).unwrap().1.event).collect();
        assert_eq!(events, [Event::Finish, Event::Start]);
    }
}
