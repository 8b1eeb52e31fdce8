//! Where packages come from, as the admin sets it.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::base::text;
use crate::store::db::stored_as_text;

const MAX_HOSTS: usize = 50;
const MAX_DENIED: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PackageSettings {
    /// Commands may ask for packages.
    pub in_chats: bool,
    /// `null` leaves it to pip's own configuration on the host.
    #[schema(value_type = Option<String>)]
    pub python_index: Option<IndexAddress>,
    /// `null` leaves it to npm's own configuration on the host.
    #[schema(value_type = Option<String>)]
    pub npm_registry: Option<IndexAddress>,
    /// A sparse index. `null` leaves it to cargo's own default.
    #[schema(value_type = Option<String>)]
    pub cargo_index: Option<IndexAddress>,
    /// `null` leaves it to Go's own configuration on the host.
    #[schema(value_type = Option<String>)]
    pub go_proxy: Option<IndexAddress>,
    /// Each further `host:port` that an index serves its files from.
    #[schema(value_type = Vec<String>)]
    pub file_hosts: Vec<Target>,
    /// Names that are never served, as in `left-pad`, `pip:evil` or `npm:@scope/*`.
    pub denied: Vec<String>,
    /// Younger versions are not served, nor are those without a date. 0 serves all.
    pub min_age_days: u16,
    /// What the site's copies of packages may take on disk.
    pub cache_mib: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ecosystem {
    Pip,
    Npm,
    Cargo,
    Go,
}
stored_as_text!(Ecosystem);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct IndexAddress(Url);

impl Default for PackageSettings {
    fn default() -> Self {
        Self {
            in_chats: true,
            python_index: None,
            npm_registry: None,
            cargo_index: None,
            go_proxy: None,
            file_hosts: Vec::new(),
            denied: Vec::new(),
            min_age_days: 0,
            cache_mib: 5 * 1024,
        }
    }
}

impl Ecosystem {
    pub const ALL: [Self; 4] = [Self::Pip, Self::Npm, Self::Cargo, Self::Go];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pip => "pip",
            Self::Npm => "npm",
            Self::Cargo => "cargo",
            Self::Go => "go",
        }
    }
}

impl PackageSettings {
    pub fn index_of(&self, ecosystem: Ecosystem) -> Option<&Url> {
        let address = match ecosystem {
            Ecosystem::Pip => &self.python_index,
            Ecosystem::Npm => &self.npm_registry,
            Ecosystem::Cargo => &self.cargo_index,
            Ecosystem::Go => &self.go_proxy,
        };
        address.as_ref().map(|it| &it.0)
    }

    /// Case and the kind of separator never count, since some indexes ignore them.
    pub fn denies(&self, ecosystem: Ecosystem, name: &str) -> bool {
        let folded =
            |text: &str| text.to_ascii_lowercase().replace(['_', '.'], "-").replace('!', "");
        let name = folded(name);
        self.denied.iter().filter_map(|entry| denial(entry)).any(|(only, denied)| {
            let denied = folded(denied);
            only.is_none_or(|it| it == ecosystem)
                && denied.strip_suffix('*').map_or(name == denied, |start| name.starts_with(start))
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.denied.len() > MAX_DENIED {
            return Err(Error::Invalid(format!(
                "At most {MAX_DENIED} names can be denied. Remove some."
            )));
        }
        if let Some(entry) = self.denied.iter().find(|entry| denial(entry).is_none()) {
            return Err(Error::Invalid(format!(
                "{:?} cannot be denied. Give a name without a version, as in left-pad, pip:evil or npm:@scope/*.",
                text::head(entry, 80)
            )));
        }
        check_hosts(&self.file_hosts)
    }
}

fn denial(entry: &str) -> Option<(Option<Ecosystem>, &str)> {
    let (only, name) = match entry.split_once(':') {
        Some((kind, name)) => (
            Some(Ecosystem::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(kind))?),
            name,
        ),
        None => (None, entry),
    };
    let bare =
        name.trim_start_matches('@').strip_suffix('*').unwrap_or(name.trim_start_matches('@'));
    let is_name = bare.chars().all(|it| it.is_ascii_alphanumeric() || "-_./~".contains(it));
    (is_name && (1..=250).contains(&name.len())).then_some((only, name))
}

impl TryFrom<String> for IndexAddress {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(text.trim().trim_start_matches("sparse+"))
            .ok()
            .filter(|url| Target::of(url).is_ok())
        {
            None => Err("give an address like https://packages.example.com/simple/"),
            Some(url) if url.authority().contains('@') => {
                Err("settings are no place for a password; store it as the index's token instead")
            }
            Some(url) => Ok(Self(url)),
        }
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
