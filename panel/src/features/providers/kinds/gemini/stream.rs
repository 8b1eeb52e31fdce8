//! The chunks of a `generateContent` reply.

use serde::Deserialize;
use serde_json::Value;

use super::request::is_call;
use crate::features::providers::fault::Fault;
use crate::features::providers::kinds::Decoder;
use crate::features::providers::kinds::wire::{count, extend_field, parse, text_of, weight};
use crate::features::providers::reply::{Ending, Reply, push_block};
use crate::features::providers::{Finish, Image, RawCall, Usage};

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
        let has_calls = self.parts.iter().any(is_call);
        self.finish = reason.map(|reason| finish(reason, has_calls)).transpose()?.or(self.finish);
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
            usage: self.usage.as_ref().map(usage),
            cache_write_tokens: 0,
            cost: None,
            unknown_finish: None,
            replay: Some(self.parts.drain(..).collect()),
        })
    }
}

impl Stream {
    fn add(&mut self, part: Value, reply: &mut Reply) -> Result<(), Fault> {
        let text = text_of(&part["text"]);
        let is_thought = |part: &Value| part["thought"] == true;
        // The chat keeps the image, so the replay need not.
        if let Some(data) = part.get("inlineData") {
            let image = Image::from_base64(text_of(&data["mimeType"]), text_of(&data["data"]));
            return if is_thought(&part) { Ok(()) } else { reply.image(image) };
        }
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

pub fn usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: count(&usage["promptTokenCount"]),
        cached_tokens: count(&usage["cachedContentTokenCount"]),
        output_tokens: count(&usage["candidatesTokenCount"])
            .saturating_add(count(&usage["thoughtsTokenCount"])),
    }
}

/// Google keeps adding reasons for cutting a reply short. A whole call shows that it was not.
fn finish(reason: String, has_calls: bool) -> Result<Finish, Fault> {
    let names = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    if names(&["MAX_TOKENS", "CONTINUATION"]) {
        Ok(Finish::Length)
    } else if names(&[
        "SAFETY",
        "RECITATION",
        "BLOCKLIST",
        "PROHIBITED",
        "SPII",
        "LANGUAGE",
        "ARMOR",
    ]) {
        Ok(Finish::Filtered)
    } else if names(&["MALFORMED", "UNEXPECTED", "TOO_MANY", "MISSING", "OTHER"]) {
        Err(Fault::discarded(reason))
    } else if reason == "STOP" || has_calls {
        Ok(Finish::Done)
    } else {
        Err(Fault::stopped(reason))
    }
}
