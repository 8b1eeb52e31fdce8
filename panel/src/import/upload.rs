//! A person's own export, uploaded in the browser.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use parking_lot::Mutex;

use super::draft::Draft;
use super::store::Importer;
use super::{ImportReport, bulkhead, json, open_webui};
use crate::core::Core;
use crate::error::{Error, Result};
use crate::text::TextFile;

const MAX_BYTES: usize = 200 << 20;
const MAX_UPLOAD_TIME: Duration = Duration::from_secs(15 * 60);
/// Each holds its file in memory.
const MAX_AT_ONCE: usize = 2;

static IMPORTING: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);

struct Place<'a>(&'a str);

pub async fn receive(
    core: &Core,
    user_id: &str,
    body: impl Stream<Item = Result<Bytes>>,
) -> Result<ImportReport> {
    let _place = Place::take(user_id)?;
    let too_slow = |_| Error::invalid("The upload took over 15 minutes. Try a faster connection.");
    let bytes = tokio::time::timeout(MAX_UPLOAD_TIME, collect(body)).await.map_err(too_slow)??;
    let chats = tokio::task::spawn_blocking(move || split(bytes)).await??;

    let (db, execd) = (core.db.clone(), core.execd.clone());
    let mut importer =
        Importer { db, execd, dry_run: false, revive: true, report: ImportReport::default() };
    for (number, chat) in (1..).zip(chats) {
        match tokio::task::spawn_blocking(move || read(&chat)).await? {
            Ok(draft) => importer.add(user_id, draft, None).await?,
            Err(error) => importer.skip(&format!("Chat {number}"), error),
        }
    }
    match importer.report {
        ImportReport { chats: 0, chats_known: 0, notes, .. } if !notes.is_empty() => {
            Err(not_an_export(&notes[0]))
        }
        report => Ok(report),
    }
}

async fn collect(body: impl Stream<Item = Result<Bytes>>) -> Result<Vec<u8>> {
    let (mut body, mut bytes) = (std::pin::pin!(body), Vec::new());
    while let Some(chunk) = body.try_next().await? {
        if bytes.len() + chunk.len() > MAX_BYTES {
            return Err(Error::TooLarge(format!(
                "An export can have {} MiB. Ask the operator to import Open WebUI's data folder instead.",
                MAX_BYTES >> 20
            )));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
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

impl<'a> Place<'a> {
    fn take(user_id: &'a str) -> Result<Self> {
        let mut importing = IMPORTING.lock();
        if importing.len() >= MAX_AT_ONCE || !importing.insert(user_id.to_owned()) {
            return Err(Error::TooMany(
                "Another import is running. Try again when it has ended.".into(),
            ));
        }
        Ok(Self(user_id))
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        IMPORTING.lock().remove(self.0);
    }
}
