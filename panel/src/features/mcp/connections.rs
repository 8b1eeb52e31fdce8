//! A person's own side of a server: their secrets and their data.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::catalog::Tool;
use super::credentials::{SIGN_IN, SecretSet};
use super::form::{SecretChanges, checked_secrets};
use super::launch::Launch;
use super::{Key, Mcp, Server, health};
use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::store::settings::Settings;

/// A server that this person may use. It tells nothing of how the server is run.
#[derive(Serialize, ToSchema)]
#[schema(as = McpConnection)]
pub struct Connection {
    id: String,
    name: String,
    /// The names of its tools.
    tools: Vec<String>,
    /// What models call them, in the same order.
    aliases: Vec<String>,
    secrets: Vec<OwnSecret>,
    signs_in: bool,
    signed_in: bool,
    /// It runs in a sandbox, with a folder for this person.
    keeps_data: bool,
    /// Why it failed when it was last tried.
    problem: Option<String>,
    /// Nothing is left for this person to enter, and it has no problem.
    ready: bool,
}

#[derive(Serialize, ToSchema)]
#[schema(as = McpOwnSecret)]
pub struct OwnSecret {
    name: String,
    entered: bool,
}

impl Connection {
    pub fn all(db: &rusqlite::Connection, user: &User) -> Result<Vec<Self>> {
        let site = Settings::load(db)?;
        let usable = Server::all(db)?.into_iter().filter(|server| server.admits(user, &site));
        usable.map(|server| Self::load(db, server, user)).collect()
    }

    fn load(db: &rusqlite::Connection, server: Server, user: &User) -> Result<Self> {
        let entered = SecretSet { server: &server.id, user: Some(&user.id) }.names(db)?;
        let signed_in = entered.iter().any(|name| name == SIGN_IN);
        let secrets = server.settings.personal.iter().cloned();
        let secrets: Vec<_> =
            secrets.map(|name| OwnSecret { entered: entered.contains(&name), name }).collect();
        let tools = Tool::of(db, &server.id)?.into_iter().filter(|tool| tool.usable().is_some());
        let (tools, aliases) = tools.map(|tool| (tool.name, tool.alias)).unzip();
        let complete =
            secrets.iter().all(|secret| secret.entered) && (signed_in || !server.signs_in);
        let problem = health::problem_for(db, &server, user)?.filter(|_| complete);
        Ok(Self {
            ready: complete && problem.is_none(),
            problem,
            tools,
            aliases,
            keeps_data: server.is_sandboxed(),
            signs_in: server.signs_in,
            id: server.id,
            name: server.name,
            secrets,
            signed_in,
        })
    }
}

impl Mcp {
    /// They are saved even if the server then fails with them.
    pub async fn enter_secrets(
        self: &Arc<Self>,
        server: Server,
        user: &str,
        changes: SecretChanges,
    ) -> Result<Connection> {
        let (key, vault) = (Key::new(&server, user), self.vault.clone());
        let saved = self.db.write(move |db| {
            let (server, _) = Server::find_usable(db, &key.user, &key.server)?;
            for (name, value) in checked_secrets(&server.launch, changes)? {
                // Any other variable could make the server run this person's code with the site's keys.
                if !server.settings.personal.contains(&name) {
                    return Err(Error::Invalid(format!(
                        "{} does not ask for {name}.",
                        server.name
                    )));
                }
                match value.filter(|value| !value.expose().is_empty()) {
                    Some(value) => key.secret_set().put(db, &vault, &name, &value)?,
                    None => key.secret_set().remove(db, &name)?,
                }
            }
            Ok(key)
        });
        self.reconnect(saved.await?).await
    }

    /// Erases this person's secrets, sign-in and data.
    pub async fn disconnect(&self, server: Server, user: &str) -> Result<()> {
        let key = Key::new(&server, user);
        let erased = self.db.write(move |db| {
            key.secret_set()
                .names(db)?
                .iter()
                .try_for_each(|name| key.secret_set().remove(db, name))?;
            health::forget(db, &key.server, &key.user)?;
            Ok(key)
        });
        let key = erased.await?;
        self.sign_ins.lock().remove(&key);
        self.end_sessions(|other| *other == key);
        match server.launch {
            Launch::Stdio { .. } => {
                self.sandboxes.erase_server_data(&key.server, Some(&key.user)).await
            }
            Launch::Remote { .. } => Ok(()),
        }
    }

    /// Tries the person's new credentials, which also makes the server's tools known.
    pub(super) async fn reconnect(self: &Arc<Self>, key: Key) -> Result<Connection> {
        let id = key.server.clone();
        let server = self.db.read(move |db| Server::find(db, &id)).await?;
        match self.fresh_session(&server, &key.user).await {
            Ok(_) | Err(Error::Unauthenticated(_)) => {}
            Err(error) => return Err(Error::Upstream(format!("That was saved. {error}"))),
        }
        self.db
            .read(move |db| {
                Connection::load(db, Server::find(db, &key.server)?, &User::load(db, &key.user)?)
            })
            .await
    }
}
