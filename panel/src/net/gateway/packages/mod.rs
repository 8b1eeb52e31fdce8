//! Serves packages. A request is read as a name and a file, and a new one is made for them, so an
//! index hears nothing else from a sandbox. A file is fetched only from where the index lists it.

mod cache;
mod cargo;
mod go;
mod npm;
mod outages;
mod python;
mod sources;
mod upstream;
mod wanted;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue, VARY};
use hyper::{Request, Response};
use jiff::{SignedDuration, Timestamp};
use tokio_util::io::ReaderStream;
use url::Url;

use self::cache::{Cache, Entry};
use self::outages::Outages;
pub use self::sources::{Index, Source, Sources, as_folder};
use self::upstream::{Digest, document_key};
pub use self::wanted::{Part, Wanted, python_name};
use super::{Reply, accepts, streamed};
use crate::base::error::{Error, Result};
use crate::base::shares::Shares;
use crate::base::target::Target;
use crate::net::egress::Egress;
use crate::store::settings::{Ecosystem, PackageSettings};

/// For this long, a list that had a file is taken to have it still.
const STILL_LISTED: Duration = Duration::from_secs(24 * 60 * 60);
/// A list can have tens of megabytes, and is read whole. A user has one of these places.
const PARSED_AT_ONCE: usize = 4;
const CHUNK_BYTES: usize = 128 * 1024;

pub struct Mirror {
    pub cache: Cache,
    egress: Egress,
    parsing: Shares,
    outages: Outages,
}

/// One request that may be made, with all that it takes to answer it.
pub struct Errand<'a> {
    pub mirror: &'a Mirror,
    pub sources: &'a Sources,
    pub settings: &'a PackageSettings,
    pub wanted: &'a Wanted,
    pub user_id: &'a str,
    pub format: Format,
    /// Runs before each request that an index would hear, and can refuse it.
    pub toll: &'a (dyn Fn() -> BoxFuture<'a, Result<()>> + Sync),
}

/// Which of the forms of a list the client takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Usual,
    PythonJson,
    NpmShort,
}

/// A file as its index lists it.
struct Listed {
    url: Url,
    digest: Option<Digest>,
    published: Option<Timestamp>,
}

/// What was published later, or at an unknown time, is not served.
#[derive(Clone, Copy)]
struct Cutoff(Option<Timestamp>);

impl Mirror {
    pub fn new(cache: PathBuf, egress: Egress) -> Self {
        let parsing = Shares::new(PARSED_AT_ONCE, 1);
        Self { cache: Cache::new(cache), egress, parsing, outages: Outages::default() }
    }
}

impl Format {
    pub fn of<B>(request: &Request<B>) -> Self {
        let known = [(python::JSON, Self::PythonJson), (npm::SHORT, Self::NpmShort)];
        known.into_iter().find(|(kind, _)| accepts(request, kind)).map_or(Self::Usual, |it| it.1)
    }
}

impl Cutoff {
    fn admits(self, published: Option<Timestamp>) -> bool {
        self.0.is_none_or(|cutoff| published.is_some_and(|it| it <= cutoff))
    }
}

impl Errand<'_> {
    pub async fn answer(&self) -> Result<Reply> {
        match self.wanted.ecosystem {
            Ecosystem::Pip => python::answer(self).await,
            Ecosystem::Npm => npm::answer(self).await,
            Ecosystem::Cargo => cargo::answer(self).await,
            Ecosystem::Go => go::answer(self).await,
        }
    }

    fn indexes(&self) -> Vec<&Index> {
        self.sources.indexes_for(self.wanted.ecosystem, &self.wanted.name)
    }

    /// From the first index that has it.
    async fn look_up(&self, path: &str, accept: &'static str) -> Result<(&Index, Entry)> {
        for index in self.indexes() {
            match self.document(index, &below(&index.url, path)?, accept).await {
                Err(Error::NotFound(_)) => {}
                found => return Ok((index, found?)),
            }
        }
        Err(self.unknown())
    }

    async fn parse<T: Send + 'static>(
        &self,
        mut entry: Entry,
        parse: impl FnOnce(&Url, &[u8]) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let share = self.mirror.parsing.take(self.user_id).await?;
        let work = move || (entry.read().and_then(|it| parse(&entry.from, &it)), share).0;
        tokio::task::spawn_blocking(work).await?
    }

    /// The list as `render` rewrites it for the sandbox. `None` from that means all is too young.
    async fn rewritten(
        &self,
        list: Entry,
        kind: &'static str,
        render: impl FnOnce(&Url, &[u8]) -> Result<Option<Vec<u8>>> + Send + 'static,
    ) -> Result<Reply> {
        let (from, cache) = (list.from.clone(), &self.mirror.cache);
        let key = format!(
            "page {from} {:?} {:?} {}",
            self.wanted, self.format, self.settings.min_age_days
        );
        if let Some(page) = cache.find(&key).await.filter(|page| page.stored_at > list.stored_at) {
            return Ok(changing(page, kind));
        }
        let page = self.parse(list, render).await?.ok_or_else(|| self.too_young())?;
        // From the disk, so that a sandbox which reads slowly holds no memory.
        let mut draft = cache.draft(&from).await?;
        draft.write(&page).await?;
        drop(page);
        Ok(changing(draft.keep(&key, u64::from(self.settings.cache_mib) << 20).await?, kind))
    }

    /// Finds the wanted file in a list that was fetched lately in any of its `forms`, or else anew
    /// in the first of them.
    async fn listed(
        &self,
        path: &str,
        forms: &[&'static str],
        find: impl Fn(&Url, &[u8]) -> Result<Option<Listed>> + Clone + Send + 'static,
    ) -> Result<(&Index, Listed)> {
        let mut found = None;
        for (index, form) in self
            .indexes()
            .into_iter()
            .flat_map(|it| forms.iter().map(move |form| (it, form)))
            .collect::<Vec<_>>()
        {
            let copy = self.mirror.cache.find(&document_key(&below(&index.url, path)?, form)).await;
            if let Some(copy) = copy.filter(|it| it.is_younger_than(STILL_LISTED))
                && let Ok(Some(listed)) = self.parse(copy, find.clone()).await
            {
                found = Some((index, listed));
                break;
            }
        }
        let (index, listed) = match found {
            Some(found) => found,
            None => {
                let (index, list) =
                    self.look_up(path, forms.first().ok_or(Error::Internal)?).await?;
                (index, self.parse(list, find).await?.ok_or_else(|| self.unknown())?)
            }
        };
        if self.cutoff().admits(listed.published) {
            Ok((index, listed))
        } else {
            Err(self.too_young())
        }
    }

    /// At some indexes a package's author chooses this address, so its host must be a known one.
    async fn linked_file(
        &self,
        index: &Index,
        Listed { url, digest, .. }: Listed,
    ) -> Result<Reply> {
        let host = Target::of(&url)?;
        if !self.sources.has_host(&host) {
            return Err(Error::Forbidden(format!(
                "The index keeps {} at {host}. An admin can add that to the file hosts in the package settings.",
                self.wanted.name
            )));
        }
        self.file(index, &url, digest.as_ref()).await.map(lasting)
    }

    fn cutoff(&self) -> Cutoff {
        let age = SignedDuration::from_hours(24 * i64::from(self.settings.min_age_days));
        Cutoff(
            (!age.is_zero()).then(|| Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN)),
        )
    }

    fn unknown(&self) -> Error {
        let asked = format!("{} {}", self.wanted.name, self.wanted.detail());
        Error::NotFound(format!("The index does not list {}.", asked.trim_end()))
    }

    fn too_young(&self) -> Error {
        let asked = format!("{} {}", self.wanted.name, self.wanted.detail());
        Error::Forbidden(format!(
            "This site serves only versions that are known to be {} days old, and {} is not. Choose an older one, or ask an admin.",
            self.settings.min_age_days,
            asked.trim_end()
        ))
    }
}

/// Joined as text, since a name must never be read as an address of its own.
fn below(folder: &Url, path: &str) -> Result<Url> {
    format!("{folder}{path}").parse().map_err(Error::internal)
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::Upstream(format!(
        "The index's answer cannot be read: {cause}. An admin can check its address."
    ))
}

fn sha256_digest(hexadecimal: &str) -> Option<Digest> {
    let bytes = hex::decode(hexadecimal).ok().filter(|it| it.len() == 32)?;
    Some((&aws_lc_rs::digest::SHA256, bytes))
}

fn changing(entry: Entry, kind: &'static str) -> Reply {
    let mut reply = sent(entry, kind, "max-age=300");
    reply.headers_mut().insert(VARY, HeaderValue::from_static("accept"));
    reply
}

fn lasting(entry: Entry) -> Reply {
    sent(entry, "application/octet-stream", "max-age=31536000, immutable")
}

fn sent(entry: Entry, kind: &'static str, keep: &'static str) -> Reply {
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(entry.file), CHUNK_BYTES);
    let mut reply = Response::new(streamed(chunks));
    reply.headers_mut().extend([
        (CONTENT_LENGTH, entry.bytes.into()),
        (CONTENT_TYPE, HeaderValue::from_static(kind)),
        (CACHE_CONTROL, HeaderValue::from_static(keep)),
    ]);
    reply
}
