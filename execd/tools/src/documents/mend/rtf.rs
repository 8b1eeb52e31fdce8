//! Marks where the text of an RTF file is raised or lowered.

use super::{LEVEL, LOWERED, MIN_SHIFT, RAISED};

pub fn mend(mut rest: &[u8]) -> Vec<u8> {
    let (mut result, mut outer, mut script) = (Vec::with_capacity(rest.len()), Vec::new(), LEVEL);
    while !rest.is_empty() {
        let (length, word, number) = next_token(rest);
        let (token, before) = (&rest[..length], script);
        script = match (token, word, number) {
            (b"{", ..) => {
                outer.push(script);
                script
            }
            (b"}", ..) => outer.pop().unwrap_or(LEVEL),
            (_, b"super", None | Some(1..)) | (_, b"up", None | Some(MIN_SHIFT..)) => RAISED,
            (_, b"sub", None | Some(1..)) | (_, b"dn", None | Some(MIN_SHIFT..)) => LOWERED,
            (_, b"nosupersub" | b"plain" | b"super" | b"sub" | b"up" | b"dn", _) => LEVEL,
            _ => script,
        };
        // Before the token, so that the mark lies in the group that it belongs to.
        if script != before {
            result.extend(format!("{{\\uc0\\u{} }}", script as u16 as i16).bytes());
        }
        result.extend(token);
        rest = &rest[length..];
    }
    result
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
