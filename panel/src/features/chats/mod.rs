//! Chats and their trees of messages.

pub mod adoption;
pub mod branches;
mod chat;
pub mod comparison;
mod deletion;
pub mod export;
pub mod heard;
pub mod images;
pub mod keeping;
mod listing;
pub mod long_messages;
mod message;
mod owned;
mod page_errors;
pub mod paging;
pub mod queue;
pub mod search;
pub mod tree;

pub use chat::*;
pub use deletion::{delete, erase_piece, finish_deletions};
pub use listing::{ChatPage, ChatSummary, Shelf, bad_cursor, list, list_in_project, parse_cursor};
pub use message::*;
pub use owned::OwnedChat;
pub use page_errors::PageErrors;
