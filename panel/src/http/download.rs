//! Headers for serving files that a model may have written.

use axum::http::{HeaderMap, HeaderName, header};
use mime_guess::mime;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use utoipa::ToSchema;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// Raw bytes, in the OpenAPI document.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct Binary(());

/// Only plain images show in a tab. Nothing is served under a type that a page could run or apply.
pub fn file_headers(name: &str, download: bool) -> [(HeaderName, String); 2] {
    let guessed = mime_guess::from_path(name).first_or_octet_stream();
    let (kind, subtype) = (guessed.type_(), guessed.subtype().as_str());
    let passive = [mime::IMAGE, mime::AUDIO, mime::VIDEO].contains(&kind)
        || ["plain", "csv", "json", "pdf", "zip"].contains(&subtype)
        || subtype.starts_with("vnd.openxmlformats");
    let inline =
        !download && kind == mime::IMAGE && ["png", "jpeg", "gif", "webp"].contains(&subtype);
    let media_type =
        if passive { guessed.to_string() } else { mime::APPLICATION_OCTET_STREAM.to_string() };
    let disposition = disposition(if inline { "inline" } else { "attachment" }, name);
    [(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, disposition)]
}

pub fn csv_headers(name: &str) -> [(HeaderName, String); 2] {
    [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, disposition("attachment", name)),
    ]
}

/// RFC 6266: an ASCII name for simple clients, and the real one for the rest.
pub fn disposition(kind: &str, name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !" .-_()".contains(c), "_");
    format!("{kind}; filename=\"{plain}\"; filename*=UTF-8''{}", utf8_percent_encode(name, ESCAPED))
}

/// The offset and length of `Range: bytes=FIRST-[LAST]`. Other forms get the whole file, as
/// RFC 9110 allows; so does `If-Range`, since the file may have changed.
pub fn requested_range(headers: &HeaderMap) -> Option<(u64, Option<u64>)> {
    let range = headers.get(header::RANGE).filter(|_| !headers.contains_key(header::IF_RANGE))?;
    let (first, last) = range.to_str().ok()?.strip_prefix("bytes=")?.split_once('-')?;
    let first: u64 = first.parse().ok()?;
    if last.is_empty() {
        return Some((first, None));
    }
    Some((first, Some(last.parse::<u64>().ok()?.checked_sub(first)?.checked_add(1)?)))
}
