//! A prompt as a Messages request.

use serde_json::{Value, json};

use crate::features::providers::kinds::wire::{
    Messages, object, own_blocks, received_ids, set, text_of, thinking_budget,
};
use crate::features::providers::prompt::{Call, Prompt, Turn};
use crate::features::providers::{Effort, Format, Image, OptionalPart, Purpose, ToolChoice};

/// The protocol demands a limit.
const DEFAULT_OUTPUT_TOKENS: u32 = 16_384;
const MIN_THINKING_TOKENS: u32 = 1024;
/// The protocol has no mode for JSON without a schema.
const ONLY_JSON: &str =
    "Reply with one JSON object and nothing else: no code fence and no comment.";

pub fn body(prompt: &Prompt) -> Value {
    let mut messages = Messages::default();
    for turn in &prompt.turns {
        match turn {
            Turn::User { text, images } => {
                messages.join("user", content(text, images.iter().copied()));
            }
            Turn::Assistant { text, calls, replay } => {
                add_round(&mut messages, text, calls, *replay)
            }
        }
    }
    let max_tokens = prompt.max_output_tokens().unwrap_or(DEFAULT_OUTPUT_TOKENS.min(prompt.room));
    let mut body =
        object! { "model": prompt.model.name.as_str(), "max_tokens": max_tokens, "stream": true };
    // A model that is made to call a tool cannot think first.
    if !matches!(prompt.options.tool_choice, ToolChoice::Required | ToolChoice::Named(_)) {
        add_thinking(&mut body, prompt, &messages, max_tokens);
    }
    add_tools(&mut body, prompt);
    // A model that thinks takes no other sampling, and none takes both values.
    if body["thinking"].is_null() || body["thinking"]["type"] == "disabled" {
        match prompt.sampling() {
            (Some(temperature), _) => body["temperature"] = temperature.min(1.0).into(),
            (None, top_p) => set(&mut body, "top_p", top_p),
        }
    }
    // It refuses a sequence that is only white space, which is then left to the API's own check.
    let stop: Vec<_> =
        prompt.options.stop.iter().filter(|stop| !stop.trim().is_empty()).cloned().collect();
    set(&mut body, "stop_sequences", (!stop.is_empty()).then_some(stop));
    let mut system = content(prompt.system, std::iter::empty());
    match &prompt.options.format {
        Format::Text => {}
        Format::Json => system.extend(content(ONLY_JSON, std::iter::empty())),
        Format::Schema { schema, .. } => {
            body["output_config"]["format"] = json!({ "type": "json_schema", "schema": schema })
        }
    }
    // The last mark writes the cache; the one before finds the previous request's entry, however
    // many blocks came since.
    if prompt.is_worth_caching() && prompt.may_send(OptionalPart::CacheHints) {
        let users = messages.0.iter_mut().rev().filter(|(role, _)| *role == "user").take(2);
        for block in users.filter_map(|(_, blocks)| blocks.last_mut()).chain(system.last_mut()) {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
    if !system.is_empty() {
        body["system"] = system.into();
    }
    body["messages"] = messages.into_json("content");
    body
}

fn add_tools(body: &mut Value, prompt: &Prompt) {
    if prompt.tools.is_empty() {
        return;
    }
    // Otherwise nothing is sent while the model writes a long argument.
    let streamed = prompt.may_send(OptionalPart::ToolStreaming);
    let tools = prompt.tools.iter().map(|tool| {
        let mut spec = object! { "name": tool.name, "description": tool.description, "input_schema": tool.parameters() };
        set(&mut spec, "eager_input_streaming", streamed.then_some(true));
        set(&mut spec, "strict", tool.strict.then_some(true));
        spec
    });
    body["tools"] = tools.collect();
    let one_call = prompt.options.one_call_at_most;
    let mut choice = match &prompt.options.tool_choice {
        ToolChoice::Auto if !one_call => return,
        ToolChoice::Auto => json!({ "type": "auto" }),
        ToolChoice::None => return body["tool_choice"] = json!({ "type": "none" }),
        ToolChoice::Required => json!({ "type": "any" }),
        ToolChoice::Named(name) => json!({ "type": "tool", "name": name }),
    };
    set(&mut choice, "disable_parallel_tool_use", one_call.then_some(true));
    body["tool_choice"] = choice;
}

fn add_thinking(body: &mut Value, prompt: &Prompt, messages: &Messages, max_tokens: u32) {
    let effort = prompt.effort();
    if !prompt.model.settings.effort_as_budget {
        if effort == Some(Effort::None) {
            return body["thinking"] = json!({ "type": "disabled" });
        }
        let wanted = prompt.purpose == Purpose::Reply
            || (prompt.purpose == Purpose::Api && effort.is_some());
        if prompt.model.effort && wanted && prompt.may_send(OptionalPart::Thinking) {
            body["thinking"] = json!({ "type": "adaptive" });
            set(
                &mut body["thinking"],
                "display",
                prompt.may_send(OptionalPart::ReasoningSummary).then_some("summarized"),
            );
        }
        return set(body, "output_config", effort.map(|effort| json!({ "effort": effort })));
    }
    // These models cannot start thinking in the middle of a run of tool calls.
    let assistants = messages.0.iter().rev().filter(|(role, _)| *role == "assistant");
    let run_start = assistants.take_while(|(_, blocks)| blocks.iter().any(is_call)).last();
    let may_think =
        run_start.is_none_or(|(_, blocks)| text_of(&blocks[0]["type"]).ends_with("thinking"));
    let budget = effort.map_or(0, thinking_budget).min(max_tokens / 4 * 3);
    if may_think && budget >= MIN_THINKING_TOKENS {
        body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
    }
}

fn add_round(messages: &mut Messages, text: &str, calls: &[Call], replay: Option<&Value>) {
    let own = own_blocks(replay, calls, is_call)
        .and_then(|blocks| Some((blocks.to_vec(), received_ids(blocks, is_call, "id")?)));
    let (blocks, ids) = own.unwrap_or_else(|| {
        let mut blocks = content(text, std::iter::empty());
        blocks.extend(calls.iter().map(|call| {
            object! { "type": "tool_use", "id": call.id, "name": call.tool, "input": call.arguments.clone() }
        }));
        (blocks, calls.iter().map(|call| call.id).collect())
    });
    messages.join("assistant", blocks);
    let results = calls.iter().zip(ids).map(|(call, id)| {
        let content: Value = match &call.images[..] {
[] => call.output.as_ref().into(),
images => content(&call.output, images.iter().copied()).into(),
        };
        object! { "type": "tool_result", "tool_use_id": id, "content": content, "is_error": !call.ok }
    });
    messages.join("user", results.collect());
}

fn content<'a>(text: &str, images: impl Iterator<Item = &'a Image>) -> Vec<Value> {
    let images = images.map(|image| {
        let source = object! {
            "type": "base64", "media_type": image.media_type.as_str(), "data": image.base64(),
        };
        object! { "type": if image.is_pdf() { "document" } else { "image" }, "source": source }
    });
    let text = (!text.trim().is_empty()).then(|| object! { "type": "text", "text": text });
    images.chain(text).collect()
}

fn is_call(block: &Value) -> bool {
    block["type"] == "tool_use"
}
