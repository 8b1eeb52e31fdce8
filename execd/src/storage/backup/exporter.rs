//! Sends files to a caller. It waits for a slow reader, so memory stays flat.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};

use bulkhead_proto::MAX_CHUNK_BYTES;
use bulkhead_proto::wire::backup_part::{Item, Part, item};
use bulkhead_proto::wire::{BackupPart, Empty, Parts};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::base::error::Result;
use crate::base::tree::FOLDER_MODE;
use crate::storage::workspace::Node;

/// What a part counts for beside its text and data.
const PART_BYTES: usize = 64;

/// It gathers small parts, since HTTP/2 takes a backlog of tiny frames for an attack.
pub struct Exporter {
    sender: mpsc::Sender<Result<Parts>>,
    /// With their size.
    unsent: RefCell<(Parts, usize)>,
}

impl Exporter {
    /// Runs `export` on a thread of its own, since a slow reader would tie up one of the pool.
    pub fn spawn(
        export: impl FnOnce(&Self) -> Result<()> + Send + 'static,
    ) -> Result<ReceiverStream<Result<Parts>>> {
        let (sender, batches) = mpsc::channel(1);
        std::thread::Builder::new().spawn(move || {
            let out = Self { sender, unsent: RefCell::default() };
            // Only `commit` says that all was sent: a thread that panics closes the channel too.
            let done = export(&out).and_then(|()| Ok(out.send(Part::Commit(Empty {}))?));
            let _ = out.sender.blocking_send(done.map(|()| out.unsent.take().0));
        })?;
        Ok(ReceiverStream::new(batches))
    }

    pub fn send(&self, part: Part) -> io::Result<()> {
        let (batch, bytes) = &mut *self.unsent.borrow_mut();
        if *bytes >= MAX_CHUNK_BYTES {
            *bytes = 0;
            let sent = self.sender.blocking_send(Ok(std::mem::take(batch)));
            sent.map_err(|_| io::ErrorKind::BrokenPipe)?;
        }
        *bytes += PART_BYTES
            + match &part {
                Part::Data(data) => data.len(),
                Part::Item(item) => item.path.len() + item.link_target.len(),
                Part::Note(note) => note.len(),
                Part::Root(_) | Part::Commit(_) => 0,
            };
        batch.parts.push(BackupPart { part: Some(part) });
        Ok(())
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

    /// A workspace's file or link, with its `contents`, or a folder.
    pub fn node(&self, path: &str, node: &Node, contents: Option<File>) -> io::Result<()> {
        let (path, modified_ms) = (path.into(), node.stamp.modified_ms);
        let item = Item { path, modified_ms, ..Item::default() };
        match node.file.zip(contents) {
            Some((link, contents)) if link.is_link() => {
                let (kind, link_target) = (item::Kind::Link.into(), io::read_to_string(contents)?);
                self.send(Part::Item(Item { kind, mode: 0o777, link_target, ..item }))
            }
            Some((file, contents)) => {
                self.file(Item { mode: file.mode, size: file.size, ..item }, contents)
            }
            None => {
                let kind = item::Kind::Folder.into();
                self.send(Part::Item(Item { kind, mode: FOLDER_MODE, ..item }))
            }
        }
    }
}
