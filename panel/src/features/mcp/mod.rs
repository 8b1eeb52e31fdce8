//! MCP servers: who may use which, their pinned tools, and a session for each server and person.
//!
//! A server is as untrusted as a model. A stdio server runs only in one of execd's sandboxes.

mod access;
mod admin;
mod alias;
mod arguments;
mod call;
mod catalog;
mod client;
mod connect;
mod connections;
mod content;
mod credentials;
mod form;
pub mod found;
mod health;
mod instructions;
mod invocation;
mod launch;
mod listing;
mod log;
mod package;
mod paste;
mod pool;
mod process;
mod report;
mod samples;
mod sealing;
mod server;
mod session;
mod sign_in;
mod tied;

use std::collections::HashMap;
use std::sync::Arc;

pub use access::{Callable, Offer, ToolName, check_choice, offered, schema_of, setting_of};
pub use admin::ToolChanges;
pub use alias::SEPARATOR;
pub use arguments::check as check_arguments;
pub use catalog::Ask;
pub use connections::Connection;
pub use content::{Outcome, Piece};
pub use form::{SecretChanges, ServerForm};
pub use log::LogLine;
use parking_lot::Mutex;
pub use report::ServerReport;
pub use server::Server;
pub use sign_in::{SignInAnswer, client_document};

use crate::base::error::Result;
use crate::exec::Sandboxes;
use crate::net::egress::Egress;
use crate::store::db::Db;
use crate::store::secrets::Vault;

pub struct Mcp {
    db: Db,
    vault: Arc<Vault>,
    egress: Egress,
    sandboxes: Sandboxes,
    slots: Mutex<HashMap<Key, Arc<pool::Slot>>>,
    /// By server.
    activity: Mutex<HashMap<String, Arc<admin::Activity>>>,
    sign_ins: Mutex<HashMap<Key, sign_in::SignIn>>,
}

/// Nothing that belongs to one key is shared with another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    server: String,
    user: String,
}

impl Mcp {
    pub fn new(db: Db, vault: Arc<Vault>, egress: Egress, sandboxes: Sandboxes) -> Arc<Self> {
        let (slots, activity, sign_ins) = Default::default();
        Arc::new(Self { db, vault, egress, sandboxes, slots, activity, sign_ins })
    }

    /// Call at start, before any request.
    pub async fn seal_launches(&self) -> Result<()> {
        let vault = self.vault.clone();
        if self.db.write(move |db| sealing::seal_all(db, &vault)).await? {
            self.db.scrub().await?;
        }
        Ok(())
    }
}

impl Key {
    fn new(server: &Server, user: &str) -> Self {
        Self { server: server.id.clone(), user: user.to_owned() }
    }

    fn secret_set(&self) -> credentials::SecretSet<'_> {
        credentials::SecretSet { server: &self.server, user: Some(&self.user) }
    }
}
