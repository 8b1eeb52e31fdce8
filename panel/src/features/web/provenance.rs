//! Which addresses a chat got from somewhere other than its model, and which private hosts it read.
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
    SearchResult,
    /// On a fetched page, or in pasted text.
    Link,
}

pub fn origin(db: &Connection, chat: &OwnedChat, address: &WebAddress) -> Result<Option<Origin>> {
    let sql = "SELECT typed, searched FROM known_addresses WHERE chat_id = ? AND digest = ?";
    db.first(sql, params![chat.id(), key(address)], |row| {
        Ok(match row.try_into()? {
            (true, _) => Origin::Typed,
            (_, true) => Origin::SearchResult,
            (false, false) => Origin::Link,
        })
    })
}

/// An address keeps the best origin that it has had.
pub fn note(
    db: &Connection,
    chat: &OwnedChat,
    addresses: &[WebAddress],
    origin: Origin,
) -> Result<()> {
    for address in addresses {
        db.run(
            "INSERT INTO known_addresses (chat_id, digest, typed, searched) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET typed = typed OR ?3, searched = searched OR ?4 WHERE ?3 OR ?4",
            params![chat.id(), key(address), origin == Origin::Typed, origin == Origin::SearchResult],
        )?;
    }
    Ok(())
}

pub fn note_private_host(db: &Connection, chat: &OwnedChat, address: &WebAddress) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO private_hosts_read (chat_id, host) VALUES (?, ?)";
    db.run(sql, [chat.id(), address.host()]).map(drop)
}

/// Whether the chat has read a private host other than this address's own.
pub fn read_other_private_host(
    db: &Connection,
    chat: &OwnedChat,
    address: &WebAddress,
) -> Result<bool> {
    let sql = "SELECT 1 FROM private_hosts_read WHERE chat_id = ? AND host != ?";
    db.exists(sql, [chat.id(), address.host()])
}

/// A page with thousands of long links then costs little room.
fn key(address: &WebAddress) -> Vec<u8> {
    sha256(address.as_str())
}
