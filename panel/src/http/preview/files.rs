//! Serves a workspace as a static site.

use axum::http::request::Parts;
use axum::http::{Method, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use bulkhead_proto::WorkspacePath;
use mime_guess::mime;
use percent_encoding::percent_decode_str;

use crate::base::error::{Error, Result};
use crate::features::previews::Address;
use crate::features::workspaces::{MAX_TEXT_BYTES, OpenedFile, Workspace, parse_path};
use crate::http::ranges::{self, Range};
use crate::http::{admission, download};

/// How many of the folders around a page are tried as its site's top.
const MAX_TOPS: usize = 8;

pub struct Files<'a> {
    pub workspace: Workspace,
    /// Where the previewed page lies.
    pub folder: &'a WorkspacePath,
    pub checkpoint: Option<u64>,
}

impl Files<'_> {
    pub async fn answer(
        &self,
        address: &Address,
        target: &str,
        is_page: bool,
        request: &Parts,
    ) -> Result<Response> {
        // A form may lead to a page. A script's write must not seem to have worked.
        if !is_page && ![Method::GET, Method::HEAD].contains(&request.method) {
            return Err(Error::Forbidden(format!(
                "A static page has no server to take a {}. Start one, and preview its port.",
                request.method
            )));
        }
        let (encoded, query) = target.split_at(target.find('?').unwrap_or(target.len()));
        let path = percent_decode_str(encoded).decode_utf8_lossy();
        let range = download::requested_range(&request.headers);
        let (path, opened) = match self.find(&path, range).await {
            Ok(found) => found,
            // Its page's relative addresses need the slash.
            Err(_)
                if !path.ends_with('/') && self.find(&format!("{path}/"), None).await.is_ok() =>
            {
                let folder = format!("{}{encoded}/{query}", address.root);
                return Ok(Redirect::to(&folder).into_response());
            }
            Err(error) => return Err(error),
        };
        let kind = mime_guess::from_path(path.name()).first_or_text_plain();
        if is_page && kind == mime::TEXT_HTML && opened.size <= MAX_TEXT_BYTES as u64 {
            admission::hold(opened.size as usize)?;
            // As UTF-8, whatever it was saved as.
            let page = self.workspace.open_text(&path, self.checkpoint).await?;
            return Ok(Html(page.file.content).into_response());
        }
        let charset = if kind.type_() == mime::TEXT { "; charset=utf-8" } else { "" };
        let kind = [(header::CONTENT_TYPE, format!("{kind}{charset}"))];
        Ok(ranges::send(opened, range, kind))
    }

    /// `/assets/a.js` in `app/dist/index.html` may mean the top of the workspace, `app/dist` or `app`.
    async fn find(&self, path: &str, range: Option<Range>) -> Result<(WorkspacePath, OpenedFile)> {
        let index = if path.ends_with('/') { "index.html" } else { "" };
        let given = format!("{path}{index}");
        let open = async |top: &str, path: &str| {
            let path = parse_path(format!("{top}/{path}").trim_start_matches('/'))?;
            let (offset, length) = range.unwrap_or_default();
            let opened = self.workspace.open(&path, self.checkpoint, offset, length).await?;
            Ok::<_, Error>((path, opened))
        };
        // That is where a command finds the top, unless a folder there has the same name.
        let path = given.strip_prefix("/workspace/").unwrap_or(&given);
        if path != given
            && let Ok(found) = open("", &given).await
        {
            return Ok(found);
        }
        let found = open("", path).await;
        if matches!(found, Err(Error::NotFound(_) | Error::Invalid(_))) {
            let mut top = self.folder.as_str();
            for _ in 0..MAX_TOPS {
                if top.is_empty() {
                    break;
                }
                if let Ok(found) = open(top, path).await {
                    return Ok(found);
                }
                top = top.rsplit_once('/').map_or("", |(parent, _)| parent);
            }
        }
        found.map_err(|error| match error {
            Error::NotFound(_) => Error::NotFound(format!(
                "The workspace has no file {}.",
                path.trim_start_matches('/')
            )),
            other => other,
        })
    }
}
