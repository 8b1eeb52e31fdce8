//! A server as its admin sees it. It names secrets and holds none.

use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::catalog::{self, Ask, Hint, Tool};
use super::credentials::{CLIENT_SECRET, SecretSet, WHOLE_LAUNCH};
use super::instructions::Instructions;
use super::launch::Launch;
use super::package::Program;
use super::server::ServerSettings;
use super::{Mcp, Server, health, sealing};
use crate::base::error::Result;
use crate::store::db::Queries;
use crate::store::secrets::Vault;

#[derive(Serialize, ToSchema)]
#[schema(as = McpServer)]
pub struct ServerReport {
    pub id: String,
    pub name: String,
    /// Passwords and keys in it are shown as `[redacted]`.
    launch: Launch,
    #[serde(flatten)]
    settings: ServerSettings,
    state: State,
    problem: Option<String>,
    /// Why the last update of its package was given up. The version before it stays in use.
    update_problem: Option<String>,
    /// The installed package and its version.
    package: Option<String>,
    /// The names of the site's variables or headers.
    secrets: Vec<String>,
    has_client_secret: bool,
    /// Each person signs in with OAuth.
    signs_in: bool,
    /// How many people have it running or connected.
    sessions: usize,
    /// Hosts that it tried and has no grant for. One that it only looked up has no port.
    refused: Vec<String>,
    tools: Vec<ToolReport>,
    /// An admin has said which of its tools only read.
    confirmed: bool,
    /// What it tells models about itself.
    instructions: String,
    /// Present while its instructions are withheld.
    instructions_review: Option<Review>,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = McpState)]
pub enum State {
    Waiting,
    Installing,
    Starting,
    /// Its tools are unknown until someone signs in or enters their own secrets.
    Unconnected,
    Ready,
    Failed,
    Off,
}

#[derive(Serialize, ToSchema)]
#[schema(as = McpTool)]
pub struct ToolReport {
    name: String,
    /// What models call it.
    alias: String,
    description: String,
    ask: Ask,
    hint: Hint,
    /// Of its definition. Sent back as `accept`, it makes a change fail if the tool has changed since.
    digest: String,
    /// Present while it is withheld.
    review: Option<Review>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = McpReview)]
pub struct Review {
    new: bool,
    /// From the pinned definition to the listed one, in unified format.
    difference: String,
    digest: String,
}

impl Mcp {
    pub async fn reports(&self) -> Result<Vec<ServerReport>> {
        let vault = self.vault.clone();
        let stored = self.db.read(move |db| {
            Server::all(db)?
                .into_iter()
                .map(|it| stored(db, &vault, it))
                .collect::<Result<Vec<_>>>()
        });
        Ok(stored.await?.into_iter().map(|report| self.with_activity(report)).collect())
    }

    pub async fn report(&self, id: String) -> Result<ServerReport> {
        let vault = self.vault.clone();
        let stored = self.db.read(move |db| stored(db, &vault, Server::find(db, &id)?));
        Ok(self.with_activity(stored.await?))
    }

    fn with_activity(&self, mut report: ServerReport) -> ServerReport {
        let activity = self.activity(&report.id);
        let granted = report.settings.hosts.iter().flat_map(|it| [it.to_string(), it.host()]);
        let granted: Vec<_> = granted.collect();
        report.update_problem = activity.update_problem.lock().clone();
        report.state = activity.busy.lock().unwrap_or(report.state);
        report.sessions = self.count_sessions(&report.id);
        report.refused = activity.log.refused();
        report.refused.retain(|host| !granted.contains(host));
        report
    }
}

fn stored(db: &Connection, vault: &Vault, server: Server) -> Result<ServerReport> {
    let tools: Vec<_> = Tool::of(db, &server.id)?.iter().filter_map(tool_report).collect();
    let mut secrets = SecretSet { server: &server.id, user: None }.names(db)?;
    let has_client_secret = secrets.extract_if(.., |name| name == CLIENT_SECRET).count() > 0;
    let package = Program::package_of(&server.launch);
    secrets.retain(|name| name != WHOLE_LAUNCH);
    let (problem, instructions) = (health::problem(&server), Instructions::of(db, &server.id)?);
    let confirmed =
        db.exists("SELECT 1 FROM mcp_servers WHERE id = ? AND confirmed", [&server.id])?;
    let state = match () {
        () if !server.settings.enabled => State::Off,
        () if problem.is_some() => State::Failed,
        () if tools.is_empty() && server.is_personal() => State::Unconnected,
        () => State::Ready,
    };
    let launch = sealing::shown(db, vault, &server);
    let Server { id, name, settings, installed, signs_in, .. } = server;
    Ok(ServerReport {
        package: package.zip(installed).map(|(it, at)| format!("{} {}", it.name(), at.version)),
        id,
        name,
        launch,
        settings,
        state,
        problem,
        secrets,
        has_client_secret,
        signs_in,
        sessions: 0,
        refused: Vec::new(),
        update_problem: None,
        tools,
        confirmed,
        instructions_review: instructions.unreviewed().map(|listed| Review {
            new: instructions.pinned.is_empty(),
            difference: catalog::difference(
                &format!("{}\n", instructions.pinned),
                &format!("{listed}\n"),
            ),
            digest: instructions.digest(),
        }),
        instructions: instructions.listed,
    })
}

fn tool_report(tool: &Tool) -> Option<ToolReport> {
    Some(ToolReport {
        name: tool.name.clone(),
        alias: tool.alias.clone(),
        description: tool.listed.as_ref()?.description.clone(),
        ask: tool.ask,
        hint: tool.hint,
        digest: tool.listed.as_ref()?.digest(),
        review: tool.unreviewed().map(|listed| Review {
            new: tool.pinned.is_none(),
            difference: tool.difference(listed),
            digest: listed.digest(),
        }),
    })
}
