//! Where each kind of package comes from, and the addresses under which sandboxes ask for it.

use hyper::header::HeaderName;
use url::Url;

use crate::base::target::Target;
use crate::store::secrets::Secret;
use crate::store::settings::Ecosystem;

#[derive(Clone)]
pub struct Index {
    /// Ends in a slash, and holds no password.
    pub url: Url,
    /// Sent to this index's own origin only.
    pub token: Option<(HeaderName, Secret)>,
    /// And there only at this path and below. Empty for all.
    pub token_path: String,
    /// For npm: it has the packages of this `@scope`, and no others.
    pub scope: Option<String>,
}

#[derive(Clone)]
pub struct Source {
    pub ecosystem: Ecosystem,
    /// What its clients use unless told otherwise, and so what lock files hold.
    pub public: Vec<Url>,
    /// The first that knows a name answers for it.
    pub indexes: Vec<Index>,
}

#[derive(Clone, Default)]
pub struct Sources {
    pub all: Vec<Source>,
    /// Where the public Python index keeps its files.
    pub python_files: Option<Url>,
    /// The name of Go's checksum database.
    pub go_checksums: Option<String>,
    /// Further hosts that an index may link to.
    pub file_hosts: Vec<Target>,
}

impl Index {
    pub fn at(url: Url) -> Self {
        Self { url: as_folder(url), token: None, token_path: String::new(), scope: None }
    }
}

impl Source {
    /// Every address under which a sandbox finds it.
    pub(super) fn addresses(&self) -> impl Iterator<Item = &Url> {
        self.public.iter().chain(self.indexes.iter().map(|index| &index.url))
    }
}

impl Sources {
    /// Whether the gateway answers for this host, and takes the files that an index lists there.
    pub fn has_host(&self, host: &Target) -> bool {
        let mut addresses = self.all.iter().flat_map(Source::addresses).chain(&self.python_files);
        self.file_hosts.contains(host) || addresses.any(|url| is_at(url, host))
    }

    /// Those that may be told of this name. A name in a private scope goes to no other.
    pub(super) fn indexes_for(&self, ecosystem: Ecosystem, name: &str) -> Vec<&Index> {
        let all = self.all.iter().filter(|it| it.ecosystem == ecosystem).flat_map(|it| &it.indexes);
        let scope = name.split_once('/').map(|(scope, _)| scope);
        let scope = scope.filter(|_| all.clone().any(|it| it.scope.as_deref() == scope));
        all.filter(|index| index.scope.as_deref() == scope).collect()
    }

    /// Every host that hears names.
    pub fn index_hosts(&self) -> Vec<Target> {
        let mut hosts = Vec::new();
        for host in self.all.iter().flat_map(|it| &it.indexes).flat_map(|it| Target::of(&it.url)) {
            if !hosts.contains(&host) {
                hosts.push(host);
            }
        }
        hosts
    }
}

pub(super) fn is_at(url: &Url, host: &Target) -> bool {
    Target::of(url).is_ok_and(|it| it == *host)
}

/// With a closing slash, so that names can be joined to it.
pub fn as_folder(url: Url) -> Url {
    let mut url = without_secrets(url);
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    url
}

/// A password or a signed query is not for a sandbox, nor for the disk.
pub(super) fn without_secrets(mut url: Url) -> Url {
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url
}
