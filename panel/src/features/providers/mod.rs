//! Model providers: one adapter for each kind, with retry, failover and limits once, above them.

mod address;
mod admin;
mod check;
mod complete;
mod context_size;
mod conversation;
mod discovery;
mod embeddings;
mod endpoint;
pub mod estimate;
mod fault;
mod form;
mod kinds;
pub mod known;
mod listing;
mod media;
mod model;
mod optional;
mod presets;
mod prices;
mod prompt;
mod refusals;
mod reply;
mod schema;
mod simplify;
mod store;
mod stream;
mod tasks;
mod tokens;
mod upload;
mod whole_answer;

use std::sync::Arc;

pub use check::Check;
pub use conversation::*;
pub use discovery::LocalServer;
pub use embeddings::{EmbeddingRequest, TextRole};
pub use form::{NewProvider, ProviderChange, ProviderDraft, check_temperature};
pub use kinds::Kind;
pub use media::{Answered, ImageRequest, Recording, Shape, TOKENS_A_MINUTE};
pub use model::{Model, ModelSettings};
pub use optional::OptionalPart;
pub use presets::{Preset, presets};
pub use prices::{PriceTier, Prices};
pub use store::{Provider, find_model, list_models, listed_model};
pub use tasks::{check_task_models, find_any, task_model};
// `Parser` is the part of a reply that needs no network, for tests/fuzz.
pub use stream::{Listener, Parser};

use crate::base::counter::Counter;
use crate::net::egress::Egress;
use crate::store::db::Db;
use crate::store::secrets::Vault;

#[derive(Clone)]
pub struct Providers {
    db: Db,
    vault: Arc<Vault>,
    egress: Egress,
    tokens: Arc<tokens::Tokens>,
    faults: Arc<Counter>,
    contexts_read: Arc<context_size::LastRead>,
    suspects: Arc<refusals::Suspects>,
}

impl Providers {
    pub fn new(db: Db, vault: Arc<Vault>, egress: Egress) -> Self {
        Self {
            db,
            vault,
            egress,
            tokens: Arc::default(),
            faults: Arc::default(),
            contexts_read: Arc::default(),
            suspects: Arc::default(),
        }
    }

    /// Failed attempts to call a model, since the panel started.
    pub fn faults(&self) -> u64 {
        self.faults.get()
    }
}
