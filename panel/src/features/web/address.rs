//! An address that `web_fetch` could be given.

use std::fmt;

use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::{Position, Url};

use crate::base::error::{Error, Result};
use crate::base::target::Target;

const MAX_BYTES: usize = 4096;
/// Of one message or page. Later ones are treated like any unknown address.
pub const MAX_LINKS: usize = 5000;

/// Two are equal exactly if fetching them sends the same bytes, so the fragment is not kept.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct WebAddress(Url);

impl WebAddress {
    pub fn parse(text: &str) -> Result<Self> {
        Self::new(Url::parse(text).map_err(|_| {
            Error::invalid("Give a full address that starts with https:// or http://")
        })?)
    }

    pub fn new(mut url: Url) -> Result<Self> {
        Target::of(&url)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::invalid("An address with a name or password in it is not fetched."));
        }
        if url.as_str().len() > MAX_BYTES {
            return Err(Error::Invalid(format!("An address can have at most {MAX_BYTES} bytes.")));
        }
        url.set_fragment(None);
        Ok(Self(url))
    }

    /// Those that are written out in plain text.
    pub fn all_in(text: &str) -> Vec<Self> {
        // Far quicker than looking for links, which can only be there with this.
        if !text.contains("://") {
            return Vec::new();
        }
        // Chinese may continue an address or follow it without a space, so both readings count.
        let read = |international| {
            let mut finder = LinkFinder::new();
            finder.kinds(&[LinkKind::Url]).url_can_be_iri(international);
            let pieces = text.split(|c| "，。、；：！？（）【】《》「」“”‘’".contains(c));
            let links = pieces.flat_map(|piece| finder.links(piece));
            links.filter_map(|link| Self::parse(link.as_str()).ok()).take(MAX_LINKS).collect()
        };
        let mut found: Vec<Self> = read(true);
        if !text.is_ascii() {
            found.extend(read(false));
        }
        found
    }

    /// Also without its scheme, in another case or as part of a longer word.
    pub fn is_written_in(&self, text: &str) -> bool {
        let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().to_lowercase();
        let bare = self.0[Position::BeforeHost..].trim_end_matches('/');
        plain(text).contains(&plain(bare)) || Self::all_in(text).contains(self)
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// With its port, unless that is the usual one.
    pub fn host(&self) -> &str {
        self.0.authority()
    }
}

impl TryFrom<String> for WebAddress {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl fmt::Display for WebAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_found_as_people_write_them() {
        for (text, meant) in [
            ("See https://a.test/x.", "https://a.test/x"),
            ("(https://a.test/Rust_(language))", "https://a.test/Rust_(language)"),
            ("[this](https://a.test/x?y=1&z=2), please", "https://a.test/x?y=1&z=2"),
            ("<HTTPS://A.test:443>", "https://a.test/"),
            ("`https://a.test/x#part`", "https://a.test/x"),
            ("请看https://a.test/x然后总结", "https://a.test/x"),
            ("请看https://a.test/中文，然后总结", "https://a.test/%E4%B8%AD%E6%96%87"),
        ] {
            let found = WebAddress::all_in(text);
            assert!(found.contains(&WebAddress::parse(meant).unwrap()), "{text}: {found:?}");
        }
    }

    #[test]
    fn an_address_is_recognised_in_the_query_that_it_was_made_from() {
        let address = WebAddress::parse("https://pay.a.test/中/").unwrap();
        for query in ["PAY.a.test/中", "site:pay.a.test/%E4%B8%AD", "see http://pay.a.test/中/"] {
            assert!(address.is_written_in(query), "{query}");
        }
        assert!(!address.is_written_in("pay site:pay.a.test"));
    }

    #[test]
    fn only_plain_web_addresses_are_taken() {
        let long = format!("https://a.test/{}", "x".repeat(MAX_BYTES));
        for text in ["a.test", "file:///notes", "ftp://a.test", "https://bank.test@a.test", &long] {
            assert!(WebAddress::parse(text).is_err(), "{text}");
        }
    }
}
