//! A chat's files. They live with execd; the panel keeps only the history of steps.

mod command;
mod editing;
pub mod erasure;
mod extract;
mod files;
pub mod history;
mod zip;

use bulkhead_proto::{WorkspacePath, wire};
pub use command::{Command, Finished};
pub use editing::{Diff, MAX_TEXT_BYTES, OpenedText, check_text_size};
pub use files::{FileEntry, FileListing, OpenedFile};
use history::Cause;

use crate::base::error::{Error, Result};
use crate::exec::client::Execd;
use crate::features::chats::{ChangeKind, Changes, FileChange, OwnedChat, tree};
use crate::store::db::Db;

#[derive(Clone)]
pub struct Workspace {
    db: Db,
    execd: Execd,
    chat: OwnedChat,
    actor: Actor,
}

/// The model is told of a person's changes; it knows its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Actor {
    Person,
    Model,
}

impl Workspace {
    pub fn new(db: &Db, execd: &Execd, chat: &OwnedChat, actor: Actor) -> Self {
        Self { db: db.clone(), execd: execd.clone(), chat: chat.clone(), actor }
    }

    pub fn chat(&self) -> &OwnedChat {
        &self.chat
    }

    fn target(&self) -> wire::Target {
        let (workspace, user) = (self.chat.id().to_owned(), self.chat.user_id().to_owned());
        wire::Target { workspace, user, keep_checkpoint: 0 }
    }

    /// For a change: making room for it must not cost the running turn its undo.
    async fn changing_target(&self) -> Result<Option<wire::Target>> {
        let chat = self.chat.clone();
        let keep = self.db.read(move |db| tree::turn_start(db, &chat)).await?;
        Ok(Some(wire::Target { keep_checkpoint: keep.unwrap_or(0), ..self.target() }))
    }

    async fn record(&self, cause: Cause, step: wire::Step) -> Result<Changes> {
        let (changes, chat, actor) = (Changes::from(step), self.chat.clone(), self.actor);
        if changes.after == changes.before {
            return Ok(changes);
        }
        self.db
            .write(move |db| history::record(db, &chat, actor, cause, &changes).map(|()| changes))
            .await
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
