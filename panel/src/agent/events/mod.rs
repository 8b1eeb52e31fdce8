//! What happens in a chat: numbered, saved, and sent to every tab that follows it.

mod event;
mod feed;
mod fold;
mod journal;
mod log;
mod pace;
mod reader;
mod room;

pub use event::Event;
pub use journal::{Journal, Recorder};
pub use log::prune;
pub use room::Room;
