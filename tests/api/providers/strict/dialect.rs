//! What each protocol sends, and what it takes back.

use serde_json::{Value, json};

use super::KEY;
use super::google::{PROJECT, TOKEN};

const TOOL: &str = "workspace_write";

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Vertex,
}
use Dialect::*;

/// An id and arguments.
type Call = (String, Value);

impl Dialect {
    /// Also the header that must hold the credential, and its value.
    pub fn of(uri: &str) -> Option<(Self, &'static str, String)> {
        let vertex = format!("/v1/projects/{PROJECT}/locations/global/publishers/google");
        Some(match uri.strip_suffix("/models/m:streamGenerateContent?alt=sse").unwrap_or(uri) {
            "/v1/chat/completions" => (Chat, "authorization", format!("Bearer {KEY}")),
            "/v1/responses" => (Responses, "authorization", format!("Bearer {KEY}")),
            "/v1/messages" => (Anthropic, "x-api-key", KEY.to_owned()),
            "/v1beta" => (Gemini, "x-goog-api-key", KEY.to_owned()),
            root if root == vertex => (Vertex, "authorization", format!("Bearer {TOKEN}")),
            _ => return None,
        })
    }

    pub fn history_field(self) -> &'static str {
        match self {
            Chat | Anthropic => "messages",
            Responses => "input",
            Gemini | Vertex => "contents",
        }
    }

    /// The system prompt and tools, and the history. Cache marks are no part of either.
    pub fn split(self, body: &Value) -> (Value, Vec<Value>) {
        let unmarked = body.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "");
        let body: Value = serde_json::from_str(&unmarked).unwrap();
        let preamble =
            ["system", "instructions", "systemInstruction", "tools"].map(|key| &body[key]);
        (json!(preamble), list(&body[self.history_field()]).cloned().collect())
    }

    pub fn check(self, body: &Value, history: &[Value]) -> Result<(), &'static str> {
        let mut open = Vec::new();
        for entry in history {
            let (calls, results) = (self.call_ids(entry), self.result_ids(entry));
            if !open.starts_with(&results)
                || (!open.is_empty() && calls.is_empty() && results.is_empty())
            {
                return Err("Each call needs its result next, in order");
            }
            open.drain(..results.len());
            open.extend(calls);
            let first_call = list(&entry["parts"]).find(|part| part["functionCall"].is_object());
            if first_call.is_some_and(|part| part["thoughtSignature"].is_null()) {
                return Err("Function call is missing a thought_signature");
            }
            if list(&entry["content"]).any(|block| block["text"] == "") {
                return Err("Text blocks cannot be empty");
            }
        }
        let well_formed = match self {
            Chat => body["stream"] == true && body["stream_options"]["include_usage"] == true,
            Responses => {
                body["store"] == false && list(&body["tools"]).all(|tool| tool["strict"] == false)
            }
            Anthropic => {
                body["max_tokens"].is_u64()
                    && body.to_string().matches("cache_control").count() <= 4
                    && history.windows(2).all(|pair| pair[0]["role"] != pair[1]["role"])
            }
            Gemini | Vertex => list(&body["tools"][0]["functionDeclarations"])
                .all(|tool| tool["parametersJsonSchema"]["type"] == "object"),
        };
        (well_formed && open.is_empty()).then_some(()).ok_or("The request is malformed")
    }

    fn call_ids(self, entry: &Value) -> Vec<&Value> {
        match self {
            Chat => list(&entry["tool_calls"]).map(|call| &call["id"]).collect(),
            Responses => typed([entry].into_iter(), "function_call", "call_id"),
            Anthropic => typed(list(&entry["content"]), "tool_use", "id"),
            Gemini | Vertex => {
                list(&entry["parts"]).filter_map(|p| p.pointer("/functionCall/name")).collect()
            }
        }
    }

    pub fn result_ids(self, entry: &Value) -> Vec<&Value> {
        match self {
            Chat => entry.get("tool_call_id").into_iter().collect(),
            Responses => typed([entry].into_iter(), "function_call_output", "call_id"),
            Anthropic => typed(list(&entry["content"]), "tool_result", "tool_use_id"),
            Gemini | Vertex => list(&entry["parts"])
                .filter_map(|part| part.pointer("/functionResponse/name"))
                .collect(),
        }
    }

    /// The events of an answer that reasons "Hm", and the history entries that it must become.
    pub fn answer(self, signature: &str, text: &str, calls: &[Call]) -> (Vec<Value>, Vec<Value>) {
        match self {
            Chat => chat(signature, text, calls),
            Responses => responses(signature, text, calls),
            Anthropic => anthropic(signature, text, calls),
            Gemini | Vertex => gemini(signature, text, calls),
        }
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn typed<'a>(blocks: impl Iterator<Item = &'a Value>, kind: &str, field: &str) -> Vec<&'a Value> {
    blocks.filter(|block| block["type"] == kind).map(|block| &block[field]).collect()
}

/// As OpenRouter does it.
fn chat(signature: &str, text: &str, calls: &[Call]) -> (Vec<Value>, Vec<Value>) {
    let calls = calls.iter().map(|(id, arguments)| {
        json!({ "id": id, "type": "function", "function": { "name": TOOL, "arguments": arguments.to_string() } })
    });
    let calls = Value::from_iter(calls);
    let deltas = [
        json!({ "reasoning": "H", "reasoning_details": [{ "type": "reasoning.text", "text": "H" }] }),
        json!({ "reasoning": "m", "reasoning_details": [{ "type": "reasoning.text", "text": "m" }] }),
        json!({ "reasoning_details": [{ "type": "reasoning.text", "signature": signature }] }),
        json!({ "content": text, "tool_calls": calls }),
    ];
    let mut events = deltas.map(|delta| json!({ "choices": [{ "delta": delta }] })).to_vec();
    events.push(json!({ "choices": [{ "finish_reason": "stop" }] }));
    let details = json!([{ "type": "reasoning.text", "text": "Hm", "signature": signature }]);
    let mut message = json!({ "role": "assistant", "content": text, "reasoning_details": details });
    if calls != json!([]) {
        message["tool_calls"] = calls;
    }
    (events, vec![message])
}

fn responses(signature: &str, text: &str, calls: &[Call]) -> (Vec<Value>, Vec<Value>) {
    let mut items = vec![
        json!({ "type": "reasoning", "id": "rs", "summary": [], "encrypted_content": signature }),
        json!({
            "type": "message", "id": "msg", "role": "assistant", "phase": "commentary",
            "content": [{ "type": "output_text", "text": text, "annotations": [] }],
        }),
    ];
    items.extend(calls.iter().map(|(id, arguments)| {
        json!({ "type": "function_call", "id": "fc", "call_id": id, "name": TOOL, "arguments": arguments.to_string() })
    }));
    let mut events = vec![
        json!({ "type": "response.output_item.added", "item": { "type": "reasoning", "encrypted_content": "sig" } }),
        json!({ "type": "response.reasoning_summary_text.delta", "delta": "Hm" }),
        json!({ "type": "response.output_text.delta", "delta": text }),
    ];
    events.extend(
        items.iter().map(|item| json!({ "type": "response.output_item.done", "item": item })),
    );
    events.push(json!({ "type": "response.completed", "response": {} }));
    (events, items)
}

fn anthropic(signature: &str, text: &str, calls: &[Call]) -> (Vec<Value>, Vec<Value>) {
    let redacted = json!({ "type": "redacted_thinking", "data": signature });
    let mut blocks = vec![
        json!({ "type": "thinking", "thinking": "Hm", "signature": signature }),
        redacted.clone(),
        json!({ "type": "text", "text": text }),
    ];
    let mut streamed = vec![
        (
            json!({ "type": "thinking", "thinking": "", "signature": "" }),
            vec![json!({ "thinking": "Hm" }), json!({ "signature": signature })],
        ),
        (redacted, vec![]),
        (json!({ "type": "text", "text": "" }), vec![]),
        (json!({ "type": "text", "text": "" }), vec![json!({ "text": text })]),
    ];
    for (id, arguments) in calls {
        let block = |input| json!({ "type": "tool_use", "id": id, "name": TOOL, "input": input });
        blocks.push(block(arguments.clone()));
        streamed.push((block(json!({})), vec![json!({ "partial_json": arguments.to_string() })]));
    }
    let mut events = vec![json!({ "type": "message_start", "message": {} })];
    for (index, (start, deltas)) in streamed.iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        let deltas = deltas.iter();
        events.extend(
            deltas.map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
    }
    events.push(json!({ "type": "message_stop" }));
    (events, vec![json!({ "role": "assistant", "content": blocks })])
}

fn gemini(signature: &str, text: &str, calls: &[Call]) -> (Vec<Value>, Vec<Value>) {
    let mut parts = vec![json!({ "text": "Hm", "thought": true }), json!({ "text": text })];
    parts.extend(
        calls.iter().map(|(_, args)| json!({ "functionCall": { "name": TOOL, "args": args } })),
    );
    if calls.is_empty() {
        parts.push(json!({ "text": "" }));
    }
    parts[2]["thoughtSignature"] = signature.into();
    let events =
        parts.iter().map(|part| json!({ "candidates": [{ "content": { "parts": [part] } }] }));
    let events = events.chain([json!({ "candidates": [{ "finishReason": "STOP" }] })]).collect();
    (events, vec![json!({ "role": "model", "parts": parts })])
}
