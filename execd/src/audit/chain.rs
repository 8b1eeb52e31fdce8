//! The audit log's format on disk, and reading it back.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Record;
use crate::base::scratch::if_found;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    record: Box<RawValue>,
    /// Empty for the very first record.
    pub previous: String,
    /// BLAKE3 of `previous` followed by the exact text of `record`.
    pub hash: String,
}

/// Reads whole lines across files, and can go on after it has reached the end.
pub struct Reader {
    folder: PathBuf,
    /// The number of the current file's first record.
    first: u64,
    file: Option<BufReader<File>>,
    offset: u64,
}

impl Line {
    pub fn new(previous: &str, record: &Record) -> io::Result<Self> {
        let record = serde_json::value::to_raw_value(record)?;
        Ok(Self { hash: hash(previous, &record), previous: previous.to_owned(), record })
    }

    pub fn parse(text: &[u8]) -> Option<(Self, Record)> {
        let line: Self = serde_json::from_slice(text).ok()?;
        let record = serde_json::from_str(line.record.get()).ok()?;
        Some((line, record))
    }

    pub fn is_intact(&self) -> bool {
        self.hash == hash(&self.previous, &self.record)
    }

    /// Keeps the hash, which the next line and the journal have.
    pub fn replace_record(&mut self, record: &Record) -> io::Result<()> {
        self.record = serde_json::value::to_raw_value(record)?;
        Ok(())
    }

    pub fn text(&self) -> io::Result<String> {
        Ok(serde_json::to_string(self)? + "\n")
    }

    /// With the hash, so that the journal can vouch for the files.
    pub fn for_journal(&self) -> String {
        // JSON leaves DEL and the C1 controls as they are, and a terminal would obey them.
        let escape =
            |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
        self.record.get().chars().map(escape).collect::<String>() + " " + &self.hash
    }
}

impl Reader {
    /// Starts at the first file whose number is at least `first`.
    pub fn new(folder: PathBuf, first: u64) -> Self {
        Self { folder, first, file: None, offset: 0 }
    }

    /// Skips damaged lines, which are for `verify` to report.
    pub fn next_record(&mut self) -> io::Result<Option<Record>> {
        while let Some(line) = self.next_line()? {
            if let Some((_, record)) = Line::parse(&line) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    pub fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if let Some(line) = self.line_of_this_file()? {
                return Ok(Some(line));
            }
            let lowest = self.first + u64::from(self.file.is_some());
            let Some(next) = files(&self.folder)?.into_iter().find(|&it| it >= lowest) else {
                return Ok(None);
            };
            // The writer may have added a last line before it moved on.
            if let Some(line) = self.line_of_this_file()? {
                return Ok(Some(line));
            }
            // If it has just expired, the next round finds its successor.
            if let Some(file) = if_found(File::open(self.folder.join(file_name(next))))? {
                (self.first, self.file, self.offset) = (next, Some(BufReader::new(file)), 0);
            } else {
                (self.first, self.file) = (next + 1, None);
            }
        }
    }

    /// The number that names the current file.
    pub fn first(&self) -> u64 {
        self.first
    }

    /// Where the last whole line of the current file ends.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    fn line_of_this_file(&mut self) -> io::Result<Option<Vec<u8>>> {
        let Some(file) = &mut self.file else { return Ok(None) };
        let mut line = Vec::new();
        file.read_until(b'\n', &mut line)?;
        if line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            return Ok(Some(line));
        }
        file.seek(SeekFrom::Start(self.offset))?;
        Ok(None)
    }
}

/// The number of each file's first record, oldest first.
pub fn files(folder: &Path) -> io::Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        numbers.extend(name.to_str().and_then(|it| it.strip_suffix(".jsonl")?.parse::<u64>().ok()));
    }
    numbers.sort_unstable();
    Ok(numbers)
}

pub fn file_name(first: u64) -> String {
    format!("{first:012}.jsonl")
}

fn hash(previous: &str, record: &RawValue) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(previous.as_bytes()).update(record.get().as_bytes()).finalize().to_string()
}
