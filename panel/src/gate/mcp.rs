//! What must hold before anyone is asked about a call to an MCP tool.

use rusqlite::Connection;

use super::call::MAX_PROBLEM_CHARS;
use super::{Facts, McpCall, Proposal};
use crate::error::{Error, Result};
use crate::mcp::{self, Ask, Callable};
use crate::text;

/// The admin's setting for the tool, or why the call is refused.
pub fn setting(
    db: &Connection,
    facts: &Facts,
    proposal: &Proposal,
    call: &McpCall,
) -> Result<Result<Ask, String>> {
    let tool = match Callable::find(db, &facts.user.id, &call.alias) {
        Err(Error::Forbidden(why) | Error::Unauthenticated(why)) => return Ok(Err(why)),
        found => found?,
    };
    if !facts.chat.options.mcp_servers.iter().any(|id| id == tool.server_id()) {
        let alias = &call.alias;
        return Ok(Err(format!("{alias} is not switched on in this chat. The user can add it.")));
    }
    let fit = mcp::check_arguments(&tool.definition.schema, &proposal.arguments);
    Ok(fit.map(|()| tool.ask).map_err(|misfit| {
        let misfit = text::clip(&misfit, MAX_PROBLEM_CHARS);
        format!("The arguments do not fit the tool ({misfit}). Correct them and call it again.")
    }))
}
