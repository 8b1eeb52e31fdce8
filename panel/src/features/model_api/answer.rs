//! A model's outputs as a Chat Completions answer, or as its chunks.

use serde_json::{Value, json};

use super::stop::StopSequences;
use crate::base::clock::now_ms;
use crate::base::random;
use crate::features::providers::{Completion, Finish, Image, Output, RawCall, Usage};

pub struct Writer {
    id: String,
    created: i64,
    /// The one that is answering, which may be a fallback.
    model: String,
    stop: StopSequences,
    has_begun: bool,
    /// Only for an answer that is given whole.
    text: String,
    reasoning: String,
    images: Vec<Value>,
}

impl Writer {
    pub fn new(model: &str, stop: Vec<String>) -> Self {
        Self {
            id: format!("chatcmpl-{}", random::id()),
            created: now_ms() / 1000,
            model: model.to_owned(),
            stop: StopSequences::new(stop),
            has_begun: false,
            text: String::new(),
            reasoning: String::new(),
            images: Vec::new(),
        }
    }

    pub fn collect(&mut self, output: Output) {
        match output {
            Output::Text(text) => self.text += &text,
            Output::Reasoning(text) => self.reasoning += &text,
            Output::TextWasReasoning => self.reasoning += &std::mem::take(&mut self.text),
            Output::Image(made) => self.images.push(image(&made)),
            Output::FallingBack { model, .. } => self.model = model,
            Output::Retrying { .. } => {}
        }
    }

    pub fn whole(mut self, completion: Completion, counted: Usage) -> Value {
        let text = self.stop.push(&self.text) + &self.stop.finish();
        let (calls, finish_reason) = self.ending(completion);
        let content = (!text.is_empty() || calls.is_empty()).then_some(text);
        let mut message = json!({ "role": "assistant", "content": content, "refusal": null });
        let extras = [
            ("tool_calls", Value::from(calls)),
            ("reasoning_content", self.reasoning.as_str().into()),
            ("images", std::mem::take(&mut self.images).into()),
        ];
        for (field, value) in
            extras.into_iter().filter(|(_, value)| *value != "" && *value != json!([]))
        {
            message[field] = value;
        }
        let choice = json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason });
        let mut answer = self.envelope("chat.completion", vec![choice]);
        answer["usage"] = usage(counted);
        answer
    }

    pub fn event(&mut self, output: Output) -> Option<String> {
        let delta = match output {
            Output::Text(text) => {
                json!({ "content": Some(self.stop.push(&text)).filter(|text| !text.is_empty())? })
            }
            Output::Reasoning(text) => json!({ "reasoning_content": text }),
            // What was streamed cannot be taken back, so the caller gets the tag as the model wrote it.
            Output::TextWasReasoning => return self.event(Output::Text("</think>\n\n".into())),
            Output::Image(made) => json!({ "images": [image(&made)] }),
            Output::FallingBack { .. } | Output::Retrying { .. } => {
                self.collect(output);
                return None;
            }
        };
        Some(self.chunk(delta, None))
    }

    /// Calls come whole and last, since only then have they been searched for credentials.
    pub fn last_events(&mut self, completion: Completion, counted: Option<Usage>) -> String {
        let (rest, mut events) = (self.stop.finish(), String::new());
        if !rest.is_empty() {
            events += &self.chunk(json!({ "content": rest }), None);
        }
        let (calls, finish_reason) = self.ending(completion);
        for (index, mut call) in calls.into_iter().enumerate() {
            call["index"] = index.into();
            events += &self.chunk(json!({ "tool_calls": [call] }), None);
        }
        events += &self.chunk(json!({}), Some(finish_reason));
        if let Some(counted) = counted {
            let mut last = self.envelope("chat.completion.chunk", Vec::new());
            last["usage"] = usage(counted);
            events += &format!("data: {last}\n\n");
        }
        events + "data: [DONE]\n\n"
    }

    fn ending(&self, completion: Completion) -> (Vec<Value>, &'static str) {
        let call = |RawCall { tool, arguments }| {
            let arguments = if arguments.trim().is_empty() { "{}".into() } else { arguments };
            json!({ "id": format!("call_{}", random::id()), "type": "function", "function": { "name": tool, "arguments": arguments } })
        };
        match completion.finish {
            _ if self.stop.reached => (Vec::new(), "stop"),
            Finish::Done if completion.calls.is_empty() => (Vec::new(), "stop"),
            Finish::Done => (completion.calls.into_iter().map(call).collect(), "tool_calls"),
            Finish::Length => (Vec::new(), "length"),
            Finish::Filtered => (Vec::new(), "content_filter"),
        }
    }

    fn chunk(&mut self, mut delta: Value, finish_reason: Option<&str>) -> String {
        if !std::mem::replace(&mut self.has_begun, true) {
            delta["role"] = "assistant".into();
        }
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
        format!("data: {}\n\n", self.envelope("chat.completion.chunk", vec![choice]))
    }

    fn envelope(&self, object: &str, choices: Vec<Value>) -> Value {
        let mut envelope = json!({ "id": self.id, "object": object, "created": self.created, "model": self.model });
        envelope["choices"] = choices.into();
        envelope
    }
}

fn image(image: &Image) -> Value {
    json!({ "type": "image_url", "image_url": { "url": image.data_url() } })
}

fn usage(Usage { input_tokens, cached_tokens, output_tokens }: Usage) -> Value {
    json!({
        "prompt_tokens": input_tokens, "completion_tokens": output_tokens,
        "total_tokens": u64::from(input_tokens) + u64::from(output_tokens),
        "prompt_tokens_details": { "cached_tokens": cached_tokens },
    })
}
