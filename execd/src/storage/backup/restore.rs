//! `bulkhead-execd restore`: fills a new state folder from standard input, all or nothing.
//!
//! It is a program of its own and not a call, so a running execd has no way in that skips the quotas.

use std::fs::{File, Permissions};
use std::io::{self, BufRead, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use bulkhead_proto::wire::backup_part::{Item, Part, Root, item};
use bulkhead_proto::{Id, WorkspacePath, read_part};
use rustix::fs::{CWD, RenameFlags};

use crate::base::scratch::{ScratchSpace, create_private_folder, sync_parent};
use crate::base::tree::Tree;
use crate::storage::workspace::{self, FILES};
use crate::storage::{SCRATCH, SERVERS, WORKSPACES, format};

/// A workspace, or one user's data of a server, that is being filled.
struct Destination {
    root: Root,
    folder: PathBuf,
    tree: Tree,
    paths: Vec<String>,
}

pub fn main(state: &Path) -> Result<()> {
    let mut input = io::stdin().lock();
    // The backup did not pass its check, and whoever started this says why.
    if input.fill_buf()?.is_empty() {
        return Ok(());
    }
    format::require_known(state)?;
    rustix::process::umask(0o022.into());
    let (scratch, left_behind) = ScratchSpace::open(state.join(SCRATCH))?;
    drop(left_behind);
    let staged = scratch.folder()?;
    for name in [WORKSPACES, SERVERS] {
        create_private_folder(&staged.path().join(name))?;
    }
    receive(&mut input, staged.path())?;
    rustix::fs::syncfs(File::open(state)?)?;
    for name in [WORKSPACES, SERVERS] {
        let (from, to) = (staged.path().join(name), state.join(name));
        rustix::fs::renameat_with(CWD, from, CWD, &to, RenameFlags::NOREPLACE)
            .with_context(|| format!("cannot make {}", to.display()))?;
        sync_parent(&to)?;
    }
    Ok(format::mark_current(state, &scratch)?)
}

fn receive(input: &mut impl Read, staged: &Path) -> Result<()> {
    let mut destination: Option<Destination> = None;
    loop {
        match read_part(input).context("the restore broke off, so its files were not kept")? {
            Part::Root(root) => {
                destination.take().map(Destination::finish).transpose()?;
                destination = Some(Destination::begin(staged, root)?);
            }
            Part::Item(item) => {
                let destination =
                    destination.as_mut().context("a file came before its workspace")?;
                destination.add(&item, input).with_context(|| {
                    format!("cannot restore {:?} of {}", item.path, destination.root.id)
                })?;
            }
            Part::Commit(_) => return destination.map_or(Ok(()), Destination::finish),
            Part::Data(_) | Part::Note(_) => bail!("the parts came in the wrong order"),
        }
    }
}

impl Destination {
    fn begin(staged: &Path, root: Root) -> Result<Self> {
        let (id, user) = (Id::parse(&root.id)?, Id::parse(&root.user)?);
        let (kind, last) = if root.server { (SERVERS, user.as_str()) } else { (WORKSPACES, FILES) };
        let folder = staged.join(kind).join(id.as_str());
        create_private_folder(&folder)?;
        let top = folder.join(last);
        std::fs::create_dir(&top)?;
        Ok(Self { tree: Tree::open(&top)?, root, folder, paths: Vec::new() })
    }

    fn add(&mut self, item: &Item, input: &mut impl Read) -> Result<()> {
        let path = WorkspacePath::parse(&item.path)?.to_string();
        let permissions = |owners: u32| Permissions::from_mode(item.mode & 0o777 | owners);
        match item.kind() {
            item::Kind::Folder => {
                self.tree.create_folder(&path)?;
                File::from(self.tree.folder(&path)?).set_permissions(permissions(0o700))?;
            }
            item::Kind::Link => self.tree.create_link(&path, &item.link_target)?,
            item::Kind::File => {
                let (mut file, mut written) = (self.tree.create_file(&path, 0o600)?, 0);
                while written < item.size {
                    let Part::Data(data) = read_part(input)? else { bail!("it is cut short") };
                    file.write_all(&data)?;
                    written += data.len() as u64;
                }
                file.set_permissions(permissions(0o600))?;
                let since_1970 = Duration::from_millis(item.modified_ms.max(0).unsigned_abs());
                file.set_modified(UNIX_EPOCH + since_1970)?;
            }
        }
        self.paths.push(path);
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let Root { server: false, user, checkpoint, .. } = self.root else { return Ok(()) };
        Ok(workspace::adopt(&self.folder, user, checkpoint, self.paths)?)
    }
}
