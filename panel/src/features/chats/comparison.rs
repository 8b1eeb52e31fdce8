//! Two versions of a chat's last reply, the second by another model than the chat's own.

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Chat, OwnedChat};
use crate::base::error::Result;
use crate::store::db::Queries;

#[derive(Clone, Serialize, ToSchema)]
pub struct Comparison {
    pub first: i64,
    pub second: i64,
    /// The `provider/model` that was asked for the second.
    pub model: String,
    /// The first's changes to files were taken back for it, and not before by the person.
    #[serde(skip)]
    pub set_aside: bool,
}

impl Comparison {
    /// It is open for as long as its second reply ends the branch on show.
    pub fn open(db: &Connection, chat: &OwnedChat) -> Result<Option<Self>> {
        db.first(
            "SELECT first_id, second_id, model, set_aside FROM comparisons
             JOIN chats ON chats.id = chat_id WHERE chat_id = ? AND second_id = leaf_id",
            [chat.id()],
            |row| {
                let (first, second, model, set_aside) = row.try_into()?;
                Ok(Self { first, second, model, set_aside })
            },
        )
    }

    pub fn begin(&self, db: &Connection, chat: &OwnedChat) -> Result<()> {
        db.run(
            "REPLACE INTO comparisons (chat_id, first_id, second_id, model, set_aside)
             VALUES (?, ?, ?, ?, ?)",
            params![chat.id(), self.first, self.second, self.model, self.set_aside],
        )
        .map(drop)
    }

    pub fn end(db: &Connection, chat: &OwnedChat) -> Result<()> {
        db.run("DELETE FROM comparisons WHERE chat_id = ?", [chat.id()]).map(drop)
    }
}

/// The `provider/model` that is to write the reply which is running, and its subagents' work.
pub fn running_model(db: &Connection, chat: &OwnedChat) -> Result<String> {
    match Comparison::open(db, chat)? {
        Some(comparison) => Ok(comparison.model),
        None => Ok(Chat::load(db, chat)?.options.model),
    }
}
