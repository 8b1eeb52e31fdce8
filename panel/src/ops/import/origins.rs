//! The `imported` table: what became of each thing that was imported. It makes a repeat harmless.

use rusqlite::Connection;

use crate::base::error::Result;
use crate::store::db::Queries;

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    User(&'a str),
    /// These belong to the local user named first, so nobody's upload can touch another's.
    Chat(&'a str, &'a str),
    Folder(&'a str, &'a str),
    /// That a chat was put in its folder's project.
    Filing(&'a str, &'a str),
}

impl Origin<'_> {
    /// The local id, also of something that has been deleted since.
    pub fn find(self, db: &Connection) -> Result<Option<String>> {
        db.value("SELECT id FROM imported WHERE origin = ?", [self.key()])
    }

    pub fn record(self, db: &Connection, id: &str) -> Result<()> {
        db.run("REPLACE INTO imported (origin, id) VALUES (?, ?)", [&self.key(), id]).map(drop)
    }

    fn key(self) -> String {
        match self {
            Self::User(id) => format!("user {id}"),
            Self::Chat(user_id, id) => format!("chat {user_id} {id}"),
            Self::Folder(user_id, id) => format!("folder {user_id} {id}"),
            Self::Filing(user_id, id) => format!("filing {user_id} {id}"),
        }
    }
}
