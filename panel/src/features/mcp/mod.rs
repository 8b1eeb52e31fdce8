//! MCP servers: who may use which, their pinned tools, and a session for each server and person.
//!
//! A server is as untrusted as a model. A stdio server runs only in one of execd's sandboxes.

mod access;
mod admin;
mod alias;
mod arguments;
mod catalog;
mod client;
mod connections;
mod content;
mod credentials;
mod form;
mod log;
mod package;
mod paste;
mod pool;
mod process;
mod report;
mod server;
mod session;
mod sign_in;

use std::collections::HashMap;
use std::sync::Arc;

pub use access::{Callable, check_choice, offered};
pub use admin::ToolChange;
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
}

impl Key {
    fn new(server: &Server, user: &str) -> Self {
        Self { server: server.id.clone(), user: user.to_owned() }
    }

    fn secret_set(&self) -> credentials::SecretSet<'_> {
        credentials::SecretSet { server: &self.server, user: Some(&self.user) }
    }
}
