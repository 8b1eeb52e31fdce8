//! What is being done to a workspace, written down first so that a crash can be made good.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::history::Author;
use super::restore::Undo;
use super::{SUMMARY, UNSETTLED};
use crate::base::scratch::{if_found, sync_parent};

/// Counts only while `UNSETTLED` exists, and only its first JSON value. It is overwritten in place,
/// and that mark is a second name, since a new file for each command can cost ext4 a millisecond.
const INTENT: &str = "intent";

#[derive(Serialize, Deserialize)]
pub struct Intent {
    /// The newest checkpoint. Once there is a newer one, the change was finished.
    pub from: u64,
    pub author: Author,
    pub after_crash: AfterCrash,
}

#[derive(Serialize, Deserialize)]
pub enum AfterCrash {
    Keep,
    RollBack,
    Finish(Undo),
}

impl Intent {
    pub fn read(workspace: &Path) -> Option<Self> {
        let text = fs::read(workspace.join(INTENT)).ok()?;
        workspace.join(UNSETTLED).exists().then_some(())?;
        serde_json::Deserializer::from_slice(&text).into_iter().next()?.ok()?
    }

    pub fn write(&self, workspace: &Path) -> io::Result<()> {
        let written = overwrite(workspace, &serde_json::to_vec(self)?);
        let marked = fs::hard_link(workspace.join(SUMMARY), workspace.join(UNSETTLED));
        match self.after_crash {
            AfterCrash::Finish(_) => {
                marked.and(written?.sync_data()).and(sync_parent(&workspace.join(INTENT)))
            }
            // Without it, whatever is found is kept. A full disk must not stop a deletion here.
            AfterCrash::Keep | AfterCrash::RollBack => Ok(()),
        }
    }

    pub fn clear(workspace: &Path) -> io::Result<()> {
        if_found(fs::remove_file(workspace.join(UNSETTLED))).map(drop)
    }
}

fn overwrite(workspace: &Path, text: &[u8]) -> io::Result<File> {
    let path = workspace.join(INTENT);
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.write_all_at(text, 0).map(|()| file)
}
