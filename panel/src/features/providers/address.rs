//! A provider's base URL, however it was pasted.

use url::Url;

use crate::base::error::{Error, Result};
use crate::base::fields::checked_line;

const MAX_URL_CHARS: usize = 2000;
const OPERATIONS: [&str; 4] = ["/chat/completions", "/responses", "/messages", "/models"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(Url);

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let mut url = Url::parse(&checked_line("base URL", text, MAX_URL_CHARS)?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                Error::invalid(
                    "The base URL must be a full address that starts with https:// or http://, \
                     such as http://localhost:11434/v1.",
                )
            })?;
        let names_a_key = |name: &str| ["key", "token", "secret"].iter().any(|w| name.contains(w));
        if !url.username().is_empty()
            || url.password().is_some()
            || url.query_pairs().any(|(name, _)| names_a_key(&name.to_lowercase()))
        {
            return Err(Error::invalid(
                "The base URL is not kept secret, so it cannot hold a credential. \
                 Move that to the API key or to a header.",
            ));
        }
        let path = url.path().trim_end_matches('/');
        let path = OPERATIONS.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path);
        let path = path.to_owned();
        url.set_path(&path);
        url.set_fragment(None);
        Ok(Self(url))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub fn has_host_of(&self, url: &Url) -> bool {
        url.scheme() == self.0.scheme() && url.host_str() == Some(self.host())
    }

    pub fn path(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    /// The paths under which the API may be, likeliest first: people leave the version out.
    pub fn roots(&self, version: &str) -> Vec<String> {
        let path = self.path();
        let is_version = |segment: &str| matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..]);
        if path.split('/').any(is_version) || path.contains("/deployments/") {
            return vec![path.to_owned()];
        }
        vec![format!("{path}{version}"), path.to_owned()]
    }

    /// Keeps the origin and the query, such as Azure's `api-version`.
    pub fn with_path(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(path);
        url
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::providers::{Kind, form};

    #[test]
    fn well_known_addresses_lead_to_their_api() {
        for (pasted, expected) in [
            ("https://openrouter.ai/api/", "https://openrouter.ai/api/v1/x"),
            ("https://example.com/api/paas/v4", "https://example.com/api/paas/v4/x"),
            ("https://r.openai.azure.com", "https://r.openai.azure.com/openai/v1/x"),
            (
                "https://r.openai.azure.com/openai/deployments/d/chat/completions?api-version=1",
                "https://r.openai.azure.com/openai/deployments/d/x?api-version=1",
            ),
        ] {
            let access =
                form::new_access(Kind::OpenaiChat, pasted, None, Default::default()).unwrap();
            let root = &access.kind.adapter().connection(&access).unwrap().roots[0];
            let address = &access.address;
            assert_eq!(address.with_path(&format!("{root}/x")).as_str(), expected);
        }
    }

    #[test]
    fn partial_addresses_and_credentials_are_refused() {
        for text in ["localhost:11434", "file:///x", "https://a:b@h/v1", "https://h/v1?API_KEY=k"] {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }
}
