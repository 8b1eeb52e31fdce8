//! Where an export sends its parts. It waits for a slow reader, so memory stays flat.

use std::io::{self, Read};

use bulkhead_proto::MAX_CHUNK_BYTES;
use bulkhead_proto::wire::BackupPart;
use bulkhead_proto::wire::backup_part::{Item, Part};
use tokio::sync::mpsc;

use crate::error::Result;

pub struct Outlet(pub mpsc::Sender<Result<BackupPart>>);

impl Outlet {
    pub fn send(&self, part: Part) -> io::Result<()> {
        let sent = self.0.blocking_send(Ok(BackupPart { part: Some(part) }));
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    pub fn file(&self, item: Item, mut contents: impl Read) -> io::Result<()> {
        let mut left = item.size;
        self.send(Part::Item(item))?;
        while left > 0 {
            let mut chunk = vec![0; left.min(MAX_CHUNK_BYTES as u64) as usize];
            contents.read_exact(&mut chunk)?;
            left -= chunk.len() as u64;
            self.send(Part::Data(chunk.into()))?;
        }
        Ok(())
    }
}
