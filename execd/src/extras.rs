//! What a command may have beyond a workspace: variables, installed packages, a tunnel, a role.

use std::collections::HashMap;
use std::sync::Arc;

use bulkhead_proto::Id;
use bulkhead_proto::wire::Step;

use crate::audit::Record;
use crate::bundle::Lease;
use crate::daemon::Daemon;
use crate::error::{Error, Result};
use crate::install::{Install, Staged};
use crate::sandbox::plan::{Mount, Plan};
use crate::sandbox::tunnel::Tunnel;
use crate::scratch::Scratch;
use crate::servers::Server;
use crate::store::Store;
use crate::watch::until_excess;
use crate::workspace::{Excess, Settled, Target};

const MAX_VARIABLES: usize = 256;
const MAX_ENVIRONMENT_BYTES: usize = 128_000;

#[derive(Default)]
pub struct Extras {
    pub role: Role,
    pub environment: Environment,
    /// Bundles that are shown if they exist once the command's turn has come, and where.
    pub installed: Vec<(Id, &'static str)>,
    pub tunnel: Option<Arc<Tunnel>>,
    /// The command is refused if its workspace has moved on from this checkpoint.
    pub only_at: Option<u64>,
}

/// Only a plain command has a workspace.
#[derive(Default)]
pub enum Role {
    #[default]
    Command,
    Server(Server),
    Install(Install),
}

/// It may hold secrets, so it cannot be printed.
#[derive(Default)]
pub struct Environment(HashMap<String, String>);

/// What must outlast the sandbox.
#[derive(Default)]
pub struct Equipment {
    leases: Vec<Lease>,
    tunnel_files: Option<Scratch>,
    store: Option<Store>,
    staged: Option<Staged>,
}

impl Environment {
    pub fn new(variables: HashMap<String, String>) -> Result<Self> {
        let bytes: usize = variables.iter().map(|(name, value)| name.len() + value.len()).sum();
        if variables.len() > MAX_VARIABLES || bytes > MAX_ENVIRONMENT_BYTES {
            return Err(Error::Invalid(format!(
                "The environment is limited to {MAX_VARIABLES} variables and \
                 {MAX_ENVIRONMENT_BYTES} bytes. Remove some."
            )));
        }
        let unusable = |(name, value): (&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if variables.iter().any(unusable) {
            return Err(Error::Invalid(
                "A variable needs a name without \"=\", and cannot contain a NUL character.".into(),
            ));
        }
        Ok(Self(variables))
    }
}

impl Extras {
    /// Adds all that widens the sandbox to the record of its start. The environment stays out.
    pub fn describe(&self, record: Record) -> Record {
        let (role, folders) = match &self.role {
            Role::Command => ("", Vec::new()),
            Role::Server(server) => ("server", server.folder_names()),
            Role::Install(_) => ("install", Vec::new()),
        };
        let hosts = self.tunnel.iter().flat_map(|tunnel| tunnel.hosts()).collect();
        Record { role: role.into(), folders, hosts, ..record }
    }

    /// Whether `equip` makes or measures files.
    pub fn uses_disk(&self) -> bool {
        self.tunnel.is_some() || !matches!(self.role, Role::Command)
    }

    pub fn equip(self, daemon: &Daemon, target: &Target, plan: &mut Plan) -> Result<Equipment> {
        let mut kept = Equipment::default();
        for (bundle, inside) in self.installed {
            if let Ok(lease) = daemon.bundles.lease(&bundle) {
                plan.read_only.push(Mount { host: lease.path.clone(), inside: inside.into() });
                kept.leases.push(lease);
            }
        }
        if let Some(tunnel) = self.tunnel {
            tunnel.equip(plan, kept.tunnel_files.insert(daemon.scratch.folder()?).path())?;
        }
        (kept.store, kept.staged) = match self.role {
            Role::Command => (None, None),
            Role::Server(server) => (Some(server.equip(daemon, target, plan)?), None),
            Role::Install(install) => {
                let (store, staged) = install.equip(daemon, plan)?;
                (Some(store), Some(staged))
            }
        };
        if let Some(store) = &kept.store {
            store.size()??;
            plan.max_file_bytes = store.max_file_bytes();
        }
        plan.show_programs(daemon.config.sandbox.node.as_deref());
        // Last, so that these win.
        plan.environment.extend(self.environment.0);
        Ok(kept)
    }
}

impl Equipment {
    /// Returns only if the folder that stands in for a workspace grows too large.
    pub async fn excess(&self) -> Excess {
        match &self.store {
            Some(store) => until_excess(store.clone()).await,
            None => std::future::pending().await,
        }
    }

    /// For a command without a workspace. Also returns the bytes that it leaves on disk.
    pub fn settle(
        self,
        daemon: &Daemon,
        succeeded: bool,
        excess: Option<Excess>,
    ) -> Result<(Settled, u64)> {
        let size = match (excess, &self.store) {
            (Some(excess), _) => Err(excess),
            (None, Some(store)) => store.size()?,
            (None, None) => Ok(0),
        };
        if let Some(staged) = self.staged.filter(|_| succeeded && size.is_ok()) {
            staged.publish(daemon)?;
        }
        let notes = size.err().iter().map(Excess::to_string).collect();
        Ok((Settled { step: Step::default(), notes, excess: size.err() }, size.unwrap_or(0)))
    }
}
