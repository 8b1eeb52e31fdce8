//! Undo: makes the files match a manifest, whatever they are now.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};

use bulkhead_proto::wire::Step;
use rustix::fs::{AtFlags, FileType};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::Locked;
use super::effect::{Effect, Span};
use super::history::copy_path;
use super::intent::AfterCrash;
use super::manifest::{Contents, Delta, Manifest, Node, Stamp};
use super::rebuildable::Rebuildable;
use crate::base::error::{Error, Result};
use crate::base::scratch::Scratch;
use crate::base::tree;

#[derive(Clone, Serialize, Deserialize)]
pub enum Undo {
    Restore(u64),
    Revert(Vec<Span>),
    Redo(Vec<Span>),
}

impl Locked {
    /// All or nothing. With `only_at`, it is refused unless that is the newest checkpoint.
    pub fn undo(&mut self, undo: Undo, only_at: Option<u64>) -> Result<Step> {
        if !self.is_at(only_at)? {
            return Err(Error::Conflict(
                "The files have changed since you saw what this would remove, so nothing was \
                 restored. Look again, and repeat it."
                    .into(),
            ));
        }
        let delta = self.head()?.delta_to(&self.goal_of(&undo)?);
        self.claim(&delta, delta.values().flatten().map(Node::size).sum())??;
        self.begin(AfterCrash::Finish(undo.clone()))?;
        self.finish(&undo).inspect_err(|_| drop(self.roll_back()))
    }

    pub(super) fn finish(&mut self, undo: &Undo) -> Result<Step> {
        let delta = self.make_files_match(&self.goal_of(undo)?)?;
        self.commit(delta)
    }

    pub(super) fn is_at(&self, checkpoint: Option<u64>) -> Result<bool> {
        self.workspace.history(|history| Ok(checkpoint.is_none_or(|it| it == history.newest())))
    }

    fn goal_of(&self, undo: &Undo) -> Result<Manifest> {
        self.workspace.history(|history| match undo {
            Undo::Restore(checkpoint) => history.manifest_at(*checkpoint),
            Undo::Revert(spans) => Effect::of(history, spans)?.taken_back(&history.head()),
            Undo::Redo(spans) => Effect::of(history, spans)?.reversed().taken_back(&history.head()),
        })
    }

    /// Undoes everything since the newest checkpoint.
    pub fn roll_back(&mut self) -> Result<Step> {
        let delta = self.make_files_match(&*self.head()?)?;
        self.commit(delta)
    }

    /// A new file or link with these contents, ready to be installed.
    pub(super) fn stage_copy(&self, contents: Contents) -> Result<Scratch> {
        let staged = self.workspace.site.scratch.name();
        if contents.is_link() {
            symlink(self.workspace.link_target(contents)?, staged.path())?;
        } else {
            let mut file = File::create_new(staged.path())?;
            io::copy(
                &mut File::open(copy_path(&self.workspace.folder, contents.digest))?,
                &mut file,
            )?;
            file.set_permissions(Permissions::from_mode(contents.mode))?;
        }
        Ok(staged)
    }

    fn make_files_match(&self, goal: &Manifest) -> Result<Delta> {
        let head = self.head()?;
        let mut delta = head.delta_to(goal);
        let mut rebuildable = Rebuildable::clone(&self.workspace.rebuildable());
        rebuildable.folders.retain(|path, _| {
            goal.get(path).is_none() && goal.is_folder(tree::ancestors(path).last().unwrap_or(""))
        });
        self.workspace.set_rebuildable(rebuildable);
        // Removing comes first, since the disk may be nearly full.
        let folders = goal.nodes().iter().filter(|(_, node)| node.file.is_none());
        for folder in std::iter::once("").chain(folders.map(|(path, _)| path.as_str())) {
            self.prune(folder, goal)?;
        }
        for (path, node) in goal.nodes() {
            let Some(contents) = node.file else { continue };
            let known = head.get(path).filter(|known| known.file == node.file);
            if known
                .is_some_and(|known| self.files.stat(path).is_ok_and(|it| known.is_file_as(&it)))
            {
                continue;
            }
            self.files.install(self.stage_copy(contents)?.path(), path)?;
            let stamp = Stamp::of(&self.files.stat(path)?);
            delta.insert(path.clone(), Some(Node { file: node.file, stamp }));
        }
        Ok(delta)
    }

    /// Makes sure that the folder exists and directly holds nothing but what `goal` does, and
    /// rebuildable folders.
    fn prune(&self, path: &str, goal: &Manifest) -> Result<()> {
        let folder = match self.files.unlocked_folder(path) {
            Err(Errno::NOENT) => return Ok(self.files.create_folder(path)?),
            folder => folder?,
        };
        let rebuildable = self.workspace.rebuildable();
        for name in tree::names(&folder)? {
            let path = tree::join(path.as_bytes(), name.as_bytes());
            let text = str::from_utf8(&path).ok();
            let wanted = text.and_then(|path| match rebuildable.folders.contains_key(path) {
                true => Some(&Node::NEW_FOLDER),
                false => goal.get(path),
            });
            let wanted = wanted.map(|node| match node.file {
                Some(file) if file.is_link() => FileType::Symlink,
                Some(_) => FileType::RegularFile,
                None => FileType::Directory,
            });
            let found = rustix::fs::statat(&folder, &name, AtFlags::SYMLINK_NOFOLLOW)?;
            if wanted != Some(tree::kind(&found)) {
                self.files.remove(path)?;
            }
        }
        Ok(())
    }
}
