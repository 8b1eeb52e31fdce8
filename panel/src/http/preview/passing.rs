//! The headers that may pass between a browser and a previewed server.

use axum::http::{HeaderMap, header};
use url::Url;

use super::headers::{FRAMED_COOKIE, KEY_COOKIE, text};
use crate::base::error::{Error, Result};
use crate::features::previews::Address;

// In these lists, a final dash stands for every name that starts so.

/// Under a path, a request has passed the panel's own proxy, which may have added credentials.
const PLAIN_REQUEST: &str = "accept accept-language content- range if- last-event-id user-agent \
    origin sec-websocket- hx- x-requested-with";
/// On a site of its own, all but these are the page's.
const NOT_THE_PAGES: &str = "host connection keep-alive upgrade te trailer transfer-encoding \
    expect accept-encoding cookie proxy- forwarded via x-forwarded- x-real-ip x-request-id cf-";
/// Many others make a browser call out: `Link`, `Refresh`, `NEL`, a policy with `report-uri`.
const PLAIN_RESPONSE: &str = "content-type content-length content-encoding content-range \
    content-language content-disposition accept-ranges etag last-modified allow retry-after \
    sec-websocket- hx- x-";
/// Of the `x-` family, these are orders to a browser or to the operator's proxy.
const ORDERS: &str = "x-accel- x-sendfile x-sendfile2 x-lighttpd- x-litespeed- x-reproxy- \
    x-frame-options x-xss-protection x-content-security-policy x-webkit-csp x-moz-";

/// Servers for development refuse any name but `localhost`, so that is where the browser seems to be.
pub fn for_server(from_browser: &HeaderMap, address: &Address, port: u16) -> HeaderMap {
    let mut headers = keep(from_browser, |name| match address.is_own_site() {
        true => !is_in(NOT_THE_PAGES, name),
        false => is_in(PLAIN_REQUEST, name),
    });
    let local = format!("http://localhost:{port}");
    let page = text(from_browser, "referer").and_then(|page| page.strip_prefix(&address.root));
    let lines = from_browser.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let cookies = lines.flat_map(|line| line.split(';')).map(str::trim);
    let cookies: Vec<_> = cookies.filter(|it| address.is_own_site() && !is_ours(it)).collect();
    for (name, value) in [
        (header::HOST, Some(format!("localhost:{port}"))),
        (header::REFERER, page.map(|page| format!("{local}{page}"))),
        (header::ORIGIN, from_browser.contains_key(header::ORIGIN).then_some(local)),
        (header::COOKIE, (!cookies.is_empty()).then(|| cookies.join("; "))),
    ] {
        headers.remove(&name);
        headers.extend(value.and_then(|value| Some((name, value.try_into().ok()?))));
    }
    headers
}

/// `target` is what the server was asked for.
pub fn for_browser(
    from_server: &HeaderMap,
    address: &Address,
    port: u16,
    target: &str,
) -> Result<HeaderMap> {
    let mut headers = keep(from_server, |name| is_in(PLAIN_RESPONSE, name) && !is_in(ORDERS, name));
    if let Some(to) = from_server.get(header::LOCATION) {
        let to = location(&String::from_utf8_lossy(to.as_bytes()), address, port, target)?;
        headers.insert(header::LOCATION, to.try_into().map_err(Error::internal)?);
    }
    for line in from_server.get_all(header::SET_COOKIE).iter().filter(|_| address.is_own_site()) {
        let cookie = line.to_str().ok().and_then(framed_cookie);
        if let Some(cookie) = cookie.and_then(|cookie| cookie.try_into().ok()) {
            headers.append(header::SET_COOKIE, cookie);
        }
    }
    Ok(headers)
}

/// Always within the preview.
fn location(to: &str, address: &Address, port: u16, target: &str) -> Result<String> {
    let asked = Url::parse(&format!("http://localhost:{port}{target}"));
    let is_local = |url: &Url| {
        matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "0.0.0.0" | "[::1]"))
            && url.scheme() == "http"
            && url.port_or_known_default() == Some(port)
    };
    match asked.and_then(|asked| asked.join(to)).ok().filter(is_local) {
        Some(url) => Ok(format!("{}{}", address.root, &url[url::Position::BeforePath..])),
        None => Err(Error::Upstream(format!(
            "The server redirected to {to:.200}, but a preview can load only its own addresses."
        ))),
    }
}

/// For this preview's host alone.
fn framed_cookie(line: &str) -> Option<String> {
    let mut parts = line.split(';').map(str::trim);
    let pair = parts.next().filter(|pair| !is_ours(pair))?;
    let kept = parts.filter(|attribute| {
        let name = attribute.split('=').next().unwrap_or_default().trim().to_ascii_lowercase();
        is_in("path expires max-age httponly", &name)
    });
    Some([pair].into_iter().chain(kept).chain([FRAMED_COOKIE]).collect::<Vec<_>>().join("; "))
}

fn is_ours(cookie: &str) -> bool {
    cookie.starts_with("bulkhead_") || cookie.starts_with(KEY_COOKIE)
}

fn keep(headers: &HeaderMap, passes: impl Fn(&str) -> bool) -> HeaderMap {
    let passing = headers.iter().filter(|(name, _)| passes(name.as_str()));
    passing.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| name == entry || (entry.ends_with('-') && name.starts_with(entry)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::features::previews::Place;

    fn under_path() -> Address {
        let (panel, root) = ("https://chat.test".into(), "https://chat.test/previews/n".into());
        Address { place: Place::Path("n".into()), panel, root, key: None }
    }

    #[test]
    fn a_redirect_to_the_server_itself_leads_into_the_preview() {
        let followed = |to| location(to, &under_path(), 8000, "/a/b?c").ok();
        for to in ["/a/d?e#f", "d?e#f", "http://127.0.0.1:8000/a/d?e#f", "/../../a/d?e#f"] {
            assert_eq!(followed(to).unwrap(), "https://chat.test/previews/n/a/d?e#f");
        }
        for to in ["//far.test/", "/\\far.test", "http://localhost:8001/", "javascript:1"] {
            assert_eq!(followed(to), None, "{to}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_redirect_leaves_the_preview(to in r"(/|\\|\.|%2e|%2f|a|@|:|\t|http:|localhost:1){0,9}") {
            if let Ok(to) = location(&to, &under_path(), 1, "/a") {
                let as_read = Url::parse(&to).unwrap();
                prop_assert!(as_read.as_str().starts_with("https://chat.test/previews/n/"));
            }
        }
    }
}
