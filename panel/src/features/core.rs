//! The handles that every feature works through. Made once at start.

use std::path::Path;
use std::sync::Arc;

use crate::exec::client::Execd;
use crate::exec::{Sandboxes, TunnelPolicy};
use crate::features::accounts::Accounts;
use crate::features::computers::Computers;
use crate::features::documents::Documents;
use crate::features::mcp::Mcp;
use crate::features::model_api::ModelApi;
use crate::features::packages::Packages;
use crate::features::providers::Providers;
use crate::features::transcription::Transcription;
use crate::net::egress::{Egress, Outbound, SystemResolver};
use crate::net::gateway::Gateway;
use crate::store::db::Db;
use crate::store::secrets::Vault;

pub struct Core {
    pub db: Db,
    pub vault: Arc<Vault>,
    pub accounts: Accounts,
    pub computers: Arc<Computers>,
    pub documents: Documents,
    pub egress: Egress,
    pub execd: Execd,
    pub mcp: Arc<Mcp>,
    pub model_api: ModelApi,
    pub packages: Arc<Packages>,
    pub providers: Providers,
    pub sandboxes: Sandboxes,
    pub transcription: Transcription,
}

impl Core {
    pub fn open(
        state: &Path,
        execd_socket: &Path,
        outbound: Outbound,
        tunnel_policy: TunnelPolicy,
    ) -> anyhow::Result<Self> {
        let db = Db::open(&state.join(crate::store::db::FILE))?;
        let vault = Arc::new(Vault::of_panel(state)?);
        let egress = Egress::open(&outbound.or_environment(), Arc::new(SystemResolver))?;
        let execd = Execd::new(execd_socket)?;
        let way_out = (egress.clone(), Gateway::new(state, egress.clone())?);
        let sandboxes =
            Sandboxes::new((db.clone(), vault.clone()), way_out, execd.clone(), tunnel_policy);
        let providers = Providers::new(db.clone(), vault.clone(), egress.clone());
        Ok(Self {
            accounts: Accounts::new(db.clone(), vault.clone(), egress.clone()),
            computers: Computers::new(db.clone(), execd.clone(), sandboxes.clone()),
            documents: Documents::new(execd.clone()),
            mcp: Mcp::new(db.clone(), vault.clone(), egress.clone(), sandboxes.clone()),
            packages: Packages::new(db.clone(), execd.clone(), sandboxes.clone()),
            model_api: ModelApi::new(db.clone(), providers.clone()),
            transcription: Transcription::new(db.clone(), providers.clone()),
            providers,
            sandboxes,
            execd,
            db,
            vault,
            egress,
        })
    }
}
