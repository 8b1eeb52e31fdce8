//! How `bulkhead restore` hands a backup's files to `bulkhead-execd restore`: each part after its length.

use std::io::{self, Read, Write};

use prost::Message;

use crate::MAX_CHUNK_BYTES;
use crate::wire::BackupPart;
use crate::wire::backup_part::Part;

const MAX_PART_BYTES: usize = 2 * MAX_CHUNK_BYTES;

pub fn write_part(pipe: &mut impl Write, part: Part) -> io::Result<()> {
    let encoded = BackupPart { part: Some(part) }.encode_to_vec();
    pipe.write_all(&(encoded.len() as u32).to_le_bytes())?;
    pipe.write_all(&encoded)
}

/// The pipe's end is an error, since the last part says that it is the last.
pub fn read_part(pipe: &mut impl Read) -> io::Result<Part> {
    let mut length = [0; 4];
    pipe.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_PART_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut encoded = vec![0; length];
    pipe.read_exact(&mut encoded)?;
    BackupPart::decode(&encoded[..])?.part.ok_or(io::ErrorKind::InvalidData.into())
}
