//! A caller's messages as a system prompt and a conversation.

use serde::Deserialize;
use serde_json::{Value, json};

use super::intake::count_values;
use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::features::chats::images;
use crate::features::providers::{AnsweredCall, Image, Item};

const MAX_IMAGES: usize = 100;
const MAX_CALLS: usize = 128;

#[derive(Deserialize)]
pub struct Message {
    role: Role,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<Call>>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

#[derive(Deserialize)]
struct Call {
    id: String,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: Option<String>,
}

/// The arguments of calls are JSON inside a text, and are parsed too.
pub fn values_in_arguments(body: &[u8]) -> Result<usize> {
    #[derive(Deserialize)]
    struct Body {
        messages: Vec<Message>,
    }
    #[derive(Deserialize)]
    struct Message {
        tool_calls: Option<Vec<Call>>,
    }
    let messages = super::from_json::<Body>(body)?.messages.into_iter();
    let calls = messages.filter_map(|message| message.tool_calls).flatten();
    Ok(calls.filter_map(|call| call.function.arguments).map(|it| count_values(it.as_bytes())).sum())
}

pub fn conversation(messages: Vec<Message>) -> Result<(String, Vec<Item>)> {
    let (mut system, mut items) = (Vec::new(), Vec::new());
    let mut messages = messages.into_iter().peekable();
    while let Some(message) = messages.next() {
        let (text, images) = content(message.content)?;
        match message.role {
            Role::User => items.push(Item::User { text, images }),
            Role::Tool => return Err(unpaired(&message.tool_call_id.unwrap_or_default())),
            _ if !images.is_empty() => {
                return Err(Error::invalid(
                    "Only a user's or a tool's message can hold an image or a file.",
                ));
            }
            Role::System | Role::Developer => system.push(text),
            Role::Assistant => {
                let results =
                    std::iter::from_fn(|| messages.next_if(|next| next.role == Role::Tool));
                let calls = answered(
                    message.tool_calls.unwrap_or_default(),
                    results.collect(),
                    items.len(),
                )?;
                items.push(Item::Assistant { text, calls, replay: None });
            }
        }
    }
    if system.is_empty() && items.is_empty() {
        return Err(Error::invalid("messages is empty. Send at least one."));
    }
    if items.iter().flat_map(Item::images).count() > MAX_IMAGES {
        return Err(Error::Invalid(format!(
            "A request can have at most {MAX_IMAGES} images and files."
        )));
    }
    // Some providers insist that the user speaks first.
    if !matches!(items.first(), Some(Item::User { .. })) {
        items.insert(0, Item::User { text: String::new(), images: Vec::new() });
    }
    Ok((system.join("\n\n"), items))
}

fn answered(
    calls: Vec<Call>,
    mut results: Vec<Message>,
    round: usize,
) -> Result<Vec<AnsweredCall>> {
    if calls.len().max(results.len()) > MAX_CALLS {
        return Err(Error::Invalid(format!("A message can have at most {MAX_CALLS} tool calls.")));
    }
    let mut answered = Vec::new();
    for (position, Call { id, function }) in calls.into_iter().enumerate() {
        let result = results.iter().position(|result| result.tool_call_id.as_ref() == Some(&id));
        let (output, images) =
            content(results.remove(result.ok_or_else(|| unpaired(&id))?).content)?;
        let arguments = function.arguments.and_then(|text| serde_json::from_str(&text).ok());
        answered.push(AnsweredCall {
            // The caller's id may be in a form that the provider refuses.
            id: hex::encode(&sha256(format!("{round} {position}"))[..10]),
            tool: function.name,
            arguments: arguments.filter(Value::is_object).unwrap_or(json!({})),
            ok: true,
            output,
            images,
        });
    }
    results
        .pop()
        .map_or(Ok(answered), |extra| Err(unpaired(&extra.tool_call_id.unwrap_or_default())))
}

fn unpaired(id: &str) -> Error {
    Error::Invalid(format!(
        "The tool call \"{id:.100}\" must be in an assistant's message, with one tool message for it straight after."
    ))
}

fn content(content: Value) -> Result<(String, Vec<Image>)> {
    let parts = match content {
        Value::Null => Vec::new(),
        Value::String(text) => return Ok((text, Vec::new())),
        Value::Array(parts) => parts,
        _ => return Err(Error::invalid("A message's content must be a text or a list of parts.")),
    };
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for part in &parts {
        match part["type"].as_str().unwrap_or_default() {
            kind @ ("text" | "refusal") => texts.extend(part[kind].as_str()),
            "image_url" => {
                images.push(inline(part["image_url"].get("url").unwrap_or(&part["image_url"]))?)
            }
            "file" => images.push(inline(&part["file"]["file_data"])?),
            other => {
                return Err(Error::Invalid(format!(
                    "A part of the type \"{other:.40}\" is not supported. Send text, image_url or file."
                )));
            }
        }
    }
    Ok((texts.join("\n\n"), images))
}

/// The panel fetches no address for a caller, and lets no provider do so.
fn inline(url: &Value) -> Result<Image> {
    let image = url.as_str().and_then(Image::from_data_url);
    let image = image.and_then(|Image { data, .. }| {
        let pdf = data.starts_with(b"%PDF").then_some(Image::PDF);
        Some(Image { media_type: images::media_type(&data).or(pdf)?.into(), data })
    });
    image.ok_or_else(|| Error::invalid("An image or file must be a PNG, JPEG, GIF, WebP or PDF in a base64 data: URL. Web addresses are not fetched."))
}
