//! Bytes to text and back, and text cut to size.

use std::borrow::Cow;
use std::io::{self, Read, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::error::{Error, Result};

const DETECTION_BYTES: usize = 64 * 1024;

/// A text file's contents with `\n` line ends, and what it takes to save it as it was saved.
pub struct TextFile {
    pub content: String,
    pub encoding: &'static Encoding,
    has_bom: bool,
    /// Every line ended in CRLF. Mixed line ends are left in `content` as they are.
    crlf: bool,
    malformed: bool,
}

impl TextFile {
    /// `None` for binary data.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        // Programs save a page anew as UTF-8 and leave its old declaration in it.
        let is_utf8 = || !bytes.is_ascii() && str::from_utf8(bytes).is_ok();
        let declared = bulkhead_markup::declared_encoding(bytes).filter(|_| !is_utf8());
        // Decoding a large binary file only to find this out would take thrice its size.
        if Encoding::for_bom(bytes).is_none() && bytes.contains(&0) {
            return None;
        }
        let (text, encoding, malformed) = declared.unwrap_or_else(|| detect(bytes)).decode(bytes);
        if text.contains('\0') {
            return None;
        }
        let crlf = text.contains("\r\n")
            && !text.contains("\r\r\n")
            && text.matches("\r\n").count() == text.matches('\n').count();
        let content = if crlf { text.replace("\r\n", "\n") } else { text.into_owned() };
        Some(Self {
            content,
            encoding,
            has_bom: Encoding::for_bom(bytes).is_some(),
            crlf,
            malformed,
        })
    }

    /// `text` with its line ends as they would be in `content`.
    pub fn like_content(&self, text: &str) -> String {
        if self.crlf { text.replace("\r\n", "\n") } else { text.to_owned() }
    }

    /// `content` in this file's encoding and line ends.
    pub fn encode(&self, content: &str) -> Result<Vec<u8>> {
        let name = self.encoding.name();
        if self.malformed {
            return Err(Error::Invalid(format!(
                "The file is not valid {name} throughout, so editing would damage it. Write it anew instead."
            )));
        }
        let mut text = String::from(if self.has_bom { "\u{feff}" } else { "" });
        if self.crlf {
            text.push_str(&self.like_content(content).replace('\n', "\r\n"));
        } else {
            text.push_str(content);
        }
        // encoding_rs reads UTF-16 but does not write it.
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(bytes).collect());
        }
        match self.encoding.encode(&text) {
            (bytes, _, false) => Ok(bytes.into_owned()),
            _ => Err(Error::Invalid(format!(
                "The file is saved as {name}, which lacks a character of the new text. Leave that \
                 character out, or write the file anew to make it UTF-8."
            ))),
        }
    }
}

/// A file too large for `TextFile`, from its start and as UTF-8. `None` for binary data.
pub fn decoded<F: Read + Seek>(mut file: F) -> io::Result<Option<impl Read + use<F>>> {
    file.rewind()?;
    let mut sample = Vec::new();
    let mut read_on =
        |sample: &mut Vec<u8>, bytes| (&mut file).take(bytes as u64).read_to_end(sample);
    // ASCII says nothing about the encoding.
    while read_on(&mut sample, DETECTION_BYTES)? == DETECTION_BYTES && sample.is_ascii() {
        sample.clear();
    }
    read_on(&mut sample, 2 * DETECTION_BYTES)?;
    let Some(TextFile { encoding, .. }) = TextFile::decode(&sample) else { return Ok(None) };
    file.rewind()?;
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(Some(builder.encoding(Some(encoding)).strip_bom(true).build(file)))
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    let sample_end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTION_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..sample_end], sample_end == bytes.len());
    detector.guess(None, Utf8Detection::Allow)
}

/// A name in JSON quotes, so that a line end inside it cannot pass for more text.
pub fn quoted(name: &str) -> String {
    serde_json::Value::from(name).to_string()
}

/// The first `max_chars` characters.
pub fn head(text: &str, max_chars: usize) -> &str {
    text.char_indices().nth(max_chars).map_or(text, |(end, _)| &text[..end])
}

/// A stranger's text as one short line.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    head(&line, max_chars).to_owned()
}

/// The last `max_chars` characters.
pub fn tail(text: &str, max_chars: usize) -> &str {
    let start = text.char_indices().rev().take(max_chars).last();
    start.map_or("", |(start, _)| &text[start..])
}

/// Keeps the head and the tail, and says how much lay between.
pub fn clip(text: &str, max_chars: usize) -> Cow<'_, str> {
    if text.len() <= max_chars || head(text, max_chars).len() == text.len() {
        return Cow::Borrowed(text);
    }
    let (head, tail) = (head(text, max_chars / 2), tail(text, max_chars / 2));
    Cow::Owned(join_ends(head, (text.len() - head.len() - tail.len()) as u64, tail))
}

pub fn join_ends(head: &str, omitted_bytes: u64, tail: &str) -> String {
    format!("{head}\n[… {omitted_bytes} bytes left out …]\n{tail}")
}

/// Splits into pages of at most `max_chars`, at line ends where there are any. Never empty.
pub fn pages(mut text: &str, max_chars: usize) -> Vec<&str> {
    let mut pages = Vec::new();
    loop {
        let page = first_page(text, max_chars);
        pages.push(page);
        text = &text[page.len()..];
        if text.is_empty() {
            return pages;
        }
    }
}

pub fn first_page(text: &str, max_chars: usize) -> &str {
    let page = head(text, max_chars.max(1));
    match page.rfind('\n') {
        Some(end) if page.len() < text.len() => &page[..=end],
        _ => page,
    }
}

/// As one word of a shell's command.
pub fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The bytes of some JSON that are in none of its strings, with their places.
pub fn outside_strings(json: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let (mut in_string, mut escaped) = (false, false);
    json.iter().copied().enumerate().filter(move |(_, byte)| {
        in_string ^= *byte == b'"' && !escaped;
        escaped = *byte == b'\\' && !escaped;
        !in_string
    })
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, UTF_8, WINDOWS_1252};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_file_reads_alike_and_saves_back_in_each_encoding() {
        let western = "name;prix\nCafé crème;3,50 €\n";
        let crlf = western.replace('\n', "\r\n");
        let (chinese, japanese) =
            ("城市,人口\n北京是中国的首都,2189\n", "名前,値段\nこれは日本語のテキストです,100\n");
        let utf16 = format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let files: [(&str, Vec<u8>); 6] = [
            (western, UTF_8.encode(western).0.into()),
            (western, format!("\u{feff}{crlf}").into()),
            (western, utf16),
            (western, WINDOWS_1252.encode(&crlf).0.into()),
            (chinese, GBK.encode(chinese).0.into()),
            (japanese, SHIFT_JIS.encode(japanese).0.into()),
        ];
        for (text, bytes) in files {
            let file = TextFile::decode(&bytes).unwrap();
            assert_eq!(file.content, text);
            assert_eq!(file.encode(text).unwrap(), bytes);
        }
    }

    #[test]
    fn a_declared_encoding_outranks_a_guess() {
        for page in [
            &b"<!doctype html><META CHARSET=ISO-8859-15>20 \xa4"[..],
            b"<meta http-equiv=content-type content='text/html; charset=l9'/>20 \xa4",
            b"<?xml version='1.0' encoding='iso-8859-15'?><a>20 \xa4",
            b"<meta charset=\"utf-8\"><!-- \xa9 -->20 \xe2\x82\xac",
            b"<meta charset=latin1>20 \xe2\x82\xac",
        ] {
            let text = TextFile::decode(page).unwrap().content;
            assert!(text.ends_with("20 €"), "{text}");
        }
    }

    #[test]
    fn what_cannot_be_saved_faithfully_is_refused() {
        let file = TextFile::decode(&WINDOWS_1252.encode("Café crème").0).unwrap();
        assert!(file.encode("中文").unwrap_err().to_string().contains("windows-1252"));
        assert!(TextFile::decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn pages_add_up_to_the_text(text in "[a中\n]{0,60}", size in 1..20usize) {
            let pages = pages(&text, size);
            prop_assert!(pages.iter().all(|page| page.chars().count() <= size));
            prop_assert_eq!(pages.concat(), text);
        }

        #[test]
        fn saving_unchanged_text_changes_no_byte(text in "(a|é|\r|\n|\r\n){0,12}") {
            let file = TextFile::decode(text.as_bytes()).unwrap();
            prop_assert_eq!(file.encode(&file.content).unwrap(), text.as_bytes());
        }
    }
}
