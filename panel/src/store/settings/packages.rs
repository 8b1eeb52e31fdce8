//! Where packages come from, as the admin sets it.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::base::target::Target;

/// Leaves room for an index's own hosts within execd's limit of 64.
const MAX_HOSTS: usize = 50;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PackageSettings {
    /// Offer `install_packages` wherever commands are on.
    pub in_chats: bool,
    /// `null` leaves it to pip's own configuration on the host.
    #[schema(value_type = Option<String>)]
    pub python_index: Option<IndexAddress>,
    /// `null` leaves it to npm's own configuration on the host.
    #[schema(value_type = Option<String>)]
    pub npm_registry: Option<IndexAddress>,
    /// Each further `host:port` that an index serves its files from.
    #[schema(value_type = Vec<String>)]
    pub file_hosts: Vec<Target>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct IndexAddress(Url);

impl Default for PackageSettings {
    fn default() -> Self {
        Self { in_chats: true, python_index: None, npm_registry: None, file_hosts: Vec::new() }
    }
}

impl TryFrom<String> for IndexAddress {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(text.trim()).ok().filter(|url| Target::of(url).is_ok()) {
            None => Err("give an address like https://packages.example.com/simple/"),
            Some(url) if url.authority().contains('@') => {
                Err("settings are no place for a password; the operator can put this address in \
                 /etc/pip.conf or npm's global configuration")
            }
            Some(url) => Ok(Self(url)),
        }
    }
}

impl From<IndexAddress> for Url {
    fn from(address: IndexAddress) -> Self {
        address.0
    }
}

impl From<IndexAddress> for String {
    fn from(address: IndexAddress) -> Self {
        address.0.into()
    }
}

/// For any list of hosts that a sandbox is to be granted.
pub fn check_hosts(hosts: &[Target]) -> Result<()> {
    if hosts.len() > MAX_HOSTS {
        return Err(Error::Invalid(format!("A list can hold {MAX_HOSTS} hosts. Remove some.")));
    }
    Ok(())
}
