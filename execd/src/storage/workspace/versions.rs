//! The copies that a history holds, and which of them must be kept.

use std::collections::{HashMap, HashSet};

use super::manifest::{Contents, Digest};

#[derive(Clone, Copy, Default)]
struct Version {
    /// How many files of the newest checkpoint have these contents.
    in_head: u32,
    /// A kept checkpoint has them.
    kept: bool,
}

#[derive(Default)]
pub struct Versions {
    all: HashMap<Digest, Version>,
    /// Those that have entered the newest checkpoint since one was last kept.
    recent: HashSet<Digest>,
    /// The size of those that the newest checkpoint does not use.
    pub old_bytes: u64,
    /// The part of `old_bytes` that is kept.
    pub kept_bytes: u64,
}

impl Versions {
    pub fn has(&self, digest: Digest) -> bool {
        self.all.contains_key(&digest)
    }

    pub fn digests(&self) -> impl Iterator<Item = Digest> {
        self.all.keys().copied()
    }

    pub fn is_evictable(&self, digest: Digest) -> bool {
        self.all.get(&digest).is_some_and(|version| !version.kept && version.in_head == 0)
    }

    /// The newest checkpoint turns out to be one that is kept.
    pub fn keep_head(&mut self) {
        for digest in std::mem::take(&mut self.recent) {
            self.all.entry(digest).and_modify(|version| version.kept |= version.in_head > 0);
        }
    }

    pub fn enter_head(&mut self, file: Contents) {
        let was_old = self.all.get(&file.digest).is_some_and(|version| version.in_head == 0);
        let version = self.all.entry(file.digest).or_default();
        version.in_head += 1;
        if was_old {
            self.old_bytes -= file.size;
            self.kept_bytes -= if version.kept { file.size } else { 0 };
        }
        self.recent.insert(file.digest);
    }

    pub fn leave_head(&mut self, file: Contents) {
        let version = self.all.entry(file.digest).or_default();
        version.in_head -= 1;
        if version.in_head == 0 {
            self.old_bytes += file.size;
            self.kept_bytes += if version.kept { file.size } else { 0 };
        }
    }

    /// What `kept_bytes` would be after each of these files left (-1) or entered (1) the head.
    pub fn kept_bytes_after(
        &self,
        moves: impl Iterator<Item = (Contents, i32)>,
        head_is_kept: bool,
    ) -> u64 {
        let mut net = HashMap::new();
        moves.for_each(|(file, count)| *net.entry((file.digest, file.size)).or_default() += count);
        net.into_iter().fold(self.kept_bytes, |bytes, ((digest, size), count)| {
            match self.all.get(&digest) {
                Some(Version { in_head: 0, kept: true }) if count > 0 => bytes - size,
                Some(Version { in_head: in_head @ 1.., kept })
                    if (*kept || head_is_kept) && in_head.saturating_add_signed(count) == 0 =>
                {
                    bytes + size
                }
                _ => bytes,
            }
        })
    }
}
