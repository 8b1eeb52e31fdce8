//! Model providers: one adapter per protocol, with retry, failover and limits once, above them.

mod adapters;
mod address;
mod admin;
mod check;
mod complete;
mod conversation;
mod endpoint;
mod fault;
mod form;
mod listing;
mod local;
mod model;
mod presets;
mod prompt;
mod reply;
mod schema;
mod service_account;
mod store;
mod stream;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

// With `Parser`, the part of a reply that needs no network, for tests/fuzz.
pub use adapters::decoder;
pub use check::Check;
pub use conversation::*;
pub use form::{NewProvider, ProviderChange, ProviderDraft};
pub use local::LocalServer;
pub use model::{Kind, Model, ModelSettings, Prices};
pub use presets::{PRESETS, Preset};
pub use store::{Provider, find_model, list_models};
pub use stream::Listener;
pub use stream::Parser;

use crate::net::egress::Egress;
use crate::store::db::Db;
use crate::store::secrets::Vault;

#[derive(Clone)]
pub struct Providers {
    db: Db,
    vault: Arc<Vault>,
    egress: Egress,
    tokens: Arc<service_account::Tokens>,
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
