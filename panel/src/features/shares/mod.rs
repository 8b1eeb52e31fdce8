//! A branch of a chat that other people may read, as far as it had come when it was shared.
//!
//! Nothing is copied: a finished message never changes, and a checkpoint holds a file as it was. A
//! share names its last message and the versions of its files, and `shown` says what readers get.

mod contents;
mod continuing;
mod links;
mod manage;
mod reader;
mod shown;

pub use contents::{Contents, Included};
pub use continuing::{copy_into, heading};
pub use manage::{Share, ShareEdit, SharePage, create, delete, edit, list, of_chat};
pub use reader::Reader;
pub use shown::SharedMessages;
