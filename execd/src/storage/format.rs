//! The state folder's format number, and the steps from each format to the next.

use std::fs;
use std::io;
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::workspace::PACKAGES;
use super::{BUNDLES, WORKSPACES};
use crate::base::scratch::{ScratchSpace, create_private_folder, if_found, sync_parent};

const FILE: &str = "format";

/// The first step turns format 1 into format 2, and so on. A step is given the state folder. It
/// must accept an empty one, and be safe to repeat, since a crash may cut it short.
const STEPS: &[fn(&Path) -> Result<()>] = &[move_packages_to_workspaces];
const CURRENT: usize = STEPS.len() + 1;

/// Changes nothing. A folder without a number has format 1.
pub fn require_known(state: &Path) -> Result<usize> {
    let path = state.join(FILE);
    let unreadable = || format!("cannot read a format number from {}", path.display());
    let Some(text) = if_found(fs::read_to_string(&path)).with_context(unreadable)? else {
        return Ok(1);
    };
    let found = text.trim().parse::<NonZeroUsize>().with_context(unreadable)?.get();
    ensure!(
        found <= CURRENT,
        "{} has format {found}, from a newer Bulkhead, and this one knows formats up to {CURRENT}. \
         Nothing was changed. Install the newer version again, or restore a backup made by this one",
        state.display()
    );
    Ok(found)
}

/// No other execd may be using the folder.
pub fn upgrade(state: &Path, scratch: &ScratchSpace) -> Result<()> {
    for (step, next) in STEPS.iter().zip(2..).skip(require_known(state)? - 1) {
        step(state)
            .with_context(|| format!("cannot bring {} to format {next}", state.display()))?;
        // The step can be repeated, so a full disk need not keep execd from starting.
        if let Err(error) = write(state, scratch, next) {
            tracing::warn!("cannot write the state folder's format: {error}");
        }
    }
    Ok(())
}

/// In format 1, a chat's packages were a read-only bundle.
fn move_packages_to_workspaces(state: &Path) -> Result<()> {
    for bundle in if_found(fs::read_dir(state.join(BUNDLES)))?.into_iter().flatten() {
        let bundle = bundle?;
        let name = bundle.file_name();
        let Some(chat) = name.to_str().and_then(|it| it.strip_prefix("packages-")) else {
            continue;
        };
        let workspace = state.join(WORKSPACES).join(chat);
        create_private_folder(&workspace)?;
        fs::rename(bundle.path(), workspace.join(PACKAGES))?;
        sync_parent(&workspace.join(PACKAGES))?;
    }
    Ok(())
}

/// For a folder that this program has filled.
pub fn mark_current(state: &Path, scratch: &ScratchSpace) -> io::Result<()> {
    write(state, scratch, CURRENT)
}

fn write(state: &Path, scratch: &ScratchSpace, format: usize) -> io::Result<()> {
    scratch.replace(&state.join(FILE), format!("{format}\n").as_bytes())
}
