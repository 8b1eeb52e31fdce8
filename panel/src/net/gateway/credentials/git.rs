//! Tells git's fetches and pushes from other requests, and reads what a push would change.

use std::io;

use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use hyper::Method;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE};
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::{Position, Url};
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::net::gateway::{Body, streamed};

const FETCH: &str = "git-upload-pack";
const PUSH: &str = "git-receive-pack";
const MAX_REPOSITORY_BYTES: usize = 300;
const MAX_CHANGES: usize = 500;
/// A push up to this size is read to its end, so that a client which gives up is noticed.
const READ_AHEAD_BYTES: usize = 1 << 20;
const SHOWN_COMMIT_CHARS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Git {
    /// The host and the path, without `.git`.
    pub repository: String,
    /// Empty unless it is a push.
    pub changes: Vec<RefChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RefChange {
    /// A branch, or the whole name of another reference, such as `refs/tags/v1`.
    pub name: String,
    /// The start of the commit that it is at. `null` if it is new.
    pub from: Option<String>,
    /// `null` if it is deleted.
    pub to: Option<String>,
}

impl Git {
    /// `body` still gives all of its bytes afterwards.
    pub(super) async fn read(url: &Url, head: &Parts, body: &mut Body) -> Result<Option<Self>> {
        let (path, service) = (url.path(), url.query().and_then(|it| it.strip_prefix("service=")));
        // With another type, such as JSON, the same path could be a call of the host's API.
        let posted = |service| {
            let kind = format!("application/x-{service}-request");
            let is_gits = head.headers.get_all(CONTENT_TYPE).iter().eq([&kind]);
            path.strip_suffix(service)?
                .strip_suffix('/')
                .filter(|_| is_gits && url.query().is_none())
        };
        let (repository, is_push) = match head.method {
            Method::GET if matches!(service, Some(FETCH | PUSH)) => {
                (path.strip_suffix("/info/refs"), false)
            }
            Method::POST => (posted(FETCH).or(posted(PUSH)), posted(PUSH).is_some()),
            _ => (None, false),
        };
        let Some(repository) = repository.filter(|it| is_plain(it)) else {
            let kinds = head
                .headers
                .get_all(CONTENT_TYPE)
                .iter()
                .map(|it| it.as_bytes().escape_ascii().to_string());
            let all = format!(
                "{}{}",
                percent_decode_str(path).decode_utf8_lossy(),
                kinds.collect::<String>()
            );
            let all = all.to_ascii_lowercase();
            return if all.contains(FETCH) || all.contains(PUSH) {
                Err(unreadable())
            } else {
                Ok(None)
            };
        };
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let repository = format!("{host}{}", repository.strip_suffix(".git").unwrap_or(repository));
        if !is_push {
            return Ok(Some(Self { repository, changes: Vec::new() }));
        }
        let start = read_ahead(body).await?;
        let changes = changes(&start).filter(|_| !head.headers.contains_key(CONTENT_ENCODING));
        // Before a large push, git sends an empty one to try its password.
        let changes =
            changes.filter(|it| !it.is_empty() || start == "0000").ok_or_else(unreadable)?;
        let rest = std::mem::take(body).into_data_stream();
        *body = streamed(stream::iter([io::Result::Ok(start)]).chain(rest));
        Ok(Some(Self { repository, changes }))
    }
}

fn is_plain(repository: &str) -> bool {
    repository.len() <= MAX_REPOSITORY_BYTES
        && !repository.contains(PUSH)
        && repository
            .replace("%20", "")
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "/._-~+".contains(it))
}

fn unreadable() -> Error {
    Error::Forbidden(format!(
        "That is not a plain git fetch or push. A push can change {MAX_CHANGES} references, and cannot be signed or have options."
    ))
}

async fn read_ahead(body: &mut Body) -> Result<Bytes> {
    let mut start = BytesMut::new();
    while start.len() <= READ_AHEAD_BYTES
        && let Some(frame) = body.frame().await
    {
        start.extend(frame.map_err(|_| unreadable())?.into_data().ok());
    }
    Ok(start.freeze())
}

/// Each line is four hexadecimal digits for its length, and then `OLD NEW NAME`.
fn changes(mut rest: &[u8]) -> Option<Vec<RefChange>> {
    let mut changes = Vec::new();
    while changes.len() <= MAX_CHANGES {
        let length = u16::from_be_bytes(hex::decode(rest.get(..4)?).ok()?.try_into().ok()?);
        if length == 0 {
            return Some(changes);
        }
        let line;
        (line, rest) = rest.split_at_checked(length.into())?;
        let line = str::from_utf8(line.get(4..)?).ok()?.trim_end_matches('\n');
        let (line, capabilities) = line.split_once('\0').unwrap_or((line, ""));
        // An option can have the host merge into a branch that the question does not name.
        if capabilities.contains("push-options") {
            return None;
        }
        let commit = |id: &str| {
            let is_id = matches!(id.len(), 40 | 64) && id.bytes().all(|it| it.is_ascii_hexdigit());
            is_id.then(|| id.contains(|it| it != '0').then(|| id[..SHOWN_COMMIT_CHARS].to_owned()))
        };
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["shallow", id] => drop(commit(id)?),
            [from, to, name] if name.starts_with("refs/") && !name.contains(char::is_control) => {
                let branch = name.strip_prefix("refs/heads/").filter(|it| !it.starts_with("refs/"));
                changes.push(RefChange {
                    name: branch.unwrap_or(name).into(),
                    from: commit(from)?,
                    to: commit(to)?,
                });
            }
            _ => return None,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(lines: &[&str]) -> Option<Vec<RefChange>> {
        let lines =
            lines.iter().map(|it| it.replace('A', &"a".repeat(40)).replace('Z', &"0".repeat(40)));
        let framed: String = lines.map(|it| format!("{:04x}{it}", it.len() + 4)).collect();
        changes(format!("{framed}0000PACK").as_bytes())
    }

    #[test]
    fn a_push_names_every_reference_or_is_not_read() {
        let all =
            read(&["shallow A\n", "Z A refs/heads/new\0 report-status", "A Z refs/tags/v1\n"])
                .unwrap();
        let all: Vec<_> =
            all.iter().map(|it| (&*it.name, it.from.is_some(), it.to.is_some())).collect();
        assert_eq!(all, [("new", false, true), ("refs/tags/v1", true, false)]);
        for odd in [
            "push-cert\0",
            "A A refs/heads/a\0 push-options",
            "A A main",
            "A A refs/heads/a b",
            "A 1 refs/heads/a",
            "",
        ] {
            assert_eq!(read(&["A A refs/heads/main", odd]), None, "{odd}");
        }
        assert_eq!(read(&["A A refs/heads/a"; MAX_CHANGES + 1]), None);
        assert_eq!(changes(b"0032A"), None);
    }
}
