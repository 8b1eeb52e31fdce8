use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::features::providers::fault::{Fault, NextStep};
use crate::features::providers::reply::Ending;
use crate::features::providers::stream::Parser;
use crate::features::providers::{Finish, Kind, Output, Usage};
use crate::store::secrets::{Redactor, Secret};

const KEY: &str = "sk-canary-0123456789";
const KINDS: [Kind; 4] = [Kind::OpenaiChat, Kind::OpenaiResponses, Kind::Anthropic, Kind::Gemini];
const USAGE: Usage = Usage { input_tokens: 100, cached_tokens: 60, output_tokens: 9 };

#[derive(Debug, PartialEq)]
struct Decoded {
    outputs: Vec<Output>,
    ending: Result<Ending, Fault>,
}

impl Decoded {
    fn calls(&self) -> Vec<(&str, &str)> {
        let calls = &self.ending.as_ref().unwrap().calls;
        calls.iter().map(|call| (call.tool.as_str(), call.arguments.as_str())).collect()
    }
}

fn decode<'a>(kind: Kind, chunks: impl IntoIterator<Item = &'a [u8]>) -> Decoded {
    let mut parser =
        Parser::new(kind.adapter().decoder(), &Redactor::new([&Secret::new(KEY.into())]));
    let fed = chunks.into_iter().try_for_each(|chunk| parser.feed(chunk));
    let ending = fed.and_then(|()| parser.finish());
    Decoded { outputs: parser.reply.take_outputs().collect(), ending }
}

fn wire(events: &[Value], line_end: &str) -> Vec<u8> {
    let frames = events.iter().map(|event| format!(": ping\n\ndata:\n\ndata: {event}\n\n"));
    frames.collect::<String>().replace('\n', line_end).into_bytes()
}

fn decode_events(kind: Kind, events: &[Value]) -> Decoded {
    decode(kind, [&wire(events, "\n")[..]])
}

fn chat(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn chat_end(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}

/// Reasons, says `pieces`, and calls `f` with `arguments` and `g` with none.
fn sample(kind: Kind, pieces: &[&str], arguments: &Value) -> Vec<Value> {
    let written = arguments.to_string();
    let (start, rest) = written.split_at(1);
    let (before, text, after): (Value, fn(&str) -> Value, Value) = match kind {
        Kind::OpenaiChat => (
            json!([chat(json!({ "content": null, "reasoning_content": "Hm" }))]),
            |text| chat(json!({ "content": text })),
            json!([
                chat(json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "f", "arguments": start } }] })),
                chat(json!({ "tool_calls": [{ "index": 1, "id": "b", "function": { "name": "g" } }] })),
                chat(json!({ "tool_calls": [{ "index": 0, "function": { "arguments": rest } }] })),
                chat_end("tool_calls"),
                { "usage": { "prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": { "cached_tokens": 60 } } },
            ]),
        ),
        Kind::OpenaiResponses => (
            json!([
                { "type": "response.created", "response": { "error": null } },
                { "type": "response.reasoning_summary_text.delta", "delta": "Hm" },
                { "type": "response.output_item.done", "item": { "type": "reasoning", "encrypted_content": "e" } },
            ]),
            |text| json!({ "type": "response.output_text.delta", "delta": text }),
            json!([
                { "type": "response.output_item.done", "item": { "type": "message", "content": [{ "text": pieces.concat() }] } },
                { "type": "response.output_item.done", "item": { "type": "function_call", "name": "f", "arguments": written } },
                { "type": "response.output_item.done", "item": { "type": "function_call", "name": "g", "arguments": "" } },
                { "type": "response.completed", "response": {
                    "usage": { "input_tokens": 100, "output_tokens": 9, "input_tokens_details": { "cached_tokens": 60 } },
                } },
            ]),
        ),
        Kind::Anthropic | Kind::VertexClaude | Kind::Bedrock => (
            json!([
                { "type": "message_start", "message": { "usage": {
                    "input_tokens": 10, "cache_creation_input_tokens": 30, "cache_read_input_tokens": 60, "output_tokens": 1,
                } } },
                { "type": "content_block_start", "index": 0, "content_block": { "type": "thinking", "thinking": "" } },
                { "type": "content_block_delta", "index": 0, "delta": { "thinking": "Hm" } },
                { "type": "content_block_delta", "index": 0, "delta": { "signature": "s" } },
                { "type": "content_block_start", "index": 1, "content_block": { "type": "text", "text": "" } },
            ]),
            |text| json!({ "type": "content_block_delta", "index": 1, "delta": { "text": text } }),
            json!([
                { "type": "content_block_start", "index": 2, "content_block": { "type": "tool_use", "name": "f", "input": {} } },
                { "type": "content_block_delta", "index": 2, "delta": { "partial_json": start } },
                { "type": "content_block_delta", "index": 2, "delta": { "partial_json": rest } },
                { "type": "content_block_start", "index": 3, "content_block": { "type": "tool_use", "name": "g" } },
                { "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "input_tokens": null, "output_tokens": 9 } },
                { "type": "message_stop" },
            ]),
        ),
        Kind::Gemini | Kind::Vertex => (
            json!([{ "candidates": [{ "content": { "parts": [{ "text": "Hm", "thought": true }] } }] }]),
            |text| json!({ "candidates": [{ "content": { "parts": [{ "text": text }] } }] }),
            json!([{
                "candidates": [{ "finishReason": "STOP", "content": { "parts": [
                    { "functionCall": { "name": "f", "args": arguments }, "thoughtSignature": "s" },
                    { "functionCall": { "name": "g" } },
                ] } }],
                "usageMetadata": {
                    "promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 4, "thoughtsTokenCount": 5,
                },
            }]),
        ),
    };
    let list = |events: Value| events.as_array().unwrap().clone();
    let unknown = vec![json!({ "type": "invented_later", "novelty": [1] })];
    [list(before), unknown, pieces.iter().map(|piece| text(piece)).collect(), list(after)].concat()
}

fn said(reasoning: &str, text: &str) -> Vec<Output> {
    vec![Output::Reasoning(reasoning.into()), Output::Text(text.into())]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_split_of_the_bytes_gives_the_same_events(
        kind in prop::sample::select(&KINDS),
        pieces in prop::collection::vec("[a-c你好🦀\"\n ]{1,6}", 1..6),
        line_end in prop::sample::select(&["\n", "\r\n", "\r"]),
        sizes in prop::collection::vec(1..40usize, 1..6),
    ) {
        let pieces: Vec<_> = pieces.iter().map(String::as_str).collect();
        let arguments = json!({ "text": pieces[0] });
        let events = sample(kind, &pieces, &arguments);
        let bytes = wire(&events, line_end);
        let mut rest = &bytes[..];
        let chunks = sizes.iter().cycle().map_while(|&size| {
            rest.split_off(..size.min(rest.len())).filter(|chunk| !chunk.is_empty())
        });
        let split = decode(kind, chunks);
        prop_assert_eq!(&split, &decode_events(kind, &events));
        prop_assert_eq!(&split.outputs, &said("Hm", &pieces.concat()));
        let written = arguments.to_string();
        prop_assert_eq!(split.calls(), [("f", written.as_str()), ("g", "")]);
        prop_assert_eq!(split.ending.unwrap().usage, Some(USAGE));
    }

    #[test]
    fn think_tags_split_alike_for_any_chunking(
        start in prop::sample::select(&["", "\n", " \n"]),
        reasoning in "[a<>/th你]{1,12}",
        size in 1..12usize,
    ) {
        let answer = "Use <think> and </think>.";
        let chars: Vec<_> = format!("{start}<think>{reasoning}</think>\n\n{answer}").chars().collect();
        let deltas = chars.chunks(size).map(|piece| chat(json!({ "content": String::from_iter(piece) })));
        let events: Vec<_> = deltas.chain([chat_end("stop")]).collect();
        prop_assert_eq!(decode_events(Kind::OpenaiChat, &events).outputs, said(&reasoning, answer));
    }

    #[test]
    fn other_tags_and_a_lone_closing_one_split_alike_for_any_chunking(
        (text, reasoning, answer) in prop::sample::select(&[
            ("<thought>Hm</thought>Yes", "Hm", "Yes"),
            ("[THINK]Hm[/THINK]Yes", "Hm", "Yes"),
            ("Hm, a < b.\n</think>\n\nYes </think>", "Hm, a < b.\n", "Yes </think>"),
            ("Hm. </think>\nYes", "Hm. ", "Yes"),
            ("</think>\nYes", "", "Yes"),
            ("Close it with </think> here.", "", "Close it with </think> here."),
            ("```\n</think>\n```", "", "```\n</think>\n```"),
            ("As in <think>a</think>.", "", "As in <think>a</think>."),
        ]),
        size in 1..12usize,
    ) {
        let chars: Vec<_> = text.chars().collect();
        let deltas = chars.chunks(size).map(|piece| chat(json!({ "content": String::from_iter(piece) })));
        let events: Vec<_> = deltas.chain([chat_end("stop")]).collect();
        let (mut thought, mut said) = (String::new(), String::new());
        for output in decode_events(Kind::OpenaiChat, &events).outputs {
            match output {
                Output::Reasoning(more) => thought += &more,
                Output::Text(more) => said += &more,
                _ => thought += &std::mem::take(&mut said),
            }
        }
        prop_assert_eq!((&*thought, &*said), (reasoning, answer));
    }

    #[test]
    fn a_field_of_the_wrong_type_never_panics(
        kind in prop::sample::select(&KINDS),
        route in prop::collection::vec(any::<prop::sample::Index>(), 1..7),
        junk in prop::sample::select(vec![json!(null), json!(-1), json!("x"), json!([1]), json!({})]),
    ) {
        let mut events = Value::from(sample(kind, &["a", "b"], &json!({ "a": 1 })));
        *route.iter().fold(&mut events, |value, step| {
            let size = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
            match (size, value) {
                (Some(size @ 1..), Value::Array(items)) => &mut items[step.index(size)],
                (Some(size @ 1..), Value::Object(fields)) => fields.values_mut().nth(step.index(size)).unwrap(),
                (_, leaf) => leaf,
            }
        }) = junk;
        let decoded = decode_events(kind, events.as_array().unwrap());
        prop_assert!(decoded.ending.is_err() || decoded.calls().len() <= 3);
    }
}

#[test]
fn a_stream_that_breaks_off_or_reports_an_error_fails_and_keeps_its_text() {
    for kind in KINDS {
        let mut events = sample(kind, &["Half"], &json!({}));
        events.truncate(events.iter().position(|e| e.to_string().contains("Half")).unwrap() + 1);
        let mut bytes = wire(&events, "\n");
        bytes.extend(b"data: {\"cut");
        let ending = Err(Fault::ended_early());
        assert_eq!(decode(kind, [&bytes[..]]), Decoded { outputs: said("Hm", "Half"), ending });

        let error = json!({ "type": "overloaded_error", "message": format!("Busy, {KEY}") });
        events.push(json!({ "type": "error", "error": error }));
        let decoded = decode_events(kind, &events);
        assert_eq!(decoded.outputs, said("Hm", "Half"));
        let fault = decoded.ending.unwrap_err();
        assert_eq!(fault.next_step, NextStep::Retry(None));
        let redactor = Redactor::new([&Secret::new(KEY.into())]);
        assert!(fault.explain(&redactor).ends_with("(Busy, [redacted])"));
    }
}

#[test]
fn a_key_is_removed_from_text_arguments_and_replays() {
    for kind in KINDS {
        let decoded =
            decode_events(kind, &sample(kind, &[&KEY[..9], &KEY[9..]], &json!({ "a": KEY })));
        assert_eq!(decoded.outputs, said("Hm", "sk-[redacted]"));
        assert_eq!(decoded.calls()[0], ("f", r#"{"a":"sk-[redacted]"}"#));
        assert!(!format!("{decoded:?}").contains("canary"), "{decoded:?}");
    }
    let escaped = format!(r#"{{"a":"\u0073{}"}}"#, &KEY[1..]);
    let call = json!({ "tool_calls": [{ "function": { "name": "f", "arguments": escaped } }] });
    let decoded = decode_events(Kind::OpenaiChat, &[chat(call), chat_end("stop")]);
    assert_eq!(decoded.calls(), [("f", r#"{"a":"sk-[redacted]"}"#)]);
}

#[test]
fn tool_call_fragments_are_assembled_once_however_they_are_labelled() {
    type Fragment = (Option<u8>, &'static str, &'static str, &'static str);
    let (head, tail, whole) = (r#"{"a":"#, "{}}", r#"{"a":{}}"#);
    let (zero, one) = (Some(0), Some(1));
    let cases: [(&str, &[Fragment]); 9] = [
        ("no index", &[(None, "x", "f", head), (None, "", "", tail), (None, "y", "f", whole)]),
        ("shared index", &[(zero, "x", "f", head), (zero, "", "", tail), (zero, "y", "f", whole)]),
        ("no id", &[(zero, "", "f", head), (zero, "", "", tail), (one, "", "f", whole)]),
        ("neither", &[(None, "", "f", whole), (None, "", "f", ""), (None, "", "", whole)]),
        ("shared id", &[(zero, "x", "f", head), (one, "x", "f", whole), (zero, "x", "", tail)]),
        ("both shared", &[(zero, "x", "f", whole), (zero, "x", "f", whole)]),
        ("by id", &[(None, "x", "f", head), (None, "y", "f", whole), (None, "x", "", tail)]),
        ("fresh ids", &[(zero, "x", "f", head), (zero, "z", "", tail), (one, "y", "f", whole)]),
        (
            "repeated name",
            &[
                (zero, "x", "f", head),
                (zero, "x", "f", tail),
                (zero, "x", "f", ""),
                (one, "y", "f", whole),
            ],
        ),
    ];
    for (case, fragments) in cases {
        let events = fragments.iter().map(|(index, id, name, arguments)| {
            let function = json!({ "name": name, "arguments": arguments });
            chat(json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }))
        });
        let events: Vec<_> = events.chain([chat_end("stop")]).collect();
        assert_eq!(decode_events(Kind::OpenaiChat, &events).calls(), [("f", whole); 2], "{case}");
    }
}

#[test]
fn a_reply_that_is_cut_off_runs_no_calls() {
    let mut events = sample(Kind::OpenaiChat, &["a"], &json!({}));
    events.push(chat_end("length"));
    let ending = decode_events(Kind::OpenaiChat, &events).ending.unwrap();
    assert_eq!((ending.finish, ending.calls, ending.replay), (Finish::Length, vec![], None));

    let blocked = json!({ "promptFeedback": { "blockReason": "SAFETY" } });
    assert_eq!(decode_events(Kind::Gemini, &[blocked]).ending.unwrap().finish, Finish::Filtered);
}

#[test]
fn an_unknown_reason_for_finishing_is_never_an_empty_success() {
    let gemini = |reason: &str| {
        decode_events(Kind::Gemini, &[json!({ "candidates": [{ "finishReason": reason }] })]).ending
    };
    assert_eq!(gemini("MODEL_ARMOR").unwrap().finish, Finish::Filtered);
    let claude = [
        json!({ "type": "message_delta", "delta": { "stop_reason": "NEW" } }),
        json!({ "type": "message_stop" }),
    ];
    for ending in [
        gemini("NEW"),
        decode_events(Kind::OpenaiChat, &[chat_end("NEW")]).ending,
        decode_events(Kind::Anthropic, &claude).ending,
    ] {
        assert_eq!(ending, Err(Fault::stopped("NEW".into())));
    }
    let answered =
        decode_events(Kind::OpenaiChat, &[chat(json!({ "content": "Yes" })), chat_end("eos")]);
    assert_eq!(answered.ending.unwrap().finish, Finish::Done);
}

#[test]
fn every_size_is_bounded() {
    let call = |index: usize| {
        chat(json!({ "tool_calls": [{ "index": index, "function": { "name": "f" } }] }))
    };
    let megabyte = "x".repeat(1 << 20);
    let arguments = json!({ "tool_calls": [{ "function": { "arguments": megabyte } }] });
    for (events, limit) in [
        (vec![chat(json!({ "content": megabyte.repeat(9) }))], "8 MiB"),
        (vec![chat(arguments); 9], "8 MiB"),
        ((0..129).map(call).chain([chat_end("stop")]).collect(), "128 tool calls"),
        ((0..4097).map(call).collect(), "4,096 parts"),
    ] {
        assert_eq!(decode_events(Kind::OpenaiChat, &events).ending, Err(Fault::too_large(limit)));
    }
}
