//! A part of an open file, which any number of readers can have at once.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, stream};

use crate::base::error::{Error, Result};

const CHUNK_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct Stretch {
    file: Arc<File>,
    start: u64,
    size: u64,
    position: u64,
}

impl Stretch {
    pub fn whole(file: File) -> Result<Self> {
        let size = file.metadata().map_err(Error::internal)?.len();
        Ok(Self { file: Arc::new(file), start: 0, size, position: 0 })
    }

    /// `None` unless it lies within this one.
    pub fn part(&self, offset: u64, size: u64) -> Option<Self> {
        offset.checked_add(size).filter(|end| *end <= self.size)?;
        Some(Self { file: self.file.clone(), start: self.start + offset, size, position: 0 })
    }

    /// Writes at its end, and returns the new part.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<Self> {
        let (start, size) = (self.start + self.size, bytes.len() as u64);
        self.file.write_all_at(bytes, start)?;
        self.size += size;
        Ok(Self { file: self.file.clone(), start, size, position: 0 })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Up to `most` bytes from `offset`.
    pub async fn read_part(&self, offset: u64, most: u64) -> Result<Bytes> {
        let (mut reader, mut bytes) =
            (Self { position: offset, ..self.clone() }.take(most), Vec::new());
        let read =
            tokio::task::spawn_blocking(move || reader.read_to_end(&mut bytes).map(|_| bytes));
        read.await?.map(Bytes::from).map_err(Error::internal)
    }

    pub fn chunks(&self) -> impl Stream<Item = Result<Bytes>> + Send + use<> {
        stream::try_unfold((self.clone(), 0), |(stretch, offset)| async move {
            let chunk = stretch.read_part(offset, CHUNK_BYTES).await?;
            Ok((!chunk.is_empty()).then(|| (chunk, (stretch, offset + CHUNK_BYTES))))
        })
    }
}

impl AsFd for Stretch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl Read for Stretch {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = self.size.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..room], self.start + self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Stretch {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(by) => self.size.checked_add_signed(by),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl PartialEq for Stretch {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.file, &other.file) && (self.start, self.size) == (other.start, other.size)
    }
}

impl Eq for Stretch {}

impl Hash for Stretch {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.start.hash(state);
    }
}
