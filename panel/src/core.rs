//! The handles that every feature works through. Made once at start.

use std::sync::Arc;

use crate::accounts::Accounts;
use crate::config::Config;
use crate::db::Db;
use crate::documents::Documents;
use crate::egress::{Egress, SystemResolver};
use crate::execd::Execd;
use crate::mcp::Mcp;
use crate::packages::Packages;
use crate::providers::Providers;
use crate::sandboxes::Sandboxes;
use crate::secrets::Vault;

pub struct Core {
    pub db: Db,
    pub vault: Arc<Vault>,
    pub accounts: Accounts,
    pub documents: Documents,
    pub egress: Egress,
    pub execd: Execd,
    pub mcp: Arc<Mcp>,
    pub packages: Arc<Packages>,
    pub providers: Providers,
    pub sandboxes: Sandboxes,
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
            accounts: Accounts::new(db.clone(), vault.clone(), egress.clone()),
            documents: Documents::new(execd.clone()),
            mcp: Mcp::new(db.clone(), vault.clone(), egress.clone(), sandboxes.clone()),
            packages: Packages::new(db.clone(), execd.clone(), sandboxes.clone()),
            providers: Providers::new(db.clone(), vault.clone(), egress.clone()),
            sandboxes,
            execd,
            db,
            vault,
            egress,
        })
    }
}
