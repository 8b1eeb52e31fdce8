//! Open WebUI's chats, and its data folder.

mod chat;
mod command;
mod database;
mod people;
mod reply;

pub(super) use chat::read_exported;
pub use command::run;

#[derive(Clone, Copy, clap::Args)]
pub struct Options {
    /// Report what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Give a user's chats to the account of the same name, where there is one already
    #[arg(long)]
    into_existing: bool,
}
