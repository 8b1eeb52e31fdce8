//! A person's own export, uploaded in the browser.

use std::collections::HashMap;
use std::fs::File;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::Stream;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::draft::Draft;
use super::store::{Importer, Mode};
use super::{ImportReport, bulkhead, json, open_webui};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::features::core::Core;
use crate::store::spool;

const MAX_BYTES: usize = 200 << 20;
const MAX_UPLOAD_TIME: Duration = Duration::from_secs(15 * 60);
/// Each holds its file on disk, and a chat or two of it in memory.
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
    let upload = spool::receive(&core.db, body, MAX_BYTES, too_large);
    let file = tokio::time::timeout(MAX_UPLOAD_TIME, upload).await.map_err(too_slow)??;
    let (sender, mut drafts) = mpsc::channel(1);
    let reading = tokio::task::spawn_blocking(move || {
        // Read through once first, so that nothing comes from a file that breaks off.
        let mut total = 0;
        each_chat(&file, |_| {
            total += 1;
            true
        })?;
        each_chat(&file, |chat| sender.blocking_send((read(chat), total)).is_ok())
    });

    let mut importer = Importer::new(core.db.clone(), core.execd.clone(), Mode::Upload);
    let mut done = 0;
    while let Some((draft, total)) = drafts.recv().await {
        IMPORTS.lock().insert(place.user_id.to_owned(), running(done, total));
        done += 1;
        match draft {
            Ok(draft) => importer.add(place.user_id, draft, None).await?,
            Err(error) => importer.skip(&format!("Chat {done}"), error),
        }
    }
    reading.await??;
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

fn each_chat(file: &File, take: impl FnMut(Box<RawValue>) -> bool) -> Result<()> {
    let export = text::decoded(file).map_err(Error::internal)?;
    let export = export.ok_or_else(|| not_an_export("This file is not text."))?;
    json::each_chat(export, take).map_err(|error| not_an_export(&format!("As JSON: {error}.")))
}

fn read(text: Box<RawValue>) -> Result<Draft> {
    let chat = json::parse_chat(text.get())?;
    drop(text);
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
