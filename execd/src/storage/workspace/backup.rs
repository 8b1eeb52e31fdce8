//! Holding a checkpoint still for a backup, and making a workspace of restored files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::history::{COPIES, History, copy_path};
use super::manifest::{Contents, Delta, Manifest};
use super::settle::keep_copy;
use super::{FILES, SUMMARY, Workspace, summarise};
use crate::base::error::Result;
use crate::base::scratch::Scratch;
use crate::base::tree::Tree;

/// The newest checkpoint, which stays readable though it is evicted or its workspace erased.
pub struct Pinned {
    pub checkpoint: u64,
    pub manifest: Arc<Manifest>,
    /// Holds a second name for each copy. It is made with the first.
    links: Scratch,
}

impl Workspace {
    pub fn pin(&self) -> Result<Pinned> {
        self.history(|history| {
            let (checkpoint, manifest) = (history.newest(), history.head());
            let pinned = Pinned { checkpoint, manifest, links: self.site.scratch.name() };
            let mut linked = HashSet::new();
            for file in pinned.manifest.nodes().values().filter_map(|node| node.file) {
                if linked.is_empty() {
                    fs::create_dir(pinned.links.path())?;
                }
                // Equal files share one copy.
                if linked.insert(file.digest) {
                    fs::hard_link(copy_path(&self.folder, file.digest), pinned.link(file))?;
                }
            }
            Ok(pinned)
        })
    }
}

impl Pinned {
    pub fn open(&self, file: Contents) -> io::Result<File> {
        File::open(self.link(file))
    }

    fn link(&self, file: Contents) -> PathBuf {
        self.links.path().join(String::from(file.digest))
    }
}

/// Makes `paths`, which `folder` holds as a workspace would, its only checkpoint. Syncs nothing.
pub fn adopt(folder: &Path, owner: String, checkpoint: u64, paths: Vec<String>) -> Result<()> {
    fs::create_dir(folder.join(COPIES))?;
    let (files, mut delta) = (Tree::open(&folder.join(FILES))?, Delta::new());
    let mut copied = HashSet::new();
    for path in paths {
        let is_new = |digest| Ok(copied.insert(digest));
        let node = keep_copy(folder, &files, &path, &files.stat(&path)?, is_new)?;
        delta.insert(path, Some(node));
    }
    let summary = summarise(&History::begin_at(folder, checkpoint, delta)?, owner);
    Ok(fs::write(folder.join(SUMMARY), serde_json::to_vec(&summary).map_err(anyhow::Error::from)?)?)
}
