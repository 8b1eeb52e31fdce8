//! Documents and pictures: read, shown and converted. Every parser runs in a sandbox.

mod cache;
mod convert;
mod document;
mod file;
mod format;
mod helper;
mod long_text;

use bytes::Bytes;
use cache::Cache;
pub use convert::{TARGETS, convert};
pub use document::Document;
pub use file::{Contents, File, Sheet};
use helper::Source;
pub use long_text::Layout;

use crate::base::error::{Error, Result};
use crate::base::text::{TextFile, quoted};
use crate::exec::client::Execd;

pub struct Documents {
    execd: Execd,
    cache: Cache,
}

impl Documents {
    pub fn new(execd: Execd) -> Self {
        Self { execd, cache: Cache::default() }
    }

    pub fn forget_idle(&self) {
        self.cache.forget_idle();
    }
}

/// Whether the bytes are a PDF or an office file, which only a sandbox may open.
pub fn needs_reader(name: &str, bytes: &[u8]) -> bool {
    format::document_kind(name, bytes).is_some()
}

/// The text of a PDF, an office file or a text file that is in no workspace.
/// It takes one of that user's turns in the queue, and dropping the future ends it.
pub async fn to_text(execd: &Execd, user_id: &str, name: &str, bytes: Bytes) -> Result<String> {
    let Some(kind) = format::document_kind(name, &bytes) else {
        let file = tokio::task::spawn_blocking(move || TextFile::decode(&bytes)).await?;
        return file.map(|file| file.content).ok_or_else(|| unreadable(name));
    };
    Ok(read(execd, &Source::Bytes { user_id, bytes }, name, kind).await?.text)
}

async fn read(
    execd: &Execd,
    source: &Source<'_>,
    name: &str,
    kind: &'static str,
) -> Result<Document> {
    let job = ["text", kind, &document::MAX_TEXT_BYTES.to_string()];
    let printed = helper::run(execd, source, &job).await.map_err(cannot("read", name))?;
    Ok(tokio::task::spawn_blocking(move || Document::new(kind, &printed)).await?)
}

pub fn unreadable(name: &str) -> Error {
    Error::Invalid(format!(
        "{} is not a text file, nor a PDF or an office document. Save it as one of those.",
        quoted(name)
    ))
}

/// Puts the file's name before a helper's account of what is wrong with it.
fn cannot(verb: &'static str, name: &str) -> impl FnOnce(Error) -> Error + use<> {
    let lead = format!("Cannot {verb} {}.", quoted(name));
    move |error| match error {
        Error::Invalid(cause) => Error::Invalid(format!("{lead} {cause}")),
        Error::TooLarge(cause) => Error::TooLarge(format!("{lead} {cause}")),
        Error::Unavailable(cause) => Error::Unavailable(format!("{lead} {cause}")),
        other => other,
    }
}
