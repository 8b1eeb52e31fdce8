//! Builds a request that fits the model's window.

use rusqlite::Connection;

use super::history::{self, Block, History};
use super::prompt;
use crate::agent::gate::{Agent, Facts};
use crate::agent::tools;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::features::chats::OwnedChat;
use crate::features::chats::comparison::running_model;
use crate::features::memory;
use crate::features::providers::estimate::{item_tokens, result_tokens, tokens, tool_tokens};
use crate::features::providers::{self, Effort, Item, Model, Purpose, Request, ToolSpec};
use crate::store::settings::Capability;

const MAX_RESULT_CHARS: usize = 30_000;
const MIN_RESULT_CHARS: usize = 200;
const MIN_REFUSED_TOKENS: u32 = 256;
const USUAL_OUTPUT_TOKENS: u32 = 8192;
/// Notes may fill one part in this many of the window.
const NOTES_SHARE: u32 = 8;
const TOO_LONG: &str =
    "[A message is left out: it was too long for this model, and was not answered.]";
const CONTINUE: &str = "Continue exactly where you stopped, without repeating yourself.";

pub struct Context {
    pub model: Model,
    pub history: History,
    /// The most tokens that a request may have, leaving room for the answer.
    pub budget: u32,
    /// What the PDFs in the history add to our count.
    pub pdf_tokens: u32,
    /// It holds the person's notes, and the chat does not yet count as having private data.
    pub makes_private: bool,
    cache_key: String,
    system: String,
    tools: Vec<ToolSpec>,
    effort: Option<Effort>,
    temperature: Option<f64>,
    /// Set aside at the first clipping: a clip of a clip would miscount what is left out.
    whole_results: Vec<String>,
}

impl Context {
    pub fn load(db: &Connection, chat: &OwnedChat, reply: i64, task: Option<&str>) -> Result<Self> {
        let facts =
            Facts::load(db, chat, if task.is_some() { Agent::Subagent } else { Agent::Main })?;
        let model = providers::find_model(db, &running_model(db, chat)?)?;
        let (tools, about_tools) = match model.tools {
            true => tools::offered(db, &facts, model.context_tokens)?,
            false => Default::default(),
        };
        let notes = match facts.may_use(Capability::Memory) {
            Ok(()) => memory::prompt_section(db, chat, model.context_tokens / NOTES_SHARE)?,
            Err(_) => String::new(),
        };
        Ok(Self {
            makes_private: !notes.is_empty() && !facts.chat.read_private,
            history: history::load(db, chat, reply, task, &model)?,
            budget: model.context_tokens - output_room(&model),
            cache_key: chat.id().to_owned(),
            system: prompt::system(&facts, !tools.is_empty(), &notes) + &about_tools,
            effort: facts.chat.options.effort,
            whole_results: Vec::new(),
            temperature: facts.chat.options.temperature,
            pdf_tokens: 0,
            tools,
            model,
        })
    }

    /// What every request costs before any message.
    pub fn fixed_tokens(&self) -> u32 {
        tokens(&self.system) + self.tools.iter().map(tool_tokens).sum::<u32>()
    }

    /// Our estimate, or the provider's last count plus what is new, whichever is more.
    pub fn tokens(&self) -> u32 {
        let History { blocks, measured, .. } = &self.history;
        let measured =
            measured.as_ref().filter(|measured| measured.model == self.model.id).map(|measured| {
                let counted =
                    blocks.partition_point(|block| block.place.message <= measured.message);
                let results =
                    blocks[..counted].last().map_or(0, |block| result_tokens(&block.item));
                measured.tokens.saturating_add(results + block_tokens(&blocks[counted..]))
            });
        self.estimate().max(measured.unwrap_or(0))
    }

    pub fn estimate(&self) -> u32 {
        self.fixed_tokens()
            + self.pdf_tokens
            + self.history.summary.as_deref().map_or(0, tokens)
            + block_tokens(&self.history.blocks)
    }

    /// A message is never shortened, so one that cannot fit is refused.
    pub fn check_newest_fits(&self) -> Result<()> {
        match self.history.blocks.last() {
            Some(Block { item: item @ Item::User { .. }, .. })
                if self.fixed_tokens() + item_tokens(item) > self.budget =>
            {
                Err(self.too_long(self.fixed_tokens() + item_tokens(item)))
            }
            _ => Ok(()),
        }
    }

    /// An earlier message that was refused for its length would otherwise be paid for as a summary.
    pub fn leave_out_refused_messages(&mut self) {
        let room = self.budget.saturating_sub(self.fixed_tokens());
        let mut next_is_user = false;
        for block in self.history.blocks.iter_mut().rev() {
            let is_user = matches!(block.item, Item::User { .. });
            if is_user && next_is_user && item_tokens(&block.item) > room.max(MIN_REFUSED_TOKENS) {
                block.item = Item::User { text: TOO_LONG.into(), images: Vec::new() };
            }
            next_is_user = is_user;
        }
    }

    /// Shortens tool results, visibly to the model, until the request fits in `tokens` or they
    /// can get no shorter. Returns the request's size.
    pub fn shrink_results(&mut self, tokens: u32) -> u32 {
        let (mut estimate, mut max_chars) = (self.estimate(), MAX_RESULT_CHARS);
        while estimate > tokens && max_chars >= MIN_RESULT_CHARS {
            self.clip_results(max_chars);
            (estimate, max_chars) = (self.estimate(), max_chars / 2);
        }
        estimate
    }

    pub fn into_request(mut self) -> Result<(Model, Request)> {
        let estimated_tokens = self.shrink_results(self.budget);
        if estimated_tokens > self.budget {
            return Err(self.too_long(estimated_tokens));
        }

        let user = |text: String| Item::User { text, images: Vec::new() };
        let summary = self
            .history
            .summary
            .map(|text| user(format!("[Summary of the conversation so far]\n{text}")));
        let mut items = Vec::from_iter(summary);
        let mut blocks = self.history.blocks.into_iter().map(|block| block.item).peekable();
        while let Some(item) = blocks.next() {
            let ended = matches!(&item, Item::Assistant { calls, .. } if calls.is_empty());
            items.push(item);
            if ended && !matches!(blocks.peek(), Some(Item::User { .. })) {
                items.push(user(CONTINUE.into()));
            }
        }
        let Self { model, cache_key, system, tools, effort, temperature, .. } = self;
        let request = Request {
            cache_key,
            system,
            items,
            tools,
            effort,
            temperature,
            estimated_tokens,
            ..Request::default()
        };
        Ok((model, request))
    }

    fn clip_results(&mut self, max_chars: usize) {
        let calls = self.history.blocks.iter_mut().flat_map(|block| match &mut block.item {
            Item::Assistant { calls, .. } => calls.as_mut_slice(),
            Item::User { .. } => &mut [],
        });
        for (index, call) in calls.enumerate() {
            if index == self.whole_results.len() {
                self.whole_results.push(std::mem::take(&mut call.output));
            }
            call.output = text::clip(&self.whole_results[index], max_chars).into_owned();
        }
    }

    fn too_long(&self, needed: u32) -> Error {
        Error::Invalid(format!(
            "This needs about {needed} tokens, and {} has room for {}. Shorten the message or attach it \
             as a file, switch off some tools, or choose a model with a larger context.",
            self.model.name, self.budget
        ))
    }
}

/// A one-message request without tools, for a title or a summary.
pub fn side_request(
    purpose: Purpose,
    chat: &OwnedChat,
    system: &str,
    text: String,
    max_output_tokens: u32,
) -> Request {
    Request {
        purpose,
        cache_key: chat.id().to_owned(),
        estimated_tokens: tokens(system) + tokens(&text),
        system: system.to_owned(),
        items: vec![Item::User { text, images: Vec::new() }],
        effort: Some(Effort::Low),
        max_output_tokens: Some(max_output_tokens),
        ..Request::default()
    }
}

pub fn output_room(model: &Model) -> u32 {
    model.max_output_tokens.unwrap_or(USUAL_OUTPUT_TOKENS).min(model.context_tokens / 4)
}

/// The most characters of one output stream or page, when a round has this many calls.
pub fn result_chars(model: &Model, calls: usize) -> usize {
    (model.context_tokens as usize / 2 / calls.max(1)).clamp(MIN_RESULT_CHARS, MAX_RESULT_CHARS)
}

pub fn block_tokens(blocks: &[Block]) -> u32 {
    blocks.iter().map(|block| item_tokens(&block.item)).sum()
}
