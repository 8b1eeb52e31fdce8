//! A document's text, and its division into pages for a model.

use std::fmt::Write as _;

use crate::base::text;

/// About 3,000 pages of prose.
pub const MAX_TEXT_BYTES: usize = 8 << 20;
/// A PDF's page with fewer characters than this, such as a stamp or a number, counts as scanned.
const MIN_PAGE_CHARS: usize = 40;

pub struct Document {
    pub text: String,
    /// Each scanned page of a PDF: where its heading is in `text`, and its number.
    scans: Vec<(usize, usize)>,
}

pub struct Page<'a> {
    pub text: &'a str,
    /// The numbers of the scanned pages that begin in `text`.
    pub scans: Vec<usize>,
}

impl Document {
    pub fn plain(text: String) -> Self {
        Self { text, scans: Vec::new() }
    }

    /// From a reader's output, in which a form feed ends each page of a PDF.
    pub(super) fn new(kind: &str, printed: &[u8]) -> Self {
        let read = String::from_utf8_lossy(&printed[..printed.len().min(MAX_TEXT_BYTES)]);
        let read = read.replace('\0', "");
        let mut document = if kind == "pdf" { Self::from_pdf(&read) } else { Self::plain(read) };
        if printed.len() > MAX_TEXT_BYTES {
            let _ = write!(
                document.text,
                "\n[Only the first {} MiB of text can be read this way. The file has more.]",
                MAX_TEXT_BYTES >> 20
            );
        }
        document
    }

    fn from_pdf(read: &str) -> Self {
        let mut document = Self::plain(String::with_capacity(read.len()));
        for (number, page) in (1..).zip(read.split_terminator('\u{c}')) {
            // A file of nothing but page breaks must not grow twentyfold.
            if document.text.len() > 2 * MAX_TEXT_BYTES {
                break;
            }
            if page.chars().filter(|c| !c.is_whitespace()).nth(MIN_PAGE_CHARS).is_none() {
                document.scans.push((document.text.len(), number));
            }
            let note = if page.trim().is_empty() { " (no text; scanned or blank)" } else { "" };
            let _ = writeln!(document.text, "--- PDF page {number}{note} ---\n{page}");
        }
        document
    }

    /// Never empty. No page has more than `max_chars` characters or `max_scans` scanned pages.
    pub fn pages(&self, max_chars: usize, max_scans: usize) -> Vec<Page<'_>> {
        let (mut pages, mut start, mut scans) = (Vec::new(), 0, &self.scans[..]);
        loop {
            let limit = scans.get(max_scans.max(1)).map_or(self.text.len(), |(offset, _)| *offset);
            let text = text::first_page(&self.text[start..limit], max_chars);
            start += text.len();
            let (here, later) = scans.split_at(scans.partition_point(|(at, _)| *at < start));
            pages.push(Page { text, scans: here.iter().map(|(_, number)| *number).collect() });
            scans = later;
            if start == self.text.len() {
                return pages;
            }
        }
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
            let printed: String = sheets.iter().map(|sheet| format!("{sheet}\u{c}")).collect();
            let document = Document::new("pdf", printed.as_bytes());
            let pages = document.pages(max_chars, max_scans);
            prop_assert!(pages.iter().all(|page| page.text.chars().count() <= max_chars));
            prop_assert!(pages.iter().all(|page| page.scans.len() <= max_scans));
            prop_assert_eq!(&pages.iter().map(|page| page.text).collect::<String>(), &document.text);
            let empty = (1..).zip(&sheets).filter(|(_, sheet)| sheet.is_empty()).map(|it| it.0);
            prop_assert!(pages.iter().flat_map(|page| page.scans.clone()).eq(empty));
        }
    }
}
