//! Cargo's sparse index.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::upstream::ANYTHING;
use super::wanted::crate_folder;
use super::{Errand, Listed, Part, Reply, lasting, malformed, sha256_digest};
use crate::base::error::{Error, Result};
use crate::net::gateway::whole;

#[derive(Deserialize)]
struct Configuration {
    dl: String,
}

/// One line of a crate's list.
#[derive(Deserialize)]
struct Version {
    name: String,
    vers: String,
    cksum: String,
    pubtime: Option<String>,
}

pub async fn answer(errand: &Errand<'_>) -> Result<Reply> {
    let (name, cutoff) = (errand.wanted.name.clone(), errand.cutoff());
    if errand.wanted.part == Part::Greeting {
        let address = errand.wanted.address.as_ref().ok_or(Error::Internal)?;
        return Ok(whole(
            "application/json",
            json!({ "dl": format!("{address}files") }).to_string(),
        ));
    }
    let path = format!("{}/{name}", crate_folder(&name));
    if let Part::File(number) = errand.wanted.part.clone() {
        let (_, configuration) = errand.look_up("config.json", ANYTHING).await?;
        let read = |_: &Url, text: &[u8]| serde_json::from_slice(text).map_err(malformed);
        let Configuration { dl } = errand.parse(configuration, read).await?;
        let find = move |_: &Url, text: &[u8]| {
            let is_wanted = |it: &Version| it.vers == number && it.name.eq_ignore_ascii_case(&name);
            Ok(versions(text).map(|(_, it)| it).find(is_wanted).and_then(|it| it.listed(&dl)))
        };
        // The index itself, and no crate, says where files are.
        let (index, Listed { url, digest, .. }) = errand.listed(&path, &[ANYTHING], find).await?;
        return errand.file(index, &url, digest.as_ref()).await.map(lasting);
    }
    let render = move |_: &Url, text: &[u8]| {
        let old_enough = versions(text).filter(|(_, it)| cutoff.admits(it.published()));
        let page: Vec<u8> = old_enough.flat_map(|(line, _)| [line, b"\n"].concat()).collect();
        Ok(Some(page).filter(|it| !it.is_empty() || cutoff.0.is_none()))
    };
    errand.rewritten(errand.look_up(&path, ANYTHING).await?.1, "text/plain", render).await
}

fn versions(text: &[u8]) -> impl Iterator<Item = (&[u8], Version)> {
    text.split(|byte| *byte == b'\n')
        .filter_map(|line| Some((line, serde_json::from_slice(line).ok()?)))
}

impl Version {
    fn published(&self) -> Option<jiff::Timestamp> {
        self.pubtime.as_ref()?.parse().ok()
    }

    fn listed(&self, template: &str) -> Option<Listed> {
        let ending = if template.contains('{') { "" } else { "/{crate}/{version}/download" };
        let folder = crate_folder(&self.name);
        let address = format!("{}{ending}", template.trim_end_matches('/'))
            .replace("{crate}", &self.name)
            .replace("{version}", &self.vers)
            .replace("{prefix}", &folder)
            .replace("{lowerprefix}", &folder.to_ascii_lowercase())
            .replace("{sha256-checksum}", &self.cksum);
        let digest = Some(sha256_digest(&self.cksum)?);
        Some(Listed { url: address.parse().ok()?, digest, published: self.published() })
    }
}
