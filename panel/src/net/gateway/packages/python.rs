//! The simple repository API of pip and uv, in HTML and in JSON.

use std::collections::BTreeMap;

use html_escape::encode_double_quoted_attribute as escaped;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::sources::without_secrets;
use super::wanted::{METADATA, is_python_file, python_project};
use super::{Errand, Format, Listed, Part, Reply, malformed, sha256_digest};
use crate::base::error::Result;

pub const JSON: &str = "application/vnd.pypi.simple.v1+json";
const EITHER: &str = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";

#[derive(Deserialize)]
struct Project {
    files: Vec<File>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    filename: String,
    url: String,
    hashes: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requires_python: Option<String>,
    /// `true` or its hashes, if the index serves it apart.
    #[serde(skip_serializing_if = "is_unset")]
    core_metadata: Value,
    /// `true` or a reason.
    #[serde(skip_serializing_if = "is_unset")]
    yanked: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    upload_time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
}

fn is_unset(value: &Value) -> bool {
    matches!(value, Value::Null | Value::Bool(false))
}

pub async fn answer(errand: &Errand<'_>) -> Result<Reply> {
    let (name, cutoff) = (errand.wanted.name.clone(), errand.cutoff());
    let path = format!("{name}/");
    if let Part::File(asked) = errand.wanted.part.clone() {
        let find = move |from: &Url, page: &[u8]| Ok(find(read(from, page)?, from, &asked));
        let (index, listed) = errand.listed(&path, &[EITHER], find).await?;
        return errand.linked_file(index, listed).await;
    }
    let public = errand.sources.python_files.clone().filter(|_| errand.wanted.address.is_none());
    let in_json = errand.format == Format::PythonJson;
    let render = move |from: &Url, page: &[u8]| {
        let mut files = read(from, page)?;
        let had_any = !files.is_empty();
        files.retain(|file| cutoff.admits(file.published()));
        for file in &mut files {
            let listed = without_secrets(from.join(&file.url).map_err(malformed)?);
            file.url = public
                .as_ref()
                .map_or(listed.to_string(), |top| file.public_address(top, &listed, &name));
        }
        let page = match in_json {
            true => json!({ "meta": { "api-version": "1.0" }, "name": name, "files": files })
                .to_string(),
            false => {
                format!("<!DOCTYPE html>\n{}", files.iter().map(File::link).collect::<String>())
            }
        };
        Ok((!had_any || !files.is_empty()).then(|| page.into_bytes()))
    };
    let (_, list) = errand.look_up(&path, EITHER).await?;
    errand.rewritten(list, if in_json { JSON } else { "text/html" }, render).await
}

fn read(from: &Url, page: &[u8]) -> Result<Vec<File>> {
    let mut files = match page.trim_ascii_start().starts_with(b"{") {
        true => serde_json::from_slice::<Project>(page).map_err(malformed)?.files,
        false => {
            let document = dom_query::Document::from(&*String::from_utf8_lossy(page));
            let links = document.select("a[href]");
            links
                .iter()
                .filter_map(|link| File::of_link(from, |name| link.attr(name).map(String::from)))
                .collect()
        }
    };
    files.retain(|file| is_python_file(&file.filename));
    Ok(files)
}

fn find(files: Vec<File>, from: &Url, asked: &str) -> Option<Listed> {
    let of_metadata = asked.strip_suffix(METADATA);
    let file = files.into_iter().find(|it| it.filename == of_metadata.unwrap_or(asked))?;
    let (mut url, mut hash) =
        (from.join(&file.url).ok()?, file.hashes.get("sha256").map(String::as_str));
    if of_metadata.is_some() {
        url.set_path(&format!("{}{METADATA}", url.path()));
        hash = Some(&file.core_metadata).filter(|it| !is_unset(it))?["sha256"].as_str();
    }
    Some(Listed { url, digest: hash.and_then(sha256_digest), published: file.published() })
}

impl File {
    fn of_link(from: &Url, attribute: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let url = from.join(&attribute("href")?).ok()?;
        let hashes = |text: &str| {
            BTreeMap::from_iter(text.split_once('=').map(|(kind, hash)| (kind.into(), hash.into())))
        };
        let metadata =
            attribute("data-core-metadata").or_else(|| attribute("data-dist-info-metadata"));
        let or_true = |value: Value, is_empty: bool| if is_empty { true.into() } else { value };
        Some(Self {
            filename: percent_decode_str(url.path_segments()?.next_back()?)
                .decode_utf8()
                .ok()?
                .into(),
            hashes: hashes(url.fragment().unwrap_or_default()),
            requires_python: attribute("data-requires-python"),
            core_metadata: metadata
                .filter(|it| it != "false")
                .map(|it| or_true(json!(hashes(&it)), !it.contains('=')))
                .into(),
            yanked: attribute("data-yanked").map(|why| or_true(json!(why), why.is_empty())).into(),
            upload_time: attribute("data-upload-time"),
            size: None,
            url: url.into(),
        })
    }

    fn published(&self) -> Option<jiff::Timestamp> {
        self.upload_time.as_ref()?.parse().ok()
    }

    /// Where the public index has it. A mirror usually keeps the end of that address, and the other
    /// form is one that the public file host redirects.
    fn public_address(&self, top: &Url, listed: &Url, project: &str) -> String {
        let (file, steps) = (&self.filename, listed.path().split('/').collect::<Vec<_>>());
        if let [.., first, second, rest, _] = steps[..]
            && [first.len(), second.len(), rest.len()] == [2, 2, 60]
            && python_project(file).as_deref() == Some(project)
        {
            return format!("{top}packages/{first}/{second}/{rest}/{file}");
        }
        let python = file.strip_suffix(".whl").and_then(|it| it.rsplit('-').nth(2));
        format!("{top}packages/{}/{}/{project}/{file}", python.unwrap_or("source"), &project[..1])
    }

    fn link(&self) -> String {
        let hash = self.hashes.get_key_value("sha256").or_else(|| self.hashes.first_key_value());
        let hash = hash.map(|(kind, hash)| format!("#{kind}={hash}")).unwrap_or_default();
        let attributes = [
            ("href", Some(format!("{}{hash}", self.url))),
            ("data-requires-python", self.requires_python.clone()),
            ("data-core-metadata", (!is_unset(&self.core_metadata)).then(|| "true".into())),
            (
                "data-yanked",
                (!is_unset(&self.yanked)).then(|| self.yanked.as_str().unwrap_or_default().into()),
            ),
        ];
        let written =
            |(name, value): (_, Option<String>)| Some(format!(" {name}=\"{}\"", escaped(&value?)));
        let attributes: String = attributes.into_iter().filter_map(written).collect();
        format!("<a{attributes}>{}</a>\n", self.filename)
    }
}
