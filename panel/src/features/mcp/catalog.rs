//! The `mcp_tools` table. A model is only ever shown a definition that is pinned.

use std::time::Duration;

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::store::db::{Json, Queries, stored_as_text};

const DIFF_EFFORT: Duration = Duration::from_millis(100);

/// All of a tool that reaches a model.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub description: String,
    pub schema: Value,
}

/// What a server claims that a tool does. It preselects an admin's choice, and allows nothing.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = McpHint)]
pub enum Hint {
    Acts,
    Reads,
    /// It reads from anywhere, as a tool that fetches an address does.
    ReadsOutside,
}
stored_as_text!(Hint);

impl Hint {
    pub fn is_withdrawn_by(self, newer: Self) -> bool {
        self != newer && newer != Self::Reads && self != Self::Acts
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = McpAsk)]
pub enum Ask {
    /// Unless the person said "don't ask again" in that chat.
    Default,
    /// An admin has confirmed that it only reads.
    Never,
    Always,
    /// The tool is not offered.
    Off,
}
stored_as_text!(Ask);

pub struct Tool {
    pub server_id: String,
    pub name: String,
    pub alias: String,
    pub ask: Ask,
    pub hint: Hint,
    /// Names this definition at this server's address. What people allowed holds for one pin.
    pub pin: String,
    pub pinned: Option<Definition>,
    /// What the server last listed; `None` if it no longer does.
    pub listed: Option<Definition>,
}

impl Tool {
    pub fn of(db: &Connection, server_id: &str) -> Result<Vec<Self>> {
        let sql = "SELECT * FROM mcp_tools WHERE server_id = ? ORDER BY name";
        db.all(sql, [server_id], Self::from_row)
    }

    pub fn by_alias(db: &Connection, alias: &str) -> Result<Option<Self>> {
        db.first("SELECT * FROM mcp_tools WHERE alias = ?", [alias], Self::from_row)
    }

    /// Its definition, if it may be offered and called.
    pub fn usable(&self) -> Option<&Definition> {
        self.pinned.as_ref().filter(|_| self.pinned == self.listed && self.ask != Ask::Off)
    }

    /// What waits for an admin.
    pub fn unreviewed(&self) -> Option<&Definition> {
        self.listed.as_ref().filter(|_| self.pinned != self.listed)
    }

    pub fn difference(&self, listed: &Definition) -> String {
        let old = self.pinned.as_ref().map(Definition::as_text).unwrap_or_default();
        difference(&old, &listed.as_text())
    }

    /// Whatever was decided about the old definition does not carry over.
    pub fn accept(&mut self, seen: &str) -> Result<()> {
        if self.listed.as_ref().is_none_or(|listed| listed.digest() != seen) {
            return Err(Error::Conflict(format!(
                "{} has changed again since you looked. Review it once more.",
                self.alias
            )));
        }
        if self.pinned != self.listed {
            self.pinned.clone_from(&self.listed);
            self.pin = random::id();
            self.ask_again();
        }
        Ok(())
    }

    pub fn ask_again(&mut self) {
        if self.ask == Ask::Never {
            self.ask = Ask::Default;
        }
    }

    /// False if another tool has its alias.
    pub fn save(&self, db: &Connection) -> Result<bool> {
        let Self { alias, server_id, name, ask, hint, pin, .. } = self;
        let (pinned, listed) = (Json(&self.pinned), Json(&self.listed));
        let saved = db.run(
            "INSERT INTO mcp_tools (alias, server_id, name, ask, pinned, listed, hint, pin)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (alias)
             DO UPDATE SET ask = ?4, pinned = ?5, listed = ?6, hint = ?7, pin = ?8
             WHERE server_id = ?2 AND name = ?3",
            params![alias, server_id, name, ask, pinned, listed, hint, pin],
        )?;
        Ok(saved > 0)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            server_id: row.get("server_id")?,
            name: row.get("name")?,
            alias: row.get("alias")?,
            ask: row.get("ask")?,
            hint: row.get("hint")?,
            pin: row.get("pin")?,
            pinned: row.get::<_, Json<_>>("pinned")?.0,
            listed: row.get::<_, Json<_>>("listed")?.0,
        })
    }
}

impl Definition {
    pub fn digest(&self) -> String {
        hex::encode(sha256(json!([self.description, self.schema]).to_string()))
    }

    fn as_text(&self) -> String {
        format!("{}\n\n{:#}\n", self.description, self.schema)
    }
}

/// In unified format.
pub fn difference(old: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(DIFF_EFFORT).diff_lines(old, new);
    diff.unified_diff().to_string()
}

/// For a server that was pointed elsewhere: nothing that was allowed or confirmed carries over.
pub fn renew_pins(db: &Connection, server_id: &str) -> Result<()> {
    db.run(
        "UPDATE mcp_tools SET pin = lower(hex(randomblob(16))), ask = iif(ask = ?2, ?3, ask)
         WHERE server_id = ?1",
        (server_id, Ask::Never, Ask::Default),
    )?;
    db.run("UPDATE mcp_servers SET confirmed = 0 WHERE id = ?", [server_id]).map(drop)
}
