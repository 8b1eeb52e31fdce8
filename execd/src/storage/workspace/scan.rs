//! Walks a workspace and compares it with its manifest, reading no file.

use std::collections::HashSet;

use bulkhead_proto::MAX_PATH_BYTES;
use rustix::fs::{AtFlags, FileType, Stat};
use rustix::io::Errno;

use super::manifest::{Manifest, Stamp, size};
use crate::base::error::Error;
use crate::base::tree::{self, Tree};
use crate::storage::quota::{Budget, Excess, Usage};

#[derive(Default)]
pub struct Scan {
    pub usage: Usage,
    /// New folders, and files that are new or may have changed.
    pub touched: Vec<(String, Stat)>,
    pub gone: Vec<String>,
    /// Not entered.
    pub rebuildable: Vec<(String, Stamp)>,
    /// Neither file, folder nor link.
    pub special: Vec<Vec<u8>>,
    /// Whose last name is not UTF-8. A folder comes before what it holds.
    pub misnamed: Vec<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Stopped {
    #[error(transparent)]
    Over(#[from] Excess),
    #[error(transparent)]
    Failed(#[from] Error),
}

impl From<Errno> for Stopped {
    fn from(errno: Errno) -> Self {
        Self::Failed(errno.into())
    }
}

/// The bytes in any hostile folder, or `None` if it is over the budget.
pub fn measure(files: &Tree, budget: Budget) -> Result<Option<u64>, Error> {
    match scan(files, &Manifest::default(), budget, |_| false) {
        Ok(found) => Ok(Some(found.usage.bytes)),
        Err(Stopped::Over(_)) => Ok(None),
        Err(Stopped::Failed(error)) => Err(error),
    }
}

/// Stops at the first excess, so the budget bounds its time and memory too.
pub fn scan(
    files: &Tree,
    head: &Manifest,
    budget: Budget,
    is_rebuildable: impl Fn(&str) -> bool,
) -> Result<Scan, Stopped> {
    let budget = budget.admitting(head.usage());
    let mut scan = Scan::default();
    let mut still_there: Vec<&str> = Vec::with_capacity(head.nodes().len());
    let mut pending = vec![Vec::new()];
    while let Some(mut path) = pending.pop() {
        let folder = match files.unlocked_folder(&path) {
            // A running command has removed or replaced it.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => continue,
            folder => folder?,
        };
        if !path.is_empty() {
            path.push(b'/');
        }
        let prefix = path.len();
        tree::each_name::<Stopped>(&folder, |name| {
            let stat = match rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => return Ok(()),
                stat => stat?,
            };
            path.truncate(prefix);
            path.extend_from_slice(name.to_bytes());
            if path.len() > MAX_PATH_BYTES {
                return Err(Excess::Paths.into());
            }
            let is_link = tree::kind(&stat) == FileType::Symlink;
            let is_file = is_link || tree::kind(&stat) == FileType::RegularFile;
            let is_folder = tree::kind(&stat) == FileType::Directory;
            let text = str::from_utf8(&path).ok();
            let known = text.and_then(|text| head.nodes().get_key_value(text));
            let untouched = known.is_some_and(|(_, node)| match is_folder {
                true => node.file.is_none(),
                false => node.is_file_as(&stat),
            });

            if is_file && known.is_none_or(|(_, node)| node.size() < size(&stat)) {
                budget.check_file(size(&stat))?;
            }
            scan.usage.add(path.len(), if is_file { size(&stat) } else { 0 });
            budget.check(scan.usage)?;

            // A link is copied as text, as in a backup.
            let is_garbled = || files.link_target(&path).is_ok_and(|it| it.to_str().is_err());
            if !is_file && !is_folder || is_link && !untouched && is_garbled() {
                scan.special.push(path.clone());
                return Ok(());
            }
            if let Some(text) = text.filter(|text| is_folder && is_rebuildable(text)) {
                scan.rebuildable.push((text.to_owned(), Stamp::of(&stat)));
                return Ok(());
            }
            if is_folder {
                pending.push(path.clone());
            }
            still_there.extend(known.map(|(path, _)| path.as_str()));
            match text {
                Some(_) if untouched => {}
                Some(text) => scan.touched.push((text.to_owned(), stat)),
                None if name.to_str().is_err() => scan.misnamed.push(path.clone()),
                None => {}
            }
            Ok(())
        })?;
    }
    if still_there.len() != head.nodes().len() {
        let still_there: HashSet<_> = still_there.into_iter().collect();
        let gone = head.nodes().keys().filter(|path| !still_there.contains(path.as_str()));
        scan.gone = gone.cloned().collect();
    }
    Ok(scan)
}
