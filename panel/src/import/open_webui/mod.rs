//! Open WebUI's chats, and its data folder.

mod chat;
mod command;
mod database;
mod people;
mod reply;

pub(super) use chat::read_exported;
pub use command::run;
