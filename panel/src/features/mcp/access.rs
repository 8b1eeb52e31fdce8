//! Which tools a chat has, as things stand now.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::catalog::{Ask, Definition, Hint, Tool};
use super::credentials;
use super::instructions::Instructions;
use super::server::Server;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::features::accounts::User;
use crate::features::providers::ToolSpec;
use crate::store::db::Queries;
use crate::store::settings::Settings;

const MAX_SERVERS_PER_CHAT: usize = 50;

/// A tool that its user may call.
pub struct Callable {
    pub ask: Ask,
    pub definition: Definition,
    /// See `Tool::pin`.
    pub pin: String,
    pub(super) hint: Hint,
    pub(super) name: String,
    pub(super) server: Server,
    pub(super) user_id: String,
}

impl Callable {
    /// The refusals are worded for the model.
    pub fn find(db: &Connection, user: &User, site: &Settings, alias: &str) -> Result<Self> {
        let refused = |why: &str| Error::Forbidden(format!("{} {why}", text::head(alias, 100)));
        let unavailable = || {
            refused(
                "is not available: there is no such tool, or its server is switched off or not \
                 shared with this user. Use one of the tools listed.",
            )
        };
        let tool = Tool::by_alias(db, alias)?.ok_or_else(unavailable)?;
        let server = Server::find(db, &tool.server_id)?;
        if !server.admits(user, site) {
            return Err(unavailable());
        }
        if tool.unreviewed().is_some() {
            return Err(refused("has changed, and is withheld until an admin has reviewed it."));
        }
        let definition = tool.usable().ok_or_else(unavailable)?.clone();
        credentials::check_complete(db, &server, &user.id)?;
        let Tool { ask, pin, hint, name, .. } = tool;
        Ok(Self { ask, definition, pin, hint, name, server, user_id: user.id.clone() })
    }

    pub fn name(&self) -> ToolName {
        ToolName { server: self.server.name.clone(), tool: self.name.clone() }
    }

    pub fn server_id(&self) -> &str {
        &self.server.id
    }
}

/// One server's part of what a chat's model may be told.
pub struct Offer {
    pub server: String,
    /// May be empty.
    pub instructions: String,
    pub tools: Vec<ToolSpec>,
}

/// A tool as its admin and its server call it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = McpToolName)]
pub struct ToolName {
    pub server: String,
    pub tool: String,
}

impl ToolName {
    /// With the tool's present pin.
    pub fn of_alias(db: &Connection, alias: &str) -> Result<Option<(Self, String)>> {
        db.first(
            "SELECT server.name, tool.name, pin FROM mcp_tools tool
             JOIN mcp_servers server ON server.id = server_id WHERE alias = ?",
            [alias],
            |row| Ok((Self { server: row.get(0)?, tool: row.get(1)? }, row.get(2)?)),
        )
    }
}

pub fn offered(
    db: &Connection,
    user: &User,
    site: &Settings,
    chosen: &[String],
) -> Result<Vec<Offer>> {
    let servers = if chosen.is_empty() { Vec::new() } else { Server::all(db)? };
    let usable = servers.into_iter().filter(|it| chosen.contains(&it.id) && it.admits(user, site));
    let offer = |server: Server| {
        let tools = Tool::of(db, &server.id)?.into_iter().filter_map(|tool| {
            let Definition { description, schema } = tool.usable()?.clone();
            Some(ToolSpec { name: tool.alias, description, parameters: schema })
        });
        let instructions = Instructions::of(db, &server.id)?.usable().to_owned();
        Ok(Offer { server: server.name, instructions, tools: tools.collect() })
    };
    usable.map(offer).collect()
}

pub fn setting_of(db: &Connection, alias: &str) -> Result<Option<Ask>> {
    db.value("SELECT ask FROM mcp_tools WHERE alias = ?", [alias])
}

/// The pinned schema of a tool, whoever may use it.
pub fn schema_of(db: &Connection, alias: &str) -> Result<Option<Value>> {
    Ok(Tool::by_alias(db, alias)?.and_then(|tool| tool.pinned).map(|pinned| pinned.schema))
}

/// A chat may keep a server that it has lost access to, but not add one.
pub fn check_choice(
    db: &Connection,
    user_id: &str,
    chosen: &[String],
    before: &[String],
) -> Result<()> {
    if chosen.len() > MAX_SERVERS_PER_CHAT {
        return Err(Error::Invalid(format!(
            "A chat can have at most {MAX_SERVERS_PER_CHAT} MCP servers."
        )));
    }
    let mut added = chosen.iter().filter(|id| !before.contains(id));
    added.try_for_each(|id| Server::find_usable(db, user_id, id).map(drop))
}
