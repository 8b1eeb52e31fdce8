//! A prompt as a Responses request.

use serde_json::{Value, json};

use crate::features::providers::Image;
use crate::features::providers::kinds::wire::{data_url, object, own_blocks, received_ids};
use crate::features::providers::prompt::{Call, Prompt, Turn};

const MIN_OUTPUT_TOKENS: u32 = 16;

pub fn body(prompt: &Prompt) -> Value {
    let mut input = Vec::with_capacity(prompt.turns.len());
    for turn in &prompt.turns {
        match turn {
            Turn::User { text, images } => {
                let content = content(text, images.iter().copied());
                input.push(object! { "role": "user", "content": content });
            }
            Turn::Assistant { text, calls, replay } => add_round(&mut input, text, calls, *replay),
        }
    }
    let mut body = object! {
        "model": prompt.model.name.as_str(),
        "instructions": prompt.system,
        "input": input,
        "stream": true,
        "store": false,
    };
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            json!({
                "type": "function", "name": tool.name, "description": tool.description,
                "parameters": tool.parameters, "strict": false,
            })
        });
        body["tools"] = tools.collect();
    }
    if let Some(limit) = prompt.max_output_tokens {
        body["max_output_tokens"] = limit.max(MIN_OUTPUT_TOKENS).into();
    }
    if prompt.model.effort {
        body["reasoning"] = json!({ "summary": "auto" });
    }
    if let Some(effort) = prompt.effort {
        body["reasoning"]["effort"] = json!(effort);
    }
    // These are the models that refuse to be asked for reasoning.
    if !["gpt-3", "gpt-4"].iter().any(|old| prompt.model.name.starts_with(old)) {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if !prompt.cache_key.is_empty() {
        body["prompt_cache_key"] = prompt.cache_key.into();
    }
    body
}

fn add_round(input: &mut Vec<Value>, text: &str, calls: &[Call], replay: Option<&Value>) {
    let own = own_blocks(replay, calls, is_call)
        .and_then(|items| Some((items, received_ids(items, is_call, "call_id")?)));
    let ids = match own {
        Some((items, ids)) => {
            input.extend_from_slice(items);
            ids
        }
        None => {
            if !text.trim().is_empty() {
                input.push(object! { "role": "assistant", "content": text });
            }
            input.extend(calls.iter().map(|call| {
                object! {
                    "type": "function_call", "call_id": call.id, "name": call.tool,
                    "arguments": call.arguments.to_string(),
                }
            }));
            calls.iter().map(|call| call.id).collect()
        }
    };
    input.extend(calls.iter().zip(ids).map(|(call, id)| {
        let output = content(&call.output, call.images.iter());
        object! { "type": "function_call_output", "call_id": id, "output": output }
    }));
}

fn content<'a>(text: &str, images: impl ExactSizeIterator<Item = &'a Image>) -> Value {
    if images.len() == 0 {
        return text.into();
    }
    let text = (!text.is_empty()).then(|| object! { "type": "input_text", "text": text });
    let images = images.map(|image| {
        object! { "type": "input_image", "image_url": data_url(image), "detail": "auto" }
    });
    text.into_iter().chain(images).collect()
}

pub fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}
