//! The panel's way out to the network.
//!
//! An address that an admin configured is trusted. One that a model or a third party chose goes
//! through [`Guarded`], whose every connection is made by one function, `connect`.

mod address;
mod dial;
pub mod headers;
mod http;
mod proxy;
mod resolver;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use reqwest::{Client, redirect};
use rustls_platform_verifier::Verifier;
use serde::Deserialize;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

pub use self::address::stays_inside;
pub use self::http::{Bounds, Exchange, Fetched, read_body};
use self::proxy::Proxy;
pub use self::resolver::{Resolver, SystemResolver};
use crate::base::target::Target;
use crate::base::text::TextFile;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS_WITHIN_ORIGIN: usize = 3;
const USER_AGENT: &str = concat!("Bulkhead/", env!("CARGO_PKG_VERSION"));

/// The `[outbound]` table of the operator's file.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Outbound {
    pub proxy: Option<String>,
    /// Names, domains and ranges that are reached without the proxy.
    pub no_proxy: Vec<String>,
    /// Hand names to the proxy unchecked, where only the proxy can look them up.
    pub proxy_resolves: bool,
    /// PEM certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Egress {
    configured: Client,
    within_origin: Client,
    tls: TlsConnector,
    proxy: Option<Arc<Proxy>>,
    resolver: Arc<dyn Resolver>,
    own_certificates: Bytes,
}

/// Reaches public addresses, and the private hosts that an admin listed.
#[derive(Clone)]
pub struct Guarded {
    egress: Egress,
    private_hosts: Vec<Target>,
}

impl Egress {
    pub fn open(outbound: &Outbound, resolver: Arc<dyn Resolver>) -> anyhow::Result<Self> {
        let proxy = Proxy::of(outbound)?;
        let own_roots =
            outbound.ca_file.as_deref().map(certificates).transpose()?.unwrap_or_default();
        let own_certificates = own_roots.iter().map(as_pem).collect::<String>().into();
        let tls = tls_config(own_roots)?;
        let mut with_http2 = tls.clone();
        with_http2.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let client = |redirects| {
            let mut builder = Client::builder()
                .user_agent(USER_AGENT)
                .connect_timeout(CONNECT_TIMEOUT)
                .redirect(redirects)
                .tls_backend_preconfigured(with_http2.clone())
                .no_proxy();
            if let Some(proxy) = &proxy {
                builder = builder.proxy(proxy.for_configured.clone());
            }
            builder.build().context("cannot set up HTTPS")
        };
        Ok(Self {
            configured: client(redirect::Policy::none())?,
            within_origin: client(redirect::Policy::custom(follow_within_origin))?,
            tls: Arc::new(tls).into(),
            proxy: proxy.map(Arc::new),
            resolver,
            own_certificates,
        })
    }

    /// The operator's `ca_file`, for sandboxes to trust too. A key in that file is left out.
    pub fn own_certificates(&self) -> Bytes {
        self.own_certificates.clone()
    }

    /// For addresses that an admin configured, which may be private.
    /// It follows no redirect, so a credential reaches that address only.
    pub fn configured(&self) -> &Client {
        &self.configured
    }

    /// The same, but it follows a redirect that keeps the scheme, host and port.
    pub fn configured_origin(&self) -> &Client {
        &self.within_origin
    }

    /// For addresses that a model or a third party chose.
    pub fn guarded(&self, private_hosts: Vec<Target>) -> Guarded {
        Guarded { egress: self.clone(), private_hosts }
    }
}

fn follow_within_origin(attempt: redirect::Attempt) -> redirect::Action {
    let (earlier, origin) = (attempt.previous(), attempt.url().origin());
    if earlier.len() <= MAX_REDIRECTS_WITHIN_ORIGIN
        && earlier.iter().all(|url| url.origin() == origin)
    {
        return attempt.follow();
    }
    attempt
        .error("it redirects to another site, or in a circle. An admin can enter its final address")
}

fn tls_config(own_roots: Vec<CertificateDer<'static>>) -> anyhow::Result<ClientConfig> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = Verifier::new_with_extra_roots(own_roots, provider.clone())
        .context("cannot set up HTTPS; check that the ca-certificates package is installed")?;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    // Despite the name, this is the verifier that reqwest itself installs.
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(builder.with_no_client_auth())
}

pub fn as_pem(certificate: &CertificateDer<'_>) -> String {
    let lines: String =
        certificate.chunks(48).map(|it| BASE64_STANDARD.encode(it) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}

fn certificates(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let name = file.display();
    let bytes = std::fs::read(file)
        .with_context(|| format!("cannot read ca_file {name}; the panel's account needs to"))?;
    let text = TextFile::decode(&bytes).map(|file| file.content).unwrap_or_default();
    let found = CertificateDer::pem_slice_iter(text.as_bytes())
        .collect::<Result<Vec<_>, _>>()
        .with_context(|| format!("ca_file {name} is damaged"))?;
    ensure!(
        !found.is_empty(),
        "ca_file {name} holds no PEM certificate; convert a binary one with `openssl x509 -inform der`"
    );
    Ok(found)
}
