//! A document's text, and its division into pages for a model.

use std::fmt::Write as _;

use serde::Deserialize;

use crate::base::text;

/// About 3,000 pages of prose.
pub const MAX_TEXT_BYTES: usize = 8 << 20;
/// The room that is left for what OCR finds on a page.
pub const SCAN_CHARS: usize = 3000;

/// What the reader gives for each page of a PDF, or for all of another document.
#[derive(Deserialize)]
pub(super) struct Part {
    text: String,
    scanned: bool,
}

pub struct Document {
    pub text: String,
    pub(super) is_blank: bool,
    /// Each scanned page of a PDF: where its heading is in `text`, and its number.
    scans: Vec<(usize, usize)>,
}

pub struct Page<'a> {
    text: &'a str,
    /// Where `text` starts in the document.
    start: usize,
    scans: &'a [(usize, usize)],
}

impl Document {
    pub(super) fn new(kind: &str, parts: Vec<Part>) -> Self {
        let (mut text, mut scans, mut left) = (String::new(), Vec::new(), MAX_TEXT_BYTES);
        let is_blank = parts.iter().all(|part| part.text.trim().is_empty());
        for (number, part) in (1..).zip(parts) {
            let kept = &part.text[..part.text.floor_char_boundary(left)];
            // An empty page counts too, so that a file of nothing else does not grow twentyfold.
            left = left.saturating_sub(part.text.len().max(16));
            scans.extend(part.scanned.then_some((text.len(), number)));
            if kind == "pdf" {
                let _ = writeln!(text, "--- PDF page {number} ---");
            }
            let _ = writeln!(text, "{}", kept.replace('\0', "").trim_end());
            if left == 0 {
                let limit = MAX_TEXT_BYTES >> 20;
                let _ = write!(
                    text,
                    "[Only the first {limit} MiB of text can be read this way. The file has more.]"
                );
                break;
            }
        }
        Self { text, is_blank, scans }
    }

    pub(super) fn plain(text: String) -> Self {
        Self { is_blank: text.is_empty(), text, scans: Vec::new() }
    }

    pub fn whole(&self) -> Page<'_> {
        Page { text: &self.text, start: 0, scans: &self.scans }
    }

    /// Zero unless it is a PDF.
    pub fn pdf_pages(&self) -> u32 {
        self.text.lines().filter(|line| line.starts_with("--- PDF page ")).count() as u32
    }

    /// Never empty. No page has more than `max_chars` characters or `max_scans` scanned pages.
    pub fn pages(&self, max_chars: usize, max_scans: usize) -> Vec<Page<'_>> {
        let (mut pages, mut start, mut scans) = (Vec::new(), 0, &self.scans[..]);
        loop {
            let limit = scans.get(max_scans.max(1)).map_or(self.text.len(), |(offset, _)| *offset);
            let scans_in = |text: &str| scans.partition_point(|(at, _)| *at < start + text.len());
            let most = text::first_page(&self.text[start..limit], max_chars);
            let room = max_chars.saturating_sub(scans_in(most) * SCAN_CHARS).max(max_chars / 4);
            let text = text::first_page(most, room);
            let (here, later) = scans.split_at(scans_in(text));
            pages.push(Page { text, start, scans: here });
            (start, scans) = (start + text.len(), later);
            if start == self.text.len() {
                return pages;
            }
        }
    }
}

impl Page<'_> {
    /// The numbers of the scanned pages that begin on it.
    pub fn scans(&self) -> Vec<usize> {
        self.scans.iter().map(|(_, number)| *number).collect()
    }

    /// Its text, with one of these passages below the heading of each scanned page.
    pub fn text_with(&self, passages: &[String]) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for ((heading, _), passage) in self.scans.iter().zip(passages) {
            let heading = heading - self.start;
            let end = self.text[heading..].find('\n').map_or(self.text.len(), |at| heading + at);
            let _ = write!(text, "{}\n{passage}", &self.text[done..end]);
            done = end;
        }
        text + &self.text[done..]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn pages_hold_all_the_text_and_each_scan_once(
            sheets in prop::collection::vec("|[a中]{50}[a\n]{0,40}", 0..12),
            max_chars in 1..300usize,
            max_scans in 1..4usize,
        ) {
            let part = |text: &String| Part { text: text.clone(), scanned: text.is_empty() };
            let document = Document::new("pdf", sheets.iter().map(part).collect());
            let pages = document.pages(max_chars, max_scans);
            prop_assert!(pages.iter().all(|page| page.text.chars().count() <= max_chars));
            prop_assert!(pages.iter().all(|page| page.scans.len() <= max_scans));
            prop_assert_eq!(&pages.iter().map(|page| page.text).collect::<String>(), &document.text);
            let filled = |page: &Page| page.text_with(&vec!["§".into(); page.scans.len()]);
            prop_assert_eq!(&pages.iter().map(filled).collect::<String>().replace("\n§", ""), &document.text);
            let empty = (1..).zip(&sheets).filter(|(_, sheet)| sheet.is_empty()).map(|it| it.0);
            prop_assert!(pages.iter().flat_map(Page::scans).eq(empty));
        }
    }
}
