//! Overwrites credentials in what a host sends back, and keeps every length as it was.
//!
//! What is held back depends only on a credential's length, so a guess learns nothing from it.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::{Bytes, BytesMut};
use futures_util::{Stream, StreamExt, TryStreamExt, future, stream};
use hyper::header::{HeaderMap, HeaderValue};
use regex::bytes::{Regex, RegexBuilder};
use url::form_urlencoded::byte_serialize;

use crate::base::error::{Error, Result};
use crate::store::secrets::Secret;

/// Anything shorter also occurs by chance, in a repository or an archive.
pub const MIN_SECRET_BYTES: usize = 8;

const MAX_PATTERN_BYTES: usize = 64 << 20;
/// An empty pattern would match everywhere.
const NOTHING: &str = r"[^\s\S]";

pub struct Mask {
    words: Regex,
    longest: usize,
    /// As it came, since covering one credential must not hide another that overlaps it.
    held: BytesMut,
    /// How much of `held` belongs to a credential that began before it.
    held_covered: usize,
}

impl Mask {
    /// Each word counts by itself, also as it looks in an address, in JSON and inside base64.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a Secret>) -> Result<Self> {
        let words = secrets.into_iter().flat_map(|it| it.expose().split_whitespace());
        let forms = words.filter(|it| it.len() >= MIN_SECRET_BYTES).flat_map(|word| {
            let in_json = word.replace('\\', "\\\\").replace('"', "\\\"");
            let in_address = byte_serialize(word.as_bytes()).collect();
            let plain = [word.into(), in_address, in_json.replace('/', "\\/"), in_json];
            plain.into_iter().chain([0, 1, 2].map(|offset| inside_base64(word, offset)))
        });
        let mut forms: Vec<String> = forms.collect();
        forms.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        forms.dedup();
        let pattern: Vec<_> =
            forms.iter().map(|it| regex::escape(it)).chain([NOTHING.into()]).collect();
        // The library's message would quote the pattern.
        let words = RegexBuilder::new(&pattern.join("|")).size_limit(MAX_PATTERN_BYTES).build();
        let words = words.map_err(|_| Error::internal("a credential cannot be searched for"))?;
        let longest = forms.first().map_or(0, String::len);
        Ok(Self { words, longest, held: BytesMut::new(), held_covered: 0 })
    }

    /// Covers what starts before `cut`, and returns how far the last of that reaches.
    fn cover(&self, text: &mut [u8], cut: usize) -> usize {
        let first = self.words.find(text);
        let all = std::iter::successors(first, |last| self.words.find_at(text, last.start() + 1));
        let found: Vec<_> = all.map(|it| it.range()).take_while(|it| it.start < cut).collect();
        found.iter().for_each(|range| text[range.start..range.end.min(cut)].fill(b'*'));
        found.iter().map(|range| range.end).max().unwrap_or(0)
    }

    pub fn headers(&self, headers: &HeaderMap) -> HeaderMap {
        let named_plainly = headers.iter().filter(|(name, _)| !self.words.is_match(name.as_ref()));
        let covered = named_plainly.filter_map(|(name, value)| {
            let mut value = value.as_bytes().to_vec();
            self.cover(&mut value, usize::MAX);
            Some((name.clone(), HeaderValue::from_bytes(&value).ok()?))
        });
        covered.collect()
    }

    /// `None` is the end.
    fn push(&mut self, chunk: Option<Bytes>) -> Bytes {
        let mut text = std::mem::take(&mut self.held);
        text.extend_from_slice(chunk.as_deref().unwrap_or_default());
        let unfinished =
            text.iter().rev().take(self.longest).take_while(|it| it.is_ascii_graphic());
        let cut = text.len() - chunk.map_or(0, |_| unfinished.count());
        let reach = self.cover(&mut text, cut).max(self.held_covered);
        text[..self.held_covered.min(cut)].fill(b'*');
        (self.held, self.held_covered) = (text.split_off(cut), reach.saturating_sub(cut));
        text.freeze()
    }

    pub fn stream(
        mut self,
        chunks: impl Stream<Item = io::Result<Bytes>>,
    ) -> impl Stream<Item = io::Result<Bytes>> {
        let chunks = chunks.map_ok(Some).chain(stream::iter([Ok(None)]));
        chunks.map_ok(move |chunk| self.push(chunk)).try_filter(|it| future::ready(!it.is_empty()))
    }
}

/// The characters that depend on `word` alone, when `offset` bytes of a group come before it.
fn inside_base64(word: &str, offset: usize) -> String {
    let encoded = BASE64_STANDARD.encode([&[0; 2][..offset], word.as_bytes()].concat());
    encoded[(offset * 4).div_ceil(3)..(offset + word.len()) * 4 / 3].into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_password_is_covered_after_a_name_of_any_length() {
        for name in ["", "a", "ab"] {
            let mut mask = Mask::new([&Secret::new("tok/en-123".into())]).unwrap();
            let sent = BASE64_STANDARD.encode(format!("{name}:tok/en-123")) + " ";
            assert!(mask.push(Some(sent.into())).iter().filter(|it| **it == b'*').count() >= 12);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_credential_is_covered_however_the_answer_is_split(
            text in "(overlaps:tok/en-123|tok/en-123|tok%2Fen-123|tok/en|Bearer | |x){0,8}",
            size in 1..12_usize,
        ) {
            // A person chooses their own, and could aim it at the start of the site's.
            let secrets = ["Bearer tok/en-123", "overlaps:t"].map(|it| Secret::new(it.into()));
            let mut mask = Mask::new(&secrets).unwrap();
            let chunks = text.as_bytes().chunks(size).map(|it| Some(Bytes::copy_from_slice(it)));
            let passed: Vec<u8> = chunks.chain([None]).flat_map(|it| mask.push(it)).collect();
            let expected = text.replace("overlaps:", "*********").replace("tok/en-123", "**********").replace("tok%2Fen-123", "************");
            prop_assert_eq!(String::from_utf8(passed).unwrap(), expected);
        }
    }
}
