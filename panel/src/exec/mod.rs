//! The client of execd: jobs, bundles and tunnels.

pub mod bundles;
pub mod client;
mod install;
mod job;
mod port;
mod pulse;
mod requirement;
mod server;
pub mod tunnel;

pub use self::install::{Install, Installed, InstalledPackage, InstalledProgram, Place};
pub use self::job::{CommandOutput, Ending, Feed, Printed, Run, WaitingFor};
pub use self::pulse::impatient_after;
pub use self::requirement::{Manager, Requirement};
pub use self::server::{Exit, HostFolder, RunningServer, ServerEnd, ServerSpec};
pub use self::tunnel::connections::Purpose;
pub use self::tunnel::{Blocked, Reach, Tunnel, TunnelPolicy, TunnelSpec};
use crate::exec::client::Execd;
use crate::net::egress::Egress;
use crate::store::db::Db;

/// The bundle of the site's Python environment, which sandboxes see at `/opt/venv`.
pub const SITE_VENV: &str = "site-python";

/// The bundle of a chat's own packages, which its commands see at `/opt/packages`.
pub fn chat_packages(chat_id: &str) -> String {
    format!("packages-{chat_id}")
}

/// For sandboxes that reach the network: opens tunnels, and runs installs and servers through them.
#[derive(Clone)]
pub struct Sandboxes {
    db: Db,
    egress: Egress,
    execd: Execd,
    policy: TunnelPolicy,
}

impl Sandboxes {
    pub fn new(db: Db, egress: Egress, execd: Execd, policy: TunnelPolicy) -> Self {
        Self { db, egress, execd, policy }
    }
}
