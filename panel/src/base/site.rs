//! The address at which browsers reach the site.

use url::Url;

/// The site's whole address, for a path to follow.
pub fn base_url(url: &Url) -> &str {
    url.as_str().trim_end_matches('/')
}

/// The sub-path of the site at `url`, such as `/chat`; empty if there is none.
pub fn base_path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}
