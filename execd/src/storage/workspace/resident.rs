//! A workspace that has a computer. Its lock then means that the computer is frozen or empty, so
//! nothing is written into a folder that a process is rearranging.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use rustix::fs::Stat;
use tonic::codegen::BoxFuture;

use super::{Author, Locked, Workspace};
use crate::base::error::{Error, Result};
use crate::base::threads::locked;

/// Whatever can change a workspace without holding its lock.
pub trait Resident: Send + Sync {
    fn keep_still(self: Arc<Self>) -> BoxFuture<Stillness, Error>;
}

/// Nothing of the resident runs or starts until this is dropped.
pub struct Stillness {
    /// Whether anything may have run since it last kept still.
    pub stirred: bool,
    /// The inodes that it can write to through memory, which may leave their times as they are.
    pub mapped: HashSet<u64>,
    pub _frozen: Box<dyn Send + Sync>,
}

#[derive(Default)]
pub struct Tenancy {
    resident: Option<Weak<dyn Resident>>,
    /// Of what changes in the background.
    author: Author,
    /// As of the last checkpoint.
    mapped: HashSet<u64>,
    /// From settling in the background, until a command reports them.
    notes: Vec<String>,
}

impl Workspace {
    pub fn set_background_author(&self, author: Author) {
        locked(&self.tenancy).author = author;
    }

    pub fn is_locked(&self) -> bool {
        self.lock.try_lock().is_err()
    }

    pub(super) async fn keep_still(&self) -> Result<Option<Stillness>> {
        let resident = locked(&self.tenancy).resident.as_ref().and_then(Weak::upgrade);
        let Some(resident) = resident else { return Ok(None) };
        resident.keep_still().await.map(Some)
    }
}

impl Locked {
    /// Nothing of it may have run yet.
    pub fn house(self, resident: Weak<dyn Resident>) {
        locked(&self.workspace.tenancy).resident = Some(resident);
    }

    /// For a command that runs in the computer. `freeze` must come before any use of the files.
    pub fn thaw(&mut self) {
        self.stillness = None;
    }

    pub async fn freeze(&mut self) -> Result<()> {
        self.stillness = self.workspace.keep_still().await?;
        Ok(())
    }

    pub fn take_background_notes(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.workspace.tenancy).notes)
    }

    pub(super) fn settle_background(&mut self) -> Result<()> {
        let author = locked(&self.workspace.tenancy).author.clone();
        let own = std::mem::replace(&mut self.author, author);
        let notes = self.settle()?.notes;
        self.author = own;
        if !notes.is_empty() {
            let note = |note| format!("In the background: {note}");
            locked(&self.workspace.tenancy).notes = notes.iter().map(note).collect();
        }
        Ok(())
    }

    /// The files that are mapped now or were at the last checkpoint, and seem untouched.
    pub(super) fn mapped_files(&self) -> Result<Vec<(String, Stat)>> {
        let now = self.stillness.as_ref().map(|it| it.mapped.clone()).unwrap_or_default();
        let mut inodes =
            std::mem::replace(&mut locked(&self.workspace.tenancy).mapped, now.clone());
        inodes.extend(now);
        if inodes.is_empty() {
            return Ok(Vec::new());
        }
        let head = self.head()?;
        let mapped = head.nodes().iter().filter(|(_, node)| inodes.contains(&node.stamp.inode));
        let untouched = mapped.filter_map(|(path, node)| {
            self.files.stat(path).ok().filter(|it| node.is_file_as(it)).map(|it| (path.clone(), it))
        });
        Ok(untouched.collect())
    }
}
