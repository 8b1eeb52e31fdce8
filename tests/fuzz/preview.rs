//! The first line is a request's target, and the rest are headers, which go both ways. Whatever they
//! say, no cookie of the panel's reaches a previewed server, and no redirect leaves the preview.
#![no_main]
#![allow(dead_code, reason = "these files are private to the panel, so they are included whole")]

#[path = "../../panel/src/http/preview"]
mod preview {
    pub mod headers;
    pub mod passing;
}

use axum::http::{HeaderMap, HeaderName, Uri, header};
use bulkhead::features::previews::{Address, Layout, Place};
use bulkhead::{base, features, store};
use preview::{headers, passing};
use url::Url;

const PORT: u16 = 8000;

fn is_ours(cookie: &str) -> bool {
    ["bulkhead_", headers::KEY_COOKIE].iter().any(|name| cookie.trim().starts_with(name))
}

fn check(address: &Address, target: &str, given: &HeaderMap) {
    let asked = passing::for_server(given, address, PORT);
    assert_eq!(asked[header::HOST], format!("localhost:{PORT}"));
    assert!(address.is_own_site() || !asked.contains_key(header::AUTHORIZATION));
    let cookies = headers::text(&asked, "cookie");
    assert!(cookies.is_none_or(|line| address.is_own_site() && !line.split(';').any(is_ours)));

    let Ok(answer) = passing::for_browser(given, address, PORT, target) else { return };
    if let Some(to) = headers::text(&answer, "location") {
        let as_read = Url::parse(to).unwrap();
        assert!(as_read.as_str().starts_with(&format!("{}/", address.root)), "{to}");
    }
    for cookie in answer.get_all(header::SET_COOKIE) {
        let cookie = cookie.to_str().unwrap();
        let mut attributes = cookie.split(';').skip(1).map(|it| it.trim().to_ascii_lowercase());
        assert!(!is_ours(cookie) && !attributes.any(|it| it.starts_with("domain")), "{cookie}");
    }
}

libfuzzer_sys::fuzz_target!(|request: &str| {
    let mut lines = request.lines();
    let Some(Ok(uri)) = lines.next().map(str::parse::<Uri>) else { return };
    let header = |line: &str| {
        let (name, value) = line.split_once(": ")?;
        Some((HeaderName::try_from(name).ok()?, value.try_into().ok()?))
    };
    let given: HeaderMap = lines.filter_map(header).collect();

    let layout = Layout { domain: Some("pages.test".into()), base: "/chat".into() };
    let whole = uri.path_and_query().map_or("/", |target| target.as_str());
    let host = headers::text(&given, "host").unwrap_or_default();
    let Some((place, target)) = layout.place_of(host, whole) else { return };
    assert!(whole.ends_with(target));
    let root = match place {
        Place::Host(_) => "https://n.pages.test",
        Place::Path(_) => "https://chat.test/chat/previews/n",
    };
    let address =
        Address { place, panel: "https://chat.test".into(), root: root.into(), key: None };
    check(&address, target, &given);
});
