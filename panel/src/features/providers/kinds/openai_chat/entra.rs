//! An application in Microsoft Entra ID, which Azure takes in place of a key.

use serde::Deserialize;
use url::Url;

use crate::base::error::{Error, Result};
use crate::features::providers::address::Address;
use crate::features::providers::form::check_credential_length;
use crate::features::providers::kinds::wire::segment;
use crate::features::providers::tokens::{TokenRequest, TokenSource};
use crate::store::secrets::Secret;

const AUTHORITY: &str = "https://login.microsoftonline.com";
const US_AUTHORITY: &str = "https://login.microsoftonline.us";

/// As `az ad sp create-for-rbac` prints it, with or without `--json-auth`.
#[derive(Deserialize)]
pub struct Application {
    #[serde(alias = "tenant", alias = "tenantId")]
    tenant_id: String,
    #[serde(alias = "appId", alias = "clientId")]
    client_id: String,
    #[serde(alias = "password", alias = "clientSecret")]
    client_secret: Secret,
    #[serde(default, alias = "activeDirectoryEndpointUrl")]
    authority: String,
}

impl Application {
    /// `None` for an ordinary key.
    pub fn parse(key: Option<&Secret>, address: &Address) -> Result<Option<Self>> {
        let json = key.map_or("", Secret::expose).trim_start_matches('\u{feff}').trim();
        if !json.starts_with('{') {
            return Ok(None);
        }
        check_credential_length("Entra credential", json)?;
        let mut application: Self = serde_json::from_str(json).map_err(|_| {
            Error::invalid("An Entra credential is JSON with tenant_id, client_id and client_secret. Paste all of it as the API key.")
        })?;
        let usual = if address.host().ends_with(".azure.us") { US_AUTHORITY } else { AUTHORITY };
        let authority = application.authority.trim_end_matches('/');
        // The text may come from anyone, so it cannot choose whom the panel calls.
        if ![usual, ""].contains(&authority)
            && !Url::parse(authority).is_ok_and(|url| address.has_host_of(&url))
        {
            return Err(Error::invalid(
                "The Entra credential's authority is neither Microsoft's nor on the base URL's host. Remove it.",
            ));
        }
        application.authority = if authority.is_empty() { usual } else { authority }.to_owned();
        Ok(Some(application))
    }
}

impl TokenSource for Application {
    fn identity(&self) -> Vec<u8> {
        let names = format!("{} {} {}", self.authority, self.tenant_id, self.client_id);
        [self.client_secret.digest(), names.into_bytes()].concat()
    }

    fn token_request(&self) -> Result<TokenRequest> {
        let cloud = if self.authority == US_AUTHORITY { "us" } else { "com" };
        Ok(TokenRequest {
            url: format!("{}/{}/oauth2/v2.0/token", self.authority, segment(&self.tenant_id)),
            fields: vec![
                ("grant_type", "client_credentials".into()),
                ("client_id", self.client_id.clone()),
                ("scope", format!("https://cognitiveservices.azure.{cloud}/.default")),
            ],
            proof: ("client_secret", self.client_secret.clone()),
            if_refused: "The Entra application could not sign in. An admin should check its ids, and whether its secret has expired.",
        })
    }
}
