//! Documents and pictures: read, shown and converted. Every parser runs in a sandbox.

pub mod archive;
mod cache;
mod convert;
mod document;
mod file;
mod format;
mod helper;
mod long_text;
pub mod looking;
mod ocr;
pub mod unpacked;

use std::sync::Arc;

use bytes::Bytes;
use cache::Cache;
pub use convert::{TARGETS, convert};
pub use document::{Document, SCAN_CHARS};
pub use file::{Contents, File, Sheet};
use helper::Source;
pub use long_text::Layout;

use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::base::text::{TextFile, quoted};
use crate::exec::client::Execd;
use crate::features::chats::OwnedChat;

/// Few enough for one job's time limit, and for others' jobs to get their turn in between.
const SCANS_A_JOB: usize = 8;
const MAX_SCANS: usize = 300;

pub struct Documents {
    execd: Execd,
    cache: Cache,
}

impl Documents {
    pub fn new(execd: Execd) -> Self {
        Self { execd, cache: Cache::default() }
    }

    /// Keeps a text that was made elsewhere of the bytes with this digest, as a document's is kept.
    pub async fn remembered(
        &self,
        chat: &OwnedChat,
        digest: String,
        make: impl Future<Output = Result<String>>,
    ) -> Result<Arc<Document>> {
        let key = cache::Key { chat: chat.id().to_owned(), path: String::new(), version: digest };
        if let Some(document) = self.cache.get(&key) {
            return Ok(document);
        }
        let document = Arc::new(Document::plain(make.await?));
        self.cache.insert(key, document.clone());
        Ok(document)
    }

    pub fn forget_idle(&self) {
        self.cache.forget_idle();
    }
}

/// Whether the bytes are a document, such as a PDF or an office file, which only a sandbox may open.
pub fn needs_reader(name: &str, bytes: &[u8]) -> bool {
    format::document_kind(name, bytes).is_some()
}

/// All the text of a document, a picture or a text file that is in no workspace. In a PDF's, a
/// line `--- PDF page N ---` starts each page. `Invalid` or `TooLarge` if it has none to give.
/// It takes that user's turns in the queue, and dropping the future ends it.
/// `None` if that would take OCR of more than `most_scans` pages.
pub async fn to_text(
    execd: &Execd,
    user_id: &str,
    name: &str,
    bytes: Bytes,
    most_scans: usize,
) -> Result<Option<String>> {
    let source = Source::Bytes { user_id, bytes: bytes.clone() };
    let text = match (format::picture_kind(&bytes), format::document_kind(name, &bytes)) {
        (Some(_), _) if most_scans == 0 => return Ok(None),
        (Some(kind), _) => ocr::picture(execd, &source, kind).await,
        (None, Some(kind)) => {
            let document = read(execd, &source, name, kind).await?;
            let scans = document.whole().scans().len();
            if scans > most_scans && scans <= MAX_SCANS {
                return Ok(None);
            }
            with_scans(execd, &source, &document).await
        }
        (None, None) => {
            let file = cpu::run(move || TextFile::decode(&bytes)).await?;
            return file.map(|file| Some(file.content)).ok_or_else(|| unreadable(name));
        }
    };
    // Without tesseract a scan is still worth keeping, so it counts as a file that has no text.
    let text = text.map_err(|it| if helper::lacks_program(&it) { Error::invalid(it) } else { it });
    text.map(Some).map_err(cannot("read", name))
}

/// As `to_text`, for a document that a model is waiting for: only its first scans are read.
pub async fn to_text_quickly(
    execd: &Execd,
    user_id: &str,
    name: &str,
    bytes: Bytes,
) -> Result<String> {
    let kind = format::document_kind(name, &bytes).ok_or_else(|| unreadable(name))?;
    let source = Source::Bytes { user_id, bytes };
    let document = read(execd, &source, name, kind).await?;
    let scans = document.whole().scans();
    let first = &scans[..scans.len().min(SCANS_A_JOB)];
    let mut passages = ocr::passages(ocr::pages(execd, &source, first).await, first.len());
    passages.resize(scans.len(), format!("[A scan. Only the first {SCANS_A_JOB} were read.]"));
    Ok(document.whole().text_with(&passages))
}

async fn read(
    execd: &Execd,
    source: &Source<'_>,
    name: &str,
    kind: &'static str,
) -> Result<Document> {
    let job = ["text", &document::MAX_TEXT_BYTES.to_string()];
    let parts = helper::read(execd, source, kind, &job).await.map_err(cannot("read", name))?;
    cpu::run(move || Document::new(kind, parts)).await
}

async fn with_scans(execd: &Execd, source: &Source<'_>, document: &Document) -> Result<String> {
    let (scans, mut found) = (document.whole().scans(), Vec::new());
    if scans.len() > MAX_SCANS {
        return Err(Error::TooLarge(format!("It has over {MAX_SCANS} scanned pages. Split it.")));
    }
    for numbers in scans.chunks(SCANS_A_JOB) {
        match ocr::pages(execd, source, numbers).await {
            Ok(words) => found.extend(words),
            // A blank page must not keep a whole report out, where the host has no tesseract.
            Err(cause)
                if found.is_empty() && !document.is_blank && helper::lacks_program(&cause) =>
            {
                return Ok(document.whole().text_with(&ocr::passages(Err(cause), scans.len())));
            }
            Err(cause) => return Err(cause),
        }
    }
    if document.is_blank && found.iter().all(String::is_empty) {
        return Err(if scans.is_empty() {
            Error::invalid("It has no text.")
        } else {
            ocr::no_text()
        });
    }
    Ok(document.whole().text_with(&ocr::passages(Ok(found), scans.len())))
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
