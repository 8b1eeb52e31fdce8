//! The panel's configuration file. What an admin can change in the browser is in the database instead.

use std::fs;
use std::io::ErrorKind;
use std::net::{IpAddr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::base::site::base_path;
use crate::features::previews::{Layout, is_localhost};
use crate::net::egress::Outbound;

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// `host:port`.
    pub listen: String,
    /// The only folder that the panel can write.
    pub state_dir: PathBuf,
    pub execd_socket: PathBuf,
    /// Where browsers reach the panel, when a proxy stands in front of it.
    #[serde(deserialize_with = "web_address")]
    pub public_url: Option<Url>,
    /// Previews are served from the names beneath it.
    #[serde(deserialize_with = "domain")]
    pub preview_domain: Option<String>,
    /// Proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpAddr>,
    /// `host:port` at which metrics are served without a login.
    pub metrics_listen: Option<String>,
    pub outbound: Outbound,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:3000".into(),
            state_dir: "/var/lib/bulkhead/panel".into(),
            execd_socket: "/run/bulkhead/exec.sock".into(),
            public_url: None,
            preview_domain: None,
            trusted_proxies: Vec::new(),
            metrics_listen: None,
            outbound: Outbound::default(),
        }
    }
}

impl Config {
    /// The settings in `file`, or the defaults without one.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let Some(file) = file else { return Ok(Self::default()) };
        let text =
            fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        Self::parse(&text).with_context(|| format!("{} is not valid", file.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text)?;
        if let Some(domain) = &config.preview_domain {
            check_preview_domain(domain, config.public_url.as_ref())?;
        }
        Ok(config)
    }

    pub fn preview_layout(&self) -> Layout {
        let base = self.public_url.as_ref().map_or("", base_path).to_owned();
        Layout { domain: self.preview_domain.clone(), base }
    }

    pub fn bind(&self) -> Result<TcpListener> {
        TcpListener::bind(&self.listen).map_err(|error| {
            let fix = match error.kind() {
                ErrorKind::AddrInUse => {
                    "Stop the program that is using it, or choose another port with --listen"
                }
                ErrorKind::PermissionDenied => "Choose a port above 1023 with --listen",
                _ => "Give an address of this machine and a port, as in --listen 127.0.0.1:3000",
            };
            anyhow!("cannot listen on {}: {error}. {fix}.", self.listen)
        })
    }

    pub fn bind_metrics(&self) -> Result<Option<TcpListener>> {
        let bind = |address| {
            TcpListener::bind(address)
                .with_context(|| format!("cannot listen on {address}; change metrics_listen"))
        };
        self.metrics_listen.as_deref().map(bind).transpose()
    }
}

/// The path goes into routes, cookies and the page as it is, so it holds nothing to escape.
fn has_plain_path(url: &Url) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    base_path(url).split('/').skip(1).all(|name| !name.is_empty() && name.bytes().all(plain))
}

fn web_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    Url::parse(&String::deserialize(deserializer)?)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .filter(|url| url.username().is_empty() && url.password().is_none())
        .filter(|url| url.query().is_none() && url.fragment().is_none())
        .filter(has_plain_path)
        .map(Some)
        .ok_or_else(|| {
            D::Error::custom(
                "expected an address like https://chat.example.com or https://example.com/chat, \
                 with only letters, digits and -._~ in its path",
            )
        })
}

fn domain<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let text = String::deserialize(deserializer)?.to_ascii_lowercase();
    let name = text.trim_start_matches("*.").trim_matches('.');
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-".contains(&byte);
    if !name.contains('.') || !name.bytes().all(plain) {
        return Err(D::Error::custom(
            "expected a domain like example-previews.net, with no scheme or port",
        ));
    }
    Ok(Some(name.to_owned()))
}

/// Only a browser knows where a site ends, so previews also refuse what it calls the same site.
fn check_preview_domain(domain: &str, public_url: Option<&Url>) -> Result<()> {
    let panel = public_url.filter(|url| url.scheme() == "https" || is_localhost(domain));
    let panel =
        panel.and_then(Url::host_str).context("preview_domain needs an https public_url")?;
    let shared = panel.rsplit('.').zip(domain.rsplit('.')).take_while(|(a, b)| a == b);
    let shared: Vec<_> = shared.map(|(label, _)| label).collect();
    // Such as `com` or `co.uk`.
    let is_a_registry = match shared[..] {
        [] | [_] => true,
        [country, kind] => country.len() == 2 && kind.len() <= 3,
        _ => false,
    };
    let is_nested = shared.len() == panel.split('.').count().min(domain.split('.').count());
    ensure!(
        is_a_registry && !is_nested,
        "preview_domain must not share a domain with {panel}, or a previewed page could set the \
         panel's cookies. Use a domain of its own, such as example-previews.net"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_file_shows_the_real_defaults() {
        let example = include_str!("../../../deploy/panel.toml");
        assert_eq!(toml::from_str::<Config>(example).unwrap(), Config::default());

        let settings = example.lines().filter(|line| !line.starts_with("# "));
        let uncommented = settings.map(|line| line.trim_start_matches('#')).collect::<Vec<_>>();
        let config = Config::parse(&uncommented.join("\n")).unwrap();
        assert!(config.public_url.is_some() && config.metrics_listen.is_some());
        assert!(config.outbound.proxy.is_some() && config.outbound.ca_file.is_some());
        let outbound = Outbound { proxy: None, ca_file: None, ..config.outbound.clone() };
        assert_eq!(
            Config {
                public_url: None,
                preview_domain: None,
                metrics_listen: None,
                outbound,
                ..config
            },
            Config::default()
        );
    }

    #[test]
    fn a_file_saved_on_windows_loads() {
        let config: Config = toml::from_str("\u{feff}listen = \"[::1]:80\"\r\n").unwrap();
        assert_eq!(config.listen, "[::1]:80");
    }

    #[test]
    fn the_preview_domain_must_be_another_site() {
        let parse = |panel, domain| {
            Config::parse(&format!("public_url = '{panel}'\npreview_domain = '{domain}'"))
        };
        let config = parse("https://chat.example.co.uk", "*.Pages.co.uk").unwrap();
        assert_eq!(config.preview_domain.unwrap(), "pages.co.uk");
        for (panel, domain, cause) in [
            ("https://chat.example.com", "pages.example.com", "share a domain"),
            ("https://abc.de", "pages.abc.de", "share a domain"),
            ("https://chat.example.co.uk", "example.co.uk", "share a domain"),
            ("http://chat.example.com", "pages.test", "https public_url"),
            ("https://chat.example.com", "https://pages.test", "no scheme"),
        ] {
            let error = parse(panel, domain).unwrap_err().to_string();
            assert!(error.contains(cause), "{domain}: {error}");
        }
    }

    #[test]
    fn a_misspelt_key_is_named() {
        let error = toml::from_str::<Config>("lisen = \"127.0.0.1:1\"").unwrap_err();
        assert!(error.to_string().contains("unknown field `lisen`"), "{error}");
    }

    #[test]
    fn the_public_url_must_be_a_plain_web_address() {
        for url in [
            "chat.example.com",
            "localhost:3000",
            "https://a:b@example.com",
            "http://a/?b",
            "http://a/b;c",
            "http://a//b",
            "http://a/{b}",
        ] {
            let error = toml::from_str::<Config>(&format!("public_url = \"{url}\"")).unwrap_err();
            assert!(error.to_string().contains("https://chat.example.com"), "{url}: {error}");
        }
    }
}
