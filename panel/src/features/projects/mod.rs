//! Instructions and documents that several chats, and several people, share.
//! A project gives no way to anyone's chats or workspaces.

pub mod archives;
pub mod deletion;
pub mod documents;
pub mod handover;
mod in_chat;
pub mod members;
pub mod passages;
mod project;
pub mod rereading;
pub mod search;
mod setup;
mod staging;

pub use in_chat::{ChatProject, admit, membership_for};
pub use members::{Membership, ProjectRole};
pub use project::{MAX_NAME_CHARS, Project, ProjectEdit, ProjectSummary, list};
pub use setup::Setup;
