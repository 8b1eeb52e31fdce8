//! Removes the credentials that a peer was given from what it sends back.
//!
//! A user can make a model repeat any guess, so nothing observable may depend on how close a guess
//! is. Only a whole credential is replaced, never a part or a pattern, and what a stream holds back
//! depends on a credential's length and first three characters alone. Those are usually a public
//! prefix such as `sk-`, and stay visible.

use std::borrow::Cow;

use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use super::Secret;

const MASK: &str = "[redacted]";
const LEAD_BYTES: usize = 3;
/// Anything shorter also occurs in ordinary text, and could be found by having guesses repeated.
const MIN_BYTES_IN_CONTENT: usize = 12;
const MIN_BYTES_IN_ERRORS: usize = 4;
/// What people type where a server needs no key, and the words that go before a real one.
const NOT_SECRET: &[&str] = &[
    "basic",
    "bearer",
    "dummy",
    "empty",
    "lm-studio",
    "no-key",
    "none",
    "not-needed",
    "ollama",
    "sk-no-key-required",
    "token",
];

#[derive(Clone, Debug, Default)]
pub struct Redactor {
    /// Visible ASCII, longest first.
    words: Vec<Secret>,
}

impl Redactor {
    /// Each word counts by itself, so that the token of `Bearer TOKEN` is found alone.
    /// So does its form in a URL.
    pub fn new<'a>(credentials: impl IntoIterator<Item = &'a Secret>) -> Self {
        let mut words: Vec<_> = credentials
            .into_iter()
            .flat_map(|secret| secret.expose().split(|c: char| !c.is_ascii_graphic()))
            .filter(|word| word.len() >= MIN_BYTES_IN_ERRORS)
            .filter(|word| !NOT_SECRET.iter().any(|known| known.eq_ignore_ascii_case(word)))
            .flat_map(|word| [word.to_owned(), byte_serialize(word.as_bytes()).collect()])
            .map(Secret::new)
            .collect();
        words.dedup_by(|a, b| a.expose() == b.expose());
        words.sort_by_key(|word| std::cmp::Reverse(word.expose().len()));
        Self { words }
    }

    /// For a peer's error text, which holds nobody's work: short credentials go too.
    pub fn error(&self, text: &str) -> String {
        self.words.iter().fold(text.to_owned(), |text, word| text.replace(word.expose(), MASK))
    }

    /// For replies and tool results. Call it before any truncation.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.long_words().any(|word| text.contains(word)) {
            return text.into();
        }
        let mut stream = self.stream();
        (stream.push(text) + &stream.finish()).into()
    }

    /// Redacts every string and key. Returns whether anything changed.
    pub fn json(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => match self.text(text) {
                Cow::Borrowed(_) => false,
                Cow::Owned(clean) => {
                    *text = clean;
                    true
                }
            },
            Value::Array(items) => items.iter_mut().fold(false, |any, item| any | self.json(item)),
            Value::Object(fields) => {
                let in_keys = fields.keys().any(|key| matches!(self.text(key), Cow::Owned(_)));
                if in_keys {
                    let clean = |(key, value): (String, _)| (self.text(&key).into_owned(), value);
                    *fields = std::mem::take(fields).into_iter().map(clean).collect();
                }
                fields.values_mut().fold(in_keys, |any, field| any | self.json(field))
            }
            _ => false,
        }
    }

    pub fn stream(&self) -> RedactingStream {
        RedactingStream { redactor: self.clone(), window: String::new(), released: 0 }
    }

    fn long_words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(Secret::expose).take_while(|word| word.len() >= MIN_BYTES_IN_CONTENT)
    }
}

/// Gives the same text as `Redactor::text`, however the input is split.
/// If the input is cut short, drop it unfinished: it may be holding half a credential.
pub struct RedactingStream {
    redactor: Redactor,
    /// The input from the first place where a credential could still start.
    window: String,
    /// How much of `window` has been passed on already.
    released: usize,
}

impl RedactingStream {
    /// Returns the text that is now safe to pass on.
    pub fn push(&mut self, text: &str) -> String {
        self.window.push_str(text);
        self.release(true)
    }

    pub fn finish(&mut self) -> String {
        self.release(false)
    }

    fn release(&mut self, more_may_come: bool) -> String {
        let mut safe = String::new();
        let mut at = 0;
        while at < self.window.len() {
            let rest = &self.window.as_bytes()[at..];
            let lead = &rest[..rest.len().min(LEAD_BYTES)];
            let mut candidates =
                self.redactor.long_words().map(str::as_bytes).filter(|word| word.starts_with(lead));
            let Some(longest) = candidates.next() else {
                at += 1;
                continue;
            };
            if more_may_come && rest.len() < longest.len() && rest.iter().all(u8::is_ascii_graphic)
            {
                break;
            }
            match std::iter::once(longest).chain(candidates).find(|word| rest.starts_with(word)) {
                Some(word) => {
                    safe.push_str(&self.window[self.released..at + LEAD_BYTES]);
                    safe.push_str(MASK);
                    at += word.len();
                    self.released = at;
                }
                None => at += 1,
            }
        }
        let end = self.window.len().min(at + LEAD_BYTES);
        safe.push_str(&self.window[self.released..end]);
        self.released = end - at;
        self.window.drain(..at);
        safe
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const KEY: &str = "sk-canary-0123456789";

    fn redactor(credentials: &[&str]) -> Redactor {
        let secrets: Vec<_> = credentials.iter().map(|text| Secret::new((*text).into())).collect();
        Redactor::new(&secrets)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_split_gives_the_same_text(
            pieces in prop::collection::vec(
                prop::sample::select(vec![KEY, "sk-other-secret", "sk-", "s", "sk-canary", " ", "你🦀", "x"]),
                0..12,
            ),
            size in 1..25usize,
        ) {
            let redactor = redactor(&[KEY, "Bearer sk-other-secret"]);
            let text = pieces.concat();
            let expected =
                text.replace(KEY, "sk-[redacted]").replace("sk-other-secret", "sk-[redacted]");
            let mut stream = redactor.stream();
            let chars: Vec<char> = text.chars().collect();
            let streamed: String =
                chars.chunks(size).map(|chunk| stream.push(&String::from_iter(chunk))).collect();
            prop_assert_eq!(streamed + &stream.finish(), expected.as_str());
            prop_assert_eq!(redactor.text(&text), expected);
        }
    }

    #[test]
    fn a_close_guess_streams_exactly_like_a_wrong_one() {
        let pace = |guess: &str| {
            let mut stream = redactor(&[KEY]).stream();
            guess.chars().map(|c| stream.push(&c.to_string()).len()).collect::<Vec<_>>()
        };
        assert_eq!(pace("sk-canary-012345678X and on"), pace("sk-XXXXXXXXXXXXXXXXX and on"));
    }

    #[test]
    fn ordinary_text_is_neither_delayed_nor_changed() {
        let mut stream = redactor(&[KEY]).stream();
        for text in ["words", " ask", " sk-looks-like-a-key-but-is-not-ours", " 你好"] {
            assert_eq!(stream.push(text), text);
        }
    }

    #[test]
    fn short_keys_are_removed_from_errors_only_and_placeholders_never() {
        let redactor = redactor(&["hunter2", "ollama", "None"]);
        assert_eq!(redactor.text("pw = 'hunter2' or None"), "pw = 'hunter2' or None");
        assert_eq!(redactor.error("bad hunter2; run ollama"), "bad [redacted]; run ollama");
    }

    #[test]
    fn a_key_is_also_found_in_a_url() {
        assert_eq!(redactor(&["ab+cd/ef="]).error("/?k=ab%2Bcd%2Fef%3D"), "/?k=[redacted]");
    }

    #[test]
    fn json_is_redacted_in_keys_and_values() {
        let mut value = json!({ KEY: [{ "a": KEY }], "b": 1 });
        assert!(redactor(&[KEY]).json(&mut value));
        assert_eq!(value, json!({ "sk-[redacted]": [{ "a": "sk-[redacted]" }], "b": 1 }));
    }
}
