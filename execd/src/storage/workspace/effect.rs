//! What some steps did to a workspace, and how to take back that and nothing else.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use bulkhead_proto::wire::Step;

use super::history::History;
use super::manifest::{Manifest, Node, describe, same};
use crate::base::error::{Error, Result};
use crate::base::tree;

const MAX_NAMED_CONFLICTS: usize = 20;

/// The steps from one checkpoint to a later one.
pub type Span = Range<u64>;

/// Each path that the steps left other than they found it.
pub struct Effect(BTreeMap<String, Edit>);

struct Edit {
    before: Option<Node>,
    after: Option<Node>,
    /// Someone else changed it between two of the steps.
    shared: bool,
}

impl Effect {
    pub fn of(history: &History, spans: &[Span]) -> Result<Self> {
        Self::replay(history, spans, false)
    }

    /// With `since_others`, a path starts afresh whenever a step between the spans changes it.
    pub fn replay(history: &History, spans: &[Span], since_others: bool) -> Result<Self> {
        if !spans.iter().flat_map(|span| [span.start, span.end]).is_sorted() {
            return Err(Error::Invalid(
                "The steps are out of order. Name the oldest first.".into(),
            ));
        }
        let mut checkpoints = &[][..];
        for span in spans {
            checkpoints = history.up_to(span.start).and(history.up_to(span.end))?;
        }
        let (mut present, mut edits) = (HashMap::new(), BTreeMap::new());
        for checkpoint in checkpoints {
            let span = &spans[spans.partition_point(|span| span.end < checkpoint.number)];
            for (path, node) in &checkpoint.delta {
                let old = present.insert(path, *node).flatten();
                if span.start < checkpoint.number {
                    let untouched = Edit { before: old, after: old, shared: false };
                    let edit = edits.entry(path.clone()).or_insert(untouched);
                    edit.shared |= !same(edit.after, old);
                    edit.after = *node;
                } else if since_others {
                    edits.remove(path);
                }
            }
        }
        edits.retain(|_, edit| !same(edit.before, edit.after));
        Ok(Self(edits))
    }

    pub fn reversed(mut self) -> Self {
        self.0.values_mut().for_each(|edit| std::mem::swap(&mut edit.before, &mut edit.after));
        self
    }

    /// Of a restore, the removals come first, so that a long list cannot hide them.
    pub fn step(&self, before: u64, after: u64) -> Step {
        let mut paths = Vec::from_iter(self.0.iter().map(|(path, it)| (path, it.before, it.after)));
        paths.sort_by_key(|(_, _, new)| before > after && new.is_some());
        describe(paths.into_iter(), before, after)
    }

    /// `head` without this effect. Refuses if that would lose any other change.
    pub fn taken_back(&self, head: &Manifest) -> Result<Manifest> {
        let (mut goal, mut conflicts) = (head.clone(), BTreeSet::new());
        let now = |path: &str| head.get(path).copied();
        let pending = || self.0.iter().filter(|(path, edit)| !same(now(path), edit.before));
        // Backwards, so that a folder comes after what it holds.
        for (path, edit) in pending().rev() {
            let holds_others = head.is_folder(path) && goal.within(path, "").next().is_some();
            if edit.shared || !same(now(path), edit.after) || holds_others && edit.before.is_some()
            {
                conflicts.insert(path.as_str());
            } else if !holds_others {
                goal.set(path, edit.before);
            }
        }
        for (path, _) in pending().filter(|(_, edit)| edit.before.is_some()) {
            for folder in tree::ancestors(path) {
                if goal.get(folder).is_none() {
                    goal.set(folder, Some(Node::NEW_FOLDER));
                } else if !goal.is_folder(folder) {
                    conflicts.insert(folder);
                }
            }
        }
        if conflicts.is_empty() { Ok(goal) } else { Err(changed_since(&conflicts)) }
    }
}

fn changed_since(paths: &BTreeSet<&str>) -> Error {
    let named = paths.iter().take(MAX_NAMED_CONFLICTS);
    // The message travels in a header.
    let shortened = |path: &&str| format!("{:?}", &path[..path.floor_char_boundary(100)]);
    let mut list: Vec<_> = named.map(shortened).collect();
    list.extend(
        (paths.len() > list.len()).then(|| format!("and {} more", paths.len() - list.len())),
    );
    Error::Conflict(format!(
        "Nothing was undone, because these have changed since: {}. Undo the later changes first, \
         or restore the whole workspace from History.",
        list.join(", ")
    ))
}
