//! What a workspace holds at one moment.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;

use bulkhead_proto::wire::{Change, Step, change};
use rustix::fs::Stat;
use serde::{Deserialize, Serialize};

use crate::base::tree;
use crate::storage::quota::Usage;

const MAX_LISTED_CHANGES: usize = 200;
pub const LINK_MODE: u32 = libc::S_IFLNK | 0o777;

/// The name of a stored copy of a file's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest(pub blake3::Hash);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub digest: Digest,
    pub size: u64,
    /// The permissions, or `LINK_MODE` for a link, whose contents are its target.
    pub mode: u32,
}

/// Tells that a file is untouched without reading it. A command can forge mtime, but not ctime.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub changed_ns: i64,
    pub modified_ms: i64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Node {
    /// `None` for a folder.
    pub file: Option<Contents>,
    pub stamp: Stamp,
}

/// What to put at each path; `None` removes it.
pub type Delta = BTreeMap<String, Option<Node>>;

#[derive(Clone, Default)]
pub struct Manifest {
    nodes: BTreeMap<String, Node>,
    usage: Usage,
    newest_change_ns: i64,
}

impl Manifest {
    pub fn get(&self, path: &str) -> Option<&Node> {
        self.nodes.get(path)
    }

    pub fn file(&self, path: &str) -> Option<Contents> {
        self.get(path)?.file
    }

    pub fn is_folder(&self, path: &str) -> bool {
        path.is_empty() || self.get(path).is_some_and(|node| node.file.is_none())
    }

    /// Sorted by path, so a folder comes before what it holds.
    pub fn nodes(&self) -> &BTreeMap<String, Node> {
        &self.nodes
    }

    /// Everything within `folder` at any depth, from `start` on.
    pub fn within(
        &self,
        folder: &str,
        start: &str,
    ) -> impl Iterator<Item = (&String, &Node)> + use<'_> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from = (Bound::Included(start.max(prefix.as_str())), Bound::Unbounded);
        self.nodes.range::<str, _>(from).take_while(move |(path, _)| path.starts_with(&prefix))
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    pub fn usage_after(&self, delta: &Delta) -> Usage {
        let mut usage = self.usage;
        for (path, node) in delta {
            usage.replace(path, self.get(path), node.as_ref());
        }
        usage
    }

    pub fn newest_change_ns(&self) -> i64 {
        self.newest_change_ns
    }

    /// Returns what was there.
    pub fn set(&mut self, path: &str, node: Option<Node>) -> Option<Node> {
        let old = match node {
            Some(node) => {
                self.newest_change_ns = self.newest_change_ns.max(node.stamp.changed_ns);
                self.nodes.insert(path.to_owned(), node)
            }
            None => self.nodes.remove(path),
        };
        self.usage.replace(path, old.as_ref(), node.as_ref());
        old
    }

    /// What turns this manifest into `other`.
    pub fn delta_to(&self, other: &Self) -> Delta {
        let gone = self.nodes.keys().filter(|path| other.get(path).is_none());
        let new = other.nodes.iter().filter(|(path, node)| self.differs(path, Some(node)));
        let gone = gone.map(|path| (path.clone(), None));
        gone.chain(new.map(|(path, node)| (path.clone(), Some(*node)))).collect()
    }

    /// Whether `node` is more than a new stamp for what is at `path`.
    pub fn differs(&self, path: &str, node: Option<&Node>) -> bool {
        !same(self.get(path).copied(), node.copied())
    }

    /// Describes the files that `delta` would change.
    pub fn step(&self, delta: &Delta, before: u64, after: u64) -> Step {
        describe(
            delta.iter().map(|(path, node)| (path, self.get(path).copied(), *node)),
            before,
            after,
        )
    }
}

/// Whether two nodes differ in nothing but their stamps.
pub fn same(old: Option<Node>, new: Option<Node>) -> bool {
    old.map(|old| old.file) == new.map(|new| new.file)
}

/// A step, from what each path held before it and after. A `.git` folder counts as one file.
pub fn describe<'a>(
    paths: impl Iterator<Item = (&'a String, Option<Node>, Option<Node>)>,
    before: u64,
    after: u64,
) -> Step {
    let mut repositories = HashSet::new();
    let mut changes =
        paths.filter(|(_, old, new)| !same(*old, *new)).filter_map(|(path, old, new)| {
            let is_folder = [old, new].iter().flatten().all(|node| node.file.is_none());
            let mut folders = tree::ancestors(path).chain(is_folder.then_some(path.as_str()));
            if let Some(git) = folders.find(|folder| tree::split(folder.as_bytes()).1 == b".git") {
                let kind = match (git == path, old) {
                    (true, None) => change::Kind::Added,
                    (true, Some(_)) => change::Kind::Deleted,
                    (false, _) => change::Kind::Modified,
                };
                let change = Change { path: format!("{git}/"), kind: kind.into(), size: 0 };
                return repositories.insert(git).then_some(change);
            }
            let (kind, file) = match (old.and_then(|it| it.file), new.and_then(|it| it.file)) {
                (None, Some(new)) => (change::Kind::Added, new),
                (Some(old), Some(new)) if old != new => (change::Kind::Modified, new),
                (Some(old), None) => (change::Kind::Deleted, old),
                _ => return None,
            };
            Some(Change { path: path.clone(), kind: kind.into(), size: file.size })
        });
    let listed: Vec<_> = changes.by_ref().take(MAX_LISTED_CHANGES).collect();
    let total_changes = (listed.len() + changes.count()) as u32;
    Step { before, after, changes: listed, total_changes }
}

impl Usage {
    fn replace(&mut self, path: &str, old: Option<&Node>, new: Option<&Node>) {
        if let Some(old) = old {
            self.remove(path.len(), old.size());
        }
        if let Some(new) = new {
            self.add(path.len(), new.size());
        }
    }
}

impl Contents {
    pub fn is_link(self) -> bool {
        self.mode == LINK_MODE
    }
}

impl Node {
    pub const NEW_FOLDER: Self = Self { file: None, stamp: Stamp::NONE };

    pub fn size(&self) -> u64 {
        self.file.map_or(0, |file| file.size)
    }

    /// Whether `stat` shows the very file that this node was made from, untouched.
    pub fn is_file_as(&self, stat: &Stat) -> bool {
        self.stamp == Stamp::of(stat) && self.file.is_some_and(|file| file.size == size(stat))
    }
}

impl Stamp {
    /// Stands in until a planned file or folder exists.
    pub const NONE: Self = Self { inode: 0, changed_ns: 0, modified_ms: 0 };

    pub fn of(stat: &Stat) -> Self {
        let modified_ms = (stat.st_mtime_nsec / 1_000_000) as i64;
        Self {
            inode: stat.st_ino,
            changed_ns: stat.st_ctime * 1_000_000_000 + stat.st_ctime_nsec as i64,
            modified_ms: stat.st_mtime.saturating_mul(1000).saturating_add(modified_ms),
        }
    }
}

pub fn size(stat: &Stat) -> u64 {
    stat.st_size.unsigned_abs()
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.0.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = blake3::HexError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        hex.parse().map(Self)
    }
}
