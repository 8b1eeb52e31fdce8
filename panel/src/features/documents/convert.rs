//! Which conversions there are, and running one. Here the sandbox has the workspace, for images.

use bulkhead_proto::WorkspacePath;
use tokio_util::sync::CancellationToken;

use super::{Contents, File, cannot, format, helper};
use crate::base::error::{Error, Result};
use crate::exec::Printed;
use crate::features::chats::Changes;
use crate::features::workspaces::Command;

pub const TARGETS: &str =
    "pdf, docx, odt, rtf, html, md, txt, epub, tex, rst, pptx, xlsx, ods, csv";
const MARKUP: &[&str] = &["md", "txt", "html", "rst", "tex"];
const PROSE: &[&str] =
    &["pdf", "docx", "odt", "rtf", "html", "md", "txt", "epub", "tex", "rst", "pptx"];
const FROM_WORKBOOKS: &[&str] = &["pdf", "xlsx", "ods", "csv"];

pub struct Converted {
    /// What the caller should know, such as an image that was left out.
    pub notes: Result<String>,
    pub changes: Option<Changes>,
}

/// The target's extension says what it is to be.
pub async fn convert(
    source: &File<'_>,
    target: &WorkspacePath,
    stop: &CancellationToken,
) -> Result<Converted> {
    let (path, named) = (source.path, format::named_kind(source.path.name()));
    let (kind, encoding) = match source.contents {
        Contents::Document(kind) => (kind, ""),
        Contents::Other if MARKUP.contains(&named.as_str()) => {
            (named.as_str(), source.workspace.open_text(path, None).await?.file.encoding.name())
        }
        _ => {
            return Err(Error::Invalid(format!(
                "{path} cannot be converted. The source must be a PDF, an office document, mail, or text \
                 named {}.",
                MARKUP.join(", ")
            )));
        }
    };
    let possible = if format::is_workbook(kind) { FROM_WORKBOOKS } else { PROSE };
    let target_kind = format::named_kind(target.name());
    if !possible.contains(&target_kind.as_str()) || target == path {
        return Err(Error::Invalid(format!(
            "Give {path} another name to convert to, ending in one of: {}.",
            possible.join(", ")
        )));
    }

    let (from, to) = (format!("/workspace/{path}"), format!("/workspace/{target}"));
    let command = Command {
        argv: helper::argv(&["convert", &from, kind, encoding, &to, &target_kind]),
        limits: helper::LIMITS,
        helpers: Some(helper::BUNDLE.clone()),
        ..Command::default()
    };
    let mut printed = Printed::new(helper::MAX_OUTPUT_BYTES);
    let finished = source.workspace.run(command, stop, |output| printed.add(output)).await?;
    let notes = helper::result(printed, finished.end.ending, finished.end.status);
    let notes = notes.map(|notes| String::from_utf8_lossy(&notes).into_owned());
    Ok(Converted {
        notes: notes.map_err(cannot("convert", path.as_str())),
        changes: finished.changes,
    })
}
