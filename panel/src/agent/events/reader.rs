//! One client's way through a chat's events: from the feed, or from the log if it fell behind.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::watch;
use tokio::time::{Instant, Interval, MissedTickBehavior};

use super::feed::Feed;
use super::room::Room;
use super::{Event, log, pace};
use crate::base::error::Result;

/// Well inside the minute after which proxies drop a silent connection.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub struct Reader {
    room: Arc<Room>,
    feed: watch::Receiver<Feed>,
    seen: u64,
    heartbeat: Interval,
    resting_until: Option<Instant>,
}

impl Reader {
    /// Without `seen`, it starts from now.
    pub fn new(room: Arc<Room>, feed: watch::Receiver<Feed>, seen: Option<u64>) -> Self {
        let seen = seen.unwrap_or_else(|| feed.borrow().last_event());
        let mut heartbeat = tokio::time::interval_at(Instant::now(), HEARTBEAT);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { room, feed, seen, heartbeat, resting_until: None }
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        if let Some(beat) = self.resting_until.take() {
            tokio::time::sleep_until(beat).await;
        }
        let seen = self.seen;
        let (last, fresh, streaming) = tokio::select! {
            biased;
            () = self.room.closed.cancelled() => return Ok(None),
            Ok(feed) = self.feed.wait_for(|feed| feed.last_event() != seen) => {
                (feed.last_event(), feed.after(seen), feed.streaming)
            }
            _ = self.heartbeat.tick() => return Ok(Some(Bytes::from_static(b":\n\n"))),
        };
        match fresh {
            Some(bytes) => {
                // Only amid text, so that the start of a reply never waits.
                self.resting_until = streaming.then(pace::after_sending).flatten();
                self.seen_through(last, bytes)
            }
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
