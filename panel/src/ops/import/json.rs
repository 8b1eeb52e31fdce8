//! Reading JSON that another program wrote, in bounded memory.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserializer as _;
use serde::de::{self, DeserializeSeed, SeqAccess, Visitor};
use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::base::text::outside_strings;

pub const MAX_CHAT_BYTES: usize = 128 << 20;
/// A parsed value takes far more room than its text, so their number has a limit of its own.
const MAX_CHAT_VALUES: usize = 1_000_000;
/// A chat that is larger still is not passed over, and ends the import.
const MAX_HELD_BYTES: usize = 200 << 20;

/// Of as much of one chat as has been read.
#[derive(Default)]
pub struct Size {
    pub bytes: usize,
    values: usize,
}

impl Size {
    pub fn add(&mut self, text: &str, least_values: usize) -> Result<()> {
        self.bytes += text.len();
        self.values += count_values(text).max(least_values);
        if self.bytes > MAX_CHAT_BYTES || self.values > MAX_CHAT_VALUES {
            return Err(Error::Invalid(format!(
                "A chat can have {} MiB and {MAX_CHAT_VALUES} JSON values, and this has more.",
                MAX_CHAT_BYTES >> 20
            )));
        }
        Ok(())
    }
}

pub fn parse_chat(text: &str) -> Result<Value> {
    Size::default().add(text, 0).and_then(|()| parse(text))
}

/// For text that has been counted towards a [`Size`].
pub fn parse(text: &str) -> Result<Value> {
    serde_json::from_str(&without_lone_surrogates(&without_nan(text)))
        .map_err(|error| Error::Invalid(format!("It is not valid JSON: {error}.")))
}

/// A chat holds the text of each table that was attached to it, and those commas cost nothing.
fn count_values(text: &str) -> usize {
    outside_strings(text.as_bytes()).filter(|(_, byte)| b",[{".contains(byte)).count()
}

/// Python writes these words for numbers, as in the score of a search result.
fn without_nan(text: &str) -> Cow<'_, str> {
    let mut repaired = Cow::Borrowed(text);
    for (at, _) in outside_strings(text.as_bytes()).filter(|(_, byte)| b"NI".contains(byte)) {
        if let Some(word) = ["NaN", "Infinity"].iter().find(|word| text[at..].starts_with(**word)) {
            let width = word.len();
            repaired.to_mut().replace_range(at..at + width, &format!("{:<width$}", 0));
        }
    }
    repaired
}

/// Calls `take` with what `reader` makes of each chat in an export, which holds one chat or a list
/// of them. It gives up once `take` returns false.
pub fn each_chat<T>(
    export: impl Read,
    reader: impl for<'de> DeserializeSeed<'de, Value = T> + Copy,
    mut take: impl FnMut(T) -> bool,
) -> serde_json::Result<()> {
    struct List<R, F>(R, F);
    impl<'de, R: DeserializeSeed<'de> + Copy, F: FnMut(R::Value) -> bool> Visitor<'de> for List<R, F> {
        type Value = ();

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a chat or a list of chats")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
            while let Some(chat) = list.next_element_seed(self.0)? {
                if !(self.1)(chat) {
                    return Err(de::Error::custom("the rest is not wanted"));
                }
            }
            Ok(())
        }
    }
    let held = Cell::new(0);
    let mut export = BufReader::new(Counted { export, held: &held });
    let start = export.fill_buf().map_err(serde_json::Error::io)?;
    let is_one = start.trim_ascii_start().starts_with(b"{");
    let mut export = serde_json::Deserializer::from_reader(export);
    if is_one {
        take(reader.deserialize(&mut export)?);
    } else {
        export.deserialize_seq(List(reader, |chat| {
            held.set(0);
            take(chat)
        }))?;
    }
    export.end()
}

/// Fails once one chat has gone on for too long, since a small archive can unpack to gigabytes.
struct Counted<'a, R> {
    export: R,
    held: &'a Cell<usize>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.held.get() > MAX_HELD_BYTES {
            return Err(io::Error::other(format!(
                "one chat has over {} MiB",
                MAX_HELD_BYTES >> 20
            )));
        }
        self.export.read(buffer).inspect(|count| self.held.set(self.held.get() + count))
    }
}

/// Python and JavaScript write half an emoji where they have cut a string, and Rust refuses that.
fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut repaired, mut next) = (Cow::Borrowed(text), 0);
    for (at, _) in text.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next = at + 12,
            (Some(0xd800..=0xdfff), _) => repaired.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    repaired
}

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty for anything but a list.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn what_a_string_holds_is_not_counted_as_values() {
        assert_eq!(count_values(r#"{"a": "1,2,\"[3,4]\\", "b": [5, 6]}"#), 4);
    }

    #[test]
    fn reading_stops_where_a_chat_is_too_large_to_hold() {
        let mut endless = Counted { export: io::repeat(b' '), held: &Cell::new(0) };
        assert!(io::copy(&mut endless, &mut io::sink()).is_err());
        assert!((MAX_HELD_BYTES..MAX_HELD_BYTES + (1 << 20)).contains(&endless.held.get()));
    }

    #[test]
    fn pythons_words_for_numbers_cost_no_chat() {
        let read = parse_chat(r#"["NaN", NaN, Infinity]"#).unwrap();
        assert_eq!(read, serde_json::json!(["NaN", 0, 0]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn escapes_read_as_lossy_utf_16(units in prop::collection::vec(
            prop::sample::select(vec![0xd83d_u16, 0xde00, 0x5c, 0x75, 0xe9]), 0..8,
        )) {
            let escape = |unit: &u16| match unit {
                0x5c => "\\\\".into(),
                0x75 => "u".into(),
                _ => format!("\\u{unit:04x}"),
            };
            let json = format!("\"{}\"", units.iter().map(escape).collect::<String>());
            prop_assert_eq!(parse_chat(&json).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
