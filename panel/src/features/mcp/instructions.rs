//! What a server tells models about itself. It is pinned as a tool's definition is.

use rusqlite::{Connection, params};

use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::store::db::Queries;

pub const MAX_CHARS: usize = 8000;

pub struct Instructions {
    pub pinned: String,
    /// What the server last sent.
    pub listed: String,
}

impl Instructions {
    pub fn of(db: &Connection, server_id: &str) -> Result<Self> {
        let sql = "SELECT instructions, listed_instructions FROM mcp_servers WHERE id = ?";
        let found = db.first(sql, [server_id], |row| row.try_into())?;
        let (pinned, listed) = found.ok_or_else(|| Error::no_such("MCP server"))?;
        Ok(Self { pinned, listed })
    }

    /// Empty while a change is withheld.
    pub fn usable(&self) -> &str {
        if self.pinned == self.listed { &self.pinned } else { "" }
    }

    /// What waits for an admin.
    pub fn unreviewed(&self) -> Option<&str> {
        Some(&*self.listed).filter(|listed| !listed.is_empty() && *listed != self.pinned)
    }

    pub fn digest(&self) -> String {
        hex::encode(sha256(&self.listed))
    }

    pub fn accept(db: &Connection, server_id: &str, seen: &str) -> Result<()> {
        let current = Self::of(db, server_id)?;
        if current.digest() != seen {
            return Err(Error::Conflict(
                "Its instructions have changed again since you looked. Review them once more."
                    .into(),
            ));
        }
        Self { pinned: current.listed.clone(), ..current }.save(db, server_id)
    }

    pub fn save(&self, db: &Connection, server_id: &str) -> Result<()> {
        let sql = "UPDATE mcp_servers SET instructions = ?, listed_instructions = ? WHERE id = ?";
        db.run(sql, params![self.pinned, self.listed, server_id]).map(drop)
    }
}
