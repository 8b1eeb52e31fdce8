//! Signing a person in to a remote server: discovery, registration, PKCE and refresh.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialStore,
    InMemoryCredentialStore, OAuthClientConfig, OAuthHttpClient, OAuthHttpClientFuture,
    OAuthHttpRequest, StoredCredentials, WWWAuthenticateParams,
};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::features::mcp::log::Logger;
use crate::net::egress::{Bounds, Guarded};
use crate::store::secrets::{Redactor, Secret};

const BOUNDS: Bounds = Bounds { time: Duration::from_secs(30), bytes: 1 << 20 };

/// A server, and the way to the addresses that it names.
#[derive(Clone)]
pub struct Resource {
    pub url: Url,
    pub egress: Guarded,
    pub log: Logger,
}

/// How Bulkhead makes itself known to an authorization server.
pub struct ClientIdentity {
    pub redirect: Url,
    /// The id and secret that an admin registered.
    pub registered: Option<(String, Option<Secret>)>,
    /// Where Bulkhead describes itself, if that is an HTTPS address.
    pub document: Option<Url>,
}

/// What a sign-in leaves. Its only way out is as a `Secret`.
pub struct OAuthTokens(Stored);

#[derive(Serialize, Deserialize)]
struct Stored {
    client_secret: Option<String>,
    redirect: String,
    credentials: StoredCredentials,
}

/// A sign-in that waits for the person to come back.
pub struct Pending {
    pub url: Url,
    flow: Flow,
    client: OAuthClientConfig,
}

struct Flow {
    manager: AuthorizationManager,
    metadata: AuthorizationMetadata,
    store: InMemoryCredentialStore,
}

impl Resource {
    /// `challenge` is the server's last refusal. The scopes of an `earlier` grant are kept.
    pub async fn begin(
        &self,
        applicant: ClientIdentity,
        challenge: Option<&str>,
        earlier: Option<&OAuthTokens>,
    ) -> Result<Pending> {
        let mut flow = self.discover(challenge).await?;
        let mut scopes = flow.manager.select_initial_scopes(&[]).await;
        for scope in earlier.iter().flat_map(|grant| &grant.0.credentials.granted_scopes) {
            if !scopes.contains(scope) {
                scopes.push(scope.clone());
            }
        }
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let client = flow.introduce(applicant, &scopes).await?;
        let url = flow.manager.get_authorization_url(&scopes).await.map_err(failed)?;
        // The browser is sent there, so it must never be a script.
        let mut url = Url::parse(&url).ok().filter(|url| self.is_safe(url)).ok_or_else(|| {
            Error::Upstream("The server's sign-in page is not an https:// address.".into())
        })?;
        // Google gives a refresh token only with these. Others must ignore a parameter that they
        // do not know, but would act on `prompt`.
        url.query_pairs_mut().append_pair("access_type", "offline");
        if url.host_str() == Some("accounts.google.com") {
            url.query_pairs_mut().append_pair("prompt", "consent");
        }
        Ok(Pending { url, flow, client })
    }

    /// `None` if the person has to sign in again.
    pub async fn refresh(&self, grant: &OAuthTokens) -> Result<Option<OAuthTokens>> {
        let Stored { client_secret, redirect, credentials } = &grant.0;
        let mut flow = self.discover(None).await?;
        let mut client = OAuthClientConfig::new(&credentials.client_id, redirect);
        client.client_secret.clone_from(client_secret);
        flow.manager.configure_client(client.clone()).map_err(failed)?;
        flow.store.save(credentials.clone()).await.map_err(failed)?;
        // This sends nothing if the server now names another issuer.
        match flow.manager.refresh_token().await {
            Ok(_) => flow.grant(client).await.map(Some),
            Err(AuthError::AuthorizationRequired) => Ok(None),
            Err(error @ AuthError::TokenRefreshRejected(_)) => {
                self.log.note(&redacted(&error, &grant.secrets()).to_string());
                Ok(None)
            }
            Err(error) => Err(redacted(&error, &grant.secrets())),
        }
    }

    async fn discover(&self, challenge: Option<&str>) -> Result<Flow> {
        let http = Arc::new(self.clone());
        let manager = AuthorizationManager::new_with_oauth_http_client(self.url.clone(), http);
        let mut manager = manager.await.map_err(failed)?;
        let found = manager.resolve_metadata_from_challenge(challenge).await.map_err(failed)?;
        // PKCE is used whether or not it is advertised: Entra and Cognito have it and do not say so.
        let store = InMemoryCredentialStore::new();
        manager.set_metadata(found.metadata.clone());
        manager.set_credential_store(store.clone());
        Ok(Flow { manager, metadata: found.metadata, store })
    }

    /// Plain HTTP is for hosts that an admin named.
    fn is_safe(&self, url: &Url) -> bool {
        url.scheme() == "https" || Target::of(url).is_ok_and(|target| self.egress.lists(&target))
    }

    async fn send(
        &self,
        request: axum::http::Request<Bytes>,
    ) -> Result<axum::http::Response<Bytes>> {
        let url = Url::parse(&request.uri().to_string()).map_err(failed)?;
        let target = Target::of(&url)?;
        if self.is_safe(&url) {
            match self.egress.send(request, BOUNDS).await {
                Err(Error::Forbidden(_)) => {}
                sent => return sent,
            }
        }
        self.log.refused(&target.to_string());
        Err(Error::Forbidden(format!(
            "{target} is private or lacks HTTPS. An admin can grant it on the server's page"
        )))
    }
}

impl OAuthHttpClient for Resource {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async { Ok(self.send(request.request.map(Bytes::from)).await?.map(Vec::from)) })
    }
}

impl Flow {
    async fn introduce(
        &mut self,
        us: ClientIdentity,
        scopes: &[&str],
    ) -> Result<OAuthClientConfig> {
        let redirect = us.redirect.as_str();
        let takes_documents =
            self.metadata.additional_fields.get("client_id_metadata_document_supported");
        let document = us.document.filter(|_| takes_documents.is_some_and(|takes| *takes == true));
        // Registering comes before the document, which cannot be fetched from behind a firewall.
        let (id, secret) = match (us.registered, &self.metadata.registration_endpoint, document) {
            (Some(registered), ..) => registered,
            (None, Some(_), _) => {
                let kind = if us.redirect.scheme() == "https" { "web" } else { "native" };
                let blank = OAuthClientConfig::new("", redirect).with_application_type(kind);
                self.manager.configure_client(blank).map_err(failed)?;
                let registered = self.manager.register_client("Bulkhead", redirect, scopes).await;
                return registered.map_err(failed);
            }
            (None, None, Some(document)) => (document.into(), None),
            (None, None, None) => {
                return Err(Error::Upstream(format!(
                    "This server does not register applications by itself. An admin must register \
                     one with the redirect address {redirect} and enter its client id."
                )));
            }
        };
        let mut client = OAuthClientConfig::new(id, redirect);
        client.client_secret = secret.map(|secret| secret.expose().to_owned());
        self.manager.configure_client(client.clone()).map_err(failed)?;
        Ok(client)
    }

    async fn grant(&self, client: OAuthClientConfig) -> Result<OAuthTokens> {
        let credentials = self.store.load().await.map_err(failed)?.ok_or(Error::Internal)?;
        let OAuthClientConfig { client_secret, redirect_uri: redirect, .. } = client;
        Ok(OAuthTokens(Stored { client_secret, redirect, credentials }))
    }
}

impl Pending {
    pub fn has_state(&self, state: &str) -> bool {
        self.url.query_pairs().any(|(name, value)| name == "state" && value == state)
    }

    pub async fn finish(
        self,
        code: &Secret,
        state: &str,
        issuer: Option<&str>,
    ) -> Result<OAuthTokens> {
        let manager = &self.flow.manager;
        if let Err(error) =
            manager.exchange_code_for_token_with_issuer(code.expose(), state, issuer).await
        {
            let secret = self.client.client_secret.map(Secret::new);
            return Err(redacted(&error, secret.as_slice()));
        }
        self.flow.grant(self.client).await
    }
}

impl OAuthTokens {
    pub fn from_secret(secret: &Secret) -> Result<Self> {
        // The parser's message could quote a token.
        let stored = serde_json::from_str(secret.expose());
        stored.map(Self).map_err(|_| Error::internal("a stored sign-in is malformed"))
    }

    pub fn to_secret(&self) -> Result<Secret> {
        Ok(Secret::new(serde_json::to_string(&self.0)?))
    }

    pub fn access_token(&self) -> Option<Secret> {
        self.token("access_token")
    }

    pub fn secrets(&self) -> Vec<Secret> {
        let client = self.0.client_secret.clone().map(Secret::new);
        [self.access_token(), self.token("refresh_token"), client].into_iter().flatten().collect()
    }

    fn token(&self, name: &str) -> Option<Secret> {
        let response = serde_json::to_value(&self.0.credentials.token_response).ok()?;
        response[name].as_str().map(|token| Secret::new(token.to_owned()))
    }
}

/// The `error_description` in a `WWW-Authenticate` header.
pub fn described_refusal(challenge: &str) -> Option<String> {
    let anywhere = Url::parse("https://server.invalid").ok()?;
    WWWAuthenticateParams::parse(challenge, &anywhere).error_description
}

fn failed(cause: impl Into<anyhow::Error>) -> Error {
    let cause = format!("{:#}", cause.into());
    Error::Upstream(format!("Signing in failed: {}", crate::base::text::clip(&cause, 1000)))
}

fn redacted(error: &AuthError, given: &[Secret]) -> Error {
    failed(anyhow::Error::msg(Redactor::new(given).error(&error.to_string())))
}
