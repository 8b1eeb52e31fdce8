//! Comparing checkpoints, taking changes back, and freeing earlier versions.

use std::time::Duration;

use bulkhead_proto::{WorkspacePath, wire};
use serde::Serialize;
use tokio::time::timeout;
use utoipa::ToSchema;

use super::history::{self, Cause, Label, Span};
use super::undone::{self, Undo};
use super::{Workspace, folded};
use crate::base::error::{Error, Result};
use crate::features::chats::{Changes, Chat, Role, tree};

const COMPARE_PATIENCE: Duration = Duration::from_secs(1);

/// A file as it was at a checkpoint, beside the file as it is.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Age {
    /// They are the same, or there was no such file then.
    Current,
    Changed,
    Deleted,
    /// That checkpoint is no longer stored, and the file may have changed since.
    Unknown,
}

impl Workspace {
    pub async fn age(&self, path: &WorkspacePath, checkpoint: u64) -> Result<Age> {
        // At a checkpoint, a file's version is the hash of its contents.
        let version = async |at| self.open(path, Some(at), 0, Some(1)).await.map(|it| it.version);
        let newest = self.newest_checkpoint().await?;
        Ok(match (version(checkpoint).await, version(newest).await) {
            (Ok(then), Ok(now)) if then != now => Age::Changed,
            (Ok(_), Err(Error::NotFound(_) | Error::Invalid(_))) => Age::Deleted,
            (Err(Error::Conflict(_)), _) if self.may_have_changed(path, checkpoint).await? => {
                Age::Unknown
            }
            _ => Age::Current,
        })
    }

    pub async fn may_have_changed(&self, path: &WorkspacePath, since: u64) -> Result<bool> {
        let (chat, path) = (self.chat.clone(), path.to_string());
        self.db.read(move |db| folded::may_have_changed(db, &chat, &path, since)).await
    }

    /// What the steps in these spans changed, and nothing that happened between them.
    pub async fn compare(&self, spans: &[Span], since_others: bool) -> Result<Changes> {
        let (target, spans) = (Some(self.target()), on_wire(spans));
        let request = wire::CompareRequest { target, spans, since_others };
        Ok(self.execd.checkpoints().compare(request).await?.into_inner().into())
    }

    /// The same, if need be without execd, which may be away or have freed those checkpoints.
    pub(super) async fn summarise(&self, spans: Vec<Span>, since_others: bool) -> Result<Changes> {
        if let Ok(Ok(changes)) = timeout(COMPARE_PATIENCE, self.compare(&spans, since_others)).await
        {
            return Ok(changes);
        }
        let chat = self.chat.clone();
        self.db.read(move |db| folded::changes(db, &chat, &spans, since_others)).await
    }

    /// All that a reply and its subagents did to the workspace.
    pub async fn changes_of(&self, reply: i64) -> Result<Option<Changes>> {
        let spans = self.db.read(move |db| history::of_reply(db, reply, None)).await?;
        self.changes_in(spans).await
    }

    /// `None` if there are no steps.
    pub async fn changes_in(&self, steps: Vec<Span>) -> Result<Option<Changes>> {
        if steps.is_empty() {
            Ok(None)
        } else {
            self.summarise(history::joined(steps), false).await.map(Some)
        }
    }

    /// With `only_at`, it is refused if the workspace has moved on from that checkpoint.
    pub async fn restore(&self, checkpoint: u64, only_at: Option<u64>) -> Result<Changes> {
        let label = Label { undo: Some(Undo::Restore(checkpoint)), ..self.label(Cause::Undo) };
        let request = wire::RestoreRequest {
            target: self.changing_target(&label),
            checkpoint,
            only_at_checkpoint: only_at.unwrap_or(0),
        };
        let step = self.execd.checkpoints().restore(request).await?;
        self.record(label, step.into_inner()).await
    }

    pub async fn revert_step(&self, checkpoint: u64) -> Result<Changes> {
        self.reconcile().await?;
        let chat = self.chat.clone();
        let spans = self.db.read(move |db| {
            let newest = Chat::load(db, &chat)?.checkpoint;
            // A call that changed nothing has the newest checkpoint as its step.
            if checkpoint >= newest {
                return Ok(checkpoint..checkpoint);
            }
            history::starting_at(db, &chat, checkpoint)
        });
        self.revert(Cause::Revert, Undo::Step(checkpoint), &[spans.await?]).await
    }

    /// With `redo`, makes the changes again that were taken back.
    pub async fn revert_reply(&self, reply: i64, redo: bool) -> Result<Changes> {
        self.reconcile().await?;
        let chat = self.chat.clone();
        let spans = self.db.read(move |db| {
            let message = tree::load(db, &chat, reply)?;
            if message.role != Role::Assistant || message.call.is_some() {
                return Err(Error::invalid(
                    "That message is not a reply. Name a reply, or a step.",
                ));
            }
            Ok((history::of_reply(db, reply, Some(redo))?, history::of_reply(db, reply, None)?))
        });
        let (cause, undo) = if redo {
            (Cause::Redo, Undo::Redo(reply))
        } else {
            (Cause::Revert, Undo::Reply(reply))
        };
        let (pending, all) = spans.await?;
        let changes = match self.revert(cause, undo, &pending).await {
            // Where a step was undone alone, the checkpoints around it may have been evicted.
            Err(Error::Conflict(_)) if pending != all => self.revert(cause, undo, &all).await?,
            changes => changes?,
        };
        if changes.after == changes.before {
            // The files were that way already, so there is no step to say so.
            let chat = self.chat.clone();
            self.db.write(move |db| undone::mark(db, &chat, undo)).await?;
        }
        Ok(changes)
    }

    async fn revert(&self, cause: Cause, undo: Undo, spans: &[Span]) -> Result<Changes> {
        let label = Label { undo: Some(undo), ..self.label(cause) };
        let request = wire::RevertRequest {
            target: self.changing_target(&label),
            spans: on_wire(spans),
            redo: matches!(undo, Undo::Redo(_)),
        };
        let step = self.execd.checkpoints().revert(request).await?;
        self.record(label, step.into_inner()).await
    }

    /// The files as they are now stay stored, whatever a reply's background processes do next.
    pub async fn keep_newest(&self) -> Result<()> {
        self.execd.checkpoints().keep(self.target()).await?;
        Ok(())
    }

    /// Erases, for good, every version of the files from before this checkpoint.
    pub async fn free(&self, checkpoint: u64) -> Result<()> {
        self.reconcile().await?;
        let request = wire::FreeRequest { target: Some(self.target()), checkpoint };
        self.execd.checkpoints().free(request).await?;
        Ok(())
    }
}

fn on_wire(spans: &[Span]) -> Vec<wire::Span> {
    spans.iter().map(|span| wire::Span { before: span.start, after: span.end }).collect()
}
