//! Folders that a tool can make again, such as `node_modules`. They stay out of checkpoints.
//!
//! They can hold far more files than the rest, so one is walked only when it may have grown.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::fs::{MemfdFlags, memfd_create};
use serde::{Deserialize, Serialize};

use super::Locked;
use super::manifest::{Manifest, Stamp};
use super::scan::{Stopped, scan};
use crate::base::config::{MIB, Quota};
use crate::base::error::{Error, Result};
use crate::base::tree::{self, Tree};
use crate::storage::quota::{Budget, Excess, Usage};

/// A folder of one of these names, or with one of these files, is one that tools can make again.
const NAMES: [&str; 3] = ["node_modules", "__pycache__", ".pnpm-store"];
const MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];
const FILE: &str = "rebuildable";
/// Once the disk has lost this much, to anyone, every folder is measured again.
const MAX_UNMEASURED_BYTES: u64 = 16 * MIB;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rebuildable {
    pub folders: BTreeMap<String, Measured>,
    /// The workspace's own packages.
    #[serde(default)]
    pub packages: Option<Measured>,
    /// The most that the disk has had free since they were all measured.
    #[serde(skip)]
    free_bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub bytes: u64,
    entries: u64,
    pub stamp: Stamp,
}

/// `held_files` are the folders that have ever held a checkpointed file. None of them is
/// rebuildable, so that a marker cannot switch off undo.
pub fn is_rebuildable(files: &Tree, held_files: &HashSet<String>, folder: &str) -> bool {
    let has = |marker| files.stat(&format!("{folder}/{marker}")).is_ok();
    let name = folder.rsplit('/').next().unwrap_or(folder);
    !held_files.contains(folder) && (NAMES.contains(&name) || MARKERS.into_iter().any(has))
}

impl Locked {
    /// A file in memory with each folder's path and a NUL.
    pub fn list_rebuildable(&self) -> Result<OwnedFd> {
        let rebuildable = self.workspace.rebuildable();
        let list: String = rebuildable.folders.keys().map(|path| format!("{path}\0")).collect();
        let file = File::from(memfd_create("rebuildable", MemfdFlags::CLOEXEC)?);
        file.write_all_at(list.as_bytes(), 0)?;
        Ok(file.into())
    }
}

impl Rebuildable {
    /// If the file is lost, the next walk finds them again.
    pub fn load(workspace: &Path) -> Self {
        let text = fs::read(workspace.join(FILE)).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }

    pub fn save(&self, workspace: &Path) {
        let _ = serde_json::to_vec(self).map(|text| fs::write(workspace.join(FILE), text));
    }

    pub fn bytes(&self) -> u64 {
        self.folders.values().chain(&self.packages).map(|folder| folder.bytes).sum()
    }

    pub fn without_packages(self) -> Self {
        Self { packages: None, ..self }
    }

    /// The folders that a walk has `found`, and the packages, with their sizes.
    pub fn measure(
        &self,
        files: &Tree,
        found: Vec<(String, Stamp)>,
        packages: Option<&Tree>,
        quota: Quota,
        free_bytes: u64,
    ) -> Result<Self, Stopped> {
        let (mib, entries) = (quota.install_mib, quota.install_entries);
        let full = Excess::Rebuildable(mib, entries);
        let budget = Budget::new(Quota {
            file_mib: mib,
            workspace_mib: mib,
            workspace_entries: entries,
            ..quota
        });
        let trusted = self.free_bytes != 0 && self.free_bytes <= free_bytes + MAX_UNMEASURED_BYTES;
        let free_bytes = if trusted { free_bytes.max(self.free_bytes) } else { free_bytes };
        let mut total = Usage::default();
        let mut count = |top: &Tree, path: &str, stamp, known: Option<&Measured>| {
            let measured = match known.filter(|it| trusted && it.stamp == stamp) {
                Some(known) => *known,
                None => match scan(&top.within(path)?, &Manifest::default(), budget, |_| false) {
                    Ok(it) => Measured { bytes: it.usage.bytes, entries: it.usage.entries, stamp },
                    Err(Stopped::Over(_)) => return Err(full.into()),
                    Err(failed) => return Err(failed),
                },
            };
            (total.bytes, total.entries) =
                (total.bytes + measured.bytes, total.entries + measured.entries);
            budget.check(total).map_err(|_| full)?;
            Ok::<_, Stopped>(measured)
        };
        let mut folders = BTreeMap::new();
        for (path, stamp) in found {
            let measured = count(files, &path, stamp, self.folders.get(&path))?;
            folders.insert(path, measured);
        }
        let packages = packages.map(|top| {
            let stamp = Stamp::of(&rustix::fs::fstat(top.unlocked_folder("")?)?);
            count(top, "", stamp, self.packages.as_ref())
        });
        Ok(Self { folders, packages: packages.transpose()?, free_bytes })
    }

    /// Those that have not grown since they were measured.
    pub fn not_grown(&self, files: &Tree, packages: Option<&Tree>, quota: Quota) -> Self {
        let is_within = |was: &Measured, found, packages| {
            Self::default().measure(files, found, packages, quota, 0).is_ok_and(|now| {
                let mut all = now.folders.values().chain(&now.packages);
                all.all(|it| it.bytes <= was.bytes && it.entries <= was.entries)
            })
        };
        let folders = self.folders.iter().map(|(path, it)| (path.clone(), *it));
        let folders =
            folders.filter(|(path, was)| is_within(was, vec![(path.clone(), was.stamp)], None));
        Self {
            folders: folders.collect(),
            packages: self.packages.filter(|was| is_within(was, Vec::new(), packages)),
            free_bytes: 0,
        }
    }

    /// What the API wrote there would be neither listed nor kept.
    pub fn require_outside(&self, path: &str) -> Result<()> {
        match tree::ancestors(path).chain([path]).find(|it| self.folders.contains_key(*it)) {
            None => Ok(()),
            Some(folder) => Err(Error::Refused(format!(
                "\"{folder}\" is a folder that tools rebuild, so undo does not cover it and only \
                 commands can list or change it. Choose another place, or use a command."
            ))),
        }
    }

    /// Follows a folder that was moved, or with `None` deleted.
    pub fn follow(&mut self, from: &str, to: Option<&str>) {
        let inside = |path: &String| path == from || tree::ancestors(path).any(|it| it == from);
        let moved: Vec<_> = self.folders.extract_if(.., |path, _| inside(path)).collect();
        let renamed =
            |(path, it): (String, _)| Some((format!("{}{}", to?, &path[from.len()..]), it));
        self.folders.extend(moved.into_iter().filter_map(renamed));
    }
}
