//! The provider as an admin set it up. Its endpoints are looked up when it is saved.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::provider::{self, Endpoints};
use crate::base::error::{Error, Result};
use crate::base::fields::{check_length, checked_line};
use crate::features::accounts::Accounts;
use crate::store::db::{Json, Queries};
use crate::store::secrets::{Secret, Vault};

const MAX_FIELD_CHARS: usize = 500;
const MAX_DOMAINS: usize = 100;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SsoOptions {
    /// Shown on the login page's button.
    pub name: String,
    pub issuer: String,
    pub client_id: String,
    pub scopes: String,
    /// A claim's name, or a path such as `realm_access.roles`.
    pub groups_claim: String,
    /// If not empty, only members of this group at the provider get in.
    pub required_group: String,
    /// If not empty, this group at the provider decides who is an admin.
    pub admin_group: String,
    /// Make an account for anyone whom the provider vouches for.
    pub create_accounts: bool,
    /// If not empty, only people with a verified address at one of these domains get in.
    pub email_domains: Vec<String>,
    /// Take every address as verified. Only for a provider at which people cannot change their own.
    pub trust_emails: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SsoForm {
    pub options: SsoOptions,
    /// Left out, it stays, unless the provider's address changes. Empty for a public client.
    pub client_secret: Option<Secret>,
}

#[derive(Serialize, ToSchema)]
pub struct SsoView {
    pub enabled: bool,
    pub options: SsoOptions,
    pub has_client_secret: bool,
    /// To register with the provider.
    pub redirect_uri: String,
}

pub struct Sso {
    pub options: SsoOptions,
    pub(super) endpoints: Endpoints,
    client_secret: Option<Vec<u8>>,
}

impl Sso {
    pub fn find(db: &Connection) -> Result<Option<Self>> {
        db.first("SELECT * FROM sso", [], |row| {
            Ok(Self {
                options: row.get::<_, Json<_>>("options")?.0,
                endpoints: row.get::<_, Json<_>>("endpoints")?.0,
                client_secret: row.get("client_secret")?,
            })
        })
    }

    pub(super) fn load(db: &Connection) -> Result<Self> {
        Self::find(db)?.ok_or_else(|| {
            Error::Conflict("Single sign-on is not set up. Log in with a password.".into())
        })
    }

    pub(super) fn open_secret(&self, vault: &Vault) -> Result<Option<Secret>> {
        let open = |sealed: &Vec<u8>| vault.unseal(&place(&self.endpoints), sealed);
        self.client_secret.as_ref().map(open).transpose()
    }
}

pub fn view(db: &Connection, redirect_uri: String) -> Result<SsoView> {
    let sso = Sso::find(db)?;
    Ok(SsoView {
        enabled: sso.is_some(),
        redirect_uri,
        has_client_secret: sso.as_ref().is_some_and(|sso| sso.client_secret.is_some()),
        options: sso.map(|sso| sso.options).unwrap_or_default(),
    })
}

impl Accounts {
    pub async fn save_sso(&self, form: SsoForm, redirect_uri: String) -> Result<SsoView> {
        let mut options = form.options.checked()?;
        let endpoints = provider::discover(self.egress.configured(), &options.issuer).await?;
        options.issuer.clone_from(&endpoints.issuer);
        let vault = self.vault.clone();
        let saved = self.db.write(move |db| {
            let stored = Sso::find(db)?.filter(|stored| stored.client_secret.is_some());
            let sealed = match (form.client_secret, stored) {
                (Some(secret), _) => match secret.expose().trim() {
                    "" => None,
                    secret => Some(vault.seal(&place(&endpoints), &Secret::new(secret.into()))?),
                },
                (None, Some(stored)) if place(&stored.endpoints) != place(&endpoints) => {
                    return Err(Error::invalid(
                        "The provider's address has changed, so enter the client secret again.",
                    ));
                }
                (None, stored) => stored.and_then(|stored| stored.client_secret),
            };
            db.run(
                "REPLACE INTO sso (only, options, endpoints, client_secret) VALUES (1, ?, ?, ?)",
                params![Json(options), Json(endpoints), sealed],
            )?;
            view(db, redirect_uri)
        });
        saved.await
    }
}

/// Accounts stay connected, in case the same provider is set up again.
pub fn remove(db: &Connection) -> Result<()> {
    db.run("DELETE FROM sso", []).map(drop)
}

/// With the address in it, the secret can be sent nowhere else.
fn place(endpoints: &Endpoints) -> String {
    format!("sso client secret for {}", endpoints.token_endpoint)
}

impl SsoOptions {
    fn checked(self) -> Result<Self> {
        let required = |field, text: &str| checked_line(field, text, MAX_FIELD_CHARS);
        let optional = |field, text: &str| {
            check_length(field, text, MAX_FIELD_CHARS).map(|()| text.trim().to_owned())
        };
        if !self.scopes.split_whitespace().any(|scope| scope == "openid") {
            return Err(Error::invalid(
                "The scopes must include openid, and be separated by spaces.",
            ));
        }
        Ok(Self {
            name: required("name", &self.name)?,
            issuer: required("issuer", &self.issuer)?,
            client_id: required("client id", &self.client_id)?,
            scopes: required("scopes", &self.scopes)?,
            groups_claim: required("groups claim", &self.groups_claim)?,
            required_group: optional("required group", &self.required_group)?,
            admin_group: optional("admin group", &self.admin_group)?,
            create_accounts: self.create_accounts,
            email_domains: checked_domains(&self.email_domains)?,
            trust_emails: self.trust_emails,
        })
    }
}

fn checked_domains(given: &[String]) -> Result<Vec<String>> {
    if given.len() > MAX_DOMAINS {
        return Err(Error::Invalid(format!(
            "The list can hold {MAX_DOMAINS} mail domains. Remove some."
        )));
    }
    let domain = |text: &String| {
        let domain = text.trim().trim_start_matches('@').to_lowercase();
        let is_plain = domain.chars().all(|c| c.is_alphanumeric() || ".-".contains(c));
        if is_plain && (1..=253).contains(&domain.len()) {
            return Ok(domain);
        }
        Err(Error::Invalid(format!(
            "\"{text:.100}\" is not a mail domain. Give each one whole, as in example.com."
        )))
    };
    given.iter().map(domain).collect()
}

impl Default for SsoOptions {
    fn default() -> Self {
        Self {
            name: "SSO".into(),
            issuer: String::new(),
            client_id: String::new(),
            scopes: "openid email profile".into(),
            groups_claim: "groups".into(),
            required_group: String::new(),
            admin_group: String::new(),
            create_accounts: false,
            email_domains: Vec::new(),
            trust_emails: false,
        }
    }
}
