//! A prompt as a Chat Completions request.

use serde_json::{Value, json};

use crate::features::providers::kinds::wire::{object, set};
use crate::features::providers::prompt::{Call, Prompt, Turn};
use crate::features::providers::{Format, Image, OptionalPart, ToolChoice};

/// Stands between a tool's result and a user's message, which Mistral's servers demand.
const AFTER_RESULTS: &str = "(I have the results.)";
const TOOL_IMAGES: &str = "The images from the tool results above:";
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];
/// Mistral takes no other length.
const OWN_CALL_ID_CHARS: usize = 9;

pub fn body(prompt: &Prompt) -> Value {
    let mut body = object! {
    "model": prompt.model.name.as_str(),
    "messages": messages(prompt),
    "stream": true,
    };
    if prompt.may_send(OptionalPart::UsageReport) {
        body["stream_options"] = json!({ "include_usage": true });
    }
    add_tools(&mut body, prompt);
    if let Some(limit) = prompt.max_output_tokens() {
        let older =
            !super::is_openai(prompt.address) && prompt.may_send(OptionalPart::MaxTokensName);
        body[if older { "max_tokens" } else { "max_completion_tokens" }] = limit.into();
    }
    set(&mut body, "reasoning_effort", prompt.effort().map(|effort| json!(effort)));
    let ((temperature, top_p), options) = (prompt.sampling(), prompt.options);
    set(&mut body, "temperature", temperature);
    set(&mut body, "top_p", top_p);
    set(&mut body, "frequency_penalty", options.frequency_penalty);
    set(&mut body, "presence_penalty", options.presence_penalty);
    set(&mut body, "seed", options.seed);
    set(&mut body, "stop", (!options.stop.is_empty()).then(|| options.stop.clone()));
    match &options.format {
        Format::Text => {}
        Format::Json => body["response_format"] = json!({ "type": "json_object" }),
        Format::Schema { name, schema, strict } => {
            let schema = json!({ "name": name, "schema": schema, "strict": strict });
            body["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
        }
    }
    // These models cache only when asked to. A tilde marks an alias.
    if prompt.address.host() == "openrouter.ai"
        && prompt.model.name.trim_start_matches('~').starts_with("anthropic/")
        && prompt.is_worth_caching()
        && prompt.may_send(OptionalPart::CacheHints)
    {
        body["cache_control"] = json!({ "type": "ephemeral" });
    }
    body
}

fn add_tools(body: &mut Value, prompt: &Prompt) {
    if prompt.tools.is_empty() {
        return;
    }
    let tools = prompt.tools.iter().map(|tool| {
        let mut function = object! { "name": tool.name, "description": tool.description, "parameters": tool.parameters() };
        set(&mut function, "strict", tool.strict.then_some(true));
        object! { "type": "function", "function": function }
    });
    body["tools"] = tools.collect();
    let choice = match &prompt.options.tool_choice {
        ToolChoice::Auto => None,
        ToolChoice::None => Some(json!("none")),
        ToolChoice::Required => Some(json!("required")),
        ToolChoice::Named(name) => {
            Some(json!({ "type": "function", "function": { "name": name } }))
        }
    };
    set(body, "tool_choice", choice);
    set(body, "parallel_tool_calls", prompt.options.one_call_at_most.then_some(false));
}

fn messages(prompt: &Prompt) -> Vec<Value> {
    // DeepSeek wants the field on every assistant message, also on those of other models.
    let needs_reasoning = prompt.address.host() == "api.deepseek.com"
        || prompt.turns.iter().any(|turn| {
            matches!(turn, Turn::Assistant { replay: Some(own), .. } if own["reasoning_content"].is_string())
        });
    let mut messages = Vec::with_capacity(prompt.turns.len() + 1);
    if !prompt.system.is_empty() {
        messages.push(object! { "role": "system", "content": prompt.system });
    }
    let assistant = |text: &str| {
        let mut message = object! { "role": "assistant", "content": text };
        set(&mut message, "reasoning_content", needs_reasoning.then_some(""));
        message
    };
    let add_user = |messages: &mut Vec<Value>, text: &str, images: &[&Image]| {
        if messages.last().is_some_and(|last| last["role"] == "tool") {
            messages.push(assistant(AFTER_RESULTS));
        }
        messages.push(user(text, images));
    };
    // A tool message can hold only text, so its images go with the user's message after it.
    let mut turns = prompt.turns.iter().peekable();
    let mut from_tools = Vec::new();
    while let Some(turn) = turns.next() {
        match turn {
            Turn::User { text, images } if from_tools.is_empty() => {
                add_user(&mut messages, text, images)
            }
            Turn::User { text, images } => {
                from_tools.extend(images);
                add_user(
                    &mut messages,
                    &format!("{TOOL_IMAGES}\n\n{text}"),
                    &std::mem::take(&mut from_tools),
                );
            }
            Turn::Assistant { text, calls, replay } => {
                let replay = replay.unwrap_or(&Value::Null);
                add_round(
                    &mut messages,
                    with_reasoning(assistant(text), replay),
                    calls,
                    &replay["calls"],
                );
                from_tools.extend(calls.iter().flat_map(|call| &call.images));
                if !from_tools.is_empty() && !matches!(turns.peek(), Some(Turn::User { .. })) {
                    add_user(&mut messages, TOOL_IMAGES, &std::mem::take(&mut from_tools));
                }
            }
        }
    }
    messages
}

fn with_reasoning(mut message: Value, replay: &Value) -> Value {
    for field in REASONING_FIELDS {
        set(&mut message, field, replay.get(field).cloned());
    }
    // Mistral takes its thinking back as a part of the content.
    if let Some(thinking) = replay.get("thinking") {
        let text = message["content"].take();
        let text = (text != "").then(|| object! { "type": "text", "text": text });
        message["content"] = [thinking.clone()].into_iter().chain(text).collect();
    }
    message
}

fn add_round(messages: &mut Vec<Value>, mut message: Value, calls: &[Call], received: &Value) {
    let mut requests = Vec::new();
    let mut results = Vec::new();
    for (position, call) in calls.iter().enumerate() {
        let own_id = call.id.get(..OWN_CALL_ID_CHARS).unwrap_or(call.id);
        let id = received[position]["id"].as_str().unwrap_or(own_id);
        let function = object! { "name": call.tool, "arguments": call.arguments.to_string() };
        let mut request = object! { "id": id, "type": "function", "function": function };
        if let Some(extra) = received[position].get("extra_content") {
            request["extra_content"] = extra.clone();
        }
        requests.push(request);
        results.push(object! { "role": "tool", "tool_call_id": id, "content": &*call.output });
    }
    if !requests.is_empty() {
        message["tool_calls"] = requests.into();
    }
    messages.push(message);
    messages.append(&mut results);
}

fn user(text: &str, images: &[&Image]) -> Value {
    if images.is_empty() {
        return object! { "role": "user", "content": text };
    }
    let text = (!text.is_empty()).then(|| object! { "type": "text", "text": text });
    let images = images.iter().map(|image| {
        if image.is_pdf() {
            object! { "type": "file", "file": object! { "filename": "document.pdf", "file_data": image.data_url() } }
        } else {
            object! { "type": "image_url", "image_url": object! { "url": image.data_url() } }
        }
    });
    object! { "role": "user", "content": Value::from_iter(text.into_iter().chain(images)) }
}
