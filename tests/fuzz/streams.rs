//! Each provider's stream decodes alike however it is split, and never passes on the key.
#![no_main]

use bulkhead::features::providers::{Kind, Output, Parser};
use bulkhead::store::secrets::{Redactor, Secret};

const KEY: &str = "sk-canary-0123456789";

/// The text, the reasoning, and how it ended.
fn decode(kind: Kind, bytes: &[u8], chunk: usize) -> [String; 3] {
    let mut parser =
        Parser::new(kind.adapter().decoder(), &Redactor::new([&Secret::new(KEY.into())]));
    let fed = bytes.chunks(chunk).try_for_each(|chunk| parser.feed(chunk));
    let ending = fed.and_then(|()| parser.finish());
    let (mut text, mut reasoning) = (String::new(), String::new());
    for output in parser.reply.take_outputs() {
        match output {
            Output::Text(more) => text += &more,
            Output::Reasoning(more) => reasoning += &more,
            Output::TextWasReasoning => reasoning += &std::mem::take(&mut text),
            Output::Image(_) => {}
            other => panic!("a stream cannot cause {other:?}"),
        }
    }
    // A fault is redacted later, with the rest of its message.
    [text, reasoning, format!("{:?}", ending.ok())]
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for kind in [Kind::OpenaiChat, Kind::OpenaiResponses, Kind::Anthropic, Kind::Gemini] {
        let whole = decode(kind, bytes, usize::MAX);
        assert_eq!(whole, decode(kind, bytes, 1 + bytes.len() % 23));
        assert!(whole.iter().all(|part| !part.contains(KEY)), "{whole:?}");
    }
});
