//! Passes a sandbox's request on with a credential that the sandbox never sees.
//!
//! The credential goes in one header, to one host, under one path. A redirect is handed back, so
//! whatever follows it is judged anew. What comes back is searched for the credential.

mod git;
mod mask;

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::TryStreamExt;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Response};
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncRead, AsyncWrite};
use url::Url;

pub use self::git::{Git, RefChange};
pub use self::mask::MIN_SECRET_BYTES;
use self::mask::Mask;
use super::{Body, Reply, streamed};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::net::egress::headers::sensitive;
use crate::net::egress::{Egress, Exchange, stays_inside};
use crate::store::credentials::{Recipe, StoredCredential};
use crate::store::secrets::{Secret, Vault};

/// These concern one connection, or could have an echo come back packed or in pieces.
const NOT_PASSED: &[&str] = &[
    "accept-encoding",
    "alt-svc",
    "connection",
    "expect",
    "if-range",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "range",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// All that git needs. Any other header could make a fetch into something else.
const OF_GIT: [&str; 6] =
    ["accept", "content-encoding", "content-length", "content-type", "git-protocol", "user-agent"];

#[derive(Clone)]
pub struct Credential {
    /// That of a stored one, which can be revoked while it is in use.
    pub id: Option<String>,
    /// It is used only where none of the person's own is.
    pub of_site: bool,
    pub host: Target,
    /// It is sent at this path and below. Empty for all.
    pub path: String,
    pub header: HeaderName,
    pub secret: Secret,
    pub form: Form,
}

/// How the secret becomes the header's value.
#[derive(Clone)]
pub enum Form {
    Whole,
    /// A bearer token, which git sends as the password of this user.
    Token {
        git_user: Option<&'static str>,
    },
    /// It takes the place of this text in what the program sent.
    InPlaceOf(String),
}

/// A request that means the same to the gateway and to the host.
pub struct Call {
    url: Url,
    request: Request<Body>,
    pub git: Option<Git>,
}

impl Credential {
    pub fn open(stored: &StoredCredential, vault: &Vault, host: &Target) -> Result<Self> {
        let form = match stored.recipe {
            Recipe::Header => Form::Whole,
            Recipe::Bearer => Form::Token { git_user: None },
            Recipe::Github => Form::Token { git_user: Some("x-access-token") },
            Recipe::Gitlab => Form::Token { git_user: Some("oauth2") },
        };
        Ok(Self {
            id: Some(stored.id.clone()),
            of_site: stored.user_id.is_none(),
            host: host.clone(),
            path: stored.path.clone(),
            header: stored.header.parse().map_err(Error::internal)?,
            secret: stored.secret(vault)?,
            form,
        })
    }

    pub fn covers(&self, call: &Call) -> bool {
        let rest = call.url.path().strip_prefix(self.path.trim_end_matches('/'));
        let rest =
            rest.map(|it| it.strip_prefix(".git").filter(|_| call.git.is_some()).unwrap_or(it));
        rest.is_some_and(|it| it.is_empty() || it.starts_with('/'))
    }

    /// `None` if the program sent no placeholder.
    pub fn value(&self, sent: Option<&str>, for_git: bool) -> Option<Secret> {
        let secret = self.secret.expose();
        let basic = |pair: String| format!("Basic {}", BASE64_STANDARD.encode(pair));
        Some(Secret::new(match &self.form {
            Form::Whole => secret.into(),
            Form::Token { git_user: Some(user) } if for_git => basic(format!("{user}:{secret}")),
            Form::Token { .. } => format!("Bearer {secret}"),
            Form::InPlaceOf(placeholder) if sent?.contains(placeholder) => {
                sent?.replacen(placeholder, secret, 1)
            }
            Form::InPlaceOf(placeholder) => {
                let pair =
                    String::from_utf8(BASE64_STANDARD.decode(sent?.strip_prefix("Basic ")?).ok()?)
                        .ok()?;
                basic(pair.contains(placeholder).then(|| pair.replacen(placeholder, secret, 1))?)
            }
        }))
    }
}

impl Call {
    pub async fn read(host: &Target, secure: bool, request: Request<Incoming>) -> Result<Self> {
        if !secure && !stays_inside(host) {
            return Err(Error::Forbidden(format!("A credential goes to {host} only over https.")));
        }
        if [Method::TRACE, Method::CONNECT].contains(request.method()) {
            return Err(Error::Forbidden("That method is not passed on with a credential.".into()));
        }
        let (scheme, uri) = (if secure { "https" } else { "http" }, request.uri());
        let mut url: Url = format!("{scheme}://{host}").parse().map_err(Error::internal)?;
        url.set_path(check_path(uri.path())?);
        url.set_query(uri.query());

        let (mut head, body) = request.into_parts();
        let mut body = body.map_err(io::Error::other).boxed_unsync();
        let git = Git::read(&url, &head, &mut body).await?;
        head.headers = passed(&head.headers, |name| git.is_none() || OF_GIT.contains(&name));
        head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        head.extensions.clear();
        Ok(Self { url, request: Request::from_parts(head, body), git })
    }

    /// `all` are the host's credentials, the most fitting first. `stream` leads to that host.
    pub async fn send(
        mut self,
        all: &[Credential],
        egress: &Egress,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> Result<Reply> {
        let mut set = HeaderMap::new();
        let has_own = all.iter().any(|it| !it.of_site && it.covers(&self));
        for credential in all.iter().filter(|it| !(it.of_site && has_own)) {
            let sent =
                self.request.headers().get(&credential.header).and_then(|it| it.to_str().ok());
            if let Some(value) =
                credential.value(sent, self.git.is_some()).filter(|_| credential.covers(&self))
            {
                set.entry(&credential.header)
                    .or_insert(sensitive(&value).map_err(Error::internal)?);
            }
        }
        self.request.headers_mut().extend(set);
        let mask = Mask::new(all.iter().map(|it| &it.secret))?;
        let Exchange { response, connection } =
            egress.send_over(stream, &self.url, self.request).await?;
        let (head, body) = response.into_parts();
        if head.headers.get_all(header::CONTENT_ENCODING).iter().any(|it| it != "identity") {
            return Err(Error::Upstream(
                "The host's answer is compressed, so it cannot be searched for the credential."
                    .into(),
            ));
        }
        // A cookie could stand in for the credential.
        let headers = mask.headers(&passed(&head.headers, |name| name != "set-cookie"));
        let chunks = body.into_data_stream().map_err(move |error| {
            let _open = &connection;
            io::Error::other(error)
        });
        let mut reply = Response::new(streamed(mask.stream(chunks)));
        (*reply.status_mut(), *reply.headers_mut()) = (head.status, headers);
        Ok(reply)
    }
}

fn passed(headers: &HeaderMap, also: impl Fn(&str) -> bool) -> HeaderMap {
    let kept = headers
        .iter()
        .filter(|(name, _)| !NOT_PASSED.contains(&name.as_str()) && also(name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Refuses each spelling that some server would read as another path.
pub fn check_path(path: &str) -> Result<&str> {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_ascii_lowercase();
    let climbs =
        |step: &str| matches!(step.split(';').next().unwrap_or(step).trim_end(), "." | "..");
    if !path.starts_with('/')
        || decoded.split('/').any(climbs)
        || decoded.contains(|it: char| it == '\\' || it.is_control())
        || ["%2e", "%2f", "%5c", "%25"].iter().any(|twice| decoded.contains(twice))
    {
        return Err(Error::Forbidden(
            "That path could be read in two ways. Write it plainly.".into(),
        ));
    }
    Ok(path)
}
