//! A person's OAuth sign-in at a remote server: beginning it, finishing it and keeping it fresh.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use utoipa::ToSchema;

use super::client::oauth::{ClientIdentity, OAuthTokens, Pending, Resource};
use super::credentials::{CLIENT_SECRET, SIGN_IN, SecretSet};
use super::launch::Launch;
use super::log::Logger;
use super::session::SessionOwner;
use super::{Connection, Key, Mcp, Server};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::base::text;
use crate::store::secrets::{Redactor, Secret};

const SIGN_IN_LIFETIME: Duration = Duration::from_secs(15 * 60);
const MAX_REFUSAL_CHARS: usize = 1000;
/// A page of the web app, which passes the answer on with the person's login.
const RETURN_PATH: &str = "/settings/connections";
const DOCUMENT_PATH: &str = "/api/v1/mcp-client";

/// The query with which the browser came back.
#[derive(Deserialize, ToSchema)]
#[schema(as = McpSignInAnswer)]
pub struct SignInAnswer {
    state: String,
    /// Absent if the sign-in was refused.
    code: Option<Secret>,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

#[derive(Default)]
pub struct SignIn {
    /// The server's last refusal, which names the scopes that it wants.
    challenge: Option<String>,
    pending: Option<(Pending, Launch, Instant)>,
}

impl Mcp {
    /// Returns where to send the browser. `site` is where it reaches the panel.
    pub async fn begin_sign_in(&self, server: Server, user: &str, site: &Url) -> Result<Url> {
        let (owner, credentials) = self.load_owner(Key::new(&server, user)).await?;
        let (id, vault) = (server.id, self.vault.clone());
        let secret = self
            .db
            .read(move |db| SecretSet { server: &id, user: None }.get(db, &vault, CLIENT_SECRET));
        let client_id = Some(owner.server.settings.client_id.trim()).filter(|id| !id.is_empty());
        let applicant = ClientIdentity {
            redirect: within(site, RETURN_PATH),
            registered: client_id.map(str::to_owned).zip(Some(secret.await?)),
            document: (site.scheme() == "https").then(|| within(site, DOCUMENT_PATH)),
        };
        let challenge = self.sign_ins.lock().get(&owner.key).and_then(|it| it.challenge.clone());
        let resource = self.resource(&owner)?;
        let pending = resource.begin(applicant, challenge.as_deref(), credentials.grant.as_ref());
        let pending = pending.await.map_err(|error| {
            Error::Upstream(credentials.redactor(&owner.launch).error(&error.to_string()))
        })?;
        let url = pending.url.clone();
        self.sign_ins.lock().entry(owner.key).or_default().pending =
            Some((pending, owner.launch, Instant::now()));
        Ok(url)
    }

    /// Only the person who began a sign-in can finish it, and only once.
    pub async fn finish_sign_in(
        self: &Arc<Self>,
        user: &str,
        answer: SignInAnswer,
    ) -> Result<Connection> {
        let stale = || Error::invalid("This sign-in has expired or is not yours. Start it again.");
        let found = self.sign_ins.lock().iter_mut().find_map(|(key, sign_in)| {
            let is_meant = |(pending, _, began): &mut (Pending, Launch, Instant)| {
                key.user == user
                    && pending.has_state(&answer.state)
                    && began.elapsed() < SIGN_IN_LIFETIME
            };
            sign_in.pending.take_if(is_meant).map(|pending| (key.clone(), pending))
        });
        let (key, (pending, launch, _)) = found.ok_or_else(stale)?;
        let Some(code) = &answer.code else {
            let said: Vec<_> =
                [answer.error, answer.error_description].into_iter().flatten().collect();
            let said = text::one_line(&said.join(": "), MAX_REFUSAL_CHARS);
            return Err(Error::Upstream(match said.is_empty() {
                true => "The sign-in was not completed. Start it again.".into(),
                false => format!("The sign-in was refused ({said})."),
            }));
        };
        let grant = pending.finish(code, &answer.state, answer.iss.as_deref()).await?;
        let (secret, vault) = (grant.to_secret()?, self.vault.clone());
        let saved = self.db.write(move |db| {
            let (server, _) = Server::find_usable(db, &key.user, &key.server)?;
            if super::sealing::whole(db, &vault, &server)? != launch {
                return Err(stale());
            }
            server.amend(db, |server| server.signs_in = true)?;
            key.secret_set().put(db, &vault, SIGN_IN, &secret).map(|()| key)
        });
        self.reconnect(saved.await?).await
    }

    /// `None` if the person has to sign in again.
    pub(super) async fn refresh(
        &self,
        owner: &SessionOwner,
        grant: Option<OAuthTokens>,
    ) -> Result<Option<OAuthTokens>> {
        let Some(old) = grant else { return Ok(None) };
        let (resource, key) = (self.resource(owner)?, owner.key.clone());
        let (db, vault) = (self.db.clone(), self.vault.clone());
        // In a task of its own: a refresh token may work only once, so its successor must be saved.
        let refreshed = tokio::spawn(async move {
            let new = resource.refresh(&old).await?;
            let saved = db.write(move |db| {
                let stored = key.secret_set().get(db, &vault, SIGN_IN)?;
                let token = |grant: &OAuthTokens| grant.access_token().map(|token| token.digest());
                let stored = stored.as_ref().map(OAuthTokens::from_secret).transpose()?;
                // The person has signed out, or in again, meanwhile.
                if stored.as_ref().and_then(token) != token(&old) {
                    return Ok(stored);
                }
                match &new {
                    Some(new) => key.secret_set().put(db, &vault, SIGN_IN, &new.to_secret()?)?,
                    None => key.secret_set().remove(db, SIGN_IN)?,
                }
                Ok(new)
            });
            saved.await
        });
        refreshed.await?
    }

    /// Notes that the server wants a sign-in, and says so.
    pub(super) async fn ask_to_sign_in(
        &self,
        owner: &SessionOwner,
        challenge: &str,
        detail: &str,
    ) -> Error {
        let challenge = text::head(challenge, 8192).to_owned();
        self.sign_ins.lock().entry(owner.key.clone()).or_default().challenge = Some(challenge);
        let server = owner.server.clone();
        let noted = self.db.write(move |db| server.amend(db, |server| server.signs_in = true));
        noted.await.err().unwrap_or_else(|| {
            Error::Unauthenticated(format!(
                "{} needs the user to sign in, or to sign in again and allow more{detail}. They can do so \
                 in Settings, under Connections.",
                owner.server.name
            ))
        })
    }

    /// The server itself may be private. The hosts that it names may be only by a grant.
    fn resource(&self, owner: &SessionOwner) -> Result<Resource> {
        let Launch::Remote { url } = &owner.launch else {
            return Err(Error::invalid("Only a server with a url has a sign-in."));
        };
        let url = Url::parse(url).map_err(Error::internal)?;
        let mut hosts = owner.server.settings.hosts.clone();
        hosts.push(Target::of(&url)?);
        let log = self.activity(&owner.server.id).log.clone();
        let log = Logger::new(log, &owner.username, Redactor::default());
        Ok(Resource { url, egress: self.egress.guarded(hosts), log })
    }
}

/// How Bulkhead describes itself to an authorization server that takes an address as a client id.
pub fn client_document(site: Option<&Url>) -> Value {
    let address = |path| site.map(|site| String::from(within(site, path)));
    json!({
        "client_id": address(DOCUMENT_PATH),
        "client_name": "Bulkhead",
        "redirect_uris": Vec::from_iter(address(RETURN_PATH)),
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    })
}

fn within(site: &Url, path: &str) -> Url {
    let mut url = site.clone();
    url.set_path(&format!("{}{path}", crate::base::site::base_path(site)));
    url
}
