//! The audit log: JSON lines in numbered files, each line chained by hash to the one before.

mod chain;
mod erasure;
mod query;
mod ration;
mod record;
mod texts;
mod verify;

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Context;
use tokio::sync::watch;

use self::chain::{Line, Reader, file_name, files};
pub use self::query::Query;
use self::ration::Ration;
pub use self::record::{Event, Record};
use self::texts::Texts;
use crate::base::config;
use crate::base::error::Result;
use crate::base::scratch::{create_private_folder, sync_parent};
use crate::base::threads::locked;

pub struct Audit {
    folder: PathBuf,
    config: config::Audit,
    texts: Texts,
    ration: Mutex<Ration>,
    /// Held while a file is erased or rewritten, and to keep that from happening. Before `tail`.
    rewriting: Mutex<()>,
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
    pub fn open(
        folder: PathBuf,
        workspaces: PathBuf,
        config: config::Audit,
    ) -> Result<(Self, u64)> {
        create_private_folder(&folder)?;
        let texts = Texts::open(folder.join("commands"), workspaces, config)?;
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
        let (rewriting, written) = (Mutex::default(), watch::Sender::new(number));
        let audit =
            Self { folder, config, texts, ration: Mutex::default(), rewriting, tail, written };
        audit.try_owed();
        Ok((audit, last_run.max(number) + 1))
    }

    /// Returns once the record, and any command's text, is on disk.
    pub fn write(&self, record: Record) -> Result<()> {
        self.write_to(&mut locked(&self.tail), record)
    }

    /// Takes input from its user's daily ration. Comes before the input can take effect.
    pub fn admit_input(&self, user: &str, text: &str, begins_record: bool) -> Result<()> {
        locked(&self.ration).add(user, text, begins_record)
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

    fn append(&self, tail: &mut Tail, mut record: Record) -> Result<()> {
        let (number, time_ms) = (tail.number + 1, jiff::Timestamp::now().as_millisecond());
        if !record.argv.is_empty() {
            let file = self.texts.take_from(&mut record, time_ms);
            let synced = file.and_then(|file| file.as_ref().map_or(Ok(()), File::sync_data));
            synced.context("cannot write the audit log")?;
        }
        let line = Line::new(&tail.hash, &Record { number, time_ms, ..record })?;
        let text = line.text()?;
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

    fn begin_file(&self, tail: &mut Tail) -> Result<()> {
        let path = self.folder.join(file_name(tail.number + 1));
        (tail.file, tail.bytes) =
            (File::create_new(&path).context("cannot rotate the audit log")?, 0);
        Ok(sync_parent(&path)?)
    }

    /// Only age deletes a file, so that a flood of commands cannot push a record out.
    fn rotate(&self, tail: &mut Tail) -> Result<()> {
        let (old, first) = (files(&self.folder)?, tail.number + 1);
        self.begin_file(tail)?;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_that_cannot_be_written_comes_before_the_next_record() {
        let folder = tempfile::tempdir().unwrap();
        let (audit, _) =
            Audit::open(folder.path().into(), PathBuf::new(), config::Audit::default()).unwrap();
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
