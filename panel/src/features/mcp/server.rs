//! The `mcp_servers` table, and who may use a server.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::launch::Launch;
use super::package::Installed;
use super::tied::Tied;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::exec::bundles;
use crate::features::accounts::User;
use crate::store::db::{Json, Queries};
use crate::store::settings::{Capability, Settings};

#[derive(Clone)]
pub struct Server {
    pub id: String,
    pub name: String,
    /// Only its outline. `sealing::whole` has the rest.
    pub launch: Launch,
    pub settings: ServerSettings,
    pub installed: Option<Installed>,
    /// Goes up with every change that a running process or an open connection would miss.
    pub revision: i64,
    /// It has asked for an OAuth sign-in.
    pub signs_in: bool,
    /// Why it failed when it was last tried.
    pub problem: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = McpSettings)]
pub struct ServerSettings {
    pub enabled: bool,
    pub everyone: bool,
    /// Those who may use it beside admins, unless `everyone` may.
    pub shared_with: Vec<String>,
    /// The variables or headers for which each person enters their own value.
    pub personal: Vec<String>,
    /// `host:port`: what its sandbox may reach, or the private hosts that its sign-in may use.
    #[schema(value_type = Vec<String>)]
    pub hosts: Vec<Target>,
    /// The variables of which the server gets only a placeholder.
    pub tied: Vec<Tied>,
    /// Names from the operator's file.
    pub folders: Vec<String>,
    /// How long a call may go without an answer or progress.
    pub timeout_seconds: u32,
    pub idle_seconds: u32,
    pub memory_mib: u32,
    /// For an authorization server that does not register applications by itself.
    pub client_id: String,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            everyone: false,
            shared_with: Vec::new(),
            personal: Vec::new(),
            hosts: Vec::new(),
            tied: Vec::new(),
            folders: Vec::new(),
            timeout_seconds: 120,
            idle_seconds: 600,
            memory_mib: 512,
            client_id: String::new(),
        }
    }
}

impl Server {
    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        db.all("SELECT * FROM mcp_servers ORDER BY name", [], Self::from_row)
    }

    pub fn find(db: &Connection, id: &str) -> Result<Self> {
        db.first("SELECT * FROM mcp_servers WHERE id = ?", [id], Self::from_row)?
            .ok_or_else(|| Error::no_such("MCP server"))
    }

    /// One that is switched off or not shared with this user looks like none.
    pub fn find_usable(db: &Connection, user_id: &str, id: &str) -> Result<(Self, User)> {
        let (server, site) = (Self::find(db, id)?, Settings::load(db)?);
        let user = User::find_active(db, user_id)?.filter(|user| server.admits(user, &site));
        Ok((server, user.ok_or_else(|| Error::no_such("MCP server"))?))
    }

    pub fn admits(&self, user: &User, site: &Settings) -> bool {
        let ServerSettings { enabled, everyone, shared_with, .. } = &self.settings;
        *enabled
            && user.may_use(Capability::Mcp, site).is_ok()
            && (user.admin || *everyone || user.is_among(&Some(shared_with.clone())))
    }

    pub(super) fn is_sandboxed(&self) -> bool {
        matches!(self.launch, Launch::Stdio { .. })
    }

    /// Whether people may be shown different tools.
    pub(super) fn is_personal(&self) -> bool {
        self.signs_in || !self.settings.personal.is_empty()
    }

    pub(super) fn insert(&self, db: &Connection) -> Result<()> {
        let added = db.run(
            "INSERT INTO mcp_servers (id, name, launch, settings, created_at) VALUES (?, ?, ?, ?, ?)
             ON CONFLICT (name) DO NOTHING",
            params![self.id, self.name, Json(&self.launch), Json(&self.settings), now_ms()],
        )?;
        if added == 0 {
            return Err(Error::Conflict(format!(
                "There is already a server named {}. Choose another name, or change that server.",
                self.name
            )));
        }
        Ok(())
    }

    pub(super) fn save(&self, db: &Connection) -> Result<()> {
        db.run(
            "UPDATE mcp_servers SET launch = ?, settings = ?, installed = ?, revision = ?,
                 signs_in = ?, problem = ? WHERE id = ?",
            params![
                Json(&self.launch),
                Json(&self.settings),
                Json(&self.installed),
                self.revision,
                self.signs_in,
                self.problem,
                self.id
            ],
        )
        .map(drop)
    }

    /// Changes the stored server, unless an admin has given it another program or host meanwhile.
    pub(super) fn amend(&self, db: &Connection, change: impl FnOnce(&mut Self)) -> Result<Self> {
        let mut current = Self::find(db, &self.id)?;
        if current.launch == self.launch {
            change(&mut current);
            current.save(db)?;
        }
        Ok(current)
    }

    /// Takes its tools, secrets and package with it.
    pub(super) fn delete(db: &Connection, id: &str) -> Result<()> {
        Self::find(db, id)?.uninstall(db)?;
        db.run("DELETE FROM mcp_servers WHERE id = ?", [id]).map(drop)
    }

    pub(super) fn uninstall(&mut self, db: &Connection) -> Result<()> {
        self.installed.take().map_or(Ok(()), |installed| bundles::doom(db, &installed.bundle))
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            launch: row.get::<_, Json<_>>("launch")?.0,
            settings: row.get::<_, Json<_>>("settings")?.0,
            installed: row.get::<_, Json<_>>("installed")?.0,
            revision: row.get("revision")?,
            signs_in: row.get("signs_in")?,
            problem: row.get("problem")?,
        })
    }
}
