//! Fetches an address and turns what it holds into text.

use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use encoding_rs::Encoding;
use hyper::Response;
use hyper::header::CONTENT_TYPE;
use mime_guess::mime::Mime;
use url::Url;

use super::WebAddress;
use super::html::{self, Readable};
use crate::base::error::{Error, Result};
use crate::base::shares::Shares;
use crate::base::target::Target;
use crate::base::text::one_line;
use crate::base::text::{self, TextFile};
use crate::exec::client::Execd;
use crate::features::chats::Source;
use crate::features::documents;
use crate::net::egress::{Bounds, Fetched, Guarded};

const BOUNDS: Bounds = Bounds { time: Duration::from_secs(30), bytes: 20 << 20 };
const ACCEPT: &str = "text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.8";
const MAX_TEXT_CHARS: usize = 2_000_000;
const MAX_TITLE_CHARS: usize = 200;

/// Converting takes a core and many times the page's size in memory.
static CONVERSIONS: LazyLock<Shares> = LazyLock::new(|| Shares::new(3, 1));

pub struct Fetch {
    pub answer: Answer,
    /// Where it leads: its links, or its redirect.
    pub leads: Vec<WebAddress>,
}

pub enum Answer {
    Page(Source, String),
    /// To a place that the permission for this address does not cover.
    Redirect(WebAddress),
}

/// `may_roam` is whether redirects may leave the address's host.
pub async fn fetch(
    guarded: &Guarded,
    execd: &Execd,
    user_id: &str,
    address: &WebAddress,
    may_roam: bool,
) -> Result<Fetch> {
    let is_listed = |url: &Url| Target::of(url).is_ok_and(|target| guarded.lists(&target));
    let follows = |from: &Url, to: &Url| may_lead(from, to, may_roam, is_listed);
    let Fetched { url, response, declined } =
        guarded.get(address.url().clone(), ACCEPT, BOUNDS, follows).await?;
    let (answer, mut leads) = match declined.map(WebAddress::new).transpose()? {
        Some(to) => (Answer::Redirect(to.clone()), vec![to]),
        None => {
            let address = WebAddress::new(url.clone())?;
            let Readable { title, text, links } = read(execd, user_id, &address, response).await?;
            let title = one_line(&title, MAX_TITLE_CHARS);
            (
                Answer::Page(
                    Source { url: address.to_string(), title, read: false },
                    shortened(text),
                ),
                links,
            )
        }
    };
    leads.retain(|to| may_lead(&url, to.url(), true, is_listed));
    Ok(Fetch { answer, leads })
}

/// Nothing leads from outside to a listed private host, and to another host only if it may roam.
fn may_lead(from: &Url, to: &Url, may_roam: bool, is_listed: impl Fn(&Url) -> bool) -> bool {
    let goes_inside = is_listed(to) && !is_listed(from);
    (may_roam || from.authority() == to.authority()) && !goes_inside
}

async fn read(
    execd: &Execd,
    user_id: &str,
    address: &WebAddress,
    response: Response<Bytes>,
) -> Result<Readable> {
    let (head, body) = response.into_parts();
    if !head.status.is_success() {
        return Err(Error::Upstream(format!("{address} answered HTTP {}.", head.status)));
    }
    let media_type = head.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()?.parse().ok());
    let name = file_name(address, media_type.as_ref());
    if documents::needs_reader(&name, &body) {
        return documents::to_text_quickly(execd, user_id, &name, body).await.map(plain);
    }
    let (slot, url) = (CONVERSIONS.take(user_id).await?, address.url().clone());
    let converting = tokio::task::spawn_blocking(move || {
        let _slot = slot;
        convert(&body, media_type, &url)
    });
    converting.await?
}

fn plain(text: String) -> Readable {
    let links = WebAddress::all_in(text::head(&text, MAX_TEXT_CHARS));
    Readable { title: String::new(), text, links }
}

fn shortened(text: String) -> String {
    match text::head(&text, MAX_TEXT_CHARS) {
        head if head.len() < text.len() => {
            format!("{head}\n[Only the first {MAX_TEXT_CHARS} characters can be read.]")
        }
        _ => text,
    }
}

/// A name whose ending says what kind of document the bytes may be.
fn file_name(address: &WebAddress, media_type: Option<&Mime>) -> String {
    let last = address.url().path().rsplit('/').next().unwrap_or_default();
    let is_declared = |ending: &&str| {
        media_type.is_some_and(|kind| {
            mime_guess::from_ext(ending).first_raw() == Some(kind.essence_str())
        })
    };
    let declared =
        ["docx", "xlsx", "pptx", "odt", "ods", "odp", "epub"].into_iter().find(is_declared);
    declared.map_or(last.to_owned(), |ending| format!("download.{ending}"))
}

fn convert(body: &[u8], media_type: Option<Mime>, url: &Url) -> Result<Readable> {
    let charset = media_type.as_ref().and_then(|kind| kind.get_param("charset"));
    let text = match charset.and_then(|name| Encoding::for_label(name.as_str().as_bytes())) {
        Some(encoding) => Some(encoding.decode(body).0.into_owned()),
        None => TextFile::decode(body).map(|file| file.content),
    };
    let text = text.filter(|text| !text.contains('\0')).ok_or_else(|| {
        Error::Invalid(format!(
            "{url} is not a web page, text or a document, so it cannot be read."
        ))
    })?;
    let is_html = match &media_type {
        Some(kind) => ["html", "xhtml"].contains(&kind.subtype().as_str()),
        None => text.trim_start().starts_with('<'),
    };
    if is_html { html::readable(&text, url) } else { Ok(plain(text)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_reaches_no_further_than_its_address() {
        for (from, to, may_roam, followed) in [
            ("http://a.test/x", "https://a.test/y", false, true),
            ("https://a.test", "https://b.test", false, false),
            ("https://a.test", "https://a.test:8443", false, false),
            ("https://a.test", "https://b.test", true, true),
            ("https://a.test", "https://inside.test", true, false),
            ("https://inside.test", "https://inside.test/login", false, true),
        ] {
            let (from, to) = (from.parse().unwrap(), to.parse().unwrap());
            let is_listed = |url: &Url| url.host_str() == Some("inside.test");
            assert_eq!(may_lead(&from, &to, may_roam, is_listed), followed, "{from} to {to}");
        }
    }
}
