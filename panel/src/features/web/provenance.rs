//! Which addresses a chat got from somewhere other than its model.
//!
//! An address that the model made up can carry anything that it has read. So one is recorded only
//! where it enters the chat: in the person's own message, a search result or a fetched page.

use rusqlite::{Connection, params};

use super::WebAddress;
use crate::base::digest::sha256;
use crate::base::error::Result;
use crate::features::chats::OwnedChat;
use crate::store::db::Queries;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Typed,
    /// In a search result or on a fetched page.
    Found,
}

pub fn origin(db: &Connection, chat: &OwnedChat, address: &WebAddress) -> Result<Option<Origin>> {
    let sql = "SELECT typed FROM known_addresses WHERE chat_id = ? AND digest = ?";
    let typed: Option<bool> = db.value(sql, params![chat.id(), key(address)])?;
    Ok(typed.map(|typed| if typed { Origin::Typed } else { Origin::Found }))
}

/// `text` must be what the chat's owner sent as a message, and nothing else.
pub fn note_typed(db: &Connection, chat: &OwnedChat, text: &str) -> Result<()> {
    note(db, chat, &WebAddress::all_in(text), Origin::Typed)
}

pub fn note_found(db: &Connection, chat: &OwnedChat, addresses: &[WebAddress]) -> Result<()> {
    note(db, chat, addresses, Origin::Found)
}

fn note(db: &Connection, chat: &OwnedChat, addresses: &[WebAddress], origin: Origin) -> Result<()> {
    for address in addresses {
        db.run(
            "INSERT INTO known_addresses (chat_id, digest, typed) VALUES (?, ?, ?)
             ON CONFLICT DO UPDATE SET typed = 1 WHERE excluded.typed",
            params![chat.id(), key(address), origin == Origin::Typed],
        )?;
    }
    Ok(())
}

/// A page with thousands of long links then costs little room.
fn key(address: &WebAddress) -> Vec<u8> {
    sha256(address.as_str())
}
