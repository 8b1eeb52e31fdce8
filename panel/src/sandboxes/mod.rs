//! Sandboxes with more than a workspace: stdio MCP servers, installs, and the tunnel they share.

pub mod connections;
mod install;
mod requests;
mod requirement;
pub mod self_check;
mod server;
mod tunnel;

pub use self::connections::Purpose;
pub use self::install::{Install, Installed, InstalledPackage, InstalledProgram, Place};
pub use self::requirement::{Manager, Requirement};
pub use self::server::{Exit, HostFolder, RunningServer, ServerEnd, ServerSpec};
pub use self::tunnel::{Blocked, Grant, Tunnel};
use crate::db::Db;
use crate::egress::Egress;
use crate::execd::Execd;

/// The bundle of the site's Python environment, which sandboxes see at `/opt/venv`.
pub const SITE_VENV: &str = "site-python";

/// The bundle of a chat's own packages, which its commands see at `/opt/packages`.
pub fn chat_packages(chat_id: &str) -> String {
    format!("packages-{chat_id}")
}

#[derive(Clone)]
pub struct Sandboxes {
    db: Db,
    egress: Egress,
    execd: Execd,
}

impl Sandboxes {
    pub fn new(db: Db, egress: Egress, execd: Execd) -> Self {
        Self { db, egress, execd }
    }
}
