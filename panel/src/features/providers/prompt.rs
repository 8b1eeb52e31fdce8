//! A request as one model can take it. What every adapter would have to decide is decided here.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::Value;

use super::address::Address;
use super::{AnsweredCall, Effort, Image, Item, Model, Purpose, Replay, Request, schema};

const IMAGE_LEFT_OUT: &str = "[An image is left out: this model cannot see images.]";
const MIN_OUTPUT_TOKENS: u32 = 256;

pub struct Prompt<'a> {
    pub model: &'a Model,
    pub address: &'a Address,
    pub purpose: Purpose,
    pub cache_key: &'a str,
    pub system: &'a str,
    /// None is empty, and no two user turns are neighbours.
    pub turns: Vec<Turn<'a>>,
    pub tools: Vec<Tool<'a>>,
    pub effort: Option<Effort>,
    pub max_output_tokens: Option<u32>,
    /// What the context has left for the reply.
    pub room: u32,
}

pub enum Turn<'a> {
    User {
        text: Cow<'a, str>,
        images: Vec<&'a Image>,
    },
    /// `replay` is there only if this provider and model wrote it.
    Assistant {
        text: Cow<'a, str>,
        calls: Vec<Call<'a>>,
        replay: Option<&'a Value>,
    },
}

pub struct Call<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub arguments: &'a Value,
    pub ok: bool,
    pub output: Cow<'a, str>,
    pub images: &'a [Image],
}

pub struct Tool<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub parameters: Value,
}

/// What a provider has just refused, and is therefore not sent again.
#[derive(Clone, Copy, Default)]
pub struct LeftOut {
    pub replays: bool,
    pub images: bool,
}

impl<'a> Prompt<'a> {
    pub fn new(
        request: &'a Request,
        model: &'a Model,
        provider_id: &str,
        address: &'a Address,
        left_out: LeftOut,
    ) -> Self {
        // Servers refuse a limit that does not fit beside the prompt, whose size we only estimate.
        let left = model.context_tokens.saturating_sub(request.estimated_tokens);
        let room = (left / 4 * 3).max(MIN_OUTPUT_TOKENS);
        let limits = [request.max_output_tokens, model.max_output_tokens.map(|max| max.min(room))];
        let tools = request.tools.iter().filter(|_| model.tools).map(|tool| Tool {
            name: &tool.name,
            description: &tool.description,
            parameters: schema::portable(&tool.parameters),
        });
        let mut prompt = Self {
            model,
            address,
            purpose: request.purpose,
            cache_key: &request.cache_key,
            system: &request.system,
            turns: Vec::with_capacity(request.items.len()),
            tools: tools.collect(),
            effort: request.effort.filter(|_| model.effort),
            max_output_tokens: limits.into_iter().flatten().min(),
            room,
        };

        let vision = model.vision && !left_out.images;
        let is_own = |replay: &Replay| {
            !left_out.replays && replay.provider_id == provider_id && replay.model == model.name
        };
        let restart = request.items.iter().rposition(|item| {
            matches!(item, Item::Assistant { replay: Some(own), .. } if own.restarted && is_own(own))
        });
        for (position, item) in request.items.iter().enumerate() {
            match item {
                Item::User { text, images } => {
                    let (text, images) = visible(text, images, vision);
                    prompt.add_user(text, images);
                }
                Item::Assistant { text, calls, replay } => {
                    let valid = |replay: &&Replay| is_own(replay) && Some(position) >= restart;
                    let replay = replay.as_ref().filter(valid).map(|replay| &replay.blocks);
                    let calls = calls.iter().map(|call| Call::new(call, vision)).collect();
                    prompt.add_assistant(text, calls, replay);
                }
            }
        }
        prompt
    }

    pub fn has_replays(&self) -> bool {
        self.turns.iter().any(|turn| matches!(turn, Turn::Assistant { replay: Some(_), .. }))
    }

    /// Many chat templates insist that the roles alternate.
    fn add_user(&mut self, new_text: Cow<'a, str>, new_images: &'a [Image]) {
        if let Some(Turn::User { text, images }) = self.turns.last_mut() {
            append(text, &new_text);
            images.extend(new_images);
        } else {
            let blank = new_text.trim().is_empty() && new_images.is_empty();
            let text = if blank { "(empty)".into() } else { new_text };
            self.turns.push(Turn::User { text, images: new_images.iter().collect() });
        }
    }

    fn add_assistant(&mut self, text: &'a str, calls: Vec<Call<'a>>, replay: Option<&'a Value>) {
        if calls.is_empty() && text.trim().is_empty() {
            return;
        }
        if calls.is_empty() || !self.tools.is_empty() {
            return self.turns.push(Turn::Assistant { text: text.into(), calls, replay });
        }
        // With no tools on offer, calls in the history are refused or lost, so they become text.
        let mut text = Cow::from(text);
        for call in &calls {
            append(&mut text, &format!("[Called {} with {}]", call.tool, call.arguments));
        }
        self.turns.push(Turn::Assistant { text, calls: Vec::new(), replay: None });
        for call in calls {
            let result = format!("[Result of {}]\n{}", call.tool, call.output);
            self.add_user(result.into(), call.images);
        }
    }
}

impl<'a> Call<'a> {
    fn new(call: &'a AnsweredCall, vision: bool) -> Self {
        let (output, images) = visible(&call.output, &call.images, vision);
        let is_portable = (1..=64).contains(&call.tool.len())
            && call.tool.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        Self {
            id: &call.id,
            // A name that the model made up must not make every later request invalid.
            tool: if is_portable { &call.tool } else { "unknown_tool" },
            arguments: &call.arguments,
            ok: call.ok,
            output: if output.trim().is_empty() { "(no output)".into() } else { output },
            images,
        }
    }
}

fn visible<'a>(text: &'a str, images: &'a [Image], vision: bool) -> (Cow<'a, str>, &'a [Image]) {
    let mut text = Cow::from(text);
    if vision {
        return (text, images);
    }
    images.iter().for_each(|_| append(&mut text, IMAGE_LEFT_OUT));
    (text, &[])
}

fn append(text: &mut Cow<str>, paragraph: &str) {
    let gap = if text.is_empty() { "" } else { "\n\n" };
    let _ = write!(text.to_mut(), "{gap}{paragraph}");
}
