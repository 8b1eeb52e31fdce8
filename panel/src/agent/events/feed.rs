//! The newest events of a chat, in memory. Readers pull, so a slow one costs the turn nothing.

use std::collections::VecDeque;

use bytes::Bytes;

const MAX_BYTES: usize = 16 * 1024;

pub struct Feed {
    frames: VecDeque<Bytes>,
    bytes: usize,
    last_event: u64,
    /// Whether the newest event is a piece of streamed text.
    pub streaming: bool,
}

impl Feed {
    pub fn starting_after(last_event: u64) -> Self {
        Self { frames: VecDeque::new(), bytes: 0, last_event, streaming: false }
    }

    pub fn last_event(&self) -> u64 {
        self.last_event
    }

    pub fn push(&mut self, frame: Bytes) {
        while self.bytes + frame.len() > MAX_BYTES
            && let Some(oldest) = self.frames.pop_front()
        {
            self.bytes -= oldest.len();
        }
        self.bytes += frame.len();
        self.last_event += 1;
        self.frames.push_back(frame);
    }

    /// Everything after `seen`, or `None` if some of that is not in memory.
    pub fn after(&self, seen: u64) -> Option<Bytes> {
        let missed = usize::try_from(self.last_event.checked_sub(seen)?).ok()?;
        let frames = self.frames.range(self.frames.len().checked_sub(missed)?..);
        match missed {
            1 => self.frames.back().cloned(),
            _ => Some(frames.map(|frame| &frame[..]).collect::<Vec<_>>().concat().into()),
        }
    }
}
