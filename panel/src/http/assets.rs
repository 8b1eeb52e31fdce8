//! The web app. It is stored compressed in the binary and sent from there, so it costs no heap.

use std::io::Read;
use std::ops::Range;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use flate2::bufread::GzDecoder;

use super::{AppState, PREFIX, problem};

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
/// The only file that names others from the root. The rest name them from where they lie.
const PAGE: &str = "/index.html";

/// No source names another origin, so nothing that a model writes can make the page call out.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data: blob:; media-src 'self'; font-src 'self' data:; connect-src 'self'; \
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
pub async fn serve(State(app): AppState, method: Method, uri: Uri, request: HeaderMap) -> Response {
    let base = app.base();
    let path = uri.path().strip_prefix(base).filter(|it| it.is_empty() || it.starts_with('/'));
    let asset = path.and_then(|path| {
        let is_page = !(path == "/api" || path.starts_with("/api/") || path.starts_with(HASHED));
        find(path).or_else(|| find(PAGE).filter(|_| is_page))
    });
    let mut response = match asset {
        Some(asset) if method == Method::GET || method == Method::HEAD => {
            send(asset, base, &request)
        }
        _ if path.is_none() => problem::respond(
            StatusCode::NOT_FOUND,
            format!(
                "Bulkhead is at {base}/, as public_url says. A proxy must pass that path on unchanged."
            ),
        ),
        _ => problem::respond(
            StatusCode::NOT_FOUND,
            format!(
                "There is nothing at this address. {base}{PREFIX}/openapi.json describes the API."
            ),
        ),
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

fn send(asset: &Asset, base: &str, request: &HeaderMap) -> Response {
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
    let rebased = asset.path == PAGE && !base.is_empty();
    if unchanged {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else if !rebased && lists(request, header::ACCEPT_ENCODING, "gzip") {
        (headers, [(header::CONTENT_ENCODING, "gzip")], Body::from(gzip)).into_response()
    } else {
        let mut plain = Vec::new();
        match GzDecoder::new(gzip).read_to_end(&mut plain) {
            Ok(_) if rebased => {
                let (from, to) = (format!("=\"{HASHED}"), format!("=\"{base}{HASHED}"));
                (headers, String::from_utf8_lossy(&plain).replace(&from, &to)).into_response()
            }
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
