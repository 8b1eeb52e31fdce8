//! The first line holds credentials, and the rest is what a peer says. There `$` stands for the
//! first credential and `|` for the end of a chunk.
#![no_main]

use bulkhead::store::secrets::{Redactor, Secret};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((credentials, said)) = input.split_once('\n') else { return };
    let first = credentials.split(' ').next().unwrap_or_default();
    let chunks: Vec<_> = said.split('|').map(|chunk| chunk.replace('$', first)).collect();
    let (redactor, said) = (Redactor::new([&Secret::new(credentials.into())]), chunks.concat());

    let (mut stream, whole) = (redactor.stream(), redactor.text(&said));
    let streamed: String = chunks.iter().map(|chunk| stream.push(chunk)).collect();
    assert_eq!(streamed + &stream.finish(), whole);
    // One with a digit is neither a placeholder nor a part of the mask.
    let is_key = first.len() >= 12
        && first.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && first.bytes().any(|byte| byte.is_ascii_digit());
    if is_key {
        assert!(!whole.contains(first) && !redactor.error(&said).contains(first));
    }
});
