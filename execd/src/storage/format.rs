//! The state folder's format number, and the steps from each format to the next.

use std::fs;
use std::io;
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::base::scratch::{ScratchSpace, if_found};

const FILE: &str = "format";

/// The first step turns format 1 into format 2, and so on. A step is given the state folder. It
/// must accept an empty one, and be safe to repeat, since a crash may cut it short.
const STEPS: &[fn(&Path, &ScratchSpace) -> Result<()>] = &[];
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
        step(state, scratch)
            .and_then(|()| Ok(write(state, scratch, next)?))
            .with_context(|| format!("cannot bring {} to format {next}", state.display()))?;
    }
    // No number means format 1 too, so a full disk need not keep execd from starting.
    if !state.join(FILE).exists()
        && let Err(error) = mark_current(state, scratch)
    {
        tracing::warn!("cannot write the state folder's format: {error}");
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
