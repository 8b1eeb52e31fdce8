//! Numbers a chat's events, saves them and hands them to the feed.
//!
//! Streamed text is published first and saved within a second. Everything else is saved first.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rusqlite::Connection;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::feed::Feed;
use super::{Event, fold, log};
use crate::base::error::Result;
use crate::features::chats::{self, OwnedChat};
use crate::store::db::Db;

pub struct Journal {
    chat: OwnedChat,
    db: Db,
    feed: watch::Sender<Feed>,
    last_event: u64,
    unsaved: Batch,
    /// Kept until it is known to be on disk, so that a failed save loses nothing.
    saving: Option<(Arc<Batch>, BoxFuture<'static, Result<()>>)>,
    /// Stops the turn that is running, if one is.
    pub turn: Option<CancellationToken>,
}

#[derive(Clone, Default)]
struct Batch {
    /// Runs of text are joined, so there may be fewer of these than frames.
    events: Vec<Event>,
    frames: Vec<Bytes>,
}

/// Lets a transaction add events, which exist only if it commits.
pub struct Recorder<'a> {
    db: &'a Connection,
    last_event: u64,
    frames: Vec<Bytes>,
}

impl Recorder<'_> {
    pub fn record(&mut self, event: Event) -> Result<()> {
        fold::store(self.db, &event)?;
        self.last_event += 1;
        self.frames.push(event.frame(self.last_event)?);
        Ok(())
    }
}

impl Journal {
    pub fn new(chat: OwnedChat, db: Db, feed: watch::Sender<Feed>) -> Self {
        let last_event = feed.borrow().last_event();
        Self { chat, db, feed, last_event, unsaved: Batch::default(), saving: None, turn: None }
    }

    /// Publishes at once. Returns true if this is the first event that awaits a save.
    pub fn stream(&mut self, event: Event) -> Result<bool> {
        let frame = event.frame(self.last_event + 1)?;
        self.publish([frame.clone()], true);
        self.unsaved.frames.push(frame);
        let event = event.unwrapped();
        if !self.unsaved.events.last_mut().is_some_and(|last| last.absorb(&event)) {
            self.unsaved.events.push(event);
        }
        Ok(self.unsaved.frames.len() == 1)
    }

    /// Starts saving what has been streamed, without waiting for the disk.
    pub async fn start_saving(&mut self) {
        self.finish_saving().await;
        if !self.unsaved.frames.is_empty() {
            let batch = Arc::new(std::mem::take(&mut self.unsaved));
            let (chat, last_event, saved) = (self.chat.clone(), self.last_event, batch.clone());
            let receipt = self.db.write(move |db| saved.store(db, &chat, last_event));
            self.saving = Some((batch, receipt.boxed()));
        }
    }

    /// Runs `work` in one transaction with all that is unsaved, then publishes what it recorded.
    /// Must be polled to its end.
    pub async fn commit<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Connection, &OwnedChat, &mut Recorder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.finish_saving().await;
        let (chat, last_event, batch) = (self.chat.clone(), self.last_event, self.unsaved.clone());
        let written = self.db.write(move |db| {
            // Fails if the chat has been deleted.
            OwnedChat::check(db, chat.user_id(), chat.id())?;
            batch.store(db, &chat, last_event)?;
            let mut recorder = Recorder { db, last_event, frames: Vec::new() };
            let value = work(db, &chat, &mut recorder)?;
            save_frames(db, &chat, recorder.last_event, &recorder.frames)?;
            Ok((value, recorder.frames))
        });
        let (value, frames) = written.await?;
        self.unsaved = Batch::default();
        self.publish(frames, false);
        Ok(value)
    }

    async fn finish_saving(&mut self) {
        let Some((batch, receipt)) = &mut self.saving else { return };
        if receipt.await.is_err() {
            let later = std::mem::replace(&mut self.unsaved, Batch::clone(batch));
            self.unsaved.events.extend(later.events);
            self.unsaved.frames.extend(later.frames);
        }
        self.saving = None;
    }

    fn publish(&mut self, frames: impl IntoIterator<Item = Bytes>, streaming: bool) {
        self.feed.send_modify(|feed| {
            feed.streaming = streaming;
            frames.into_iter().for_each(|frame| feed.push(frame));
            self.last_event = feed.last_event();
        });
    }
}

impl Batch {
    fn store(&self, db: &Connection, chat: &OwnedChat, last_event: u64) -> Result<()> {
        if self.frames.is_empty() {
            return Ok(());
        }
        OwnedChat::check(db, chat.user_id(), chat.id())?;
        self.events.iter().try_for_each(|event| fold::store(db, event))?;
        save_frames(db, chat, last_event, &self.frames)
    }
}

fn save_frames(db: &Connection, chat: &OwnedChat, last_event: u64, frames: &[Bytes]) -> Result<()> {
    if frames.is_empty() {
        return Ok(());
    }
    log::append(db, chat, last_event, frames)?;
    chats::set_last_event(db, chat, last_event)
}
