//! Finds where packages come from: the admin's settings, and else the host's package managers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bulkhead_proto::wire;
use bytes::Bytes;
use futures_util::future;
use hyper::header::AUTHORIZATION;
use rusqlite::Connection;
use serde::Deserialize;
use url::Url;

use super::clients::{COREPACK_REGISTRY, PROGRAMS};
use super::{Feed, Printed, Sandboxes};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::net::gateway::credentials::Credential;
use crate::net::gateway::packages::{Index, Source, Sources, as_folder};
use crate::store::credentials::StoredCredential;
use crate::store::secrets::{Secret, Vault};
use crate::store::settings::{Ecosystem, Limits, PackageSettings, Settings};

/// After this long, the host's settings are read again.
const FRESH: Duration = Duration::from_secs(10 * 60);
/// Or after this long, if a package manager did not answer in time.
const RETRY: Duration = Duration::from_secs(10);
const LIMITS: Limits = Limits { seconds: 60, memory_mib: 1024, processes: 256, cpu_percent: 200 };
const MAX_PRINTED_BYTES: usize = 1 << 20;

/// What the host's package managers last said, and when to ask again. It may hold tokens, so it is
/// only in memory.
#[derive(Default)]
pub(super) struct OfHost(tokio::sync::Mutex<Option<(Instant, Arc<Sources>)>>);

/// What `indexes.py` prints for one of them.
#[derive(Deserialize)]
struct Found {
    ecosystem: Ecosystem,
    #[serde(default)]
    timed_out: bool,
    #[serde(default)]
    public: Vec<String>,
    #[serde(default)]
    indexes: Vec<FoundIndex>,
    python_files: Option<String>,
    go_checksums: Option<String>,
}

#[derive(Deserialize)]
struct FoundIndex {
    url: String,
    authorization: Option<Secret>,
    scope: Option<String>,
}

impl Sandboxes {
    pub(super) async fn sources(&self) -> Result<(Sources, PackageSettings)> {
        let (of_host, vault) = (self.sources_of_host().await?, self.vault.clone());
        let both = self.db.read(move |db| {
            let settings = Settings::load(db)?.packages;
            Ok((as_configured(db, &vault, Sources::clone(&of_host), &settings)?, settings))
        });
        both.await
    }

    /// So that an admin's install follows what the operator has just changed.
    pub(super) async fn forget_sources(&self) {
        *self.of_host.0.lock().await = None;
    }

    async fn sources_of_host(&self) -> Result<Arc<Sources>> {
        let mut known = self.of_host.0.lock().await;
        if let Some((due, sources)) = known.as_mut() {
            if Instant::now() > *due {
                *due = Instant::now() + FRESH;
                tokio::spawn(self.clone().refresh_sources(sources.clone()));
            }
            return Ok(sources.clone());
        }
        Ok(known.insert(take_in(self.ask_host().await?, &Sources::default())).1.clone())
    }

    /// It may wait for a helper's slot, so meanwhile the last answer stands, as it does if this fails.
    async fn refresh_sources(self, last: Arc<Sources>) {
        if let Ok(found) = self.ask_host().await {
            *self.of_host.0.lock().await = Some(take_in(found, &last));
        }
    }

    async fn ask_host(&self) -> Result<Vec<Found>> {
        let job = wire::Job {
            target: Some(wire::Target {
                workspace: "indexes".into(),
                user: "site".into(),
                author: None,
            }),
            argv: ["/usr/bin/python3", "/helpers/indexes.py"].map(String::from).into(),
            limits: Some(LIMITS.into()),
            helpers: PROGRAMS.id().into(),
            kind: Some(wire::job::Kind::Helper(wire::Helper { installer_settings: true })),
            ..wire::Job::default()
        };
        let (feed, mut printed) =
            (|| future::ok(Feed::bytes(&Bytes::new())), Printed::new(MAX_PRINTED_BYTES));
        self.execd.run(job, vec![PROGRAMS.clone()], feed, |output| printed.add(output)).await?;
        // Neither its words nor the parser's are passed on, since they could quote a token.
        serde_json::from_slice(&printed.stdout).map_err(|_| {
            Error::Unavailable("The server's package settings could not be read. The operator can check that /usr/bin/python3 works.".into())
        })
    }
}

/// For a package manager that timed out, its `last` answer stands.
fn take_in(found: Vec<Found>, last: &Sources) -> (Instant, Arc<Sources>) {
    let wait = if found.iter().any(|it| it.timed_out) { RETRY } else { FRESH };
    let address =
        |text: &str| Url::parse(text).ok().filter(|it| Target::of(it).is_ok()).map(as_folder);
    let mut sources = Sources::default();
    for Found { ecosystem, timed_out, public, indexes, python_files, go_checksums } in found {
        if timed_out {
            sources.all.extend(last.all.iter().find(|it| it.ecosystem == ecosystem).cloned());
            if ecosystem == Ecosystem::Go {
                sources.go_checksums.clone_from(&last.go_checksums);
            }
            continue;
        }
        let index = |FoundIndex { url, authorization, scope }| {
            Some(Index {
                token_path: String::new(),
                url: address(&url)?,
                token: authorization.map(|it| (AUTHORIZATION, it)),
                scope,
            })
        };
        let public = public.iter().filter_map(|it| address(it)).collect();
        sources.all.push(Source {
            ecosystem,
            public,
            indexes: indexes.into_iter().filter_map(index).collect(),
        });
        sources.python_files = sources.python_files.or(python_files.as_deref().and_then(address));
        sources.go_checksums = sources.go_checksums.or(go_checksums.filter(|it| it.contains('.')));
    }
    (Instant::now() + wait, Arc::new(sources))
}

/// Hosts that are known without asking the host, and that a program may reach without a proxy.
pub(super) fn named_hosts(settings: &PackageSettings) -> Vec<Target> {
    let indexes =
        Ecosystem::ALL.into_iter().filter_map(|it| Target::of(settings.index_of(it)?).ok());
    indexes
        .chain(settings.file_hosts.clone())
        .chain(COREPACK_REGISTRY.to_owned().try_into().ok())
        .collect()
}

fn as_configured(
    db: &Connection,
    vault: &Vault,
    mut sources: Sources,
    settings: &PackageSettings,
) -> Result<Sources> {
    for ecosystem in Ecosystem::ALL {
        let Some(chosen) = settings.index_of(ecosystem) else { continue };
        if sources.all.iter().all(|it| it.ecosystem != ecosystem) {
            sources.all.push(Source { ecosystem, public: Vec::new(), indexes: Vec::new() });
        }
        for source in sources.all.iter_mut().filter(|it| it.ecosystem == ecosystem) {
            let new = Index::at(chosen.clone());
            let same =
                source.indexes.iter().find(|it| it.url == new.url && it.scope.is_none()).cloned();
            source.indexes.retain(|it| it.scope.is_some());
            source.indexes.push(same.unwrap_or(new));
        }
    }
    for npm in sources.all.iter_mut().filter(|it| it.ecosystem == Ecosystem::Npm) {
        // A file host may be another name for the registry, as Yarn's is.
        let names = settings.file_hosts.iter().map(|host| format!("https://{host}"));
        npm.public
            .extend(names.chain([COREPACK_REGISTRY.into()]).filter_map(|it| Url::parse(&it).ok()));
    }
    sources.file_hosts.clone_from(&settings.file_hosts);

    let mut tokens = StoredCredential::owned_by(db, None)?;
    tokens.sort_by_key(|it| it.path.len());
    for index in sources.all.iter_mut().flat_map(|it| &mut it.indexes) {
        let host = Target::of(&index.url)?;
        let fits = |it: &&StoredCredential| {
            it.for_packages
                && it.hosts.contains(&host)
                && index.url.path().starts_with(&format!("{}/", it.path))
        };
        if let Some(stored) = tokens.iter().rfind(fits) {
            let credential = Credential::open(stored, vault, &host)?;
            index.token_path.clone_from(&stored.path);
            index.token = credential.value(None, false).map(|value| (credential.header, value));
        }
    }
    Ok(sources)
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_slow_package_manager_keeps_its_last_answer_and_holds_up_no_other() {
        let pip = json!({ "ecosystem": "pip", "public": ["https://pip.example/"] });
        let go = json!({ "ecosystem": "go", "go_checksums": "sum.example" });
        let slow = || from_value(json!([pip, { "ecosystem": "go", "timed_out": true }])).unwrap();
        let (due, first) = take_in(slow(), &Sources::default());
        assert!(due <= Instant::now() + RETRY);
        assert_eq!(Vec::from_iter(first.all.iter().map(|it| it.ecosystem)), [Ecosystem::Pip]);

        let (later, whole) = take_in(from_value(json!([pip, go])).unwrap(), &first);
        assert!(later > due + RETRY);
        let (_, kept) = take_in(slow(), &whole);
        assert_eq!((kept.all.len(), kept.go_checksums.as_deref()), (2, Some("sum.example")));
    }
}
