//! SHA-256. Its results are stored, so the algorithm is part of the database's format.

use aws_lc_rs::digest::{SHA256, digest};

pub fn sha256(data: impl AsRef<[u8]>) -> Vec<u8> {
    digest(&SHA256, data.as_ref()).as_ref().to_vec()
}
