//! The company proxy: which connections use it, and tunnelling through it.

use std::env;
use std::io;

use anyhow::{Context, ensure};
use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::net::TcpStream;
use tower_service::Service;

use super::{Outbound, Target};

/// A proxy is the way to the outside; these are inside.
const NEVER_PROXIED: &str =
    "localhost,127.0.0.0/8,::1,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,fc00::/7";

pub(super) struct Proxy {
    pub for_configured: reqwest::Proxy,
    pub resolves: bool,
    matcher: Matcher,
}

impl Outbound {
    /// Fills in from the usual variables what the file leaves out.
    pub fn or_environment(self) -> Self {
        self.or_variables(|name| env::var(name).ok())
    }

    pub(super) fn or_variables(mut self, look_up: impl Fn(&str) -> Option<String>) -> Self {
        let filled = |name: &str| look_up(name).filter(|value| !value.is_empty());
        let variable = |name: &str| filled(name).or_else(|| filled(&name.to_lowercase()));
        if self.proxy.is_none() {
            self.proxy = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"].into_iter().find_map(variable);
            self.no_proxy.extend(variable("NO_PROXY"));
        }
        self
    }
}

impl Proxy {
    pub fn of(outbound: &Outbound) -> anyhow::Result<Option<Self>> {
        // The address may hold a password, so no message repeats it.
        const EXPECTED: &str = "the proxy (in panel.toml, or HTTPS_PROXY, HTTP_PROXY or ALL_PROXY \
            in either case) must be an address like http://proxy.example.com:3128";
        let Some(address) = outbound.proxy.as_deref().map(str::trim) else { return Ok(None) };
        ensure!(address.starts_with("http://") || !address.contains("://"), EXPECTED);
        let direct = format!("{NEVER_PROXIED},{}", outbound.no_proxy.join(","));
        let matcher = Matcher::builder().all(address).no(&direct).build_strict();
        let for_configured = reqwest::Proxy::all(address).ok().context(EXPECTED)?;
        Ok(Some(Self {
            for_configured: for_configured.no_proxy(reqwest::NoProxy::from_string(&direct)),
            resolves: outbound.proxy_resolves,
            matcher: matcher.context(EXPECTED)?,
        }))
    }

    pub fn intercept(&self, target: &Target) -> Option<Intercept> {
        self.matcher.intercept(&uri(&target.to_string()).ok()?)
    }
}

pub(super) async fn tunnel(proxy: &Intercept, host_and_port: &str) -> io::Result<TcpStream> {
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    let stream = tunnel.call(uri(host_and_port)?).await;
    Ok(stream.map_err(|error| io::Error::other(format!("the proxy's {error}")))?.into_inner())
}

fn uri(host_and_port: &str) -> io::Result<Uri> {
    format!("https://{host_and_port}").parse().map_err(io::Error::other)
}
