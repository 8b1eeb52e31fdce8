//! The registry of npm, pnpm and Yarn.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};
use url::Url;

use super::{Cutoff, Errand, Format, Listed, Part, Reply, malformed};
use crate::base::error::{Error, Result};

/// Only what an install needs, and so without the dates.
pub const SHORT: &str = "application/vnd.npm.install-v1+json";
const SHORT_OR_FULL: &str = "application/vnd.npm.install-v1+json, application/json;q=0.8";
const FULL: &str = "application/json";

/// An object whose values are not looked into.
type Fields<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package<'a> {
    #[serde(borrow)]
    versions: Fields<'a>,
    #[serde(rename = "dist-tags")]
    tags: Map<String, Value>,
    time: Map<String, Value>,
}

#[derive(Deserialize)]
struct Version {
    dist: Map<String, Value>,
}

/// How a package is shown to a sandbox.
struct View {
    /// What the address of each file begins with.
    files: String,
    cutoff: Cutoff,
}

pub async fn answer(errand: &Errand<'_>) -> Result<Reply> {
    let (name, cutoff) = (&errand.wanted.name, errand.cutoff());
    let (path, needs_dates) = (name.replace('/', "%2f"), cutoff.0.is_some());
    let tag = match errand.wanted.part.clone() {
        Part::File(version) => {
            let forms: &[_] = if needs_dates { &[FULL] } else { &[SHORT_OR_FULL, FULL] };
            let find = move |from: &Url, text: &[u8]| Ok(Package::read(text)?.find(from, &version));
            let (index, listed) = errand.listed(&path, forms, find).await?;
            return errand.linked_file(index, listed).await;
        }
        Part::About(tag) => Some(tag),
        _ => None,
    };
    let (address, base) =
        (errand.wanted.address.as_ref().ok_or(Error::Internal)?, name.rsplit('/').next());
    let view = View { files: format!("{address}{name}/-/{}-", base.unwrap_or_default()), cutoff };
    let is_short = errand.format == Format::NpmShort && !needs_dates;
    let (_, list) = errand.look_up(&path, if is_short { SHORT_OR_FULL } else { FULL }).await?;
    let unknown = errand.unknown();
    let render = move |_: &Url, text: &[u8]| match tag {
        Some(tag) => view.version(text, &tag)?.ok_or(unknown).map(Some),
        None => view.package(text),
    };
    errand.rewritten(list, FULL, render).await
}

impl<'a> Package<'a> {
    fn read(text: &'a [u8]) -> Result<Self> {
        serde_json::from_slice(text).map_err(malformed)
    }

    fn published(&self, version: &str) -> Option<Timestamp> {
        self.time.get(version)?.as_str()?.parse().ok()
    }

    fn find(&self, from: &Url, version: &str) -> Option<Listed> {
        let Version { dist } = serde_json::from_str(self.versions.get(version)?.get()).ok()?;
        let hash = dist.get("integrity").and_then(|it| it.as_str()?.strip_prefix("sha512-"));
        let hash = hash.and_then(|it| BASE64_STANDARD.decode(it).ok());
        Some(Listed {
            url: from.join(dist.get("tarball")?.as_str()?).ok()?,
            digest: hash.map(|bytes| (&aws_lc_rs::digest::SHA512, bytes)),
            published: self.published(version),
        })
    }

    /// A `latest` that is too young becomes the highest release below it.
    fn keep_only(&mut self, cutoff: Cutoff) {
        let mut versions = std::mem::take(&mut self.versions);
        versions.retain(|version, _| cutoff.admits(self.published(version)));
        let numbers = |version: &str| {
            version.split('.').map(|it| it.parse().ok()).collect::<Option<Vec<u64>>>()
        };
        if let Some(Value::String(latest)) = self.tags.get_mut("latest")
            && let Some(most) = numbers(latest)
        {
            let releases =
                versions.keys().filter_map(|it| Some((numbers(it).filter(|it| *it <= most)?, it)));
            releases.max().into_iter().for_each(|(_, version)| latest.clone_from(version));
        }
        self.tags.retain(|_, version| version.as_str().is_some_and(|it| versions.contains_key(it)));
        self.versions = versions;
    }
}

impl View {
    fn package(&self, text: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut package = Package::read(text)?;
        let had_any = !package.versions.is_empty();
        package.keep_only(self.cutoff);
        if had_any && package.versions.is_empty() {
            return Ok(None);
        }
        let shown = package
            .versions
            .iter()
            .filter_map(|(number, it)| Some((number, self.shown(number, it)?)));
        let (versions, tags) =
            (to_raw_value(&shown.collect::<BTreeMap<_, _>>())?, to_raw_value(&package.tags)?);
        let mut whole: Fields = serde_json::from_slice(text).map_err(malformed)?;
        whole.extend([("versions".into(), &*versions), ("dist-tags".into(), &*tags)]);
        Ok(Some(serde_json::to_vec(&whole)?))
    }

    fn version(&self, text: &[u8], tag: &str) -> Result<Option<Vec<u8>>> {
        let mut package = Package::read(text)?;
        package.keep_only(self.cutoff);
        let number = package.tags.get(tag).and_then(Value::as_str).unwrap_or(tag);
        let shown = package.versions.get(number).and_then(|it| self.shown(number, it));
        Ok(shown.map(|it| it.get().into()))
    }

    /// With its file under the address that the sandbox used, which is what goes into a lock file.
    fn shown(&self, number: &str, version: &RawValue) -> Option<Box<RawValue>> {
        let mut fields: Fields = serde_json::from_str(version.get()).ok()?;
        let mut dist: Fields = serde_json::from_str(fields.get("dist")?.get()).ok()?;
        let address = to_raw_value(&format!("{}{number}.tgz", self.files)).ok()?;
        dist.insert("tarball".into(), &address);
        let dist = to_raw_value(&dist).ok()?;
        fields.insert("dist".into(), &dist);
        to_raw_value(&fields).ok()
    }
}
