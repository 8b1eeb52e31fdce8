//! The trip to the provider and back. Its state travels sealed in a cookie, which ties it to one
//! browser and leaves strangers nothing to fill up.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::IntoParams;

use super::config::Sso;
use super::identity;
use super::provider::{self, CodeExchange};
use crate::base::clock::{MINUTE_MS, now_ms};
use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::features::accounts::sign_in::{self, NewLogin};
use crate::features::accounts::throttle::Attempt;
use crate::features::accounts::{Accounts, User, Visitor};
use crate::store::secrets::Secret;

pub const FLOW_LIFETIME_MS: i64 = 15 * MINUTE_MS;
const PLACE: &str = "sso flow";

#[derive(Serialize, Deserialize)]
struct Flow {
    issuer: String,
    state: String,
    nonce: String,
    verifier: String,
    redirect_uri: String,
    /// The user who is connecting their account, rather than logging in.
    connect: Option<String>,
    expires_at: i64,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Callback {
    #[param(value_type = Option<String>)]
    code: Option<Secret>,
    state: Option<String>,
    error: Option<String>,
}

impl Accounts {
    /// Returns where to send the browser, and the cookie that it must bring back.
    pub async fn start_sso(
        &self,
        redirect_uri: String,
        connect: Option<String>,
    ) -> Result<(Url, String)> {
        let Sso { options, endpoints, .. } = self.db.read(Sso::load).await?;
        let [state, nonce, verifier] = [(); 3].map(|()| Secret::random().expose().to_owned());
        let challenge = URL_SAFE_NO_PAD.encode(sha256(&verifier));
        let query = [
            ("response_type", "code"),
            ("client_id", &options.client_id),
            ("scope", &options.scopes),
            ("redirect_uri", &redirect_uri),
            ("state", &state),
            ("nonce", &nonce),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let url = Url::parse_with_params(&endpoints.authorization_endpoint, query);
        let (issuer, expires_at) = (endpoints.issuer, now_ms() + FLOW_LIFETIME_MS);
        let flow = Flow { issuer, state, nonce, verifier, redirect_uri, connect, expires_at };
        let sealed = self.vault.seal(PLACE, &Secret::new(serde_json::to_string(&flow)?))?;
        Ok((url.map_err(Error::internal)?, URL_SAFE_NO_PAD.encode(sealed)))
    }

    /// `caller` is who is logged in in this browser, if anyone.
    pub async fn finish_sso(
        &self,
        visitor: Visitor,
        caller: Option<User>,
        cookie: Option<Secret>,
        callback: Callback,
    ) -> Result<NewLogin> {
        let sso = self.db.read(Sso::load).await?;
        let open = |cookie: Secret| {
            let text =
                self.vault.unseal(PLACE, &URL_SAFE_NO_PAD.decode(cookie.expose()).ok()?).ok()?;
            serde_json::from_str::<Flow>(text.expose()).ok()
        };
        let flow = cookie
            .and_then(open)
            .filter(|flow| flow.expires_at > now_ms() && flow.issuer == sso.endpoints.issuer)
            .filter(|flow| Some(&flow.state) == callback.state.as_ref())
            .filter(|flow| flow.connect.is_none() || flow.connect == caller.map(|user| user.id))
            .ok_or_else(|| {
                Error::invalid(
                    "This sign-on took too long or began in another browser. Start again.",
                )
            })?;

        let from = visitor.clone();
        let attempt = self.db.write(move |db| Attempt::at(db, &from, "sso")).await?;
        let outcome = self.redeem(visitor.clone(), sso, flow, callback).await;
        let cause = outcome.as_ref().err().map(Error::to_string);
        let settled = self.db.write(move |db| match cause {
            Some(cause) => sign_in::record_failure(db, &visitor, None, &cause),
            None => attempt.refund(db),
        });
        settled.await.and(outcome)
    }

    async fn redeem(
        &self,
        visitor: Visitor,
        sso: Sso,
        flow: Flow,
        callback: Callback,
    ) -> Result<NewLogin> {
        let code = callback.code.ok_or_else(|| {
            Error::Forbidden(format!(
                "The sign-on provider did not let you in ({:.40}). Try again, or ask an admin.",
                callback.error.as_deref().unwrap_or("no reason given")
            ))
        })?;
        let Flow { verifier, redirect_uri, nonce, .. } = &flow;
        let grant = CodeExchange { code: &code, verifier, redirect_uri, nonce };
        let secret = sso.open_secret(&self.vault)?;
        let claims = provider::claims(self.egress.configured(), &sso, secret, grant).await?;
        let admitted = self.db.write(move |db| {
            let user = identity::account_for(db, &visitor, &sso.options, &claims, flow.connect)?;
            sign_in::admit(db, user, &visitor, "sso")
        });
        admitted.await
    }
}
