//! What a person allowed for the rest of a chat, until they withdraw it.

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::question::Question;
use super::targets::Targets;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::{random, text};
use crate::features::chats::OwnedChat;
use crate::features::mcp::ToolName;
use crate::store::db::{Json, Queries};

/// Of one tool in one chat. Past it, the oldest is asked about again.
const MAX_PER_TOOL: usize = 100;
const MAX_SHOWN_TARGETS: usize = 10;
const MAX_SHOWN_CHARS: usize = 100;

pub enum Allowed {
    /// Any arguments, within the grant's scope.
    Any,
    Same(Targets),
}

#[derive(Serialize, ToSchema)]
pub struct Grant {
    pub id: String,
    pub tool: String,
    pub mcp: Option<ToolName>,
    /// A host, or "".
    pub scope: String,
    /// The first of the values that it is limited to. `null` if it covers any use.
    pub targets: Option<Vec<String>>,
    /// False while a setting to always ask outranks it.
    pub in_force: bool,
}

/// `any_use` matters only for an MCP tool: other grants are never limited to targets.
pub(super) fn add(
    db: &Connection,
    chat: &OwnedChat,
    question: &Question,
    any_use: bool,
) -> Result<()> {
    let Some(scope) = &question.scope else { return Ok(()) };
    let (tool, pin) = (&question.tool, question.terms.pin.as_deref().unwrap_or_default());
    let targets = Json((!pin.is_empty() && !any_use).then(|| Targets::of(&question.arguments)));
    let same = "chat_id = ?1 AND tool = ?2 AND scope = ?3 AND pin = ?4";
    db.run(
        &format!("DELETE FROM grants WHERE {same} AND ?5 IN (targets, 'null')"),
        params![chat.id(), tool, scope, pin, targets],
    )?;
    db.run(
        "INSERT INTO grants (id, chat_id, tool, scope, pin, targets, created_at)
         VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![random::id(), chat.id(), tool, scope, pin, targets, now_ms()],
    )?;
    db.run(
        &format!(
            "DELETE FROM grants WHERE rowid IN (
                 SELECT rowid FROM grants WHERE {same} ORDER BY rowid DESC LIMIT -1 OFFSET ?5)"
        ),
        params![chat.id(), tool, scope, pin, MAX_PER_TOOL],
    )
    .map(drop)
}

/// Those for the question's tool, scope and pin.
pub(super) fn matching(
    db: &Connection,
    chat: &OwnedChat,
    question: &Question,
) -> Result<Vec<Allowed>> {
    let Some(scope) = &question.scope else { return Ok(Vec::new()) };
    db.all(
        "SELECT targets FROM grants WHERE chat_id = ? AND tool = ? AND scope = ? AND pin = ?",
        [chat.id(), &question.tool, scope, question.terms.pin.as_deref().unwrap_or_default()],
        |row| Ok(row.get::<_, Json<Option<_>>>(0)?.0.map_or(Allowed::Any, Allowed::Same)),
    )
}

/// Without those for an MCP tool that has since changed or gone.
pub(super) fn list(db: &Connection, chat: &OwnedChat) -> Result<Vec<Grant>> {
    let sql = "SELECT id, tool, scope, pin, targets FROM grants WHERE chat_id = ? ORDER BY rowid";
    let rows = db.all(sql, [chat.id()], |row| {
        <(String, String, String, String, Json<Option<Targets>>)>::try_from(row)
    })?;
    let mut grants = Vec::new();
    for (id, tool, scope, pin, Json(targets)) in rows {
        let (mcp, present_pin) = ToolName::of_alias(db, &tool)?.unzip();
        if present_pin.unwrap_or_default() == pin {
            let targets = targets.map(|targets| {
                let shown = targets.all.iter().take(MAX_SHOWN_TARGETS);
                shown.map(|it| text::one_line(&it.value, MAX_SHOWN_CHARS)).collect()
            });
            grants.push(Grant { id, tool, mcp, scope, targets, in_force: true });
        }
    }
    Ok(grants)
}

pub fn withdraw(db: &Connection, chat: &OwnedChat, id: &str) -> Result<()> {
    match db.run("DELETE FROM grants WHERE chat_id = ? AND id = ?", [chat.id(), id])? {
        0 => Err(Error::no_such("grant")),
        _ => Ok(()),
    }
}
