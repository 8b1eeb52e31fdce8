//! Puts a script at the start of each previewed page, which tells the app of the page's errors.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::headers::text;
use crate::features::previews::Address;

pub const PATH: &str = "/.bulkhead/reporter.js";
/// A page with more than this before its doctype goes without.
const MAX_PROLOGUE_BYTES: usize = 16 * 1024;

pub fn script() -> Response {
    let kind = [(header::CONTENT_TYPE, "text/javascript; charset=utf-8")];
    (kind, include_str!("../../../../web/framed/reporter.js")).into_response()
}

/// The rest of the page streams through untouched.
pub fn add_to(mut response: Response, address: &Address) -> Response {
    let headers = response.headers_mut();
    let kind = text(headers, "content-type").unwrap_or_default().to_ascii_lowercase();
    if !kind.starts_with("text/html") || headers.contains_key(header::CONTENT_ENCODING) {
        return response;
    }
    headers.remove(header::CONTENT_LENGTH);
    let tag = Bytes::from(format!("<script src=\"{}{PATH}\"></script>", address.root));
    let with_tag = async move |body: Body| {
        let (mut rest, mut start) = (body.into_data_stream(), BytesMut::new());
        while place_in(&start).is_none()
            && start.len() <= MAX_PROLOGUE_BYTES
            && let Some(chunk) = rest.try_next().await?
        {
            start.extend_from_slice(&chunk);
        }
        let parts = match place_in(&start) {
            Some(place) => vec![start.split_to(place).freeze(), tag, start.freeze()],
            None => vec![start.freeze()],
        };
        Ok::<_, axum::Error>(stream::iter(parts).map(Ok).chain(rest))
    };
    response.map(|body| Body::from_stream(stream::once(with_tag(body)).try_flatten()))
}

/// After the doctype, since anything before it would put the page in quirks mode. `None` until
/// enough of the page has come to tell.
fn place_in(page: &[u8]) -> Option<usize> {
    const DOCTYPE: &[u8] = b"<!doctype";
    let mut rest = page.strip_prefix("\u{feff}".as_bytes()).unwrap_or(page).trim_ascii_start();
    while rest.starts_with(b"<!--") || rest.starts_with(b"<?") {
        rest = after(rest, if rest.starts_with(b"<?") { b">" } else { b"-->" })?.trim_ascii_start();
    }
    if rest.get(..DOCTYPE.len())?.eq_ignore_ascii_case(DOCTYPE) {
        rest = after(rest, b">")?;
    }
    Some(page.len() - rest.len())
}

fn after<'a>(bytes: &'a [u8], mark: &[u8]) -> Option<&'a [u8]> {
    let start = bytes.windows(mark.len()).position(|window| window == mark)?;
    Some(&bytes[start + mark.len()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_follows_the_doctype_however_the_page_is_split() {
        for (before, rest) in [
            ("<!DOCTYPE html>", "\n<html><script>first()</script>"),
            ("\u{feff}\r\n<!-- a > b -->\n<?xml version='1.0'?> <!doctype html PUBLIC 'x'>", "<p>"),
            ("\n", "<h1>No doctype</h1>"),
        ] {
            let page = format!("{before}{rest}").into_bytes();
            assert_eq!(place_in(&page), Some(before.len()));
            for end in 0..page.len() {
                assert!(place_in(&page[..end]).is_none_or(|place| place == before.len()), "{end}");
            }
        }
    }
}
