//! A person's own export, uploaded in the browser.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::IgnoredAny;
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::export::{self, Export, Item, not_an_export};
use super::outline::Outliner;
use super::store::{Importer, Mode};
use super::{ImportReport, projects};
use crate::base::error::{Error, Result};
use crate::base::stretch::Stretch;
use crate::features::core::Core;
use crate::features::documents::unpacked;
use crate::store::spool;

const MAX_BYTES: usize = 200 << 20;
/// What execd takes as one file, unless its operator says otherwise.
const MAX_ARCHIVE_BYTES: usize = 1 << 30;
/// Enough for the largest archive at 2 Mbit/s.
const MAX_UPLOAD_TIME: Duration = Duration::from_secs(90 * 60);
/// Each holds its file on disk.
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
    let export = open(core, place.user_id, body).await?;
    let (sender, mut items) = mpsc::channel(1);
    let db = core.db.clone();
    let reading = tokio::task::spawn_blocking(move || {
        // Read through once first, so that nothing comes from a file that breaks off.
        let mut total = 0;
        export.each_record(PhantomData::<IgnoredAny>, |_| {
            total += 1;
            true
        })?;
        export.each_record(Outliner(&db), |outline| {
            sender.blocking_send((outline.and_then(|it| export.read(it)), total)).is_ok()
        })
    });

    let mut importer = Importer::new(core.db.clone(), core.execd.clone(), Mode::Upload);
    let (mut done, mut has_projects) = (0, false);
    while let Some((item, total)) = items.recv().await {
        IMPORTS.lock().insert(place.user_id.to_owned(), running(done, total));
        done += 1;
        match item {
            Ok(Item::Chat(mut draft, project)) => {
                if let Some(project) = project {
                    draft.heading.options.project =
                        projects::add(core, place.user_id, project, &mut importer.report).await?;
                }
                importer.add(place.user_id, *draft, None).await?
            }
            Ok(Item::Project(project)) => {
                has_projects |= projects::add(core, place.user_id, project, &mut importer.report)
                    .await?
                    .is_some();
            }
            Ok(Item::Nothing) => {}
            Err(error) => importer.skip(&format!("Chat {done}"), error),
        }
    }
    reading.await??;
    importer.flush().await?;
    match importer.report {
        ImportReport { chats: 0, chats_known: 0, notes, .. }
            if !notes.is_empty() && !has_projects =>
        {
            Err(not_an_export(&notes[0]))
        }
        report => Ok(report),
    }
}

async fn open(
    core: &Core,
    user_id: &str,
    body: impl Stream<Item = Result<Bytes>>,
) -> Result<Export> {
    let mut body = std::pin::pin!(body.try_filter(|chunk| std::future::ready(!chunk.is_empty())));
    let upload = async {
        let first = body.try_next().await?.unwrap_or_default();
        // No JSON begins so.
        let is_zip = first.starts_with(b"P");
        let (most, too_large): (_, fn() -> Error) =
            if is_zip { (MAX_ARCHIVE_BYTES, archive_too_large) } else { (MAX_BYTES, too_large) };
        let all = stream::iter([Ok(first)]).chain(body);
        Stretch::whole(spool::receive(&core.db, all, most, too_large).await?)
    };
    let file = tokio::time::timeout(MAX_UPLOAD_TIME, upload).await.map_err(too_slow)??;
    if file.read_part(0, 2).await? != b"PK"[..] {
        return Ok(Export::of_json(file));
    }
    match unpacked::unpack(&core.db, &core.execd, user_id, file, export::UNNEEDED).await {
        Ok(files) => tokio::task::spawn_blocking(move || Export::of_archive(files)).await?,
        Err(Error::Invalid(cause)) => Err(not_an_export(&cause)),
        Err(error) => Err(error),
    }
}

fn too_slow<Elapsed>(_: Elapsed) -> Error {
    Error::invalid("The upload took over 90 minutes. Try a faster connection.")
}

fn too_large() -> Error {
    Error::TooLarge(format!(
        "An export can have {} MiB. Ask the operator to import Open WebUI's data folder instead.",
        MAX_BYTES >> 20
    ))
}

fn archive_too_large() -> Error {
    Error::TooLarge(format!(
        "An archive can have {} GiB. Zip it again in parts, each with the conversations and some of the files.",
        MAX_ARCHIVE_BYTES >> 30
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
