//! A chat's files. They live with execd; the panel keeps only the history of steps.

mod command;
mod editing;
pub mod erasure;
mod extract;
mod files;
mod folded;
pub mod history;
mod reconcile;
pub mod storage;
mod undo;
pub mod undone;
mod untold;
pub mod waiting;
mod zip;

use bulkhead_proto::{Id, WorkspacePath, wire};
pub use command::{Command, Fingerprint, Finished};
pub use editing::{Diff, MAX_TEXT_BYTES, OpenedText, check_text_size};
pub use files::{FileEntry, FileListing, OpenedFile};
use history::{Cause, Label};
pub use undo::Age;
pub use untold::Untold;

use crate::base::error::{Error, Result};
use crate::exec::client::Execd;
use crate::features::chats::{ChangeKind, Changes, FileChange, OwnedChat};
use crate::store::db::Db;

#[derive(Clone)]
pub struct Workspace {
    db: Db,
    execd: Execd,
    chat: OwnedChat,
    actor: Actor,
    /// Reads give the files as they were at this checkpoint.
    as_of: Option<u64>,
}

/// What a person does is kept for good. A model's steps within one reply may be evicted.
#[derive(Clone)]
pub enum Actor {
    Person,
    /// A person's uploads that follow each other under this name are one step.
    PersonInBatch(Id),
    Model {
        reply: i64,
        call: String,
    },
}

impl Workspace {
    pub fn new(db: &Db, execd: &Execd, chat: &OwnedChat, actor: Actor) -> Self {
        Self { db: db.clone(), execd: execd.clone(), chat: chat.clone(), actor, as_of: None }
    }

    pub fn in_batch(self, batch: Option<&str>) -> Result<Self> {
        let Some(batch) = batch else { return Ok(self) };
        let batch = Id::parse(batch).map_err(|_| {
            Error::invalid("A batch is named with 1 to 64 letters, digits, hyphens or underscores.")
        })?;
        Ok(Self { actor: Actor::PersonInBatch(batch), ..self })
    }

    pub fn as_of(self, checkpoint: Option<u64>) -> Self {
        Self { as_of: checkpoint, ..self }
    }

    pub fn chat(&self) -> &OwnedChat {
        &self.chat
    }

    pub fn target(&self) -> wire::Target {
        let (workspace, user) = (self.chat.id().to_owned(), self.chat.user_id().to_owned());
        wire::Target { workspace, user, author: None }
    }

    fn reply(&self) -> Option<i64> {
        if let Actor::Model { reply, .. } = self.actor { Some(reply) } else { None }
    }

    fn label(&self, cause: Cause) -> Label {
        let label = Label { cause, ..Label::default() };
        match &self.actor {
            Actor::Person => label,
            Actor::PersonInBatch(batch) => Label { batch: Some(batch.to_string()), ..label },
            Actor::Model { call, .. } => Label { call: Some(call.clone()), ..label },
        }
    }

    /// For a change, whose step must then be given to `record` with the same label.
    fn changing_target(&self, label: &Label) -> Option<wire::Target> {
        let turn = self.reply().unwrap_or(0).unsigned_abs();
        let author = wire::Author { turn, label: serde_json::json!(label).to_string() };
        Some(wire::Target { author: Some(author), ..self.target() })
    }
}

/// Reads a path as people and models write it, with or without `/workspace/` in front.
pub fn parse_path(text: &str) -> Result<WorkspacePath> {
    let inside =
        text.strip_prefix("/workspace").filter(|rest| rest.is_empty() || rest.starts_with('/'));
    WorkspacePath::parse(inside.map_or(text, |rest| rest.trim_start_matches('/')))
        .map_err(|error| Error::Invalid(format!("That path cannot be used: {error}.")))
}

impl From<wire::Step> for Changes {
    fn from(step: wire::Step) -> Self {
        let file = |change: wire::Change| FileChange {
            kind: match change.kind() {
                wire::change::Kind::Added => ChangeKind::Added,
                wire::change::Kind::Modified => ChangeKind::Modified,
                wire::change::Kind::Deleted => ChangeKind::Deleted,
            },
            path: change.path,
            size: change.size,
        };
        let files = step.changes.into_iter().map(file).collect();
        Self { before: step.before, after: step.after, files, total: step.total_changes }
    }
}
