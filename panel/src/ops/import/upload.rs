//! A person's own export, uploaded in the browser.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::Stream;
use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;

use super::draft::Draft;
use super::store::{Importer, Mode};
use super::{ImportReport, bulkhead, json, open_webui};
use crate::base::chunks;
use crate::base::error::{Error, Result};
use crate::base::text::TextFile;
use crate::features::core::Core;

const MAX_BYTES: usize = 200 << 20;
const MAX_UPLOAD_TIME: Duration = Duration::from_secs(15 * 60);
/// Each holds its file in memory.
const MAX_AT_ONCE: usize = 2;
const KEEP_OUTCOME: Duration = Duration::from_secs(60 * 60);

/// A user's latest import, with when it ended if it has.
type Latest = (ImportProgress, Option<Instant>);

static IMPORTS: LazyLock<Mutex<HashMap<String, Latest>>> = LazyLock::new(Mutex::default);

#[derive(Clone, Default, Serialize, ToSchema)]
pub struct ImportProgress {
    running: bool,
    /// How many of the file's chats have been read.
    done: usize,
    /// Like `done`, 0 until the file has arrived, and again once its import has ended.
    total: usize,
    /// For an hour after an import has ended well.
    report: Option<ImportReport>,
    /// For an hour after an import has failed.
    failure: Option<String>,
}

/// One of the imports that may run at once. It leaves its outcome behind.
struct Place<'a> {
    user_id: &'a str,
    outcome: ImportProgress,
}

pub fn progress(user_id: &str) -> ImportProgress {
    let mut imports = IMPORTS.lock();
    imports.retain(|_, (_, ended)| ended.is_none_or(|ended| ended.elapsed() < KEEP_OUTCOME));
    imports.get(user_id).map(|(progress, _)| progress.clone()).unwrap_or_default()
}

pub async fn receive(
    core: &Core,
    user_id: &str,
    body: impl Stream<Item = Result<Bytes>>,
) -> Result<ImportReport> {
    let mut place = Place::take(user_id)?;
    let outcome = import(core, &place, body).await;
    match &outcome {
        Ok(report) => place.outcome.report = Some(report.clone()),
        Err(error) => place.outcome.failure = Some(error.to_string()),
    }
    outcome
}

async fn import(
    core: &Core,
    place: &Place<'_>,
    body: impl Stream<Item = Result<Bytes>>,
) -> Result<ImportReport> {
    let too_slow = |_| Error::invalid("The upload took over 15 minutes. Try a faster connection.");
    let upload = chunks::collect_up_to(body, MAX_BYTES, too_large);
    let bytes = tokio::time::timeout(MAX_UPLOAD_TIME, upload).await.map_err(too_slow)??;
    let chats = tokio::task::spawn_blocking(move || split(bytes)).await??;

    let mut importer = Importer::new(core.db.clone(), core.execd.clone(), Mode::Upload);
    let total = chats.len();
    for (done, chat) in chats.into_iter().enumerate() {
        IMPORTS.lock().insert(place.user_id.to_owned(), running(done, total));
        let bytes = chat.len();
        match tokio::task::spawn_blocking(move || read(&chat)).await? {
            Ok(draft) => importer.add(place.user_id, draft, bytes, None).await?,
            Err(error) => importer.skip(&format!("Chat {}", done + 1), error),
        }
    }
    importer.flush().await?;
    match importer.report {
        ImportReport { chats: 0, chats_known: 0, notes, .. } if !notes.is_empty() => {
            Err(not_an_export(&notes[0]))
        }
        report => Ok(report),
    }
}

fn too_large() -> Error {
    Error::TooLarge(format!(
        "An export can have {} MiB. Ask the operator to import Open WebUI's data folder instead.",
        MAX_BYTES >> 20
    ))
}

fn split(bytes: Vec<u8>) -> Result<Vec<String>> {
    let file = TextFile::decode(&bytes).ok_or_else(|| not_an_export("This file is not text."))?;
    drop(bytes);
    let chats = json::chats_in(&file.content)
        .map_err(|error| not_an_export(&format!("As JSON: {error}.")))?;
    Ok(chats.into_iter().map(|chat| chat.get().into()).collect())
}

fn read(text: &str) -> Result<Draft> {
    let chat = json::parse_chat(text)?;
    if chat["format"] == bulkhead::FORMAT {
        bulkhead::read(&chat)
    } else {
        open_webui::read_exported(&chat)
    }
}

fn not_an_export(cause: &str) -> Error {
    Error::Invalid(format!(
        "Nothing was imported. Choose a JSON export of chats from Open WebUI or Bulkhead. {cause}"
    ))
}

fn running(done: usize, total: usize) -> (ImportProgress, Option<Instant>) {
    (ImportProgress { running: true, done, total, ..ImportProgress::default() }, None)
}

impl<'a> Place<'a> {
    fn take(user_id: &'a str) -> Result<Self> {
        let mut imports = IMPORTS.lock();
        let busy: Vec<_> = imports.iter().filter(|(_, (progress, _))| progress.running).collect();
        if busy.len() >= MAX_AT_ONCE || busy.iter().any(|(id, _)| *id == user_id) {
            return Err(Error::TooMany(
                "Another import is running. Try again when it has ended.".into(),
            ));
        }
        imports.insert(user_id.to_owned(), running(0, 0));
        Ok(Self { user_id, outcome: ImportProgress::default() })
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let ended = (std::mem::take(&mut self.outcome), Some(Instant::now()));
        IMPORTS.lock().insert(self.user_id.to_owned(), ended);
    }
}
