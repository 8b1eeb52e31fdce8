//! What must hold before anyone is asked about a call to an MCP tool.

use rusqlite::Connection;
use serde_json::Value;

use super::Facts;
use super::call::MAX_PROBLEM_CHARS;
use crate::base::text;
use crate::features::mcp::{self, Callable};
use crate::store::settings::Capability;

/// The tool as it stands now, or why the call is refused.
pub fn find(
    db: &Connection,
    facts: &Facts,
    alias: &str,
    arguments: &Value,
) -> Result<Callable, String> {
    facts.may_use(Capability::Mcp)?;
    let tool =
        Callable::find(db, &facts.user, &facts.settings, alias).map_err(|why| why.to_string())?;
    if !facts.chat.options.mcp_servers.iter().any(|id| id == tool.server_id()) {
        return Err(format!("{alias} is not switched on in this chat. The user can add it."));
    }
    mcp::check_arguments(&tool.definition.schema, arguments).map_err(|misfit| {
        let misfit = text::clip(&misfit, MAX_PROBLEM_CHARS);
        format!("The arguments do not fit the tool ({misfit}). Correct them and call it again.")
    })?;
    Ok(tool)
}
