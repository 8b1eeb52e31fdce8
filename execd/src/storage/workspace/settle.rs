//! Before, during and after a command: turns whatever it leaves into a checkpoint, or undoes it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bulkhead_proto::wire::Step;
use rustix::fs::{FileType, Stat};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};

use super::history::copy_path;
use super::intent::AfterCrash;
use super::manifest::{Contents, Delta, Digest, LINK_MODE, Node, Stamp, size};
use super::rebuildable::{Rebuildable, is_rebuildable};
use super::scan::{Scan, Stopped, scan};
use super::trim::TakenBack;
use super::{FILES, Locked, Workspace};
use crate::base::error::{Error, Result};
use crate::base::threads::locked;
use crate::base::tree::{self, Tree};
use crate::storage::quota::{Excess, bytes};
use crate::storage::watch::Watched;

/// Longer than any kernel's clock tick.
const MAX_TICK_WAIT_MS: u32 = 20;
const MAX_NAMES_IN_NOTE: usize = 10;
/// Leaves room for a prefix within the 255 bytes of a name.
const MAX_ESCAPED_NAME_BYTES: usize = 240;

pub struct Settled {
    pub step: Step,
    pub notes: Vec<String>,
    /// Why the files were rolled back, if they were.
    pub excess: Option<Excess>,
}

impl From<Step> for Settled {
    fn from(step: Step) -> Self {
        Self { step, notes: Vec::new(), excess: None }
    }
}

/// Looks at a workspace while a command changes it.
pub struct Watch {
    workspace: Arc<Workspace>,
    owner: String,
    /// As of its last walk.
    rebuildable: Mutex<Option<Rebuildable>>,
}

impl Locked {
    /// Refuses a workspace that is over budget. The command must be followed by `settle`.
    pub fn prepare_for_command(&mut self, all_or_nothing: bool) -> Result<()> {
        let (head, budget) = (self.head()?, self.budget());
        let free = self.workspace.site.scratch.free_bytes()?;
        budget.check(head.usage()).and(budget.check_disk(free, 0)).map_err(|excess| {
            Error::Exhausted(format!("No command can run until there is room. {excess}"))
        })?;
        self.wait_for_next_tick()?;
        self.unpacking = all_or_nothing;
        self.begin(if all_or_nothing { AfterCrash::RollBack } else { AfterCrash::Keep })
    }

    /// A write within the same clock tick as the last one would leave ctime as it is.
    pub(super) fn wait_for_next_tick(&self) -> Result<()> {
        let head = self.head()?;
        for _ in 0..MAX_TICK_WAIT_MS {
            let now = clock_gettime(ClockId::RealtimeCoarse);
            if now.tv_sec * 1_000_000_000 + now.tv_nsec > head.newest_change_ns() {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    pub fn bytes(&self) -> Result<u64> {
        Ok(self.head()?.usage().bytes + self.workspace.rebuildable().bytes())
    }

    pub fn watch(&self) -> Watch {
        Watch {
            workspace: self.workspace.clone(),
            owner: self.owner.clone(),
            rebuildable: Mutex::default(),
        }
    }

    /// No process that can reach the files may be running.
    pub fn settle(&mut self) -> Result<Settled> {
        self.try_to_settle()?.or_else(|excess| self.roll_back_for(excess))
    }

    pub(super) fn try_to_settle(&mut self) -> Result<Result<Settled, Excess>> {
        let mut notes = Vec::new();
        let scanned = self.scan_and_tidy(&mut notes);
        let (mut scan, rebuildable) = match scanned {
            Err(Stopped::Over(excess)) => return Ok(Err(excess)),
            Err(Stopped::Failed(error)) => return Err(error),
            Ok(found) => found,
        };
        scan.touched.extend(self.mapped_files()?);
        let files = scan.touched.iter().filter(|(_, it)| tree::kind(it) == FileType::RegularFile);
        let site = &self.workspace.site;
        // Half of the floor may be used here, so that another job's excess does not undo this one.
        let free = site.scratch.free_bytes()? + bytes(site.quota.free_disk_mib) / 2;
        if !scan.touched.is_empty()
            && let Err(excess) = self.budget().check_disk(free, files.map(|(_, it)| size(it)).sum())
        {
            return Ok(Err(excess));
        }
        let mut delta: Delta = scan.gone.into_iter().map(|path| (path, None)).collect();
        let mut copied = HashSet::new();
        for (path, stat) in scan.touched {
            let is_new = |digest| {
                Ok(copied.insert(digest)
                    && !self.workspace.history(|it| Ok(it.versions().has(digest)))?)
            };
            let node = keep_copy(&self.workspace.folder, &self.files, &path, &stat, is_new)?;
            delta.insert(path, Some(node));
        }
        if let Err(excess) = self.claim_quota(&delta, rebuildable.bytes())? {
            self.workspace.history(|history| history.remove_stray_copies())?;
            return Ok(Err(excess));
        }
        self.workspace.set_rebuildable(rebuildable);
        self.forget_unmapped_files();
        Ok(Ok(Settled { step: self.commit(delta)?, notes, excess: None }))
    }

    pub fn roll_back_for(&mut self, excess: Excess) -> Result<Settled> {
        // No checkpoint says what a rebuildable folder held, so one that may be the cause goes.
        let known = self.workspace.rebuildable();
        let left = match excess {
            Excess::Rebuildable(..) => Rebuildable::default(),
            Excess::User(_) | Excess::Site(_) | Excess::Disk(_) => {
                let packages = self.workspace.packages()?;
                known.not_grown(&self.files, packages.as_ref(), self.workspace.site.quota)
            }
            _ => Rebuildable::clone(&known),
        };
        let gone = known.folders.keys().filter(|path| !left.folders.contains_key(*path));
        let mut gone = Vec::from_iter(gone.map(|path| path.clone().into_bytes()));
        let is_of_space = matches!(
            excess,
            Excess::Rebuildable(..) | Excess::User(_) | Excess::Site(_) | Excess::Disk(_)
        );
        if is_of_space && left.packages.is_none() {
            self.empty_packages()?;
            gone.extend(known.packages.map(|_| b"/opt/packages".to_vec()));
        }
        let removed = note("These folders, which tools can rebuild, were removed", &gone);
        self.workspace.set_rebuildable(left);
        if self.beside_terminal
            && let Some((mut settled, TakenBack { mut undone, undeleted })) =
                self.keep_what_fits(excess)?
        {
            settled.notes.push(format!(
                "The command's changes to the workspace stay as far as they fit, since the user's \
                 terminal may have made some of them. {excess}"
            ));
            let named: HashSet<_> = gone.iter().collect();
            undone.retain(|path| !named.contains(path));
            settled.notes.extend(note("These were undone", &undone));
            settled.notes.extend(note("These had been deleted or moved, and are back", &undeleted));
            settled.notes.extend(removed);
            return Ok(Settled { excess: Some(excess), ..settled });
        }
        let undone = format!("The command's changes to the workspace were undone. {excess}");
        Ok(Settled {
            step: self.roll_back()?,
            notes: [undone].into_iter().chain(removed).collect(),
            excess: Some(excess),
        })
    }

    /// Leaves only files, folders and links that the API can spell.
    fn scan_and_tidy(&self, notes: &mut Vec<String>) -> Result<(Scan, Rebuildable), Stopped> {
        let known = self.workspace.rebuildable();
        let survey = || self.workspace.survey(&self.files, &self.owner, &known, self.unpacking);
        let (found, rebuildable) = survey()?;
        if found.special.is_empty() && found.misnamed.is_empty() {
            return Ok((found, rebuildable));
        }
        found.special.iter().try_for_each(|path| self.files.remove(path))?;
        let renamed = found.misnamed.iter().rev().map(|path| self.give_utf8_name(path));
        let renamed = renamed.collect::<Result<Vec<_>, _>>()?;
        notes.extend(note(
            "A workspace holds only files, folders and links, so these were removed",
            &found.special,
        ));
        notes.extend(note("Names that were not UTF-8 were changed to", &renamed));
        survey()
    }

    /// Spells each stray byte as in a URL, and returns the new name.
    fn give_utf8_name(&self, path: &[u8]) -> Result<Vec<u8>, Errno> {
        let (folder, name) = tree::split(path);
        let mut escaped = String::new();
        for chunk in name.utf8_chunks() {
            escaped += chunk.valid();
            escaped.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
        }
        // The end is kept, for the extension's sake.
        let start =
            escaped.ceil_char_boundary(escaped.len().saturating_sub(MAX_ESCAPED_NAME_BYTES));
        let mut name = escaped[start..].to_owned();
        loop {
            match self.files.rename(path, tree::join(folder, name.as_bytes())) {
                Err(Errno::EXIST) => {
                    // Unique at once, however many names collide.
                    let unique = blake3::hash(&[path, name.as_bytes()].concat()).to_hex();
                    name = format!("{}-{}", &unique[..8], &escaped[start..]);
                }
                result => return result.map(|()| name.into_bytes()),
            }
        }
    }
}

/// Describes what is at `path`, and copies it into the history if its contents are new there.
pub(super) fn keep_copy(
    workspace: &Path,
    files: &Tree,
    path: &str,
    stat: &Stat,
    is_new: impl FnOnce(Digest) -> Result<bool>,
) -> Result<Node> {
    let (digest, stat, mode) = match tree::kind(stat) {
        FileType::Directory => return Ok(Node { file: None, stamp: Stamp::of(stat) }),
        FileType::Symlink => {
            let target = io::Cursor::new(files.link_target(path.as_bytes())?.into_bytes());
            (copy_if_new(workspace, target, is_new)?, *stat, LINK_MODE)
        }
        _ => {
            let (file, stat) = files.unlocked_file(path)?;
            (copy_if_new(workspace, file, is_new)?, stat, stat.st_mode & 0o777)
        }
    };
    Ok(Node { file: Some(Contents { digest, size: size(&stat), mode }), stamp: Stamp::of(&stat) })
}

fn copy_if_new(
    workspace: &Path,
    mut contents: impl Read + Seek,
    is_new: impl FnOnce(Digest) -> Result<bool>,
) -> Result<Digest> {
    let digest = Digest(blake3::Hasher::new().update_reader(&mut contents)?.finalize());
    if is_new(digest)? {
        contents.rewind()?;
        io::copy(&mut contents, &mut File::create(copy_path(workspace, digest))?)?;
    }
    Ok(digest)
}

impl Workspace {
    /// Walks all but the rebuildable folders, and measures those. With `only_known`, finds no new one.
    fn survey(
        &self,
        files: &Tree,
        owner: &str,
        known: &Rebuildable,
        only_known: bool,
    ) -> Result<(Scan, Rebuildable), Stopped> {
        let (head, held_files) = self.history(|it| Ok((it.head(), it.held_files())))?;
        let mut found = scan(files, &head, self.budget(owner), |folder| {
            (!only_known || known.folders.contains_key(folder))
                && is_rebuildable(files, &held_files, folder)
        })?;
        let free = self.site.scratch.free_bytes().map_err(Error::from)?;
        let (folders, packages) = (std::mem::take(&mut found.rebuildable), self.packages()?);
        let rebuildable =
            known.measure(files, folders, packages.as_ref(), self.site.quota, free)?;
        Ok((found, rebuildable))
    }
}

impl Watch {
    /// Also returns the bytes that the workspace holds.
    pub fn without_lock(workspace: Arc<Workspace>) -> (Self, u64) {
        let summary = workspace.summary().unwrap_or_default();
        (
            Self { workspace, owner: summary.user, rebuildable: Mutex::default() },
            summary.bytes + summary.rebuildable_bytes,
        )
    }
}

impl Watched for Watch {
    const INTERVAL: Duration = Duration::from_millis(100);

    fn check_disk(&self) -> Result<Option<Excess>> {
        let free = self.workspace.site.scratch.free_bytes()?;
        Ok(self.workspace.budget(&self.owner).check_disk(free, 0).err())
    }

    fn walk(&self) -> Result<Result<u64, Excess>> {
        let files = Tree::open(&self.workspace.folder.join(FILES))?;
        let mut last = locked(&self.rebuildable);
        let known = last.get_or_insert_with(|| Rebuildable::clone(&self.workspace.rebuildable()));
        match self.workspace.survey(&files, &self.owner, known, false) {
            Err(Stopped::Over(excess)) => Ok(Err(excess)),
            Err(Stopped::Failed(error)) => Err(error),
            Ok((scan, rebuildable)) => Ok(Ok(scan.usage.bytes + last.insert(rebuildable).bytes())),
        }
    }
}

fn note(lead: &str, paths: &[Vec<u8>]) -> Option<String> {
    let shown = paths.iter().take(MAX_NAMES_IN_NOTE);
    let mut list: Vec<_> =
        shown.map(|path| format!("{:?}", String::from_utf8_lossy(path))).collect();
    if paths.len() > list.len() {
        list.push(format!("and {} more", paths.len() - list.len()));
    }
    (!list.is_empty()).then(|| format!("{lead}: {}.", list.join(", ")))
}
