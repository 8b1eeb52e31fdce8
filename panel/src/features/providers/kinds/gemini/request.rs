//! A prompt as a `generateContent` request.

use serde_json::{Value, json};

use crate::features::providers::kinds::wire::{Messages, object, own_blocks, set, thinking_budget};
use crate::features::providers::prompt::{Call, Prompt, Turn};
use crate::features::providers::{Effort, Format, Image, OptionalPart, ToolChoice};

/// Google's documented stand-in on a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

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
            object! {
                "name": tool.name, "description": tool.description,
                "parametersJsonSchema": tool.parameters(),
            }
        });
        body["tools"] =
            vec![object! { "functionDeclarations": Value::from_iter(declarations) }].into();
        let choice = match &prompt.options.tool_choice {
            ToolChoice::Auto => None,
            ToolChoice::None => Some(json!({ "mode": "NONE" })),
            ToolChoice::Required => Some(json!({ "mode": "ANY" })),
            ToolChoice::Named(name) => {
                Some(json!({ "mode": "ANY", "allowedFunctionNames": [name] }))
            }
        };
        set(
            &mut body,
            "toolConfig",
            choice.map(|choice| json!({ "functionCallingConfig": choice })),
        );
    }
    set(
        &mut body,
        "generationConfig",
        Some(generation_config(prompt)).filter(|config| !config.is_null()),
    );
    body
}

fn generation_config(prompt: &Prompt) -> Value {
    let ((temperature, top_p), options) = (prompt.sampling(), prompt.options);
    let mut config = Value::Null;
    set(&mut config, "maxOutputTokens", prompt.max_output_tokens());
    set(&mut config, "temperature", temperature);
    set(&mut config, "topP", top_p);
    set(&mut config, "seed", options.seed);
    set(&mut config, "stopSequences", (!options.stop.is_empty()).then(|| options.stop.clone()));
    set(
        &mut config,
        "responseMimeType",
        (options.format != Format::Text).then_some("application/json"),
    );
    if let Format::Schema { schema, .. } = &options.format {
        config["responseJsonSchema"] = schema.clone();
    }
    let effort = prompt.effort();
    if prompt.model.effort
        && effort != Some(Effort::None)
        && prompt.may_send(OptionalPart::ReasoningSummary)
    {
        config["thinkingConfig"]["includeThoughts"] = true.into();
    }
    match effort {
        Some(effort) if prompt.model.settings.effort_as_budget => {
            config["thinkingConfig"]["thinkingBudget"] = thinking_budget(effort).into();
        }
        Some(effort) => config["thinkingConfig"]["thinkingLevel"] = thinking_level(effort).into(),
        None => {}
    }
    config
}

fn thinking_level(effort: Effort) -> &'static str {
    match effort {
        Effort::None => "MINIMAL",
        Effort::Low => "LOW",
        Effort::Medium => "MEDIUM",
        Effort::High | Effort::Xhigh | Effort::Max => "HIGH",
    }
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
    let images = parts("", calls.iter().flat_map(|call| call.images.iter().copied()));
    if !images.is_empty() {
        contents.0.push(("user", images));
    }
}

fn parts<'a>(text: &str, images: impl Iterator<Item = &'a Image>) -> Vec<Value> {
    let images = images.map(|image| {
        let data = object! { "mimeType": image.media_type.as_str(), "data": image.base64() };
        object! { "inlineData": data }
    });
    images.chain((!text.is_empty()).then(|| object! { "text": text })).collect()
}

pub fn is_call(part: &Value) -> bool {
    part.get("functionCall").is_some()
}
