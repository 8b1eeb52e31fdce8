//! The client of execd: jobs, bundles and tunnels.

pub mod bundles;
pub mod client;
pub mod clients;
mod indexes;
mod install;
mod job;
mod port;
mod pulse;
mod requirement;
mod server;
pub mod tunnel;

use std::sync::Arc;

pub use self::install::{Install, Installed, InstalledPackage, InstalledProgram, Place};
pub use self::job::{CommandOutput, Ending, Feed, Printed, Run, WaitingFor};
pub use self::pulse::impatient_after;
pub use self::requirement::{Manager, Requirement};
pub use self::server::{Exit, HostFolder, RunningServer, ServerEnd, ServerSpec};
pub use self::tunnel::connections::Purpose;
pub use self::tunnel::questions::{Asking, Questions, Ruling, Want};
pub use self::tunnel::{Blocked, Reach, Tunnel, TunnelPolicy, TunnelSpec};
use crate::base::error::Result;
use crate::exec::client::Execd;
use crate::net::egress::Egress;
use crate::net::gateway::Gateway;
use crate::store::db::Db;
use crate::store::secrets::Vault;

/// The bundle of the site's Python environment, which sandboxes see at `/opt/venv`.
pub const SITE_VENV: &str = "site-python";

/// For sandboxes that reach the network: opens tunnels, and runs installs and servers through them.
#[derive(Clone)]
pub struct Sandboxes {
    db: Db,
    egress: Egress,
    execd: Execd,
    vault: Arc<Vault>,
    policy: TunnelPolicy,
    gateway: Arc<Gateway>,
    of_host: Arc<indexes::OfHost>,
    desk: Arc<tunnel::questions::Desk>,
}

impl Sandboxes {
    pub fn new(
        (db, vault): (Db, Arc<Vault>),
        (egress, gateway): (Egress, Gateway),
        execd: Execd,
        policy: TunnelPolicy,
    ) -> Self {
        let (gateway, of_host, desk) = (Arc::new(gateway), Arc::default(), Arc::default());
        Self { db, egress, execd, vault, policy, gateway, of_host, desk }
    }

    /// Evicts packages until the site's copies fit, and returns their size then.
    pub async fn shrink_package_cache(&self, max_bytes: u64) -> Result<u64> {
        self.gateway.mirror.cache.shrink_to(max_bytes).await
    }
}
