//! Model providers: one adapter for each kind, with retry, failover and limits once, above them.

mod address;
mod admin;
mod check;
mod complete;
mod conversation;
mod discovery;
mod endpoint;
mod fault;
mod form;
mod kinds;
mod listing;
mod model;
mod presets;
mod prompt;
mod reply;
mod schema;
mod store;
mod stream;
mod tokens;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use check::Check;
pub use conversation::*;
pub use discovery::LocalServer;
pub use form::{NewProvider, ProviderChange, ProviderDraft};
pub use kinds::Kind;
pub use model::{Model, ModelSettings, Prices};
pub use presets::{Preset, presets};
pub use store::{Provider, find_model, list_models};
// `Parser` is the part of a reply that needs no network, for tests/fuzz.
pub use stream::{Listener, Parser};

use crate::net::egress::Egress;
use crate::store::db::Db;
use crate::store::secrets::Vault;

#[derive(Clone)]
pub struct Providers {
    db: Db,
    vault: Arc<Vault>,
    egress: Egress,
    tokens: Arc<tokens::Tokens>,
    faults: Arc<AtomicU64>,
}

impl Providers {
    pub fn new(db: Db, vault: Arc<Vault>, egress: Egress) -> Self {
        Self { db, vault, egress, tokens: Arc::default(), faults: Arc::default() }
    }

    /// Failed attempts to call a model, since the panel started.
    pub fn faults(&self) -> u64 {
        self.faults.load(Ordering::Relaxed)
    }

    fn count_fault(&self) {
        self.faults.fetch_add(1, Ordering::Relaxed);
    }
}
