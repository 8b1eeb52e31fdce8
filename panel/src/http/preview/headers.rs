//! The headers that keep a preview in.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};

use crate::features::previews::Address;
use crate::store::secrets::Secret;

/// The prefix keeps another preview under the same domain from setting it.
pub const KEY_COOKIE: &str = "__Host-bulkhead_preview";
/// A frame on another site gets a cookie only with these.
pub const FRAMED_COOKIE: &str = "SameSite=None; Secure; Partitioned";

/// For a refusal.
pub const INERT: [(HeaderName, &str); 3] = [
    (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// No windows, no downloads, and no navigating any frame but its own.
pub fn sandbox(address: &Address) -> String {
    let origin = if address.is_own_site() { " allow-same-origin" } else { "" };
    format!("allow-scripts allow-forms allow-modals allow-pointer-lock{origin}")
}

/// Goes on every response, since any of them may be shown as a page or run as a worker.
pub fn contain(headers: &mut HeaderMap, address: &Address) {
    let Address { root, panel, .. } = address;
    let (sandbox, socket) = (sandbox(address), root.replacen("http", "ws", 1));
    let policy = format!(
        "sandbox {sandbox}; default-src {root}/ {socket}/ data: blob: 'unsafe-inline' 'unsafe-eval'; \
         form-action {root}/; base-uri {root}/; frame-ancestors {panel} 'self'"
    );
    // The address is plain ASCII. Were it not, the page would be left with nothing.
    let policy = HeaderValue::try_from(policy).unwrap_or(HeaderValue::from_static(INERT[0].1));
    headers.insert(header::CONTENT_SECURITY_POLICY, policy);
    let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
    // Stops what the policy cannot: WebRTC, and hints to connect. Redirects are checked as they pass.
    set("connection-allowlist", "(response-origin);redirects=allow");
    set("x-dns-prefetch-control", "off");
    set("x-content-type-options", "nosniff");
    set("referrer-policy", "same-origin");
    set("cache-control", "no-store");
    set("x-accel-buffering", "no");
    if !address.is_own_site() {
        set("access-control-allow-origin", "*");
        set("access-control-allow-methods", "*");
        set("access-control-allow-headers", "*");
        set("access-control-expose-headers", "*");
    }
}

pub fn key_cookie(key: &Secret) -> String {
    format!("{KEY_COOKIE}={}; Path=/; HttpOnly; {FRAMED_COOKIE}", key.expose())
}
