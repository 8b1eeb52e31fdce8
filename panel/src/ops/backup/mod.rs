//! `bulkhead backup` and `bulkhead restore`.
//!
//! Whoever runs the command opens the archive. Everything that reads or writes Bulkhead's data runs
//! as the account that owns it, and workspaces pass through execd.

mod archive;
mod chores;
mod destination;
mod export;
mod progress;
mod restore;
mod snapshot;

pub use destination::back_up;
pub use export::write_archive;
pub use restore::restore;
