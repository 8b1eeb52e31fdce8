//! Marks where the text of an RTF file is raised, lowered, deleted or in the font Symbol.

use std::collections::HashSet;

use super::{LETTERS, LEVEL, LOWERED, MIN_SHIFT, RAISED, SYMBOLS};

pub fn mend(mut rest: &[u8]) -> Vec<u8> {
    let (mut result, mut outer) = (Vec::with_capacity(rest.len()), Vec::new());
    let (mut script, mut signs) = (LEVEL, LETTERS);
    let (mut font, mut symbol_fonts) = (None, HashSet::new());
    while !rest.is_empty() {
        let (length, word, number) = next_token(rest);
        let (mut token, before) = (&rest[..length], [script, signs]);
        match (token, word, number) {
            (b"{", ..) => outer.push(before),
            (b"}", ..) => [script, signs] = outer.pop().unwrap_or([LEVEL, LETTERS]),
            (_, b"plain", _) => (script, signs) = (LEVEL, LETTERS),
            (_, b"super", None | Some(1..)) | (_, b"up", None | Some(MIN_SHIFT..)) => {
                script = RAISED
            }
            (_, b"sub", None | Some(1..)) | (_, b"dn", None | Some(MIN_SHIFT..)) => {
                script = LOWERED
            }
            (_, b"nosupersub" | b"super" | b"sub" | b"up" | b"dn", _) => script = LEVEL,
            (_, b"deleted", Some(0)) => token = br"\strike0 ",
            (_, b"deleted", _) => token = br"\strike ",
            (_, b"f", _) => {
                font = number;
                signs = if symbol_fonts.contains(&font) { SYMBOLS } else { LETTERS };
            }
            // In the table of fonts.
            (b"S", ..) if is_symbols_name(&result, rest) => drop(symbol_fonts.insert(font)),
            _ => {}
        }
        // Before the token, so that the mark lies in the group that it belongs to.
        for mark in [script, signs].into_iter().filter(|mark| !before.contains(mark)) {
            result.extend(format!(r"{{\uc0\u{} }}", mark as u16 as i16).bytes());
        }
        result.extend(token);
        rest = &rest[length..];
    }
    result
}

/// Not the end of a longer name, such as Segoe UI Symbol, which has the usual letters.
fn is_symbols_name(before: &[u8], rest: &[u8]) -> bool {
    let is_whole = before.trim_ascii_end().last().is_some_and(|it| !it.is_ascii_alphabetic());
    is_whole && rest.starts_with(b"Symbol;")
}

/// Its length, and its letters and number if it is a control word.
fn next_token(bytes: &[u8]) -> (usize, &[u8], Option<usize>) {
    let [b'\\', after @ ..] = bytes else { return (1, &[], None) };
    let (word, rest) =
        after.split_at(after.iter().take_while(|it| it.is_ascii_alphabetic()).count());
    if word.is_empty() {
        return (bytes.len().min(2), word, None);
    }
    let digits = rest.iter().take_while(|it| it.is_ascii_digit() || **it == b'-').count();
    let number = str::from_utf8(&rest[..digits]).ok().and_then(|it| it.parse::<usize>().ok());
    let binary = number.filter(|_| word == b"bin").unwrap_or(0);
    let length = 1 + word.len() + digits + usize::from(rest.get(digits) == Some(&b' '));
    (length.saturating_add(binary).min(bytes.len()), word, number)
}
