//! Pages of a text file of any size. A page is a range of bytes, so each costs only its own length.

use bulkhead_proto::WorkspacePath;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use crate::base::error::Result;
use crate::base::text::TextFile;
use crate::features::workspaces::Workspace;

/// How much of the file's start helps to tell its encoding.
const SAMPLE_BYTES: usize = 32 << 10;

/// Page N begins at the first line that starts after N times `stride`, or within `slack` of there.
#[derive(Clone, Copy)]
pub struct Layout {
    stride: usize,
    slack: usize,
}

impl Layout {
    /// No page has more than `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        // Even, so that UTF-16 stays in step.
        let slack = (max_bytes / 8).max(2) * 2;
        Self { stride: 3 * slack, slack }
    }

    /// The last page takes in what would be a next one's slack, and so is never empty.
    pub fn count(self, size: u64) -> usize {
        (size.saturating_sub(self.slack as u64).div_ceil(self.stride as u64) as usize).max(1)
    }

    /// `window` is the file from the page's nominal start, up to `stride + slack + 1` bytes of it.
    fn page<'a>(self, window: &'a [u8], is_first: bool, bom: Option<&Encoding>) -> &'a [u8] {
        let cut = |from: usize| from + break_in(&window[from..from + self.slack], bom);
        let start = if is_first || window.len() < self.slack { 0 } else { cut(0) };
        let is_last = window.len() <= self.stride + self.slack;
        &window[start..if is_last { window.len() } else { cut(self.stride) }]
    }

    /// Page `index`, from 0, and the file's encoding. `None` if the file is not text.
    pub async fn read(
        self,
        workspace: &Workspace,
        path: &WorkspacePath,
        index: usize,
    ) -> Result<Option<(String, &'static Encoding)>> {
        let window = |layout: Self, index: usize| async move {
            let (offset, length) = (index * layout.stride, layout.stride + layout.slack + 1);
            workspace.open(path, None, offset as u64, Some(length as u64)).await?.collect().await
        };
        let sample = Self::new(SAMPLE_BYTES);
        let (start, wanted) = tokio::try_join!(window(sample, 0), window(self, index))?;
        let bom = Encoding::for_bom(&start).map(|(encoding, _)| encoding);
        let page = self.page(&wanted, index == 0, bom);
        Ok(TextFile::decode(&[sample.page(&start, true, bom), page].concat()).map(|file| {
            (file.encoding.decode_with_bom_removal(page).0.replace("\r\n", "\n"), file.encoding)
        }))
    }
}

/// After the first line end; failing that, at the first place that is between two characters.
fn break_in(bytes: &[u8], bom: Option<&Encoding>) -> usize {
    if bom == Some(UTF_16LE) || bom == Some(UTF_16BE) {
        let unit = if bom == Some(UTF_16LE) { u16::from_le_bytes } else { u16::from_be_bytes };
        let units = || bytes.as_chunks().0.iter().copied().map(unit);
        let after_line = units().position(|unit| unit == u16::from(b'\n')).map(|end| end + 1);
        return 2 * after_line.or(units().position(|unit| unit & 0xfc00 != 0xdc00)).unwrap_or(0);
    }
    let after = |is_end: fn(&u8) -> bool| bytes.iter().position(is_end).map(|end| end + 1);
    // In no encoding is a byte below the digits part of a longer character.
    after(|byte| *byte == b'\n')
        .or_else(|| after(|byte| *byte < b'0'))
        .or_else(|| bytes.iter().position(|byte| byte & 0xc0 != 0x80))
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use encoding_rs::UTF_8;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn pages_add_up_and_split_no_character(text in "[a中🦀 \n]{0,200}", size in 16..64usize) {
            let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for (bytes, encoding) in [(text.as_bytes(), UTF_8), (&wide, UTF_16LE)] {
                let (layout, mut joined) = (Layout::new(size), String::new());
                for index in 0..layout.count(bytes.len() as u64) {
                    let window = &bytes[index * layout.stride..];
                    let window = &window[..window.len().min(layout.stride + layout.slack + 1)];
                    let page = layout.page(window, index == 0, Some(encoding));
                    prop_assert!(page.len() <= size);
                    joined += &encoding.decode_without_bom_handling(page).0;
                }
                prop_assert_eq!(&joined, &text);
            }
        }
    }
}
