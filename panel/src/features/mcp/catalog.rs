//! The `mcp_tools` table. A model is only ever shown a definition that is pinned.
//!
//! A server's first listing is pinned as it comes, since an admin has just chosen that server.
//! After that, a new or changed tool is withheld until an admin accepts exactly what they saw.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::alias::alias;
use super::log::Logger;
use super::server::Server;
use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::store::db::{Json, Queries, stored_as_text};

const MAX_TOOLS: usize = 1000;
const MAX_NAME_BYTES: usize = 256;
const MAX_DEFINITION_BYTES: usize = 128 << 10;
const DIFF_EFFORT: Duration = Duration::from_millis(100);

/// All of a tool that reaches a model. A server's hints about itself are not even kept.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub description: String,
    pub schema: Value,
}

/// By the server's own names.
pub type Listing = BTreeMap<String, Definition>;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = McpAsk)]
pub enum Ask {
    /// Unless the person said "don't ask again" in that chat.
    Default,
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
        let new = listed.as_text();
        let diff = similar::TextDiff::configure().timeout(DIFF_EFFORT).diff_lines(&old, &new);
        diff.unified_diff().to_string()
    }

    pub fn accept(&mut self, seen: &str) -> Result<()> {
        if self.listed.as_ref().is_none_or(|listed| listed.digest() != seen) {
            return Err(Error::Conflict(format!(
                "{} has changed again since you looked. Review it once more.",
                self.alias
            )));
        }
        self.pinned.clone_from(&self.listed);
        Ok(())
    }

    /// False if another tool has its alias.
    pub fn save(&self, db: &Connection) -> Result<bool> {
        let (pinned, listed) = (Json(&self.pinned), Json(&self.listed));
        let saved = db.run(
            "INSERT INTO mcp_tools (alias, server_id, name, ask, pinned, listed)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (alias)
             DO UPDATE SET ask = ?4, pinned = ?5, listed = ?6 WHERE server_id = ?2 AND name = ?3",
            params![self.alias, self.server_id, self.name, self.ask, pinned, listed],
        )?;
        Ok(saved > 0)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            server_id: row.get("server_id")?,
            name: row.get("name")?,
            alias: row.get("alias")?,
            ask: row.get("ask")?,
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

/// Leaves out, with a line in the log, each tool that cannot be used.
pub fn read_listing(tools: Vec<Value>, log: &Logger) -> Listing {
    let mut listing = Listing::new();
    for mut tool in tools {
        log.redactor().json(&mut tool);
        let name = tool["name"].as_str().unwrap_or_default();
        let schema = Some(&tool["inputSchema"]).filter(|schema| schema.is_object());
        let definition = Definition {
            description: tool["description"].as_str().unwrap_or_default().to_owned(),
            schema: schema.cloned().unwrap_or_else(|| json!({ "type": "object" })),
        };
        let bytes = definition.description.len() + definition.schema.to_string().len();
        let fault = if name.is_empty() || name.len() > MAX_NAME_BYTES {
            format!("a name has 1 to {MAX_NAME_BYTES} bytes")
        } else if bytes > MAX_DEFINITION_BYTES {
            format!("its definition is over {} KiB", MAX_DEFINITION_BYTES >> 10)
        } else if listing.len() >= MAX_TOOLS {
            format!("a server can have {MAX_TOOLS} tools")
        } else {
            listing.entry(name.to_owned()).or_insert(definition);
            continue;
        };
        log.note(&format!(
            "The tool {} was left out: {fault}.",
            text::quoted(text::head(name, 80))
        ));
    }
    listing
}

/// A listing that is not `complete` is one person's, and says nothing of the tools that it lacks.
pub fn record(
    db: &Connection,
    server: &Server,
    listing: &Listing,
    complete: bool,
    log: &Logger,
) -> Result<()> {
    let first =
        db.run("UPDATE mcp_servers SET listed = 1 WHERE id = ? AND NOT listed", [&server.id])? > 0;
    let mut known: HashMap<_, _> =
        Tool::of(db, &server.id)?.into_iter().map(|tool| (tool.name.clone(), tool)).collect();
    for (name, definition) in listing {
        let mut tool = known.remove(name).unwrap_or_else(|| Tool {
            server_id: server.id.clone(),
            name: name.clone(),
            alias: alias(&server.name, name),
            ask: Ask::Default,
            pinned: first.then(|| definition.clone()),
            listed: None,
        });
        if tool.listed.as_ref() == Some(definition) {
            continue;
        }
        tool.listed = Some(definition.clone());
        if !tool.save(db)? {
            log.note(&format!("A second tool would be called {}, so it was left out.", tool.alias));
        } else if tool.unreviewed().is_some() {
            log.note(&format!("{} is new or changed, and withheld for review.", tool.alias));
        }
    }
    for absent in known.into_values() {
        if absent.pinned.is_none() {
            db.run("DELETE FROM mcp_tools WHERE alias = ?", [&absent.alias])?;
        } else if complete && absent.listed.is_some() {
            // Its pin and its setting stay, in case it comes back.
            Tool { listed: None, ..absent }.save(db)?;
        }
    }
    Ok(())
}
