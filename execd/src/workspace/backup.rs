//! Holding a checkpoint still for a backup, and making a workspace of restored files.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::FileType;

use super::history::{COPIES, History, copy_path};
use super::manifest::{Contents, Delta, Digest, Manifest, Node, Stamp, size};
use super::{FILES, SUMMARY, Workspace, summarise};
use crate::error::Result;
use crate::scratch::Scratch;
use crate::tree::{self, Tree};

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
            let files = pinned.manifest.nodes().values().filter_map(|node| node.file);
            for (index, file) in files.enumerate() {
                if index == 0 {
                    fs::create_dir(pinned.links.path())?;
                }
                unless_there(fs::hard_link(
                    copy_path(&self.folder, file.digest),
                    pinned.link(file),
                ))?;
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
    for path in paths {
        let stat = files.stat(&path)?;
        let mut node = Node { file: None, stamp: Stamp::of(&stat) };
        if tree::kind(&stat) != FileType::Directory {
            let (mut file, _) = files.file(&path)?;
            let digest = Digest(blake3::Hasher::new().update_reader(&file)?.finalize());
            if let Some(mut copy) = unless_there(File::create_new(copy_path(folder, digest)))? {
                file.rewind()?;
                io::copy(&mut file, &mut copy)?;
            }
            node.file = Some(Contents { digest, size: size(&stat), mode: stat.st_mode & 0o777 });
        }
        delta.insert(path, Some(node));
    }
    let summary = summarise(&History::begin_at(folder, checkpoint, delta)?, owner);
    Ok(fs::write(folder.join(SUMMARY), serde_json::to_vec(&summary).map_err(anyhow::Error::from)?)?)
}

/// Equal files share one copy.
fn unless_there<T>(made: io::Result<T>) -> io::Result<Option<T>> {
    match made {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
        made => made.map(Some),
    }
}
