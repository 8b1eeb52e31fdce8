//! Finds records, reading no more files than the question needs.

use std::io;

use bulkhead_proto::wire::AuditRequest;

use super::chain::{Reader, files};
use super::texts::Texts;
use super::{Audit, Record};
use crate::base::error::Result;

const MAX_BATCH_RECORDS: usize = 256;
const MAX_BATCH_COMMAND_BYTES: usize = 256 * 1024;

pub struct Query {
    request: AuditRequest,
    reader: Reader,
    texts: Texts,
    /// Matches to pass over, because they are older than the last few that were asked for.
    skip: u64,
}

impl Query {
    pub fn new(audit: &Audit, mut request: AuditRequest) -> Result<Self> {
        let reader = |first| Reader::new(audit.folder.clone(), first);
        let (wanted, mut found) = (u64::from(request.last), 0);
        let mut start = *audit.written.borrow() + 1;
        let before = request.before.unwrap_or(u64::MAX);
        // Back one file at a time, until there are enough matches or the records are too old.
        for first in files(&audit.folder)?.into_iter().rev().filter(|first| *first < before) {
            if wanted == 0 && request.since_ms == 0 {
                start = first;
                continue;
            }
            if let (0, Some(until)) = (found, request.until_ms)
                && reader(first).next_record()?.is_some_and(|oldest| oldest.time_ms >= until)
            {
                (start, request.before) = (first, Some(first));
                continue;
            }
            let (mut file, mut too_old) = (reader(first), false);
            while let Some(record) = file.next_record()?.filter(|record| record.number < start) {
                too_old |= record.time_ms < request.since_ms;
                found += u64::from(matches(&request, &record));
            }
            start = first;
            if too_old || (1..=found).contains(&wanted) {
                break;
            }
        }
        let skip = if wanted == 0 { 0 } else { found.saturating_sub(wanted) };
        Ok(Self { request, reader: reader(start), texts: audit.texts.clone(), skip })
    }

    /// Empty at the end of the log, after which there may be more.
    pub fn next_batch(&mut self) -> io::Result<Vec<Record>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < MAX_BATCH_RECORDS && bytes < MAX_BATCH_COMMAND_BYTES {
            let Some(mut record) = self.reader.next_record()? else { break };
            if self.request.before.is_some_and(|before| record.number >= before) {
                break;
            }
            if !matches(&self.request, &record) {
                continue;
            }
            if self.skip > 0 {
                self.skip -= 1;
                continue;
            }
            self.texts.fill(&mut record)?;
            bytes += record.argv.iter().map(String::len).sum::<usize>();
            batch.push(record);
        }
        Ok(batch)
    }
}

fn matches(request: &AuditRequest, record: &Record) -> bool {
    (request.user.is_empty() || request.user == record.user)
        && (request.workspace.is_empty() || request.workspace == record.workspace)
        && record.time_ms >= request.since_ms
        && request.until_ms.is_none_or(|until| record.time_ms < until)
        && request.before.is_none_or(|before| record.number < before)
}
