//! Gemini's `generateContent`, which Vertex serves too.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Decoder, Messages, base64, count, extend_field, object, own_blocks, parse, text_of,
    thinking_budget, weight,
};
use crate::features::providers::fault::Fault;
use crate::features::providers::prompt::{Call, Prompt, Turn};
use crate::features::providers::reply::{Ending, Reply, push_block};
use crate::features::providers::{Finish, Image, RawCall, Usage};

/// Google's documented stand-in on a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn path(prompt: &Prompt) -> String {
    let model = prompt.model.name.trim_start_matches("models/");
    // The name is one segment of the path, whatever it holds.
    format!("/models/{}:streamGenerateContent", model.replace(['/', '\\'], "%2F"))
}

pub fn body(prompt: &Prompt) -> Value {
    let mut contents = Messages::default();
    for turn in &prompt.turns {
        match turn {
            Turn::User { text, images } => {
                contents.0.push(("user", parts(text, images.iter().copied())));
            }
            Turn::Assistant { text, calls, replay } => {
                add_round(&mut contents, text, calls, *replay)
            }
        }
    }
    let mut body = object! { "contents": contents.into_json("parts") };
    if !prompt.system.is_empty() {
        body["systemInstruction"] = json!({ "parts": [{ "text": prompt.system }] });
    }
    if !prompt.tools.is_empty() {
        let declarations = prompt.tools.iter().map(|tool| {
            json!({
                "name": tool.name, "description": tool.description,
                "parametersJsonSchema": tool.parameters,
            })
        });
        body["tools"] = json!([{ "functionDeclarations": Value::from_iter(declarations) }]);
    }
    if let Some(limit) = prompt.max_output_tokens {
        body["generationConfig"]["maxOutputTokens"] = limit.into();
    }
    if prompt.model.effort {
        let thinking = &mut body["generationConfig"]["thinkingConfig"];
        thinking["includeThoughts"] = true.into();
        match prompt.effort {
            Some(effort) if prompt.model.effort_as_budget => {
                thinking["thinkingBudget"] = thinking_budget(effort).into();
            }
            Some(effort) => {
                thinking["thinkingLevel"] = text_of(&json!(effort)).to_uppercase().into()
            }
            None => {}
        }
    }
    body
}

fn add_round(contents: &mut Messages, text: &str, calls: &[Call], replay: Option<&Value>) {
    let said = own_blocks(replay, calls, is_call).map(<[_]>::to_vec).unwrap_or_else(|| {
        let mut said = parts(text, std::iter::empty());
        for (position, call) in calls.iter().enumerate() {
            let call = object! { "name": call.tool, "args": call.arguments.clone() };
            let mut part = object! { "functionCall": call };
            if position == 0 {
                part["thoughtSignature"] = NO_SIGNATURE.into();
            }
            said.push(part);
        }
        said
    });
    let asked = said.iter().filter_map(|part| part.get("functionCall"));
    let results = calls.iter().zip(asked).map(|(call, asked)| {
        let output = call.output.as_ref();
        let response = if call.ok {
            object! { "output": output }
        } else {
            object! { "error": output }
        };
        let mut result = object! { "name": asked["name"].clone(), "response": response };
        if let Some(id) = asked.get("id") {
            result["id"] = id.clone();
        }
        object! { "functionResponse": result }
    });
    let results = results.collect();
    contents.join("model", said);
    contents.join("user", results);
    let images = parts("", calls.iter().flat_map(|call| call.images));
    if !images.is_empty() {
        contents.0.push(("user", images));
    }
}

fn parts<'a>(text: &str, images: impl Iterator<Item = &'a Image>) -> Vec<Value> {
    let images = images.map(|image| {
        let data = object! { "mimeType": image.media_type.as_str(), "data": base64(image) };
        object! { "inlineData": data }
    });
    images.chain((!text.is_empty()).then(|| object! { "text": text })).collect()
}

fn is_call(part: &Value) -> bool {
    part.get("functionCall").is_some()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk {
    candidates: Option<Vec<Candidate>>,
    usage_metadata: Option<Value>,
    prompt_feedback: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    content: Option<Content>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Content {
    parts: Option<Vec<Value>>,
}

#[derive(Default)]
pub struct Stream {
    parts: Vec<Value>,
    usage: Option<Value>,
    finish: Option<Finish>,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault> {
        let chunk: Chunk = parse(data)?;
        if let Some(error) = chunk.error {
            return Err(Fault::from_event(&error));
        }
        self.usage = chunk.usage_metadata.or(self.usage.take());
        if chunk.prompt_feedback.is_some_and(|feedback| feedback["blockReason"].is_string()) {
            self.finish = Some(Finish::Filtered);
        }
        let Some(candidate) = chunk.candidates.into_iter().flatten().next() else { return Ok(()) };
        for part in candidate.content.and_then(|content| content.parts).into_iter().flatten() {
            self.add(part, reply)?;
        }
        let reason = candidate.finish_reason.filter(|reason| !reason.ends_with("UNSPECIFIED"));
        self.finish = reason.map(finish).transpose()?.or(self.finish);
        Ok(())
    }

    /// The protocol has no last event, and usage may follow the finish reason.
    fn is_over(&self) -> bool {
        false
    }

    fn finish(&mut self, _: &mut Reply) -> Result<Ending, Fault> {
        let calls =
            self.parts.iter().filter_map(|part| part.get("functionCall")).map(|call| RawCall {
                tool: text_of(&call["name"]).to_owned(),
                arguments: call.get("args").map(Value::to_string).unwrap_or_default(),
            });
        Ok(Ending {
            finish: self.finish.ok_or_else(Fault::ended_early)?,
            calls: calls.collect(),
            usage: self.usage.as_ref().map(|usage| Usage {
                input_tokens: count(&usage["promptTokenCount"]),
                cached_tokens: count(&usage["cachedContentTokenCount"]),
                output_tokens: count(&usage["candidatesTokenCount"])
                    .saturating_add(count(&usage["thoughtsTokenCount"])),
            }),
            cache_write_tokens: 0,
            replay: Some(self.parts.drain(..).collect()),
        })
    }
}

impl Stream {
    fn add(&mut self, part: Value, reply: &mut Reply) -> Result<(), Fault> {
        let text = text_of(&part["text"]);
        let is_thought = |part: &Value| part["thought"] == true;
        if is_thought(&part) {
            reply.reasoning(text)?
        } else {
            reply.text(text)?
        }
        // A signature belongs to exactly the part that carried it, so only unsigned text is joined.
        let is_plain = |part: &Value| part.get("thoughtSignature").is_none() && !is_call(part);
        if is_plain(&part) && text.is_empty() {
            return Ok(());
        }
        match self.parts.last_mut() {
            Some(last)
                if is_plain(&part) && is_plain(last) && is_thought(last) == is_thought(&part) =>
            {
                extend_field(last, "text", text);
                Ok(())
            }
            _ => {
                reply.keep(weight(&part))?;
                push_block(&mut self.parts, part)
            }
        }
    }
}

fn finish(reason: String) -> Result<Finish, Fault> {
    let names = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    if names(&["MAX_TOKENS", "CONTINUATION"]) {
        Ok(Finish::Length)
    } else if names(&["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED", "SPII", "LANGUAGE"]) {
        Ok(Finish::Filtered)
    } else if names(&["MALFORMED", "UNEXPECTED", "TOO_MANY", "MISSING", "OTHER"]) {
        Err(Fault::discarded(reason))
    } else {
        Ok(Finish::Done)
    }
}
