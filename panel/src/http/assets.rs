//! The web app. It is stored compressed in the binary and sent from there, so it costs no heap.

use std::io::Read;
use std::ops::Range;

use axum::Json;
use axum::body::Body;
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use flate2::bufread::GzDecoder;
use serde_json::json;

struct Asset {
    path: &'static str,
    /// Where it lies in `PACKED`.
    gzip: Range<usize>,
    hash: u64,
}

/// Sorted by path.
static ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));
static PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/assets.gz"));

/// Files here carry a hash of their content in their name.
const HASHED: &str = "/assets/";

/// No source names another origin, so nothing that a model writes can make the page call out.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data: blob:; font-src 'self' data:; connect-src 'self'; \
    frame-src 'self' blob:; worker-src 'self'; manifest-src 'self'; base-uri 'none'; \
    form-action 'self'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 8] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("vary", "accept-encoding"),
    ("x-content-type-options", "nosniff"),
    // The policy does not cover this: a browser would look up the host of every link in a reply.
    ("x-dns-prefetch-control", "off"),
    ("x-frame-options", "DENY"),
];

/// The router's fallback: a file of the app, or its page for any path that the app may route itself.
pub async fn serve(method: Method, uri: Uri, request: HeaderMap) -> Response {
    let path = uri.path();
    let is_page = !(path == "/api" || path.starts_with("/api/") || path.starts_with(HASHED));
    let asset = find(path).or_else(|| find("/index.html").filter(|_| is_page));
    let mut response = match asset {
        Some(asset) if method == Method::GET || method == Method::HEAD => send(asset, &request),
        _ => not_found(),
    };
    for (name, value) in HEADERS {
        let (name, value) = (HeaderName::from_static(name), HeaderValue::from_static(value));
        response.headers_mut().insert(name, value);
    }
    response
}

fn find(path: &str) -> Option<&'static Asset> {
    ASSETS.binary_search_by_key(&path, |asset| asset.path).ok().map(|index| &ASSETS[index])
}

fn send(asset: &Asset, request: &HeaderMap) -> Response {
    let tag = format!("W/\"{:x}\"", asset.hash);
    let unchanged = lists(request, header::IF_NONE_MATCH, &tag);
    let hashed = asset.path.starts_with(HASHED);
    let caching = if hashed { "public, max-age=31536000, immutable" } else { "no-cache" };
    let kind = mime_guess::from_path(asset.path).first_or_octet_stream();
    let charset = if kind.type_() == "text" { "; charset=utf-8" } else { "" };
    let headers = [
        (header::ETAG, tag),
        (header::CACHE_CONTROL, caching.to_owned()),
        (header::CONTENT_TYPE, format!("{kind}{charset}")),
    ];

    let gzip = &PACKED[asset.gzip.clone()];
    if unchanged {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else if lists(request, header::ACCEPT_ENCODING, "gzip") {
        (headers, [(header::CONTENT_ENCODING, "gzip")], Body::from(gzip)).into_response()
    } else {
        let mut plain = Vec::new();
        match GzDecoder::new(gzip).read_to_end(&mut plain) {
            Ok(_) => (headers, Body::from(plain)).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}

/// Whether a comma-separated header has exactly this item.
fn lists(request: &HeaderMap, name: HeaderName, item: &str) -> bool {
    let list = request.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    list.split(',').any(|listed| listed.trim() == item)
}

fn not_found() -> Response {
    let problem = json!({
        "title": "Not Found",
        "status": 404,
        "detail": "There is nothing at this address. /api/v1/openapi.json describes the API.",
    });
    (StatusCode::NOT_FOUND, [(header::CONTENT_TYPE, "application/problem+json")], Json(problem))
        .into_response()
}
