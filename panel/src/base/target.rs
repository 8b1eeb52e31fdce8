//! A host and a port, in one spelling.

use std::fmt;
use std::net::Ipv6Addr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::base::error::{Error, Result};

/// Case, international names and the many ways to write an IP address are settled on the way in,
/// so equal targets are the same place and a disguised address is judged as an address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Target {
    host: Host,
    port: u16,
}

impl Target {
    pub fn new(host: &str, port: u16) -> Result<Self> {
        let parsed = host.parse::<Ipv6Addr>().map(Host::Ipv6).or_else(|_| Host::parse(host));
        match parsed {
            Ok(host) if port != 0 && !host.to_string().contains('*') => Ok(Self { host, port }),
            _ => Err(Error::Invalid(format!("{host:?} with port {port} is not a valid host."))),
        }
    }

    /// An IPv6 address comes without brackets.
    pub fn host(&self) -> String {
        self.host.to_string().replace(['[', ']'], "")
    }

    pub fn parsed_host(&self) -> &Host {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Whether it is an address, or a name that nobody outside can register and point elsewhere.
    pub fn is_local_by_name(&self) -> bool {
        const RESERVED: [&str; 7] =
            [".localhost", ".internal", ".local", ".home.arpa", ".lan", ".corp", ".test"];
        match &self.host {
            Host::Domain(name) => {
                !name.contains('.') || RESERVED.iter().any(|it| name.ends_with(it))
            }
            Host::Ipv4(_) | Host::Ipv6(_) => true,
        }
    }

    /// Where a web address leads.
    pub fn of(url: &Url) -> Result<Self> {
        match (url.scheme(), url.host(), url.port_or_known_default()) {
            ("http" | "https", Some(host), Some(port)) => Ok(Self { host: host.to_owned(), port }),
            _ => Err(Error::invalid("Only http:// and https:// addresses can be fetched.")),
        }
    }
}

/// Takes `host:port`, or the address of a site as copied from a browser.
impl TryFrom<String> for Target {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let text = text.trim();
        let target = if text.contains("://") {
            let site = Url::parse(text).ok().filter(|url| url.path() == "/");
            // Through `new`, or a wildcard would be stored in a form that cannot be read back.
            site.and_then(|url| Self::new(url.host_str()?, Self::of(&url).ok()?.port).ok())
        } else {
            text.rsplit_once(':').and_then(|(host, port)| Self::new(host, port.parse().ok()?).ok())
        };
        target.ok_or_else(|| {
            Error::Invalid(format!("{text:?} is not a host and a port, like wiki.example.com:443"))
        })
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_place_is_one_target() {
        for (typed, meant) in [
            (" Wiki.Example.com:443\n", "wiki.example.com:443"),
            ("https://wiki.example.com/", "wiki.example.com:443"),
            ("0x7f.1:80", "127.0.0.1:80"),
            ("2130706433:80", "127.0.0.1:80"),
            ("[0:0::1]:8080", "[::1]:8080"),
            ("http://[0:0::1]", "[::1]:80"),
            ("bücher.example:80", "xn--bcher-kva.example:80"),
        ] {
            assert_eq!(Target::try_from(typed.to_owned()).unwrap().to_string(), meant);
        }
    }

    #[test]
    fn only_a_name_that_outsiders_cannot_hold_is_local() {
        let is_local = |host| Target::new(host, 1).unwrap().is_local_by_name();
        assert!(["db", "localhost", "db.internal", "10.0.0.5", "::1"].into_iter().all(is_local));
        assert!(!["example.com", "internal.example.com", "example."].into_iter().any(is_local));
    }

    #[test]
    fn anything_else_is_refused_with_an_example() {
        let as_addresses = ["http://a/only", "https://*.corp", "http://wiki:0"];
        let others = ["", "wiki", "wiki:0", "*.corp:80", "10.0.0.0/8", "a b:1"];
        for typed in others.into_iter().chain(as_addresses) {
            let error = Target::try_from(typed.to_owned()).unwrap_err();
            assert!(error.to_string().contains("wiki.example.com:443"), "{typed}");
        }
    }
}
