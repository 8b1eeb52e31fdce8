//! Where a preview lives: on a site of its own if one can be had, or else without an origin.

use url::{Host, Url};

use crate::store::secrets::Secret;

/// Follows the panel's own path.
const PATH: &str = "/previews/";
const LOCALHOST: &str = "localhost";

/// What a request names. A preview answers at its own place only, so one that is meant for a site
/// of its own can never be shown on the panel's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Host(String),
    Path(String),
}

pub struct Address {
    pub place: Place,
    /// The origin of the panel, which alone may frame it.
    pub panel: String,
    /// Every address of the preview is this, followed by a path.
    pub root: String,
    /// Name servers and networks see a name under `preview_domain`, so it takes this as well.
    pub key: Option<Secret>,
}

/// The operator's settings.
pub struct Layout {
    pub domain: Option<String>,
    /// The panel's sub-path, such as `/chat`, or nothing.
    pub base: String,
}

impl Layout {
    /// `None` if the browser reaches the panel by an address that has no such site to offer.
    pub(super) fn own_site(&self, panel: &Url, name: &str, key: Secret) -> Option<Address> {
        let (host, key) = match &self.domain {
            Some(domain) if !is_loopback(panel) || is_localhost(domain) => {
                (format!("{name}.{domain}"), Some(key))
            }
            _ if is_loopback(panel) => (format!("{name}.{LOCALHOST}"), None),
            _ => return None,
        };
        let port = panel.port().map(|port| format!(":{port}")).unwrap_or_default();
        let root = format!("{}://{host}{port}", panel.scheme());
        Some(Address { place: Place::Host(host), panel: origin(panel), root, key })
    }

    pub(super) fn under_path(&self, panel: &Url, name: &str) -> Address {
        let (panel, place) = (origin(panel), Place::Path(name.into()));
        Address { root: format!("{panel}{}{PATH}{name}", self.base), place, panel, key: None }
    }

    /// The preview that a request is for, and its target within it. `None` if it is for the panel.
    pub fn place_of<'a>(&self, host: &str, target: &'a str) -> Option<(Place, &'a str)> {
        let host = host.split(':').next()?.trim_end_matches('.').to_ascii_lowercase();
        let is_ours = host.split_once('.').is_some_and(|(name, domain)| {
            self.domain.as_deref() == Some(domain) || (domain == LOCALHOST && is_name(name))
        });
        if is_ours {
            return Some((Place::Host(host), target));
        }
        let rest = target.strip_prefix(&self.base)?.strip_prefix(PATH)?;
        let (name, target) = rest.split_at(rest.find('/')?);
        Some((Place::Path(name.into()), target))
    }
}

impl Address {
    /// Otherwise its origin is opaque.
    pub fn is_own_site(&self) -> bool {
        matches!(self.place, Place::Host(_))
    }
}

pub(super) fn name_from(digest: &[u8]) -> String {
    hex::encode(&digest[..16])
}

/// The panel itself may be at an address such as `chat.localhost`.
fn is_name(label: &str) -> bool {
    label.len() == 32 && label.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => is_localhost(name),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn is_localhost(name: &str) -> bool {
    name.rsplit('.').next() == Some(LOCALHOST)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "0123456789abcdef0123456789abcdef";

    fn layout(domain: Option<&str>) -> Layout {
        Layout { domain: domain.map(Into::into), base: "/chat".into() }
    }

    #[test]
    fn a_preview_gets_a_site_of_its_own_on_loopback_or_under_the_domain() {
        let root = |domain, panel: &str| {
            let address = layout(domain).own_site(&panel.parse().unwrap(), "n", Secret::random());
            address.map(|address| (address.root, address.key.is_some()))
        };
        let local = Some(("http://n.localhost:3000".into(), false));
        for panel in ["http://127.0.0.1:3000", "http://localhost:3000", "http://[::1]:3000"] {
            assert_eq!(root(None, panel), local);
            assert_eq!(root(Some("pages.test"), panel), local);
        }
        assert_eq!(root(None, "https://chat.test"), None);
        assert_eq!(root(None, "http://192.0.2.1:3000"), None);
        let keyed = Some(("https://n.pages.test".into(), true));
        assert_eq!(root(Some("pages.test"), "https://chat.test"), keyed);
    }

    #[test]
    fn a_request_to_a_previews_host_is_never_the_panels() {
        let layout = layout(Some("pages.test"));
        let host = |name: &str| Some((Place::Host(name.into()), "/chat/api/v1/me"));
        let place = |host: &str| layout.place_of(host, "/chat/api/v1/me");
        assert_eq!(place("Any.Pages.test.:443"), host("any.pages.test"));
        assert_eq!(place(&format!("{NAME}.localhost:3000")), host(&format!("{NAME}.localhost")));
        for panel in ["chat.localhost:3000", "localhost", "[::1]:3000", "chat.test", ""] {
            assert_eq!(place(panel), None);
        }
        let under_path = layout.place_of("chat.test", "/chat/previews/n/a/b?c");
        assert_eq!(under_path, Some((Place::Path("n".into()), "/a/b?c")));
    }
}
