//! Go's module proxy, and its checksum database.
//!
//! No list has every version, since each commit is one. So a version is rationed as a name is.

use serde::Deserialize;
use url::Url;

use super::upstream::ANYTHING;
use super::{Errand, Index, Part, Reply, Wanted, below, changing, lasting, malformed};
use crate::base::error::{Error, Result};
use crate::net::gateway::whole;
use crate::store::settings::Ecosystem;

const TEXT: &str = "text/plain; charset=utf-8";
/// Forges and large projects, whose logs no module's author can read.
const WELL_KNOWN_HOSTS: &[&str] = &[
    "bitbucket.org",
    "cloud.google.com",
    "codeberg.org",
    "github.com",
    "gitlab.com",
    "go.etcd.io",
    "go.opentelemetry.io",
    "go.uber.org",
    "golang.org",
    "google.golang.org",
    "gopkg.in",
    "k8s.io",
    "sigs.k8s.io",
];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct About {
    time: Option<String>,
}

impl Wanted {
    /// How much of it a stranger may hear, since a proxy contacts the host in a module's name.
    pub fn overheard_bytes(&self) -> usize {
        let host = self.name.split('/').next().unwrap_or_default();
        if self.ecosystem != Ecosystem::Go || WELL_KNOWN_HOSTS.contains(&host) {
            return 0;
        }
        match &self.part {
            Part::Checksums(path) => path.strip_prefix("lookup/").map_or(0, str::len),
            _ => self.name.len() + self.detail().len(),
        }
    }
}

pub async fn answer(errand: &Errand<'_>) -> Result<Reply> {
    let module = &errand.wanted.name;
    let path = match &errand.wanted.part {
        Part::Greeting => return Ok(whole(TEXT, "")),
        Part::Checksums(path) => return checksums(errand, path).await,
        Part::File(file) => return self::file(errand, file).await,
        Part::Listing => format!("{module}/@v/list"),
        Part::About(what) if what == "latest" => format!("{module}/@latest"),
        Part::About(file) => format!("{module}/@v/{file}"),
    };
    Ok(changing(errand.look_up(&path, ANYTHING).await?.1, TEXT))
}

async fn file(errand: &Errand<'_>, file: &str) -> Result<Reply> {
    let (module, cutoff) = (&errand.wanted.name, errand.cutoff());
    if let Some(version) = file.strip_suffix(".zip").filter(|_| cutoff.0.is_some()) {
        let (_, about) = errand.look_up(&format!("{module}/@v/{version}.info"), ANYTHING).await?;
        let read = |_: &Url, text: &[u8]| serde_json::from_slice(text).map_err(malformed);
        let About { time } = errand.parse(about, read).await?;
        if !cutoff.admits(time.and_then(|it| it.parse().ok())) {
            return Err(errand.too_young());
        }
    }
    let index = *errand.indexes().first().ok_or_else(|| errand.unknown())?;
    errand.file(index, &below(&index.url, &format!("{module}/@v/{file}"))?, None).await.map(lasting)
}

/// Through the proxy if that offers it, as Go itself would.
async fn checksums(errand: &Errand<'_>, path: &str) -> Result<Reply> {
    let name = errand.sources.go_checksums.as_ref().ok_or_else(|| errand.unknown())?;
    let found = match errand.look_up(&format!("sumdb/{name}/{path}"), ANYTHING).await {
        Err(Error::NotFound(_)) => {
            let direct = Index::at(format!("https://{name}").parse().map_err(Error::internal)?);
            errand.document(&direct, &below(&direct.url, path)?, ANYTHING).await?
        }
        found => found?.1,
    };
    Ok(changing(found, "application/octet-stream"))
}
