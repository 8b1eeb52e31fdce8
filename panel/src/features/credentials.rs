//! Tokens that people and admins store for commands, and for package indexes. They never come out.

use reqwest::header::{AUTHORIZATION, HeaderName};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::fields::check_length;
use crate::base::random;
use crate::base::target::Target;
use crate::net::egress::headers::{check_settable, check_value};
use crate::net::gateway::credentials::{MIN_SECRET_BYTES, check_path};
use crate::store::credentials::{Recipe, StoredCredential};
use crate::store::secrets::{Secret, Vault};
use crate::store::settings::Settings;

const MAX_EACH: usize = 100;
const MAX_VALUE_CHARS: usize = 8192;
/// Every answer of a host is searched for all of its tokens.
const MAX_HOST_BYTES: usize = 12_000;
const MAX_PATH_CHARS: usize = 300;
const GITHUB: &str = "github.com";
const GITLAB: &str = "gitlab.com";

/// One with the same hosts, path and header is replaced.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCredential {
    /// `header` sends `value` as it is. With the others, `value` is the token alone.
    #[serde(default)]
    recipe: Recipe,
    /// `host`, `host:port` or an address. The GitHub and GitLab recipes need none.
    #[serde(default)]
    host: String,
    /// Send it only at this path and below.
    #[serde(default)]
    path: String,
    /// For the recipe `header`. The default is `Authorization`.
    #[serde(default)]
    header: String,
    value: Secret,
    /// For admins: it is a package index's, and no command can use it.
    #[serde(default)]
    for_packages: bool,
}

#[derive(Serialize, ToSchema)]
pub struct CredentialList {
    pub items: Vec<StoredCredential>,
    /// In a person's list: those that an admin stored for everyone.
    pub of_site: Vec<StoredCredential>,
    /// The hosts that commands may reach. A credential for any other is not used.
    #[schema(value_type = Vec<String>)]
    pub granted: Vec<Target>,
}

/// One person's, or with `None` the site's.
pub fn list(db: &Connection, user_id: Option<&str>) -> Result<CredentialList> {
    let mut of_site = StoredCredential::owned_by(db, None)?;
    of_site.retain(|it| user_id.is_some() && !it.for_packages);
    let granted = Settings::load(db)?.commands.network_hosts;
    Ok(CredentialList { items: StoredCredential::owned_by(db, user_id)?, of_site, granted })
}

impl NewCredential {
    /// Returns its id.
    pub fn store(self, db: &Connection, vault: &Vault, user_id: Option<&str>) -> Result<String> {
        if self.for_packages && user_id.is_some() {
            return Err(Error::Forbidden(
                "Only an admin can store the token of a package index.".into(),
            ));
        }
        let ((hosts, path), secret) = (self.place()?, checked_secret(&self.value, self.recipe)?);
        let header = match (self.recipe, self.header.trim().trim_end_matches(':')) {
            (Recipe::Header, name) if !name.is_empty() => checked_header(name)?,
            _ => AUTHORIZATION,
        };
        let new = StoredCredential {
            id: random::id(),
            user_id: user_id.map(str::to_owned),
            recipe: self.recipe,
            hosts,
            path,
            header: header.to_string(),
            for_packages: self.for_packages,
            created_at: now_ms(),
            sealed: Vec::new(),
        };
        let use_of = |it: &StoredCredential| {
            (it.hosts.clone(), it.path.clone(), it.header.clone(), it.for_packages)
        };
        let (same, others): (Vec<_>, Vec<_>) = StoredCredential::owned_by(db, user_id)?
            .into_iter()
            .partition(|it| use_of(it) == use_of(&new));
        if others.len() >= MAX_EACH {
            return Err(Error::Invalid(format!(
                "At most {MAX_EACH} credentials can be stored. Remove one."
            )));
        }
        let beside =
            others.iter().filter(|it| it.hosts.iter().any(|host| new.hosts.contains(host)));
        if beside.map(|it| it.sealed.len()).sum::<usize>() + secret.expose().len() > MAX_HOST_BYTES
        {
            return Err(Error::Invalid(format!(
                "The tokens for one host can have {MAX_HOST_BYTES} characters together. Remove one."
            )));
        }
        same.iter().try_for_each(|old| StoredCredential::remove(db, user_id, &old.id))?;
        let id = new.id.clone();
        new.insert(db, vault, &secret).map(|()| id)
    }

    fn place(&self) -> Result<(Vec<Target>, String)> {
        let typed = match (self.host.trim(), self.recipe) {
            ("", Recipe::Github) => GITHUB,
            ("", Recipe::Gitlab) => GITLAB,
            (typed, _) => typed,
        };
        let scheme = if typed.contains("://") { "" } else { "https://" };
        let url = url::Url::parse(&format!("{scheme}{typed}"))
            .ok()
            .filter(|it| !it.authority().contains('@'));
        let host =
            url.as_ref().and_then(|it| Target::of(it).ok()).filter(|it| !it.host().contains('*'));
        let (Some(url), Some(host)) = (url, host) else {
            return Err(Error::invalid("Give the host without a password, as in api.example.com."));
        };
        let path = Some(self.path.trim()).filter(|it| !it.is_empty()).unwrap_or(url.path());
        let path = format!("/{}", path.trim_matches('/').trim_end_matches(".git"));
        check_length("path", &path, MAX_PATH_CHARS)?;
        if check_path(&path).is_err() || !path.is_ascii() || path.contains([' ', '?', '#', '*']) {
            return Err(Error::invalid(
                "Give the path as it is in an address, as in /team/project.",
            ));
        }
        let mut hosts = vec![host.clone()];
        if self.recipe == Recipe::Github && host.host() == GITHUB {
            hosts.push(Target::new(&format!("api.{GITHUB}"), host.port())?);
        }
        Ok((hosts, path.trim_end_matches('/').into()))
    }
}

pub fn checked_header(name: &str) -> Result<HeaderName> {
    let name = HeaderName::try_from(name)
        .map_err(|_| Error::invalid("Give the header's name alone, as in Authorization."))?;
    check_settable(name.as_str()).map(|()| name)
}

fn checked_secret(value: &Secret, recipe: Recipe) -> Result<Secret> {
    let text = value.expose().trim();
    let token = text.strip_prefix("Bearer ").filter(|_| recipe != Recipe::Header).unwrap_or(text);
    let secret = Secret::new(token.trim().into());
    check_length("token", secret.expose(), MAX_VALUE_CHARS)?;
    check_value("token", &secret)?;
    check_maskable(&secret).map(|()| secret)
}

pub fn check_maskable(secret: &Secret) -> Result<()> {
    if secret.expose().split(' ').all(|word| word.len() < MIN_SECRET_BYTES) {
        return Err(Error::Invalid(format!(
            "A token needs {MIN_SECRET_BYTES} characters or more, or it could not be kept out of answers."
        )));
    }
    Ok(())
}
