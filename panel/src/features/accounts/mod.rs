//! People, their groups, and the ways in which they prove who they are.

pub mod groups;
pub mod invitations;
pub mod logins;
pub mod manage;
mod password;
pub mod sign_in;
pub mod sso;
pub mod throttle;
pub mod totp;
mod users;

use std::net::IpAddr;
use std::sync::Arc;

pub use password::{Hasher, PasswordHash};
pub use users::{Preferences, User, any_exist};

use crate::net::egress::Egress;
use crate::store::audit::Actor;
use crate::store::db::Db;
use crate::store::secrets::{Secret, Vault};

pub struct Accounts {
    db: Db,
    vault: Arc<Vault>,
    egress: Egress,
    pub hasher: Hasher,
}

impl Accounts {
    pub fn new(db: Db, vault: Arc<Vault>, egress: Egress) -> Self {
        Self { db, vault, egress, hasher: Hasher::default() }
    }
}

/// Where a request comes from.
#[derive(Clone)]
pub struct Visitor {
    pub address: IpAddr,
    pub user_agent: String,
    /// The mark that an earlier login left in this browser.
    pub browser: Option<Secret>,
}

impl Visitor {
    pub fn acting_as<'a>(&self, user_id: Option<&'a str>) -> Actor<'a> {
        Actor { user_id, address: Some(self.address) }
    }
}
