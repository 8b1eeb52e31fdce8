//! The names of the things that logs refer to by id. A deleted thing's name lasts as long as the audit log.

use std::collections::HashMap;

use rusqlite::Connection;

use crate::base::error::Result;
use crate::store::db::Queries;

/// By id.
pub type Names = HashMap<String, String>;

pub fn all(db: &Connection) -> Result<Names> {
    let sql = "SELECT id, name FROM deleted_names
        UNION ALL SELECT id, username FROM users
        UNION ALL SELECT id, name FROM groups
        UNION ALL SELECT id, name FROM providers
        UNION ALL SELECT id, name FROM mcp_servers
        UNION ALL SELECT id, name FROM skills";
    Ok(db.all(sql, [], |row| row.try_into())?.into_iter().collect())
}
