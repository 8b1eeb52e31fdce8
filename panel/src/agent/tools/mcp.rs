use std::sync::atomic::{AtomicUsize, Ordering};

use bulkhead_proto::WorkspacePath;
use futures_util::future::BoxFuture;
use rusqlite::Connection;
use serde_json::{Map, Value};

use super::arguments;
use super::context::{Context, Progress};
use super::tool::{Parsed, Resolve, Runnable};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::base::{random, text};
use crate::features::chats::{Changes, ToolResult, images};
use crate::features::mcp::{self, Callable, Piece};

const FOLDER: &str = "mcp";
const MAX_FILES: usize = 20;
const MAX_NAME_CHARS: usize = 60;
const MAX_PROGRESS_LINES: usize = 1000;

#[derive(Clone)]
struct Arguments {
    alias: String,
    fields: Map<String, Value>,
}

struct McpCall {
    alias: String,
    arguments: Map<String, Value>,
    tool: Callable,
}

pub fn is_alias(name: &str) -> bool {
    name.contains(mcp::SEPARATOR)
}

pub fn parse(alias: &str, given: &Value) -> Result<Parsed, String> {
    let given = Arguments { alias: alias.into(), fields: arguments::parse(given)? };
    Ok(Parsed::new::<McpCall>(Group::Mcp, given))
}

impl Resolve for McpCall {
    type Arguments = Arguments;
    type Found = ();

    fn resolve(given: Arguments, _: Result<()>, db: &Connection, facts: &Facts) -> Result<Self> {
        let tool = Callable::find(db, &facts.user, &facts.settings, &given.alias)?;
        Ok(Self { alias: given.alias, arguments: given.fields, tool })
    }
}

impl Runnable for McpCall {
    fn describe(&self) -> Action<'_> {
        Action::CallMcp { tool: &self.tool, arguments: &self.arguments }
    }

    fn start<'a>(self: Box<Self>, context: &'a Context<'_>) -> BoxFuture<'a, Result<ToolResult>> {
        Box::pin(run(context, *self))
    }
}

async fn run(context: &Context<'_>, call: McpCall) -> Result<ToolResult> {
    let (host, McpCall { alias, arguments, tool }) = (&context.host, call);
    let shown = AtomicUsize::new(0);
    let progress = |line: String| {
        if shown.fetch_add(1, Ordering::Relaxed) < MAX_PROGRESS_LINES {
            let _ = host.progress.try_send(Progress::Output(line + "\n"));
        }
    };
    let outcome = host.core.mcp.call(&tool, &arguments, &progress, host.stop).await?;

    let mut kept = Kept { context, alias: &alias, files: 0, images: Vec::new(), changes: None };
    let (mut texts, mut notes) = (Vec::new(), Vec::new());
    for piece in outcome.pieces {
        match piece {
            Piece::Text(text) => texts.push(text),
            Piece::File { .. } if kept.files == MAX_FILES => {
                kept.files += 1;
                notes.push(format!("[Files after the first {MAX_FILES} were left out.]"));
            }
            Piece::File { .. } if kept.files > MAX_FILES => {}
            Piece::File { uri, media_type, data } => {
                notes.push(kept.file(&uri, &media_type, data).await?);
            }
        }
    }
    let whole = texts.join("\n");
    let mut output = text::clip(&whole, host.max_chars).into_owned();
    if output != whole {
        notes.push(kept.save("The whole text", "", "txt", whole.into()).await?);
    }
    output = [output, notes.join("\n")].join("\n").trim_matches('\n').to_owned();
    if output.is_empty() {
        output = "[no output]".into();
    }
    let result = ToolResult {
        ok: outcome.ok,
        outcome_unknown: outcome.unknown,
        output,
        images: kept.images,
        ..ToolResult::default()
    };
    Ok(result.with_step(kept.changes))
}

/// What a result leaves in the chat.
struct Kept<'a> {
    context: &'a Context<'a>,
    alias: &'a str,
    files: usize,
    images: Vec<String>,
    changes: Option<Changes>,
}

impl Kept<'_> {
    /// Returns what to tell the model.
    async fn file(&mut self, uri: &str, claimed_type: &str, data: Vec<u8>) -> Result<String> {
        self.files += 1;
        let Context { host, workspace, .. } = self.context;
        let Some(media_type) = images::media_type(&data) else {
            return self.save("A file", uri, extension(claimed_type), data).await;
        };
        let shown = host.vision.then(|| images::showable(data.clone().into())).flatten();
        let what = if let Some(image) = shown {
            let chat = workspace.chat().clone();
            self.images.push(host.core.db.write(move |db| images::store(db, &chat, &image)).await?);
            "An image"
        } else {
            "An image that this model cannot see"
        };
        self.save(what, uri, extension(media_type), data).await
    }

    /// The call has happened, so a full workspace is a remark and not a failure.
    async fn save(&mut self, what: &str, uri: &str, usual: &str, data: Vec<u8>) -> Result<String> {
        let path = file_name(self.alias, uri, usual);
        let path = WorkspacePath::parse(&path).map_err(Error::internal)?;
        let step = match self.context.workspace.write_bytes(&path, None, data).await {
            Ok(step) => step,
            Err(error) => return Ok(format!("[{what} could not be saved. {error}]")),
        };
        match &mut self.changes {
            None => self.changes = Some(step),
            Some(changes) => {
                (changes.after, changes.total) = (step.after, changes.total + step.total);
                changes.files.extend(step.files);
            }
        }
        Ok(format!("[{what} was saved as {path}]"))
    }
}

/// A server cannot choose the folder, nor replace a file.
fn file_name(alias: &str, uri: &str, usual_extension: &str) -> String {
    let last = uri.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    let last = percent_encoding::percent_decode_str(last.unwrap_or_default()).decode_utf8_lossy();
    let given: String =
        last.chars().filter(|c| c.is_alphanumeric() || "._-".contains(*c)).collect();
    let (stem, extension) = text::tail(&given, MAX_NAME_CHARS)
        .rsplit_once('.')
        .filter(|(stem, extension)| !stem.is_empty() && !extension.is_empty())
        .unwrap_or((alias, usual_extension));
    format!("{FOLDER}/{stem}-{}.{extension}", &random::id()[..8])
}

/// The subtype, where that is also the usual extension.
fn extension(media_type: &str) -> &str {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    let subtype = essence.split(['/', '+']).nth(1).unwrap_or_default().trim_start_matches("x-");
    match essence {
        "text/plain" => "txt",
        "text/markdown" => "md",
        "audio/mpeg" => "mp3",
        "application/gzip" => "gz",
        _ if mime_guess::from_ext(subtype).first().is_some() => subtype,
        _ => "bin",
    }
}
