//! A backup is a tar.gz that any tool can open. In order, it holds:
//!
//! | | |
//! |---|---|
//! | `backup.json` | the format, and when and by which version it was made |
//! | `panel/bulkhead.db`, `panel/secret.key` | the key only on request |
//! | `workspaces/CHAT.json`, `workspaces/CHAT/…` | a record, then the files |
//! | `servers/SERVER/USER.json`, `servers/SERVER/USER/…` | the same |
//! | `end.json` | how much came before it |
//!
//! gzip's checksum covers all of it.

mod read;
#[cfg(test)]
mod tests;
mod write;

use bulkhead_proto::wire::backup_part::{Item, Root, item};
pub use read::{Content, read};
use serde::{Deserialize, Serialize};
pub use write::Writer;

/// Raised whenever the layout changes. The database has a format number of its own.
const FORMAT: u32 = 1;
const MANIFEST: &str = "backup.json";
pub const DATABASE: &str = "panel/bulkhead.db";
pub const KEY: &str = "panel/secret.key";
const END: &str = "end.json";
/// In the gzip header, where it tells a backup from another file without unpacking anything.
const LABEL: &[u8] = b"Bulkhead backup";
const GZIP_HEADER_BYTES: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    version: String,
    pub created: String,
}

#[derive(Serialize, Deserialize)]
struct Record {
    user: String,
    checkpoint: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub workspaces: u64,
    pub files: u64,
    pub bytes: u64,
}

impl Totals {
    fn add_root(&mut self, root: &Root) {
        self.workspaces += u64::from(!root.server);
    }

    fn add_item(&mut self, item: &Item) {
        self.files += u64::from(item.kind() == item::Kind::File);
        self.bytes = self.bytes.saturating_add(item.size);
    }
}

impl std::fmt::Display for Totals {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { workspaces, files, bytes } = self;
        write!(
            formatter,
            "workspaces: {workspaces}, files: {files}, MiB: {}",
            bytes.div_ceil(1 << 20)
        )
    }
}

pub fn has_label(mut file: impl std::io::Read) -> bool {
    let mut start = [0; GZIP_HEADER_BYTES + LABEL.len()];
    file.read_exact(&mut start).is_ok() && start.ends_with(LABEL)
}

fn folder_of(Root { id, server, user, .. }: &Root) -> String {
    if *server { format!("servers/{id}/{user}") } else { format!("workspaces/{id}") }
}
