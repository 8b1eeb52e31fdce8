//! The handles that every feature works through. Made once at start.

use std::sync::Arc;

use crate::accounts::Hasher;
use crate::config::Config;
use crate::db::Db;
use crate::egress::{Egress, Guarded, SystemResolver};
use crate::execd::Execd;
use crate::mcp::Mcp;
use crate::providers::Providers;
use crate::sandboxes::Sandboxes;
use crate::secrets::Vault;
use crate::settings::Settings;

pub struct Core {
    pub db: Db,
    pub vault: Arc<Vault>,
    pub documents: crate::documents::Cache,
    pub egress: Egress,
    pub execd: Execd,
    pub hasher: Hasher,
    pub mcp: Arc<Mcp>,
    pub providers: Providers,
    pub sandboxes: Sandboxes,
    pub site_python: crate::packages::site::Latest,
}

impl Core {
    pub fn open(config: &Config) -> anyhow::Result<Self> {
        let db = Db::open(&config.state_dir.join(crate::db::FILE))?;
        let vault = Arc::new(Vault::of_panel(&config.state_dir)?);
        let egress =
            Egress::open(&config.outbound.clone().or_environment(), Arc::new(SystemResolver))?;
        let execd = Execd::new(&config.execd_socket)?;
        let sandboxes = Sandboxes::new(db.clone(), egress.clone(), execd.clone());
        Ok(Self {
            mcp: Mcp::new(db.clone(), vault.clone(), egress.clone(), sandboxes.clone()),
            providers: Providers::new(db.clone(), vault.clone(), egress.clone()),
            site_python: Default::default(),
            sandboxes,
            execd,
            hasher: Hasher::default(),
            documents: Default::default(),
            db,
            vault,
            egress,
        })
    }

    /// The way to an address that a model or a third party chose, under the current settings.
    pub async fn guarded(&self) -> crate::error::Result<Guarded> {
        Ok(self.egress.guarded(self.db.read(Settings::load).await?.web.private_hosts))
    }
}
