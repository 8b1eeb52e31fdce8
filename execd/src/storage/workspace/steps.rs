//! Looking at a workspace's past. Nothing here waits for a command.

use bulkhead_proto::wire::{self, PastStep, Step};

use super::Workspace;
use super::effect::{Effect, Span};
use super::history::FIRST;
use crate::base::error::Result;

/// A step lists 200 paths of up to 4,000 bytes, so a page stays well within one gRPC message.
const MAX_PAGE_BYTES: usize = 1 << 20;

impl Workspace {
    pub fn steps_after(&self, after: u64) -> Result<wire::History> {
        self.history(|history| {
            let numbers = history.checkpoints().iter().map(|checkpoint| checkpoint.number);
            let numbers = Vec::from_iter(std::iter::once(FIRST).chain(numbers));
            let run = |run: &[u64]| wire::Span { before: run[0], after: run[run.len() - 1] };
            let stored = numbers.chunk_by(|a, b| a + 1 == *b).map(run).collect();

            let (mut page, mut bytes) = (wire::History { stored, ..Default::default() }, 0);
            let known = history.checkpoints().partition_point(|it| it.number <= after);
            if known == history.checkpoints().len() {
                return Ok(page);
            }
            let mut files = history.manifest_at(numbers[known])?;
            for (checkpoint, before) in history.checkpoints().iter().zip(numbers).skip(known) {
                if bytes > MAX_PAGE_BYTES {
                    return Ok(wire::History { more: true, ..page });
                }
                let step = files.step(&checkpoint.delta, before, checkpoint.number);
                checkpoint.delta.iter().for_each(|(path, node)| _ = files.set(path, *node));
                bytes += 500 + step.changes.iter().map(|it| it.path.len() + 20).sum::<usize>();
                let (turn, label) = (checkpoint.author.turn, checkpoint.author.label.clone());
                let author = Some(wire::Author { turn, label });
                page.steps.push(PastStep { step: Some(step), author, time_ms: checkpoint.time_ms });
            }
            Ok(page)
        })
    }

    pub fn compare(&self, spans: &[Span], since_others: bool) -> Result<Step> {
        let effect = self.history(|history| match spans {
            [back] if back.start > back.end => {
                Ok(Effect::of(history, std::slice::from_ref(&(back.end..back.start)))?.reversed())
            }
            _ => Effect::replay(history, spans, since_others),
        })?;
        let ends = spans.first().zip(spans.last()).map(|(first, last)| (first.start, last.end));
        let (before, after) = ends.unwrap_or_default();
        Ok(effect.step(before, after))
    }

    /// Even if the next step is of the same turn.
    pub fn keep_newest(&self) -> Result<()> {
        self.history(|history| {
            history.keep_newest();
            Ok(())
        })
    }

    /// A step that changed nothing.
    pub fn empty_step(&self) -> Result<Step> {
        let newest = self.history(|history| Ok(history.newest()))?;
        Ok(Step { before: newest, after: newest, ..Step::default() })
    }
}
