//! A prompt as a `generateContent` request.

use serde_json::{Value, json};

use crate::features::providers::Image;
use crate::features::providers::kinds::wire::{
    Messages, base64, object, own_blocks, text_of, thinking_budget,
};
use crate::features::providers::prompt::{Call, Prompt, Turn};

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

pub fn is_call(part: &Value) -> bool {
    part.get("functionCall").is_some()
}
