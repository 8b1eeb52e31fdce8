//! The live side of one chat. It exists while a turn runs or somebody follows its events.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use rusqlite::Connection;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::Event;
use super::feed::Feed;
use super::journal::{Journal, Recorder};
use super::reader::Reader;
use crate::base::clock::now_ms;
use crate::base::error::Result;
use crate::features::chats::OwnedChat;
use crate::store::db::Db;

const SAVE_EVERY_MS: i64 = 800;

pub struct Room {
    pub chat: OwnedChat,
    /// Holding this makes starting, stopping and recording take turns.
    pub journal: Mutex<Journal>,
    /// Changes when a person answers an approval.
    pub answers: watch::Sender<()>,
    /// Ends the readers and the turn.
    pub closed: CancellationToken,
    pub(super) db: Db,
    feed: watch::Receiver<Feed>,
}

impl Room {
    pub fn new(chat: OwnedChat, db: Db, last_event: u64) -> Self {
        let (sender, feed) = watch::channel(Feed::starting_after(last_event));
        let journal = Mutex::new(Journal::new(chat.clone(), db.clone(), sender));
        Self {
            chat,
            journal,
            answers: watch::Sender::new(()),
            closed: CancellationToken::new(),
            db,
            feed,
        }
    }

    /// Publishes now and saves soon.
    pub async fn stream(self: &Arc<Self>, event: Event) -> Result<()> {
        if self.journal.lock().await.stream(event)? {
            let room = self.clone();
            // Every room saves on the same beat, so that they share one commit.
            let wait = Duration::from_millis((SAVE_EVERY_MS - now_ms() % SAVE_EVERY_MS) as u64);
            tokio::spawn(async move {
                tokio::time::sleep(wait).await;
                room.journal.lock().await.start_saving().await;
            });
        }
        Ok(())
    }

    /// See `Journal::commit`.
    pub async fn commit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection, &OwnedChat, &mut Recorder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.journal.lock().await.commit(work).await
    }

    /// In a task of its own, so that the caller may be dropped.
    pub async fn commit_apart(
        self: &Arc<Self>,
        work: impl FnOnce(&Connection, &OwnedChat, &mut Recorder) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let room = self.clone();
        tokio::spawn(async move { room.commit(work).await }.in_current_span()).await?
    }

    pub async fn flush(self: &Arc<Self>) -> Result<()> {
        self.commit_apart(|_, _, _| Ok(())).await
    }

    /// The SSE body: every event after `seen`, or from now.
    pub fn follow(self: Arc<Self>, seen: Option<u64>) -> impl Stream<Item = Result<Bytes>> {
        let feed = self.feed.clone();
        let reader = Reader::new(self, feed, seen);
        futures_util::stream::try_unfold(reader, |mut reader| async {
            Ok(reader.next().await?.map(|bytes| (bytes, reader)))
        })
    }
}
