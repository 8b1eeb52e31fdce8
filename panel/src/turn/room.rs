//! The live side of one chat. It exists while a turn runs or somebody follows its events.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use rusqlite::Connection;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, Interval, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

use super::feed::Feed;
use super::journal::{Journal, Recorder};
use super::{Event, log};
use crate::chats::OwnedChat;
use crate::clock::now_ms;
use crate::db::Db;
use crate::error::Result;

const SAVE_EVERY_MS: i64 = 800;
/// With many readers, each waits this long for every other after a write, and then takes several
/// events at once. Writes cost more than all else that an event needs.
const PAUSE_PER_READER: Duration = Duration::from_micros(50);
const PAUSES: RangeInclusive<Duration> = Duration::from_millis(20)..=Duration::from_millis(50);
/// Well inside the minute after which proxies drop a silent connection.
const HEARTBEAT: Duration = Duration::from_secs(15);

static READERS: AtomicU32 = AtomicU32::new(0);

pub struct Room {
    pub chat: OwnedChat,
    /// Holding this makes starting, stopping and recording take turns.
    pub journal: Mutex<Journal>,
    /// Changes when a person answers an approval.
    pub answers: watch::Sender<()>,
    /// Ends the readers and the turn.
    pub closed: CancellationToken,
    db: Db,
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
    pub async fn flush(self: &Arc<Self>) -> Result<()> {
        let room = self.clone();
        tokio::spawn(async move { room.commit(|_, _, _| Ok(())).await }).await?
    }

    /// The SSE body: every event after `seen`, or from now.
    pub fn follow(self: Arc<Self>, seen: Option<u64>) -> impl Stream<Item = Result<Bytes>> {
        let feed = self.feed.clone();
        let seen = seen.unwrap_or_else(|| feed.borrow().last_event());
        let mut heartbeat = tokio::time::interval_at(Instant::now(), HEARTBEAT);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        READERS.fetch_add(1, Ordering::Relaxed);
        let reader = Reader { room: self, feed, seen, heartbeat };
        futures_util::stream::try_unfold(reader, |mut reader| async {
            Ok(reader.next().await?.map(|bytes| (bytes, reader)))
        })
    }
}

struct Reader {
    room: Arc<Room>,
    feed: watch::Receiver<Feed>,
    seen: u64,
    heartbeat: Interval,
}

impl Drop for Reader {
    fn drop(&mut self) {
        READERS.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Reader {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        let pause = PAUSE_PER_READER * READERS.load(Ordering::Relaxed);
        if pause >= *PAUSES.start() {
            tokio::time::sleep(pause.min(*PAUSES.end())).await;
        }
        let seen = self.seen;
        let (last, fresh) = tokio::select! {
            biased;
            () = self.room.closed.cancelled() => return Ok(None),
            Ok(feed) = self.feed.wait_for(|feed| feed.last_event() != seen) => {
                (feed.last_event(), feed.after(seen))
            }
            _ = self.heartbeat.tick() => return Ok(Some(Bytes::from_static(b":\n\n"))),
        };
        match fresh {
            Some(bytes) => self.seen_through(last, bytes),
            None if seen > last => self.reset(last),
            None => self.catch_up(last).await,
        }
    }

    async fn catch_up(&mut self, last: u64) -> Result<Option<Bytes>> {
        let mut stored = self.stored().await?;
        if stored.is_none() {
            self.room.flush().await?;
            stored = self.stored().await?;
        }
        match stored {
            Some(frames) if frames.first == self.seen + 1 => {
                self.seen_through(frames.last, frames.bytes)
            }
            Some(frames) => self.reset(frames.first - 1),
            None => self.reset(last),
        }
    }

    async fn stored(&mut self) -> Result<Option<log::Frames>> {
        let (chat, seen) = (self.room.chat.clone(), self.seen);
        self.room.db.read(move |db| log::after(db, &chat, seen)).await
    }

    fn reset(&mut self, resume_after: u64) -> Result<Option<Bytes>> {
        self.seen_through(resume_after, Event::Reset.frame(resume_after)?)
    }

    fn seen_through(&mut self, last: u64, bytes: Bytes) -> Result<Option<Bytes>> {
        self.seen = last;
        Ok(Some(bytes))
    }
}
