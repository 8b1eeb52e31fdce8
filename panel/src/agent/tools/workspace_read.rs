use bulkhead_proto::WorkspacePath;
use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use serde_json::json;

use super::arguments::Path;
use super::context::{Context, page_index, with_page_number};
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::features::chats::{ToolResult, images};
use crate::features::core::Core;
use crate::features::documents::{self, Contents, File, Layout, SCAN_CHARS};
use crate::features::providers::Image;
use crate::features::transcription;

/// A larger text file is not loaded whole for each page.
const MAX_WHOLE_BYTES: u64 = 1 << 20;
const MAX_SCANS_PER_PAGE: usize = 4;
/// What an image takes of a model's room, counted in characters of text.
const IMAGE_CHARS: usize = 4000;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceRead {
    path: Path,
    page: Option<usize>,
    as_image: Option<bool>,
    #[serde(alias = "offset")]
    start_line: Option<usize>,
    end_line: Option<usize>,
    /// A number of lines, as other agents name it.
    limit: Option<usize>,
}

impl Tool for WorkspaceRead {
    const NAME: &str = "workspace_read";
    const GROUP: Group = Group::Files;

    fn spec(facts: &Facts) -> Spec {
        let properties = json!({
            "path": { "type": "string" },
            "page": { "type": "integer" },
            "start_line": { "type": "integer" },
            "end_line": { "type": "integer" },
            "as_image": { "type": "boolean" },
        });
        let description = "Read a text, PDF, office or mail file, in pages, or look at an image. as_image \
        shows a document's page as printed.";
        let hears = facts.settings.task_models.transcription.is_some();
        let description =
            format!("{description}{}", if hears { " Transcribes audio." } else { "" });
        Spec::new(description, &["path"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::UseFiles
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (output, shown) = context.unless_stopped(Box::pin(read(context, self))).await?;
        let mut result = ToolResult::success(output);
        for image in shown {
            let chat = context.workspace.chat().clone();
            let stored = context.host.core.db.write(move |db| images::store(db, &chat, &image));
            result.images.push(stored.await?);
        }
        Ok(result)
    }
}

async fn read(context: &Context<'_>, call: WorkspaceRead) -> Result<(String, Vec<Image>)> {
    let (path, vision) = (&context.stored_path(&call.path).await?, context.host.vision);
    let file = File::open(&context.host.core.documents, &context.workspace, path).await?;
    match (file.contents, call.as_image == Some(true)) {
        (Contents::Picture(_), _) if !vision => {
            let lead = format!("This model cannot see images, so {path} was searched for text.");
            let text = file.picture_text().await;
            let text = text.map_err(|cause| Error::Invalid(format!("{lead} {cause}")))?;
            Ok((context.page(&format!("[{lead}]\n{text}"), call.page)?, Vec::new()))
        }
        (Contents::Document(_), true) if !vision => Err(Error::Invalid(format!(
            "This model cannot see images, so it cannot look at {path}."
        ))),
        (Contents::Picture(_), _) => {
            Ok((format!("The image {path}:"), vec![file.picture().await?]))
        }
        (Contents::Document(_), true) => {
            let number = call.page.unwrap_or(1).max(1);
            Ok((format!("Page {number} of {path}:"), file.page_images(&[number]).await?))
        }
        (Contents::Document(_), false) => read_document(context, &file, call.page).await,
        (Contents::Other, _) if transcription::is_named_as_recording(path.as_str()) => {
            let Core { transcription, documents, .. } = context.host.core;
            let heard = transcription.of_file(documents, &context.workspace, path).await?;
            let text = format!("[Transcript of {path}]\n{}", heard.text);
            Ok((context.page(&text, call.page)?, Vec::new()))
        }
        (Contents::Other, _) if call.start_line.or(call.end_line).or(call.limit).is_some() => {
            let first = call.start_line.unwrap_or(1).max(1);
            let last = call.end_line.or(call.limit.map(|count| first.saturating_add(count) - 1));
            Ok((read_lines(context, path, first, last).await?, vec![]))
        }
        (Contents::Other, _) => Ok((read_text(context, path, file.size, call.page).await?, vec![])),
    }
}

async fn read_document(
    context: &Context<'_>,
    file: &File<'_>,
    number: Option<usize>,
) -> Result<(String, Vec<Image>)> {
    let (max_chars, vision) = (context.host.page_chars, context.host.vision);
    let document = file.document().await?;
    if document.text.trim().is_empty() {
        return Ok(("[The document has no text.]".into(), Vec::new()));
    }
    let scan_chars = SCAN_CHARS + if vision { IMAGE_CHARS } else { 0 };
    let pages = document.pages(max_chars, MAX_SCANS_PER_PAGE.min(max_chars / scan_chars));
    let index = page_index(number, pages.len())?;
    let scans = pages[index].scans();
    let mut text = pages[index].text_with(&file.recognised(&scans).await);
    let mut images = Vec::new();
    if vision && !scans.is_empty() {
        text += &format!("[The images are PDF pages {scans:?}.]");
        images = file.page_images(&scans).await?;
    }
    Ok((with_page_number(&text, index, pages.len()), images))
}

async fn read_text(
    context: &Context<'_>,
    path: &WorkspacePath,
    size: u64,
    number: Option<usize>,
) -> Result<String> {
    if size > MAX_WHOLE_BYTES {
        let layout = Layout::new(context.host.page_chars);
        let (count, unreadable) = (layout.count(size), || documents::unreadable(path.as_str()));
        let index = page_index(number, count)?;
        let page = layout.read(&context.workspace, path, index).await?;
        let (text, encoding) = page.ok_or_else(unreadable)?;
        return Ok(with_encoding(with_page_number(&text, index, count), encoding));
    }
    let file = match context.workspace.open_text(path, None).await {
        Err(Error::Invalid(_)) => return Err(documents::unreadable(path.as_str())),
        opened => opened?.file,
    };
    if file.content.is_empty() {
        return Ok("[empty file]".into());
    }
    Ok(with_encoding(context.page(&file.content, number)?, file.encoding))
}

/// Counted from 1, with both ends.
async fn read_lines(
    context: &Context<'_>,
    path: &WorkspacePath,
    first: usize,
    last: Option<usize>,
) -> Result<String> {
    let file = match context.workspace.open_text(path, None).await {
        Err(Error::Invalid(_)) => return Err(documents::unreadable(path.as_str())),
        Err(Error::TooLarge(_)) => {
            return Err(Error::invalid(
                "That file is too large to read by line. Read it by page, or use a command.",
            ));
        }
        opened => opened?.file,
    };
    let lines = || file.content.split_inclusive('\n');
    let (count, last) = (lines().count(), last.unwrap_or(usize::MAX));
    let wanted: String = lines().take(last).skip(first - 1).collect();
    if wanted.is_empty() {
        return Err(Error::Invalid(format!("There are no such lines. The file has {count}.")));
    }
    let shown = text::first_page(&wanted, context.host.page_chars);
    let end = first + shown.lines().count() - 1;
    let more = match (shown.len() < wanted.len(), shown.ends_with('\n')) {
        (false, _) => String::new(),
        (true, true) => format!(" Call again with start_line={}.", end + 1),
        (true, false) => format!(" Line {end} is cut short; read the file by page for all of it."),
    };
    let shown = shown.strip_suffix('\n').unwrap_or(shown);
    Ok(with_encoding(format!("{shown}\n[Lines {first} to {end} of {count}.{more}]"), file.encoding))
}

/// A program that the model writes for this file has to know.
fn with_encoding(page: String, encoding: &'static Encoding) -> String {
    if encoding == UTF_8 {
        page
    } else {
        format!("{page}\n[The file is saved as {}.]", encoding.name())
    }
}
