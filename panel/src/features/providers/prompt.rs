//! A request as one model can take it. What every adapter would have to decide is decided here.

use std::borrow::Cow;
use std::fmt::Write;

use parking_lot::Mutex;
use serde_json::Value;

use super::address::Address;
use super::endpoint::Payload;
use super::kinds::Adapter;
use super::optional::nearest_effort;
use super::{
    AnsweredCall, CallerOptions, Effort, Image, Item, Model, OptionalPart, Purpose, Replay,
    Request, ToolSpec, schema,
};
use crate::base::error::Result;

const IMAGE_LEFT_OUT: &str = "[An image is left out: this model cannot take it.]";
const PDF_LEFT_OUT: &str = "[A PDF's pages are not shown: this model cannot take them.]";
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
    pub options: &'a CallerOptions,
    /// What the context has left for the reply.
    pub room: u32,
    /// Those that are sent, newest first.
    pub images: Vec<&'a Image>,
    pub has_replays: bool,
    request: &'a Request,
    left_out: Vec<OptionalPart>,
    /// The optional parts that the adapter has put in.
    sent: Mutex<Vec<OptionalPart>>,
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
    pub images: Vec<&'a Image>,
}

pub struct Tool<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub strict: bool,
    schema: &'a Value,
}

/// What a provider has just refused, and is therefore not sent again.
#[derive(Clone, Default)]
pub struct LeftOut {
    pub replays: bool,
    pub parts: Vec<OptionalPart>,
    /// All but so many of the newest images.
    pub images_kept: Option<usize>,
}

impl<'a> Prompt<'a> {
    pub fn new(
        request: &'a Request,
        model: &'a Model,
        provider_id: &str,
        address: &'a Address,
        left_out: &LeftOut,
    ) -> Self {
        // Servers refuse a limit that does not fit beside the prompt, whose size we only estimate.
        let left = model.context_tokens.saturating_sub(request.estimated_tokens);
        let room = (left / 4 * 3).max(MIN_OUTPUT_TOKENS);
        let tools = request.tools.iter().filter(|_| model.tools).map(|tool| Tool {
            name: &tool.name,
            description: &tool.description,
            schema: &tool.parameters,
            strict: request.options.strict_tools.contains(&tool.name),
        });
        let mut images: Vec<_> = request.images().filter(|image| model.can_see(image)).collect();
        images.reverse();
        images.truncate(left_out.images_kept.unwrap_or(usize::MAX));
        let mut prompt = Self {
            model,
            address,
            purpose: request.purpose,
            cache_key: &request.cache_key,
            system: &request.system,
            turns: Vec::with_capacity(request.items.len()),
            tools: tools.collect(),
            options: &request.options,
            room,
            images,
            has_replays: false,
            request,
            left_out: [&model.settings.refused[..], &left_out.parts].concat(),
            sent: Mutex::default(),
        };

        let is_own = |replay: &Replay| {
            !left_out.replays && replay.provider_id == provider_id && replay.model == model.name
        };
        let restart = request.items.iter().rposition(|item| {
            matches!(item, Item::Assistant { replay: Some(own), .. } if own.restarted && is_own(own))
        });
        for (position, item) in request.items.iter().enumerate() {
            match item {
                Item::User { text, images } => {
                    let (text, images) = visible(text, images, &prompt.images);
                    prompt.add_user(text, images);
                }
                Item::Assistant { text, calls, replay } => {
                    let valid = |replay: &&Replay| is_own(replay) && Some(position) >= restart;
                    let replay = replay.as_ref().filter(valid).map(|replay| &replay.blocks);
                    let calls = calls.iter().map(|call| Call::new(call, &prompt.images)).collect();
                    prompt.add_assistant(text, calls, replay);
                }
            }
        }
        prompt
    }

    /// An adapter asks this just before it adds `part`, which is then given up if the provider refuses.
    pub fn may_send(&self, part: OptionalPart) -> bool {
        let allowed = !self.left_out.contains(&part);
        self.sent.lock().extend(allowed.then_some(part));
        allowed
    }

    /// In the order in which they are given up.
    pub fn optional_parts(&self) -> Vec<OptionalPart> {
        let mut parts = self.sent.lock().clone();
        parts.sort();
        parts
    }

    /// A caller of the API could not be told that an image was left out.
    pub fn droppable_images(&self) -> usize {
        if self.purpose == Purpose::Api { 0 } else { self.images.len() }
    }

    /// The one that was asked for, or the nearest that the model takes.
    pub fn effort(&self) -> Option<Effort> {
        let wanted = self.request.effort.filter(|_| self.model.effort);
        let mut levels = std::iter::successors(wanted, |level| nearest_effort(*level));
        levels.find(|level| self.may_send(OptionalPart::effort(*level)))
    }

    pub fn max_output_tokens(&self) -> Option<u32> {
        let own = self.model.max_output_tokens.map(|max| max.min(self.room));
        match self.request.max_output_tokens {
            // A caller of the API could not be told that their limit was cut to a guess, or left out.
            Some(asked) if self.purpose == Purpose::Api => {
                Some(self.model.max_output_tokens.map_or(asked, |max| max.min(asked)))
            }
            asked => {
                let least = asked.into_iter().chain(own).min();
                least.filter(|_| self.may_send(OptionalPart::OutputLimit))
            }
        }
    }

    /// The temperature and `top_p`.
    pub fn sampling(&self) -> (Option<f64>, Option<f64>) {
        match (self.request.temperature.or(self.model.settings.temperature), self.options.top_p) {
            (None, None) => (None, None),
            _ if !self.may_send(OptionalPart::Temperature) => (None, None),
            wanted => wanted,
        }
    }

    /// Writing a cache costs extra, and nothing continues a title, a summary or a lone question.
    pub fn is_worth_caching(&self) -> bool {
        match self.purpose {
            Purpose::Reply => true,
            Purpose::Title | Purpose::Summary => false,
            Purpose::Api => self.turns.len() > 1 || !self.tools.is_empty(),
        }
    }

    /// Whether the output limit alone makes this request large.
    pub fn is_short_beside_its_limit(&self) -> bool {
        let limit = self.model.max_output_tokens.unwrap_or(0).min(self.room);
        self.request.estimated_tokens < limit / 10
    }

    /// Uses up the turns, so that a long conversation is not in memory once more.
    pub fn encode(&mut self, adapter: &dyn Adapter) -> Result<Payload> {
        let (mut post, extra) = (adapter.request(self), &self.model.settings.extra_body);
        self.turns = Vec::new();
        if !extra.is_empty() {
            json_patch::merge(&mut post.body, &extra.clone().into());
        }
        post.encoded()
    }

    /// Many chat templates insist that the roles alternate.
    fn add_user(&mut self, new_text: Cow<'a, str>, new_images: Vec<&'a Image>) {
        if let Some(Turn::User { text, images }) = self.turns.last_mut() {
            append(text, &new_text);
            images.extend(new_images);
        } else {
            let blank = new_text.trim().is_empty() && new_images.is_empty();
            let text = if blank { "(empty)".into() } else { new_text };
            self.turns.push(Turn::User { text, images: new_images });
        }
    }

    fn add_assistant(&mut self, text: &'a str, calls: Vec<Call<'a>>, replay: Option<&'a Value>) {
        if calls.is_empty() && text.trim().is_empty() {
            return;
        }
        if calls.is_empty() || !self.tools.is_empty() {
            self.has_replays |= replay.is_some();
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

impl Tool<'_> {
    pub fn parameters(&self) -> Value {
        schema::portable(self.schema)
    }
}

impl<'a> Call<'a> {
    fn new(call: &'a AnsweredCall, sent: &[&Image]) -> Self {
        let (output, images) = visible(&call.output, &call.images, sent);
        Self {
            id: &call.id,
            // A name that the model made up must not make every later request invalid.
            tool: if ToolSpec::is_valid_name(&call.tool) { &call.tool } else { "unknown_tool" },
            arguments: &call.arguments,
            ok: call.ok,
            output: if output.trim().is_empty() { "(no output)".into() } else { output },
            images,
        }
    }
}

fn visible<'a>(
    text: &'a str,
    images: &'a [Image],
    sent: &[&Image],
) -> (Cow<'a, str>, Vec<&'a Image>) {
    let mut text = Cow::from(text);
    let is_sent = |image: &&Image| sent.iter().any(|sent| std::ptr::eq(*sent, *image));
    let (shown, hidden): (Vec<_>, Vec<_>) = images.iter().partition(is_sent);
    for image in hidden {
        append(&mut text, if image.is_pdf() { PDF_LEFT_OUT } else { IMAGE_LEFT_OUT });
    }
    (text, shown)
}

fn append(text: &mut Cow<str>, paragraph: &str) {
    let gap = if text.is_empty() { "" } else { "\n\n" };
    let _ = write!(text.to_mut(), "{gap}{paragraph}");
}
