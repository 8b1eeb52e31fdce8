//! Reads what a server lists, and compares it with what is pinned.
//!
//! A server's first listing is pinned as it comes, since an admin has just chosen that server.
//! After that, a new or changed tool is withheld until an admin accepts exactly what they saw.

use std::collections::{BTreeMap, HashMap};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::alias::alias;
use super::catalog::{Ask, Definition, Hint, Tool};
use super::instructions::{self, Instructions};
use super::log::Logger;
use super::server::Server;
use crate::base::error::Result;
use crate::base::{random, text};
use crate::store::db::Queries;

const MAX_TOOLS: usize = 1000;
const MAX_NAME_BYTES: usize = 256;
const MAX_DEFINITION_BYTES: usize = 128 << 10;

/// All that a server says about itself.
#[derive(Clone, Default, PartialEq)]
pub struct Listing {
    /// By the server's own names.
    pub tools: BTreeMap<String, (Definition, Hint)>,
    pub instructions: String,
}

/// Leaves out, with a line in the log, each tool that cannot be used.
pub fn read(tools: Vec<Value>, instructions: &str, log: &Logger) -> Listing {
    let mut listing = BTreeMap::new();
    for mut tool in tools {
        log.redactor().json(&mut tool);
        let name = tool["name"].as_str().unwrap_or_default();
        let schema = Some(&tool["inputSchema"]).filter(|schema| schema.is_object());
        let definition = Definition {
            description: tool["description"].as_str().unwrap_or_default().to_owned(),
            schema: schema.cloned().unwrap_or_else(|| json!({ "type": "object" })),
        };
        let claims = |name: &str| tool["annotations"][name] == true;
        let hint = match (claims("readOnlyHint"), claims("openWorldHint")) {
            (true, false) => Hint::Reads,
            (true, true) => Hint::ReadsOutside,
            (false, _) => Hint::Acts,
        };
        let bytes = definition.description.len() + definition.schema.to_string().len();
        let fault = if name.is_empty() || name.len() > MAX_NAME_BYTES {
            format!("a name has 1 to {MAX_NAME_BYTES} bytes")
        } else if bytes > MAX_DEFINITION_BYTES {
            format!("its definition is over {} KiB", MAX_DEFINITION_BYTES >> 10)
        } else if listing.len() >= MAX_TOOLS {
            format!("a server can have {MAX_TOOLS} tools")
        } else {
            listing.entry(name.to_owned()).or_insert((definition, hint));
            continue;
        };
        log.note(&format!(
            "The tool {} was left out: {fault}.",
            text::quoted(text::head(name, 80))
        ));
    }
    let instructions = log.redactor().text(instructions.trim());
    Listing {
        tools: listing,
        instructions: text::head(&instructions, instructions::MAX_CHARS).into(),
    }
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
    let Instructions { pinned, listed } = Instructions::of(db, &server.id)?;
    if listed != listing.instructions {
        let listed = listing.instructions.clone();
        Instructions { pinned: if first { listed.clone() } else { pinned }, listed }
            .save(db, &server.id)?;
    }
    let mut known: HashMap<_, _> =
        Tool::of(db, &server.id)?.into_iter().map(|tool| (tool.name.clone(), tool)).collect();
    for (name, (definition, hint)) in &listing.tools {
        let mut tool = known.remove(name).unwrap_or_else(|| Tool {
            server_id: server.id.clone(),
            name: name.clone(),
            alias: alias(&server.name, name),
            ask: Ask::Default,
            hint: *hint,
            pin: random::id(),
            pinned: first.then(|| definition.clone()),
            listed: None,
        });
        if tool.listed.as_ref() == Some(definition) && tool.hint == *hint {
            continue;
        }
        // The admin's confirmation may have rested on the claim that is now withdrawn.
        if tool.hint.is_withdrawn_by(*hint) {
            tool.ask_again();
        }
        (tool.listed, tool.hint) = (Some(definition.clone()), *hint);
        if !tool.save(db)? {
            log.note(&format!("A second tool would be called {}, so it was left out.", tool.alias));
        } else if tool.unreviewed().is_some() {
            log.note(&format!("{} is new or changed, and withheld for review.", tool.alias));
        }
    }
    // People's listings must not add up without end.
    let is_crowded = known.len() > MAX_TOOLS;
    for absent in known.into_values() {
        if absent.pinned.is_none() && (complete || is_crowded) {
            db.run("DELETE FROM mcp_tools WHERE alias = ?", [&absent.alias])?;
        } else if complete && absent.listed.is_some() {
            // Its pin and its setting stay, in case it comes back.
            Tool { listed: None, ..absent }.save(db)?;
        }
    }
    Ok(())
}
