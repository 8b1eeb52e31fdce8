//! The files and images that go with a share. Readers can open these and no others.

use std::collections::{BTreeSet, HashSet};

use bulkhead_proto::WorkspacePath;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{links, shown};
use crate::base::error::{Error, Result};
use crate::features::chats::{Chat, OwnedChat, Part, Role, Status, branches, tree};
use crate::features::workspaces::{OpenedFile, Workspace, parse_path};
use crate::store::db::Db;

const MAX_LINKS: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
pub struct Contents {
    /// The last message.
    pub(super) message: i64,
    messages: usize,
    /// In the order of their replies. A path comes again when a later reply links to another version.
    pub(super) files: Vec<Version>,
    pub(super) images: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Version {
    /// The first reply that links to it.
    pub message: i64,
    pub path: String,
    checkpoint: u64,
    /// Of its contents.
    digest: String,
    size: u64,
    differs: Option<Differs>,
}

/// How a shared version may surprise its owner.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Differs {
    /// The file had been changed or deleted by the time it was shared.
    Earlier,
    /// The reply's version is not stored, so it is the file as it was when it was shared.
    Later,
}

/// What a share holds, for its owner to check.
#[derive(Serialize, ToSchema)]
pub struct Included {
    /// The last message.
    pub message: i64,
    pub messages: usize,
    pub images: usize,
    /// A path comes once for each of its versions.
    pub files: Vec<IncludedFile>,
}

#[derive(Serialize, ToSchema)]
pub struct IncludedFile {
    pub path: String,
    pub size: u64,
    pub differs: Option<Differs>,
}

impl Contents {
    /// Of the branch that ends at `last`, or else of the one on show. It writes nothing.
    pub async fn gather(db: &Db, workspace: &Workspace, last: Option<i64>) -> Result<Self> {
        let chat = workspace.chat().clone();
        let ids = db.read(move |db| shareable(db, &chat, last)).await?;
        let message = ids.last().copied().unwrap_or_default();
        let mut contents = Self { message, messages: ids.len(), ..Self::default() };
        let (mut rest, mut linked) = (ids.as_slice(), HashSet::new());
        while !rest.is_empty() {
            let (chat, next) = (workspace.chat().clone(), rest[..rest.len().min(100)].to_vec());
            let found = db.read(move |db| named_in(db, &chat, next)).await?;
            rest = &rest[found.len()..];
            for Named { message, checkpoint, paths, images } in found {
                contents.images.extend(images);
                for path in paths {
                    if linked.len() == MAX_LINKS {
                        return Err(Error::TooLarge(format!(
                            "A shared chat can have {MAX_LINKS} links to files. Export it instead."
                        )));
                    }
                    if linked.insert((path.clone(), checkpoint)) {
                        contents.add(version(workspace, message, &path, checkpoint).await?);
                    }
                }
            }
        }
        Ok(contents)
    }

    fn add(&mut self, found: Option<Version>) {
        let is_new = |new: &Version| {
            self.file(&new.path, None).is_none_or(|earlier| earlier.digest != new.digest)
        };
        let found = found.filter(is_new);
        self.files.extend(found);
    }

    /// The version that a reply links to, or else the newest.
    pub(super) fn file(&self, path: &str, reply: Option<i64>) -> Option<&Version> {
        let reply = reply.unwrap_or(i64::MAX);
        self.files.iter().rfind(|file| file.path == path && file.message <= reply)
    }

    pub fn included(&self) -> Included {
        let files = self
            .files
            .iter()
            .cloned()
            .map(|Version { path, size, differs, .. }| IncludedFile { path, size, differs });
        Included {
            message: self.message,
            messages: self.messages,
            images: self.images.len(),
            files: files.collect(),
        }
    }
}

impl Version {
    /// Its checkpoint may have been freed, or left out of a backup. The file as it is will then
    /// do, if it has the same contents.
    pub(super) async fn open(
        &self,
        workspace: &Workspace,
        (offset, length): (u64, Option<u64>),
    ) -> Result<OpenedFile> {
        let path = parse_path(&self.path)?;
        let at = async |checkpoint| {
            let opened = if_there(workspace.open(&path, Some(checkpoint), offset, length).await)?;
            Ok::<_, Error>(opened.filter(|opened| opened.version == self.digest))
        };
        if let Some(opened) = at(self.checkpoint).await? {
            return Ok(opened);
        }
        at(workspace.newest_checkpoint().await?).await?.ok_or_else(|| {
            Error::Conflict(
                "The shared version of this file is no longer stored. Ask the chat's owner to \
                 update the share."
                    .into(),
            )
        })
    }
}

fn shareable(db: &rusqlite::Connection, chat: &OwnedChat, last: Option<i64>) -> Result<Vec<i64>> {
    let Chat { temporary, leaf, .. } = Chat::load(db, chat)?;
    if temporary {
        return Err(Error::invalid("A temporary chat cannot be shared. Export it instead."));
    }
    let empty = || Error::invalid("This chat has nothing to share yet. Send a message first.");
    let last = tree::load(db, chat, last.or(leaf).ok_or_else(empty)?)?;
    if last.call.is_some() {
        return Err(Error::invalid("A subagent's work is not a branch. Choose a message."));
    }
    if last.status == Status::Running {
        return Err(Error::Conflict(
            "A reply is still being written. Wait for it or stop it first.".into(),
        ));
    }
    branches::ids(db, chat, last.id)
}

struct Named {
    message: i64,
    checkpoint: u64,
    paths: Vec<WorkspacePath>,
    images: Vec<String>,
}

/// For each of the first few messages.
fn named_in(db: &rusqlite::Connection, chat: &OwnedChat, ids: Vec<i64>) -> Result<Vec<Named>> {
    let named = shown::batch(db, chat, ids)?.into_iter().map(|message| {
        let (mut paths, mut images) = (Vec::new(), Vec::new());
        for part in message.parts {
            match part {
                Part::Text { text } if message.role == Role::Assistant => {
                    paths.extend(links::paths_in(&text))
                }
                Part::Image { id } => images.push(id),
                _ => {}
            }
        }
        Named { message: message.id, checkpoint: message.checkpoint, paths, images }
    });
    Ok(named.collect())
}

/// The file that the link opens for the owner: as the reply left it, or else as it is.
async fn version(
    workspace: &Workspace,
    message: i64,
    path: &WorkspacePath,
    left_at: u64,
) -> Result<Option<Version>> {
    let at = async |checkpoint| {
        let opened = if_there(workspace.open(path, Some(checkpoint), 0, Some(1)).await)?;
        Ok::<_, Error>(opened.map(|OpenedFile { size, version: digest, .. }| Version {
            message,
            path: path.to_string(),
            checkpoint,
            digest,
            size,
            differs: None,
        }))
    };
    Ok(match (at(left_at).await?, at(workspace.newest_checkpoint().await?).await?) {
        (Some(left), Some(now)) if left.digest == now.digest => Some(left),
        (Some(left), _) => Some(Version { differs: Some(Differs::Earlier), ..left }),
        (None, now) => now.map(|now| Version { differs: Some(Differs::Later), ..now }),
    })
}

/// `None` if it is missing, a folder or a link, or its checkpoint is gone.
fn if_there(opened: Result<OpenedFile>) -> Result<Option<OpenedFile>> {
    match opened {
        Err(Error::NotFound(_) | Error::Invalid(_) | Error::Conflict(_)) => Ok(None),
        opened => opened.map(Some),
    }
}
