//! Checks the chain, and the commands' text against it.

use std::collections::BTreeMap;
use std::fs;

use bulkhead_proto::wire::AuditChain;

use super::chain::{Line, Reader, file_name, files};
use super::{Audit, Event};
use crate::base::error::Result;
use crate::base::threads::locked;

impl Audit {
    /// Follows the chain up to the record that was written last. The inner error says where it is
    /// broken.
    pub fn verify(&self) -> Result<Result<AuditChain, String>> {
        let _rewriting = locked(&self.rewriting);
        let (last, head) = {
            let tail = locked(&self.tail);
            (tail.number, tail.hash.clone())
        };
        let files = files(&self.folder)?.len() as u32;
        let mut chain = AuditChain { files, ..AuditChain::default() };
        let (mut reader, mut kept_from) = (Reader::new(self.folder.clone(), 0), 1);
        // By file, until a later record says that execd itself rewrote or erased it.
        let mut unexplained = BTreeMap::new();
        while chain.last < last {
            let Some(text) = reader.next_line()? else {
                return Ok(Err(format!("The records after number {} are missing.", chain.last)));
            };
            let file = file_name(reader.first());
            let broken = |problem| format!("After record {}, in {file}, {problem}.", chain.last);
            let Some((line, mut record)) = Line::parse(&text) else {
                return Ok(Err(broken("a line is damaged")));
            };
            if chain.first != 0 && (line.previous != chain.head || record.number != chain.last + 1)
            {
                return Ok(Err(broken("records have been removed, added or reordered")));
            }
            let is_intact = line.is_intact();
            if !is_intact {
                unexplained
                    .entry(file.clone())
                    .or_insert_with(|| broken("a record has been altered"));
            }
            if !self.texts.fill(&mut record)?
                && let Some(kept) = record.command
            {
                let problem =
                    format!("The command of record {} is missing or altered.", record.number);
                unexplained.entry(kept.file).or_insert(problem);
            }
            let is_as_rewritten = || {
                let contents = fs::read(self.folder.join(&record.file));
                contents.is_ok_and(|it| blake3::hash(&it).to_string() == record.digest)
            };
            match record.event {
                _ if !is_intact => {}
                Event::Expire => kept_from = record.kept_from,
                Event::Erase => drop(unexplained.remove(&record.file)),
                Event::Rewrite if is_as_rewritten() => drop(unexplained.remove(&record.file)),
                _ => {}
            }
            if chain.first == 0 {
                chain.first = record.number;
            }
            (chain.last, chain.head) = (record.number, line.hash);
        }
        Ok(if let Some((_, problem)) = unexplained.pop_first() {
            Err(problem)
        } else if chain.first > kept_from {
            let until = chain.first - 1;
            Err(format!("Records {kept_from} to {until} are missing, and had not expired."))
        } else if chain.head != head {
            Err("The log has been rewritten: it does not end with the hash that execd wrote."
                .into())
        } else {
            Ok(chain)
        })
    }
}
