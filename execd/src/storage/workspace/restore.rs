//! Makes the files what they were at a checkpoint, whatever they are now.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;

use bulkhead_proto::wire::Step;
use rustix::fs::{AtFlags, FileType};
use rustix::io::Errno;

use super::Locked;
use super::history::copy_path;
use super::manifest::{Contents, Delta, Manifest, Node, Stamp};
use crate::base::error::Result;
use crate::base::scratch::Scratch;
use crate::base::tree;

impl Locked {
    pub fn restore(&mut self, checkpoint: u64) -> Result<Step> {
        let goal = self.workspace.history(|history| history.manifest_at(checkpoint))?;
        let written = self.head()?.delta_to(&goal).values().flatten().map(Node::size).sum();
        self.claim(goal.usage(), written)??;
        self.begin();
        let delta = self.make_files_match(&goal)?;
        self.commit(delta)
    }

    /// Undoes everything since the newest checkpoint.
    pub fn roll_back(&mut self) -> Result<Step> {
        let delta = self.make_files_match(&*self.head()?)?;
        self.commit(delta)
    }

    /// A new file with these contents, ready to be installed.
    pub(super) fn stage_copy(&self, contents: Contents) -> Result<(Scratch, File)> {
        let (scratch, mut file) = self.workspace.site.scratch.file()?;
        io::copy(&mut File::open(copy_path(&self.workspace.folder, contents.digest))?, &mut file)?;
        file.set_permissions(Permissions::from_mode(contents.mode))?;
        Ok((scratch, file))
    }

    fn make_files_match(&self, goal: &Manifest) -> Result<Delta> {
        let head = self.head()?;
        let mut delta = head.delta_to(goal);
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
            let (staged, file) = self.stage_copy(contents)?;
            self.files.install(staged.path(), path)?;
            let stamp = Stamp::of(&rustix::fs::fstat(file)?);
            delta.insert(path.clone(), Some(Node { file: node.file, stamp }));
        }
        Ok(delta)
    }

    /// Makes sure that the folder exists and directly holds nothing that `goal` does not.
    fn prune(&self, path: &str, goal: &Manifest) -> Result<()> {
        let folder = match self.files.unlocked_folder(path) {
            Err(Errno::NOENT) => return Ok(self.files.create_folder(path)?),
            folder => folder?,
        };
        for name in tree::names(&folder)? {
            let path = tree::join(path.as_bytes(), name.as_bytes());
            let wanted = str::from_utf8(&path).ok().and_then(|path| goal.get(path));
            let wanted = wanted.map(|node| match node.file {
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
