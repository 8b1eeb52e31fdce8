//! Proof that a chat belongs to a user.

use rusqlite::Connection;

use crate::base::error::{Error, Result};
use crate::store::db::Queries;

/// Everything that reads or changes a chat or its workspace takes one of these.
#[derive(Clone, Debug)]
pub struct OwnedChat {
    id: String,
    user_id: String,
}

impl OwnedChat {
    /// The only constructor. Another user's chat looks like no chat.
    pub fn check(db: &Connection, user_id: &str, id: &str) -> Result<Self> {
        let sql = "SELECT 1 FROM chats WHERE id = ? AND user_id = ? AND deleted IS NULL";
        if !db.exists(sql, [id, user_id])? {
            return Err(Error::no_such("chat"));
        }
        Ok(Self { id: id.to_owned(), user_id: user_id.to_owned() })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn user_id(&self) -> &str {
        &self.user_id
    }
}
