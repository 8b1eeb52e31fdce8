//! A reply's text, reasoning and tool calls: from `output`, or from the tags of older versions.

use std::collections::HashMap;

use html_escape::decode_html_entities;
use serde_json::{Value, json};

use crate::base::random;
use crate::features::chats::{Part, ToolResult};
use crate::ops::import::draft::tool_step;
use crate::ops::import::json::{list, text};

const OPENING: &str = "<details type=\"";
const CLOSING: &str = "</details>";

pub fn parts(message: &Value) -> Vec<Part> {
    let (mut parts, content) = (from_output(list(&message["output"])), joined(&message["content"]));
    if parts.is_empty() {
        return from_content(&content);
    }
    if !parts.iter().any(|part| matches!(part, Part::Text { .. })) {
        parts.extend(
            from_content(&content).into_iter().filter(|part| matches!(part, Part::Text { .. })),
        );
    }
    parts
}

/// A string, or the text of a list of pieces.
pub fn joined(content: &Value) -> String {
    let pieces = list(content).iter().filter_map(|piece| piece["text"].as_str());
    content.as_str().into_iter().chain(pieces).collect::<Vec<_>>().join("\n\n")
}

/// A string as it is, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn from_output(items: &[Value]) -> Vec<Part> {
    let is_result = |item: &&Value| item["type"] == "function_call_output";
    // Some providers give every call of a reply the same id, so results are taken in order.
    let mut results: HashMap<_, Vec<_>> = HashMap::new();
    for item in items.iter().rev().filter(is_result) {
        results.entry(text(&item["call_id"])).or_default().push(joined(&item["output"]));
    }
    let mut parts = Vec::new();
    for item in items.iter().filter(|item| !is_result(item)) {
        match text(&item["type"]) {
            "message" => {
                parts.extend(nonblank(&joined(&item["content"])).map(|text| Part::Text { text }))
            }
            "reasoning" => {
                let said =
                    nonblank(&joined(&item["content"])).or(nonblank(&joined(&item["summary"])));
                parts.extend(said.map(|text| Part::Reasoning { text }));
            }
            "function_call" => {
                let result = results.get_mut(text(&item["call_id"])).and_then(Vec::pop);
                parts.push(step(text(&item["name"]), unwrapped(item["arguments"].clone()), result));
            }
            // The code interpreter, or a tool that the provider ran.
            kind => {
                let given = ["code", "action", "queries"].into_iter();
                let arguments =
                    given.filter_map(|name| Some((name, item.get(name)?.clone()))).collect();
                let result = item.get("output").map(plain).unwrap_or_default();
                parts.push(step(kind.trim_start_matches("open_webui:"), arguments, Some(result)));
            }
        }
    }
    parts
}

fn from_content(content: &str) -> Vec<Part> {
    let (mut parts, mut said, mut rest) = (Vec::new(), String::new(), content);
    while let Some(start) = rest.find(OPENING) {
        // A reply that was stopped while it was thinking has no closing tag.
        let end = rest[start..].find(CLOSING).map_or(rest.len(), |end| start + end + CLOSING.len());
        match from_details(&rest[start..end]) {
            Some(part) => {
                said += &rest[..start];
                parts.extend(
                    nonblank(std::mem::take(&mut said).trim()).map(|text| Part::Text { text }),
                );
                parts.push(part);
            }
            None => said += &rest[..end],
        }
        rest = &rest[end..];
    }
    said += rest;
    let said = if parts.is_empty() { &said } else { said.trim() };
    parts.extend(nonblank(said).map(|text| Part::Text { text }));
    parts
}

fn from_details(block: &str) -> Option<Part> {
    let (tag, body) = block.split_once('>')?;
    let body = body
        .split_once("</summary>")
        .map_or(body, |(_, body)| body)
        .trim_end_matches(CLOSING)
        .trim();
    let attribute = |name: &str| {
        let (value, _) = tag.split_once(&format!(" {name}=\""))?.1.split_once('"')?;
        Some(decode_html_entities(value).into_owned())
    };
    let result = |name| {
        attribute(name)
            .map(|json| plain(&serde_json::from_str(&json).unwrap_or(Value::String(json))))
    };
    match attribute("type")?.as_str() {
        "reasoning" => {
            let body = decode_html_entities(body);
            let lines = body
                .lines()
                .map(|line| line.strip_prefix("> ").or(line.strip_prefix('>')).unwrap_or(line));
            Some(Part::Reasoning { text: lines.collect::<Vec<_>>().join("\n") })
        }
        "tool_calls" => {
            let arguments = unwrapped(attribute("arguments").unwrap_or_default().into());
            Some(step(
                &attribute("name").unwrap_or_default(),
                arguments,
                result("result").or(nonblank(body)),
            ))
        }
        "code_interpreter" => {
            Some(step("code_interpreter", json!({ "code": body }), result("output")))
        }
        _ => None,
    }
}

fn step(tool: &str, arguments: Value, output: Option<String>) -> Part {
    tool_step(random::id(), tool, arguments, output.map(ToolResult::success))
}

/// Arguments are JSON inside a string, and in a tag, inside a second one.
fn unwrapped(mut arguments: Value) -> Value {
    while let Some(Ok(inner)) = arguments.as_str().map(crate::ops::import::json::parse_chat) {
        arguments = inner;
    }
    if arguments == "" { json!({}) } else { arguments }
}

fn nonblank(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| text.to_owned())
}
