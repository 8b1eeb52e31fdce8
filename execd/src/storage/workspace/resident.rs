//! A workspace that has a computer. Its lock then means that the computer is frozen or empty, so
//! nothing is written into a folder that a process is rearranging.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use rustix::fs::Stat;
use tonic::codegen::BoxFuture;

use super::{Author, Locked, Workspace};
use crate::base::error::{Error, Result};
use crate::base::threads::locked;

/// How long after a key a person's program may still be saving.
const SAVING: Duration = Duration::from_secs(5);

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
    /// When a terminal of this computer last got a key.
    typed: Option<Instant>,
    committed: Option<Instant>,
}

impl Workspace {
    pub fn set_background_author(&self, author: Author) {
        locked(&self.tenancy).author = author;
    }

    /// From a terminal.
    pub fn note_key(&self) {
        locked(&self.tenancy).typed = Some(Instant::now());
    }

    /// Whether what changes in the background counts as a person's now.
    pub fn terminal_is_author(&self) -> bool {
        let tenancy = locked(&self.tenancy);
        tenancy.typed.is_some() && tenancy.author.turn == 0
    }

    /// Call once for each commit. A model's step may hold what a person saved meanwhile.
    pub(super) fn was_typed_in(&self) -> bool {
        let mut tenancy = locked(&self.tenancy);
        let since = tenancy.committed.replace(Instant::now());
        tenancy.typed.is_some_and(|typed| since.is_none_or(|since| typed + SAVING > since))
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
        let mut tenancy = locked(&self.workspace.tenancy);
        (tenancy.resident, tenancy.typed) = (Some(resident), None);
    }

    /// For a command that runs in the computer. `freeze` must come before any use of the files.
    pub fn thaw(&mut self) {
        self.stillness = None;
    }

    pub async fn freeze(&mut self) -> Result<()> {
        self.stillness = self.workspace.keep_still().await?;
        self.beside_terminal = locked(&self.workspace.tenancy).typed.is_some();
        Ok(())
    }

    pub fn take_background_notes(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.workspace.tenancy).notes)
    }

    pub(super) fn settle_background(&mut self) -> Result<()> {
        let author = locked(&self.workspace.tenancy).author.clone();
        let own = std::mem::replace(&mut self.author, author);
        self.beside_terminal = locked(&self.workspace.tenancy).typed.is_some();
        let notes = self.settle()?.notes;
        (self.author, self.beside_terminal) = (own, false);
        if !notes.is_empty() {
            let note = |note| format!("In the background: {note}");
            locked(&self.workspace.tenancy).notes = notes.iter().map(note).collect();
        }
        Ok(())
    }

    /// The files that are mapped now or were at the last checkpoint, and seem untouched.
    pub(super) fn mapped_files(&self) -> Result<Vec<(String, Stat)>> {
        let inodes = {
            let mapped = &mut locked(&self.workspace.tenancy).mapped;
            mapped.extend(self.stillness.iter().flat_map(|it| &it.mapped));
            mapped.clone()
        };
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

    /// Once `mapped_files` have been read.
    pub(super) fn forget_unmapped_files(&self) {
        let now = self.stillness.as_ref().map(|it| it.mapped.clone());
        locked(&self.workspace.tenancy).mapped = now.unwrap_or_default();
    }
}
