//! Which tools a chat has, as things stand now.

use rusqlite::Connection;

use super::catalog::{Ask, Definition, Tool};
use super::credentials;
use super::server::Server;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::features::accounts::User;
use crate::features::providers::ToolSpec;
use crate::store::settings::Settings;

const MAX_SERVERS_PER_CHAT: usize = 50;

/// A tool that its user may call.
pub struct Callable {
    pub ask: Ask,
    pub definition: Definition,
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
        Ok(Self { ask: tool.ask, definition, name: tool.name, server, user_id: user.id.clone() })
    }

    pub fn server_id(&self) -> &str {
        &self.server.id
    }
}

pub fn offered(
    db: &Connection,
    user: &User,
    site: &Settings,
    chosen: &[String],
) -> Result<Vec<ToolSpec>> {
    let mut specs = Vec::new();
    let servers = if chosen.is_empty() { Vec::new() } else { Server::all(db)? };
    for server in servers.iter().filter(|it| chosen.contains(&it.id) && it.admits(user, site)) {
        specs.extend(Tool::of(db, &server.id)?.iter().filter_map(|tool| {
            let Definition { description, schema } = tool.usable()?.clone();
            Some(ToolSpec { name: tool.alias.clone(), description, parameters: schema })
        }));
    }
    Ok(specs)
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
