//! The `steps` table: who changed a workspace, how and when. It follows execd's checkpoints.

use std::ops::Range;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::undone::{self, Undo};
use crate::base::clock::now_ms;
use crate::base::error::Result;
use crate::features::chats::{self, Changes, OwnedChat};
use crate::store::db::{Json, Queries, stored_as_text};

const PAGE_SIZE: usize = 50;
/// As many as execd lists for one step.
pub(super) const MAX_LISTED_FILES: usize = 200;

/// The steps from one checkpoint to a later one.
pub type Span = Range<u64>;

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Command,
    /// Processes that run between commands.
    Background,
    Terminal,
    Write,
    MakeFolder,
    Move,
    Delete,
    Extract,
    /// A restore of the whole workspace.
    Undo,
    Revert,
    Redo,
    /// Not through the panel, as with `bulkheadctl`.
    #[default]
    Outside,
}
stored_as_text!(Cause);

/// What execd stores with a checkpoint, so that its step can be recorded even after a crash.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Label {
    pub cause: Cause,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<Undo>,
}

pub(super) struct NewStep {
    pub label: Label,
    /// `None` for a person's step.
    pub reply: Option<i64>,
    pub changes: Changes,
    pub created_at: i64,
}

#[derive(Serialize, ToSchema)]
pub struct Step {
    pub id: i64,
    pub cause: Cause,
    pub by_model: bool,
    pub changes: Changes,
    /// A revert or a restore has taken it back.
    pub undone: bool,
    /// The files as they were before it are still stored, so they can be restored.
    pub can_restore: bool,
    /// So are those after it, so it can be compared and reverted.
    pub can_revert: bool,
    pub created_at: i64,
}

/// The step must start at the chat's checkpoint.
pub(super) fn record(db: &Connection, chat: &OwnedChat, step: &NewStep) -> Result<()> {
    let NewStep { label, reply, changes, created_at } = step;
    let updated_at = (!matches!(label.cause, Cause::Background)).then(now_ms);
    chats::advance_checkpoint(db, chat, changes.after, updated_at)?;
    if let Some(batch) = &label.batch
        && join_batch(db, chat, batch, changes)?
    {
        return Ok(());
    }
    let marks = label.undo.map(|undo| undone::mark(db, chat, undo)).transpose()?;
    db.run(
        "INSERT INTO steps (chat_id, from_checkpoint, to_checkpoint, cause, by_model, reply_id,
                            call_id, batch, marks, created_at, changes)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            chat.id(),
            changes.before,
            changes.after,
            label.cause,
            reply.is_some(),
            reply,
            label.call,
            label.batch,
            marks.map(Json),
            created_at,
            Json(changes)
        ],
    )
    .map(drop)
}

/// Adds to the step before, if that is of the same batch and no version would be hidden by it.
fn join_batch(db: &Connection, chat: &OwnedChat, batch: &str, more: &Changes) -> Result<bool> {
    let sql = "SELECT id, changes FROM steps WHERE chat_id = ? AND to_checkpoint = ? AND batch = ?";
    let found: Option<(i64, Json<Changes>)> =
        db.first(sql, params![chat.id(), more.before, batch], |row| row.try_into())?;
    let Some((id, Json(mut changes))) = found else { return Ok(false) };
    if more.files.iter().any(|new| changes.files.iter().any(|old| old.path == new.path)) {
        return Ok(false);
    }
    changes.files.extend(more.files.iter().cloned());
    changes.files.truncate(MAX_LISTED_FILES);
    (changes.after, changes.total) = (more.after, changes.total + more.total);
    let sql = "UPDATE steps SET to_checkpoint = ?, changes = ? WHERE id = ?";
    db.run(sql, params![more.after, Json(changes), id]).map(|_| true)
}

pub(super) fn forget(db: &Connection, chat: &OwnedChat) -> Result<()> {
    db.run("DELETE FROM steps WHERE chat_id = ?", [chat.id()])?;
    chats::reset_checkpoints(db, chat)
}

/// A page of steps older than the one named, newest first.
pub(super) fn list(
    db: &Connection,
    chat: &OwnedChat,
    before: Option<i64>,
    is_stored: impl Fn(u64) -> bool,
) -> Result<Vec<Step>> {
    db.all(
        "SELECT id, cause, by_model, changes, undone, created_at FROM steps
         WHERE chat_id = ? AND id < ? ORDER BY to_checkpoint DESC LIMIT ?",
        params![chat.id(), before.unwrap_or(i64::MAX), PAGE_SIZE],
        |row| {
            let Json::<Changes>(changes) = row.get("changes")?;
            Ok(Step {
                id: row.get("id")?,
                cause: row.get("cause")?,
                by_model: row.get("by_model")?,
                undone: row.get("undone")?,
                can_restore: is_stored(changes.before),
                can_revert: is_stored(changes.before) && is_stored(changes.after),
                created_at: row.get("created_at")?,
                changes,
            })
        },
    )
}

/// What a tool call changed, even if its result was lost.
pub fn of_call(db: &Connection, chat: &OwnedChat, call: &str) -> Result<Option<Changes>> {
    let sql = "SELECT changes FROM steps WHERE chat_id = ? AND call_id = ? ORDER BY to_checkpoint";
    Ok(db.value(sql, [chat.id(), call])?.map(|Json(changes)| changes))
}

/// The steps of a reply and its subagents. With `undone`, only those that are, or are not.
pub(super) fn of_reply(db: &Connection, reply: i64, undone: Option<bool>) -> Result<Vec<Span>> {
    let sql = "SELECT from_checkpoint, to_checkpoint FROM steps
               WHERE reply_id = ? AND undone = ifnull(?, undone) ORDER BY to_checkpoint";
    db.all(sql, params![reply, undone], |row| Ok(row.get(0)?..row.get(1)?)).map(joined)
}

/// The step that began at a checkpoint. Within a batch, that is the one file.
pub(super) fn starting_at(db: &Connection, chat: &OwnedChat, checkpoint: u64) -> Result<Span> {
    let sql = "SELECT to_checkpoint FROM steps WHERE chat_id = ? AND from_checkpoint = ?";
    Ok(checkpoint..db.value(sql, params![chat.id(), checkpoint])?.unwrap_or(checkpoint + 1))
}

/// Whether a person made every step in these spans.
pub(super) fn are_a_persons(db: &Connection, chat: &OwnedChat, spans: &[Span]) -> Result<bool> {
    let sql = "SELECT 1 FROM steps WHERE chat_id = ? AND to_checkpoint > ? AND to_checkpoint <= ?
               AND (by_model OR cause = 'outside')";
    spans.iter().try_fold(true, |all, span| {
        Ok(all && !db.exists(sql, params![chat.id(), span.start, span.end])?)
    })
}

/// Steps that follow each other become one span, since the checkpoints between may be evicted.
pub(super) fn joined(steps: Vec<Span>) -> Vec<Span> {
    let runs = steps.chunk_by(|step, next| step.end == next.start);
    runs.map(|run| run[0].start..run[run.len() - 1].end).collect()
}
