//! Everything that can cross the boundary between the panel and execd.
#![forbid(unsafe_code)]

mod connection;
mod id;
mod link;
mod path;
mod pipe;
pub mod tools;

pub use connection::{Connection, MAX_CHUNK_BYTES, PROTOCOL_HEADER, PROTOCOL_VERSION, connect};
pub use id::{Id, InvalidId};
pub use link::link_stays_inside;
pub use path::{InvalidPath, MAX_PATH_BYTES, WorkspacePath};
pub use pipe::{read_part, write_part};

/// The refusal of a command that was approved for other files, which either daemon may give.
pub const WORKSPACE_CHANGED: &str =
    "The workspace changed after this command was approved, so it did not run. Ask again.";

/// The generated messages, clients and servers.
#[allow(clippy::large_enum_variant)]
pub mod wire {
    tonic::include_proto!("bulkhead");
}
