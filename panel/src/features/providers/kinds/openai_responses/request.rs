//! A prompt as a Responses request.

use serde_json::{Value, json};

use crate::features::providers::kinds::wire::{object, own_blocks, received_ids, set};
use crate::features::providers::prompt::{Call, Prompt, Turn};
use crate::features::providers::{Format, Image, OptionalPart, ToolChoice};

const MIN_OUTPUT_TOKENS: u32 = 16;

pub fn body(prompt: &Prompt) -> Value {
    let mut input = Vec::with_capacity(prompt.turns.len());
    // JSON mode is refused unless the input has that word, and `instructions` do not count.
    if prompt.options.format == Format::Json {
        input.push(object! { "role": "developer", "content": "Reply with one JSON object." });
    }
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
    add_tools(&mut body, prompt);
    set(
        &mut body,
        "max_output_tokens",
        prompt.max_output_tokens().map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
    );
    if prompt.model.effort && prompt.may_send(OptionalPart::ReasoningSummary) {
        body["reasoning"] = json!({ "summary": "auto" });
    }
    if let Some(effort) = prompt.effort() {
        body["reasoning"]["effort"] = json!(effort);
    }
    // These models are known to refuse it.
    if !["gpt-3", "gpt-4"].iter().any(|old| prompt.model.name.starts_with(old))
        && prompt.may_send(OptionalPart::EncryptedReasoning)
    {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if !prompt.cache_key.is_empty() && prompt.may_send(OptionalPart::CacheHints) {
        body["prompt_cache_key"] = prompt.cache_key.into();
    }
    let (temperature, top_p) = prompt.sampling();
    set(&mut body, "temperature", temperature);
    set(&mut body, "top_p", top_p);
    match &prompt.options.format {
        Format::Text => {}
        Format::Json => body["text"]["format"] = json!({ "type": "json_object" }),
        Format::Schema { name, schema, strict } => {
            body["text"]["format"] =
                json!({ "type": "json_schema", "name": name, "schema": schema, "strict": strict });
        }
    }
    body
}

fn add_tools(body: &mut Value, prompt: &Prompt) {
    if prompt.tools.is_empty() {
        return;
    }
    let tools = prompt.tools.iter().map(|tool| {
        object! {
            "type": "function", "name": tool.name, "description": tool.description,
            "parameters": tool.parameters(), "strict": tool.strict,
        }
    });
    body["tools"] = tools.collect();
    let choice = match &prompt.options.tool_choice {
        ToolChoice::Auto => None,
        ToolChoice::None => Some(json!("none")),
        ToolChoice::Required => Some(json!("required")),
        ToolChoice::Named(name) => Some(json!({ "type": "function", "name": name })),
    };
    set(body, "tool_choice", choice);
    set(body, "parallel_tool_calls", prompt.options.one_call_at_most.then_some(false));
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
        let output = content(&call.output, call.images.iter().copied());
        object! { "type": "function_call_output", "call_id": id, "output": output }
    }));
}

fn content<'a>(text: &str, images: impl ExactSizeIterator<Item = &'a Image>) -> Value {
    if images.len() == 0 {
        return text.into();
    }
    let text = (!text.is_empty()).then(|| object! { "type": "input_text", "text": text });
    let images = images.map(|image| {
        if image.is_pdf() {
            object! { "type": "input_file", "filename": "document.pdf", "file_data": image.data_url() }
        } else {
            object! { "type": "input_image", "image_url": image.data_url(), "detail": "auto" }
        }
    });
    text.into_iter().chain(images).collect()
}

pub fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}
