//! Recordings as text, through `task_models.transcription`. The panel reads only their first bytes.

use std::sync::Arc;
use std::time::Duration;

use bulkhead_proto::WorkspacePath;
use bytes::Bytes;
use futures_util::Stream;
use parking_lot::Mutex;
use rusqlite::Connection;

use crate::base::chunks;
use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::base::text::head;
use crate::features::documents::{Document, Documents};
use crate::features::providers::{self, Model, Providers, Recording};
use crate::features::usage;
use crate::features::workspaces::Workspace;
use crate::store::db::Db;

/// OpenAI's limit.
const MAX_BYTES: usize = 25 << 20;
/// Many hours of speech.
const MAX_TEXT_CHARS: usize = 1_000_000;
/// Of one user. Each holds its recording in memory.
const MAX_DICTATIONS_AT_ONCE: usize = 2;
const MAX_UPLOAD_TIME: Duration = Duration::from_secs(5 * 60);
const EXTENSIONS: [&str; 11] =
    ["aac", "flac", "m4a", "mp3", "mp4", "mpga", "oga", "ogg", "opus", "wav", "webm"];

pub struct Transcription {
    db: Db,
    providers: Providers,
    /// The user of each dictation that is under way.
    dictating: Mutex<Vec<Arc<str>>>,
}

pub fn model(db: &Connection) -> Result<Option<Model>> {
    providers::task_model(db, |tasks| tasks.transcription)
}

pub fn is_named_as_recording(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.contains(&&*end.to_lowercase()))
}

impl Transcription {
    pub fn new(db: Db, providers: Providers) -> Self {
        Self { db, providers, dictating: Mutex::default() }
    }

    /// Nothing of it is stored.
    pub async fn of_dictation(
        &self,
        user_id: &str,
        upload: impl Stream<Item = Result<Bytes>>,
    ) -> Result<String> {
        let _place = self.take_place(user_id)?;
        let too_slow = |_| Error::invalid("The upload was cut off. Send it again.");
        let upload = chunks::collect_up_to(upload, MAX_BYTES, too_large);
        let data = tokio::time::timeout(MAX_UPLOAD_TIME, upload).await.map_err(too_slow)??;
        self.transcribe(user_id, data.into()).await
    }

    /// Reading it again soon, as for its next page, makes no second call.
    pub async fn of_file(
        &self,
        documents: &Documents,
        workspace: &Workspace,
        path: &WorkspacePath,
    ) -> Result<Arc<Document>> {
        let (chat, opened) = (workspace.chat(), workspace.open(path, None, 0, None).await?);
        if opened.size > MAX_BYTES as u64 {
            return Err(too_large());
        }
        let data = Bytes::from(chunks::collect_up_to(opened.contents, MAX_BYTES, too_large).await?);
        let hashed = data.clone();
        let digest = tokio::task::spawn_blocking(move || hex::encode(sha256(&hashed))).await?;
        documents.remembered(chat, digest, self.transcribe(chat.user_id(), data)).await
    }

    async fn transcribe(&self, user_id: &str, data: Bytes) -> Result<String> {
        let model = self.db.read(model).await?.ok_or_else(|| {
            Error::Unavailable("No model transcribes on this site. An admin can name one.".into())
        })?;
        let (extension, media_type) = kind(&data).ok_or_else(|| {
            Error::invalid("This is not a recording in MP3, MP4, AAC, WAV, Ogg, FLAC or WebM.")
        })?;
        let recording = Recording { extension, media_type, data };
        let text = usage::transcribe(&self.db, &self.providers, user_id, &model, recording).await?;
        Ok(head(&text, MAX_TEXT_CHARS).to_owned())
    }

    /// The place is free again once the result is dropped.
    fn take_place(&self, user_id: &str) -> Result<Arc<str>> {
        let (mut dictating, place) = (self.dictating.lock(), Arc::<str>::from(user_id));
        dictating.retain(|held| Arc::strong_count(held) > 1);
        if dictating.iter().filter(|held| **held == place).count() >= MAX_DICTATIONS_AT_ONCE {
            return Err(Error::TooMany(
                "Your earlier recordings are still being transcribed. Try again in a moment."
                    .into(),
            ));
        }
        dictating.push(place.clone());
        Ok(place)
    }
}

/// Providers go by a file's name, and phones often give it the wrong one.
fn kind(start: &[u8]) -> Option<(&'static str, &'static str)> {
    Some(match start {
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', ..] => ("wav", "audio/wav"),
        [b'O', b'g', b'g', b'S', ..] => ("ogg", "audio/ogg"),
        [b'f', b'L', b'a', b'C', ..] => ("flac", "audio/flac"),
        [0x1a, 0x45, 0xdf, 0xa3, ..] => ("webm", "audio/webm"),
        [_, _, _, _, b'f', b't', b'y', b'p', b'M', b'4', b'A', ..] => ("m4a", "audio/mp4"),
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => ("mp4", "audio/mp4"),
        [0xff, 0xf0 | 0xf1 | 0xf8 | 0xf9, ..] => ("aac", "audio/aac"),
        [b'I', b'D', b'3', ..] | [0xff, 0xe0..=0xfd, ..] => ("mp3", "audio/mpeg"),
        _ => return None,
    })
}

fn too_large() -> Error {
    Error::TooLarge(format!(
        "A recording can have {} MiB. Split it, or save it at a lower bit rate.",
        MAX_BYTES >> 20
    ))
}
