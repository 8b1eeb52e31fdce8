//! Calls that leave the host: what exactly a person is asked to approve, beyond the arguments.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Call, Facts, Path, Proposal, mcp};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::base::text;
use crate::exec::Manager;
use crate::features::core::Core;
use crate::features::packages::PackageList;
use crate::features::workspaces::{Actor, Workspace};
use crate::store::settings::Capability;

/// An answer counts only while these are what they were when the person was asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Terms {
    /// What would be installed.
    pub packages: Vec<String>,
    /// What the command could reach.
    #[schema(value_type = Vec<String>)]
    pub hosts: Vec<Target>,
    /// The state of the workspace that it could send there.
    pub checkpoint: Option<u64>,
    /// The state of the project's documents, which others can edit and the command can run.
    pub project: Option<String>,
}

/// What only execd knows, fetched just before a decision.
#[derive(Clone)]
pub enum Found {
    Packages(PackageList),
    Checkpoint(u64),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstallPackages {
    manager: Option<Manager>,
    packages: Option<Vec<String>>,
    file: Option<Path>,
    /// Filled in by the gate.
    #[serde(skip)]
    pub list: Option<PackageList>,
}

/// The `network` of a command. `true` means every host that the admin listed.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a list of hosts")]
pub enum Network {
    All(bool),
    One(String),
    Some(Vec<String>),
}

impl Network {
    pub fn is_wanted(&self) -> bool {
        match self {
            Self::All(wanted) => *wanted,
            Self::One(name) => !name.is_empty(),
            Self::Some(names) => !names.is_empty(),
        }
    }

    /// A name without a port means each port that is listed for it.
    fn among(&self, listed: &[Target]) -> Result<Vec<Target>, String> {
        if listed.is_empty() {
            return Err("Commands have no network on this site. Run it without `network`.".into());
        }
        let names = match self {
            Self::All(_) => return Ok(listed.to_vec()),
            Self::One(name) => std::slice::from_ref(name),
            Self::Some(names) => names,
        };
        let mut hosts = Vec::new();
        for name in names {
            let exact = Target::try_from(name.clone()).ok();
            let means = |it: &&Target| {
                Some(*it) == exact.as_ref() || it.host().eq_ignore_ascii_case(name.trim())
            };
            if !listed.iter().any(|it| means(&it)) {
                return Err(format!(
                    "{:?} is not among the hosts that commands may reach. An admin can add it.",
                    text::head(name, 100)
                ));
            }
            let new: Vec<_> =
                listed.iter().filter(means).filter(|it| !hosts.contains(*it)).cloned().collect();
            hosts.extend(new);
        }
        Ok(hosts)
    }
}

impl InstallPackages {
    fn named(&self) -> Result<PackageList> {
        PackageList::named(
            self.manager.unwrap_or(Manager::Pip),
            self.packages.as_deref().unwrap_or_default(),
        )
    }
}

impl Proposal {
    /// Call before each `decide`. A failure counts only if the rules come to need the answer.
    pub async fn look_up(mut self, core: &Core) -> Self {
        let workspace = Workspace::new(&core.db, &core.execd, &self.chat, Actor::Model);
        self.found = match Call::parse(&self.tool, &self.arguments) {
            Ok(Call::RunCommand(command)) if command.wants_network() => {
                Some(workspace.newest_checkpoint().await.map(Found::Checkpoint))
            }
            Ok(Call::InstallPackages(InstallPackages { file: Some(Path(path)), .. })) => {
                let opened = workspace.open_text(&path, None).await;
                let list =
                    opened.and_then(|it| PackageList::from_file(path.name(), &it.file.content));
                Some(list.map(Found::Packages))
            }
            _ => None,
        };
        self
    }

    /// Parses the call, and writes into it the terms that it would run on.
    /// Without `look_up`, one that needs it is refused, and so never asked about ahead of its turn.
    pub(super) fn call(&self, db: &Connection, facts: &Facts) -> Result<Call, String> {
        let mut call = Call::parse(&self.tool, &self.arguments)?;
        let found =
            || self.found.clone().unwrap_or(Err(Error::Internal)).map_err(|it| it.to_string());
        match &mut call {
            Call::RunCommand(command) => {
                if let Some(network) = command.network.as_ref().filter(|it| it.is_wanted()) {
                    facts.may_use(Capability::Commands)?;
                    command.terms.hosts = network.among(&facts.settings.commands.network_hosts)?;
                    command.terms.project = facts.readable_project().map(|it| it.bundle.clone());
                    if let Found::Checkpoint(checkpoint) = found()? {
                        command.terms.checkpoint = Some(checkpoint);
                    }
                }
            }
            Call::InstallPackages(install) => {
                facts.may_use(Capability::Commands)?;
                if !facts.settings.packages.in_chats {
                    return Err("Installing packages in chats is switched off on this site. An admin can switch it on.".into());
                }
                install.list = match (&install.file, install.packages.as_deref()) {
                    (None, _) => Some(install.named().map_err(|it| it.to_string())?),
                    (Some(_), Some([_, ..])) => {
                        return Err("Give `packages` or `file`, not both.".into());
                    }
                    (Some(_), _) => {
                        match facts.may_use(Capability::Files).and_then(|()| found())? {
                            Found::Packages(list) => Some(list),
                            Found::Checkpoint(_) => None,
                        }
                    }
                };
            }
            Call::Mcp(call) => {
                call.tool = Some(Box::new(mcp::find(db, facts, &call.alias, &self.arguments)?));
            }
            _ => {}
        }
        Ok(call)
    }
}
