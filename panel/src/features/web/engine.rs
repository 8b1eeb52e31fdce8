//! The site's search engine, as an admin set it up.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::WebAddress;
use crate::base::error::{Error, Result};
use crate::store::db::{Queries, stored_as_text};
use crate::store::secrets::{Secret, Vault};

const MAX_KEY_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SearchEngineKind)]
pub enum Kind {
    Searxng,
    Brave,
    Tavily,
}
stored_as_text!(Kind);

/// All that is ever shown of it.
#[derive(Serialize, ToSchema)]
pub struct SearchEngine {
    pub kind: Kind,
    pub base_url: String,
    pub has_key: bool,
    #[serde(skip)]
    sealed_key: Option<Vec<u8>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchEngineForm {
    pub kind: Kind,
    /// Needed for SearXNG. The others have a default.
    pub base_url: Option<String>,
    /// Left out, the stored key stays. A new address needs it again, or "" for none.
    pub api_key: Option<Secret>,
}

impl Kind {
    /// What follows the base URL.
    fn path(self) -> &'static str {
        match self {
            Self::Searxng | Self::Tavily => "/search",
            Self::Brave => "/res/v1/web/search",
        }
    }

    fn default_url(self) -> Option<&'static str> {
        match self {
            Self::Searxng => None,
            Self::Brave => Some("https://api.search.brave.com"),
            Self::Tavily => Some("https://api.tavily.com"),
        }
    }
}

impl SearchEngine {
    pub fn load(db: &Connection) -> Result<Option<Self>> {
        db.first("SELECT kind, base_url, api_key FROM search_engine", [], |row| {
            let (kind, base_url, sealed_key): (_, _, Option<_>) = row.try_into()?;
            Ok(Self { kind, base_url, has_key: sealed_key.is_some(), sealed_key })
        })
    }

    /// What `form` would make of the stored engine. Nothing is saved.
    pub fn from_form(db: &Connection, vault: &Vault, form: SearchEngineForm) -> Result<Self> {
        let (kind, base_url) = (form.kind, base_url(form.kind, form.base_url.as_deref())?);
        let mut engine = Self { kind, base_url, has_key: false, sealed_key: None };
        engine.sealed_key = match form.api_key.as_ref().map(|key| key.expose().trim()) {
            None => match Self::load(db)?.filter(|stored| stored.kind == kind && stored.has_key) {
                Some(stored) if stored.place() != engine.place() => {
                    return Err(Error::invalid(
                        "Enter the API key again, or an empty one to go without. A stored key is never sent to a new engine or address.",
                    ));
                }
                stored => stored.and_then(|stored| stored.sealed_key),
            },
            Some("") => None,
            Some(key)
                if key.len() <= MAX_KEY_BYTES && key.bytes().all(|c| c.is_ascii_graphic()) =>
            {
                Some(vault.seal(&engine.place(), &Secret::new(key.to_owned()))?)
            }
            Some(_) => return Err(Error::invalid("That is not an API key. Copy it again, alone.")),
        };
        engine.has_key = engine.sealed_key.is_some();
        if !engine.has_key && kind != Kind::Searxng {
            return Err(Error::invalid(
                "Enter the API key. A stored key is never sent to a new engine or address.",
            ));
        }
        Ok(engine)
    }

    pub fn save(&self, db: &Connection) -> Result<()> {
        let sql = "REPLACE INTO search_engine (only, kind, base_url, api_key) VALUES (1, ?, ?, ?)";
        db.run(sql, params![self.kind, self.base_url, self.sealed_key]).map(drop)
    }

    pub fn remove(db: &Connection) -> Result<()> {
        db.run("DELETE FROM search_engine", []).map(drop)
    }

    pub(super) fn endpoint(&self) -> String {
        format!("{}{}", self.base_url, self.kind.path())
    }

    pub(super) fn key(&self, vault: &Vault) -> Result<Option<Secret>> {
        self.sealed_key.as_ref().map(|sealed| vault.unseal(&self.place(), sealed)).transpose()
    }

    /// A key opens only for the engine and address that it was entered for.
    fn place(&self) -> String {
        format!("search engine {:?} {}", self.kind, self.base_url)
    }
}

/// Takes the site's address or that of one search on it.
fn base_url(kind: Kind, typed: Option<&str>) -> Result<String> {
    let typed = typed.map(str::trim).filter(|typed| !typed.is_empty()).or(kind.default_url());
    let mut url: Url = WebAddress::parse(typed.unwrap_or_default())
        .map_err(|_| {
            Error::invalid(
                "Give the engine's full address without a password, as in http://localhost:8080.",
            )
        })?
        .url()
        .clone();
    url.set_query(None);
    let whole = url.as_str().trim_end_matches('/');
    let has_path = url.path().trim_end_matches('/').ends_with(kind.path());
    Ok(whole.strip_suffix(kind.path()).filter(|_| has_path).unwrap_or(whole).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_works_however_it_was_pasted() {
        for typed in ["http://search", " http://search/\n", "http://search/search?q=<query>"] {
            assert_eq!(base_url(Kind::Searxng, Some(typed)).unwrap(), "http://search");
        }
        assert_eq!(base_url(Kind::Tavily, Some("")).unwrap(), "https://api.tavily.com");
        assert!(base_url(Kind::Searxng, None).is_err());
    }
}
