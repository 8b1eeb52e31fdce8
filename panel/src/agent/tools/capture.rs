//! One output stream of a command, in bounded memory: its start, its end, and a live view.

use encoding_rs::{Decoder, UTF_8};

use crate::base::text;

const MAX_LIVE_BYTES: u64 = 128 * 1024;
const LIVE_ENDS: &str = "\n[… the end of the output is shown when the command finishes]\n";
const MAX_CHAR_BYTES: usize = 4;

pub struct Capture {
    max_chars: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
    live: Decoder,
}

impl Capture {
    pub fn new(max_chars: usize) -> Self {
        let live = UTF_8.new_decoder_without_bom_handling();
        Self { max_chars, head: Vec::new(), tail: Vec::new(), total: 0, live }
    }

    /// Returns the text to show now, which is empty once the live view is full.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        let room = self.max_chars * MAX_CHAR_BYTES;
        let (head, tail) = bytes.split_at(bytes.len().min(room - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(&tail[tail.len().saturating_sub(room)..]);
        if self.tail.len() > 2 * room {
            self.tail.drain(..self.tail.len() - room);
        }

        let before = self.total;
        self.total += bytes.len() as u64;
        if before >= MAX_LIVE_BYTES {
            return String::new();
        }
        let mut text =
            String::with_capacity(self.live.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        let _ = self.live.decode_to_string(bytes, &mut text, false);
        readable(&text) + if self.total >= MAX_LIVE_BYTES { LIVE_ENDS } else { "" }
    }

    pub fn finish(self) -> String {
        let whole = (self.head.len() + self.tail.len()) as u64 == self.total;
        if whole {
            let bytes = [self.head, self.tail].concat();
            return readable(&text::clip(&String::from_utf8_lossy(&bytes), self.max_chars));
        }
        let (head, tail) =
            (String::from_utf8_lossy(&self.head), String::from_utf8_lossy(&self.tail));
        let (head, tail) =
            (text::head(&head, self.max_chars / 2), text::tail(&tail, self.max_chars / 2));
        let omitted = self.total.saturating_sub((head.len() + tail.len()) as u64);
        readable(&text::join_ends(head, omitted, tail))
    }
}

/// Control characters mean nothing to a model or a page, and some providers refuse NUL.
fn readable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t'), "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn binary_output_becomes_readable() {
        let mut capture = Capture::new(100);
        assert_eq!(capture.push(b"a\0\xffb\n"), "a\u{fffd}\u{fffd}b\n");
        assert_eq!(capture.finish(), "a\u{fffd}\u{fffd}b\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_chunking_gives_the_clipped_text(text in "[a中🦀\n]{0,300}", size in 1..90usize) {
            let mut capture = Capture::new(10);
            let live: String = text.as_bytes().chunks(size).map(|chunk| capture.push(chunk)).collect();
            prop_assert!(capture.head.len() + capture.tail.len() <= 120);
            prop_assert_eq!(&live, &text);
            prop_assert_eq!(capture.finish(), text::clip(&text, 10));
        }
    }
}
