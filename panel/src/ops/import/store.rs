//! Adds what is new in a draft. Files go first, so a run that is cut short can simply be repeated.

use std::time::Instant;

use rusqlite::Connection;

use super::ImportReport;
use super::attachments::{Attacher, Uploads};
use super::completion::Gaps;
use super::draft::{Draft, DraftMessage, ROW_BYTES};
use super::rows::{self, Presence};
use super::stash;
use crate::base::error::{Error, Result};
use crate::exec::client::Execd;
use crate::features::chats::{OwnedChat, adoption};
use crate::features::workspaces::{Actor, Workspace};
use crate::store::db::{Db, PIECE_TEXT_BYTES};

/// A chat has several, and its title is indexed apart.
const CHAT_BYTES: usize = 16 * ROW_BYTES;
/// A message is one write, for which everyone waits.
const MAX_MESSAGE_BYTES: usize = 32 << 20;

pub struct Importer {
    pub db: Db,
    pub report: ImportReport,
    execd: Execd,
    mode: Mode,
    /// Small new chats without files, which share a write. Each comes with its owner's id.
    batch: Vec<(String, Draft)>,
    batch_bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Only this brings back a chat that was imported and then deleted.
    Upload,
    Command,
    DryRun,
}

impl Importer {
    pub fn new(db: Db, execd: Execd, mode: Mode) -> Self {
        Self { db, report: ImportReport::default(), execd, mode, batch: Vec::new(), batch_bytes: 0 }
    }

    /// The last call must be followed by `flush`.
    pub async fn add(
        &mut self,
        user_id: &str,
        mut draft: Draft,
        uploads: Option<Uploads<'_>>,
    ) -> Result<()> {
        if self.batch.iter().any(|(_, other)| other.origin == draft.origin) {
            self.flush().await?;
        }
        let (user, revive) = (user_id.to_owned(), self.mode == Mode::Upload);
        let compared = self.db.read(move |db| {
            let presence = rows::presence(db, &user, &draft.origin, revive)?;
            let mut gaps = None;
            if let Presence::Imported(chat) = &presence {
                gaps = Gaps::find(db, chat, &draft)?
                    .filter(|gaps| !revive || draft.is_from_archive() || gaps.project.is_some());
                rows::drop_known(db, chat, &mut draft.messages)?;
            }
            let bytes = CHAT_BYTES + draft.messages.iter().map(weight).sum::<usize>();
            Ok((presence, gaps, draft, bytes))
        });
        let (presence, gaps, draft, bytes) = compared.await?;
        let has_files = draft.messages.iter().any(|message| !message.files.is_empty());
        let title = draft.heading.title.clone();
        if draft.messages.iter().any(|message| weight(message) > MAX_MESSAGE_BYTES) {
            self.skip(
                &title,
                format_args!("One of its messages is over {} MiB.", MAX_MESSAGE_BYTES >> 20),
            );
            return Ok(());
        }
        let is_stashed = draft.messages.iter().any(|message| message.stashed.is_some());
        let added = match presence {
            Presence::Absent
                if !has_files
                    && !is_stashed
                    && bytes <= PIECE_TEXT_BYTES
                    && self.mode != Mode::DryRun =>
            {
                if self.batch_bytes + bytes > PIECE_TEXT_BYTES {
                    self.flush().await?;
                }
                self.batch_bytes += bytes;
                self.batch.push((user_id.to_owned(), draft));
                Ok(())
            }
            Presence::Absent => self.add_alone(user_id, None, None, draft, uploads).await,
            Presence::Imported(chat) if gaps.is_some() || !draft.messages.is_empty() => {
                self.add_alone(user_id, Some(chat), gaps, draft, uploads).await
            }
            Presence::Imported(_) | Presence::LeftAlone => {
                self.report.chats_known += 1;
                Ok(())
            }
        };
        match added {
            // Its owner has deleted it as it arrived.
            Err(gone @ Error::NotFound(_)) => self.skip(&title, gone),
            added => added?,
        }
        Ok(())
    }

    pub async fn flush(&mut self) -> Result<()> {
        let drafts = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        let (chats, messages) = (drafts.len(), drafts.iter().flat_map(|it| &it.1.messages).count());
        if chats > 0 {
            self.write(move |db| rows::add_chats(db, drafts)).await?;
        }
        self.report.chats += chats as u64;
        self.report.messages += messages as u64;
        Ok(())
    }

    async fn add_alone(
        &mut self,
        user_id: &str,
        known: Option<OwnedChat>,
        gaps: Option<Gaps>,
        Draft { origin, heading, mut messages, leaf }: Draft,
        mut uploads: Option<Uploads<'_>>,
    ) -> Result<()> {
        // Search lists chats in the order in which their messages were stored.
        self.flush().await?;
        let (title, updated_at, is_new) =
            (heading.title.clone(), heading.updated_at, known.is_none());
        let chat = match known {
            _ if self.mode == Mode::DryRun => None,
            Some(chat) => Some(chat),
            None => {
                let user = user_id.to_owned();
                let created = self.write(move |db| {
                    let chat = rows::create(db, &user, &origin, heading)?;
                    adoption::set_arriving(db, &chat, true).map(|()| chat)
                });
                Some(created.await?)
            }
        };
        self.report.chats += u64::from(is_new);
        self.report.chats_known += u64::from(!is_new);

        let workspace =
            chat.as_ref().map(|chat| Workspace::new(&self.db, &self.execd, chat, Actor::Person));
        let workspace = workspace.map(|it| it.in_batch(Some("import"))).transpose()?;
        let mut attacher = Attacher::new(&self.db, workspace, &title, &mut self.report);
        let mut found = Vec::new();
        for missing in gaps.iter().flat_map(|gaps| &gaps.files) {
            found.push(attacher.part_for(missing.file.clone(), missing.role, &mut uploads).await?);
        }
        for message in &mut messages {
            attacher.attach(message, &mut uploads).await?;
        }
        self.report.messages += messages.len() as u64;
        let Some(chat) = chat else { return Ok(()) };
        if let Some(gaps) = gaps {
            let chat = chat.clone();
            self.write(move |db| gaps.fill(db, &chat, found)).await?;
        }
        let mut messages = messages.into_iter().peekable();
        while messages.peek().is_some() {
            let (chat, piece) = (chat.clone(), take_piece(&mut messages));
            let piece = tokio::task::spawn_blocking(|| stash::bring_back(piece)).await??;
            // Until the last piece is in, the chat shows what has come so far.
            let newest = piece.iter().rfind(|message| message.call.is_none());
            let is_last = messages.peek().is_none();
            let leaf = if is_last { leaf.clone() } else { newest.map(|it| it.origin.clone()) };
            let added = self.write(move |db| {
                adoption::set_arriving(db, &chat, !is_last)?;
                rows::add_messages(db, &chat, piece, leaf, updated_at)
            });
            added.await?;
        }
        Ok(())
    }

    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let began = Instant::now();
        let written = self.db.write_piece(work).await;
        if self.mode == Mode::Command {
            // The running panel waits for the same lock, so it is left free for part of the time.
            tokio::time::sleep(began.elapsed() / 2).await;
        }
        written
    }

    pub fn skip(&mut self, chat: &str, cause: impl std::fmt::Display) {
        self.report.chats_failed += 1;
        self.report.note(chat, format_args!("left out. {cause}"));
    }
}

fn take_piece(messages: &mut impl Iterator<Item = DraftMessage>) -> Vec<DraftMessage> {
    let (mut piece, mut bytes) = (Vec::new(), 0);
    while bytes < PIECE_TEXT_BYTES
        && let Some(message) = messages.next()
    {
        bytes += weight(&message);
        piece.push(message);
    }
    piece
}

fn weight(message: &DraftMessage) -> usize {
    ROW_BYTES + message.weight_of_parts()
}
