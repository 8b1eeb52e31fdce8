//! What the fake provider is to say. In JSON, a reply looks like this:
//!
//! ```json
//! {"steps": [{"reasoning": "Hm"}, {"text": "One "}, {"gate": "g"}, {"delay_ms": 50},
//!            {"tool_call": {"name": "run_command", "arguments": {"command": "ls"}}},
//!            {"usage": {"input": 12, "output": 3}}]}
//! {"status": 429, "headers": {"retry-after": "1"}, "steps": [{"raw": "Slow down"}]}
//! {"steps": [{"text": "Half"}, "cut_off"]}
//! ```

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reply {
    /// 200 unless given.
    pub status: Option<u16>,
    pub headers: BTreeMap<String, String>,
    /// The chunks that close a reply follow, unless the last step is `Raw` or `Bytes`.
    pub steps: Vec<Step>,
    /// `tool_calls` or `stop`, as fits, unless given.
    pub finish_reason: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    Text(String),
    Reasoning(String),
    /// Arguments that are a string are sent as they are, valid JSON or not.
    ToolCall {
        name: String,
        arguments: Value,
    },
    /// Sent last, where providers put it.
    Usage {
        input: u64,
        output: u64,
    },
    DelayMs(u64),
    /// Holds the stream until the gate of this name has been released.
    Gate(String),
    Raw(String),
    Bytes(Vec<u8>),
    /// Sends nothing more and keeps the connection open.
    Hang,
    /// Breaks the connection.
    CutOff,
}

impl Reply {
    pub fn new() -> Self {
        Self::default()
    }

    /// A refusal with OpenAI's error body.
    pub fn error(status: u16, message: &str) -> Self {
        let body = json!({ "error": { "message": message } });
        let reply = Self { status: Some(status), ..Self::new() };
        reply.header("content-type", "application/json").raw(body.to_string())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn finish_reason(self, reason: &str) -> Self {
        Self { finish_reason: Some(reason.to_owned()), ..self }
    }

    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.step(Step::Text(text.into()))
    }

    pub fn reasoning(self, text: impl Into<String>) -> Self {
        self.step(Step::Reasoning(text.into()))
    }

    pub fn tool_call(self, name: &str, arguments: Value) -> Self {
        self.step(Step::ToolCall { name: name.to_owned(), arguments })
    }

    pub fn usage(self, input: u64, output: u64) -> Self {
        self.step(Step::Usage { input, output })
    }

    pub fn delay_ms(self, milliseconds: u64) -> Self {
        self.step(Step::DelayMs(milliseconds))
    }

    pub fn gate(self, name: &str) -> Self {
        self.step(Step::Gate(name.to_owned()))
    }

    pub fn raw(self, text: impl Into<String>) -> Self {
        self.step(Step::Raw(text.into()))
    }

    pub fn hang(self) -> Self {
        self.step(Step::Hang)
    }

    pub fn cut_off(self) -> Self {
        self.step(Step::CutOff)
    }

    /// The same reply in OpenAI's streaming format: only bytes and steps that wait or break remain.
    pub(crate) fn encode(self) -> Vec<Step> {
        let closes = !matches!(self.steps.last(), Some(Step::Raw(_) | Step::Bytes(_)));
        let (mut encoded, mut calls, mut usage) = (Vec::new(), 0, None);
        for step in self.steps {
            match step {
                Step::Text(text) => encoded.push(delta(json!({ "content": text }), None)),
                Step::Reasoning(text) => {
                    encoded.push(delta(json!({ "reasoning_content": text }), None));
                }
                Step::ToolCall { name, arguments } => {
                    let arguments = arguments.as_str().map_or(arguments.to_string(), str::to_owned);
                    let opening = json!({
                        "index": calls,
                        "id": format!("call_{calls}"),
                        "type": "function",
                        "function": { "name": name, "arguments": "" },
                    });
                    let rest = json!({ "index": calls, "function": { "arguments": arguments } });
                    encoded.extend(
                        [opening, rest].map(|part| delta(json!({ "tool_calls": [part] }), None)),
                    );
                    calls += 1;
                }
                Step::Usage { input, output } => {
                    usage = Some(json!({
                        "prompt_tokens": input,
                        "completion_tokens": output,
                        "total_tokens": input + output,
                    }));
                }
                Step::Raw(text) => encoded.push(Step::Bytes(text.into())),
                other => encoded.push(other),
            }
        }
        if closes {
            let fitting = if calls > 0 { "tool_calls" } else { "stop" };
            encoded.push(delta(json!({}), Some(self.finish_reason.as_deref().unwrap_or(fitting))));
            encoded.extend(usage.map(|usage| event(json!({ "choices": [], "usage": usage }))));
            encoded.push(event("[DONE]"));
        }
        encoded
    }
}

fn delta(delta: Value, finish_reason: Option<&str>) -> Step {
    event(json!({
        "object": "chat.completion.chunk",
        "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }],
    }))
}

fn event(data: impl std::fmt::Display) -> Step {
    Step::Bytes(format!("data: {data}\n\n").into())
}
