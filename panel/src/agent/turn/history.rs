//! A branch as the model is to see it, back to the newest summary.

use rusqlite::Connection;
use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::base::text::{head, quoted};
use crate::features::chats::tree::{self, Round};
use crate::features::chats::{
    Message, OwnedChat, Part, Place, Role, describe_changes, images, text_of,
};
use crate::features::providers::{AnsweredCall, Image, Item, Model};

/// Older images are left out, which keeps a request within every provider's size limit.
const MAX_IMAGES: usize = 20;
pub const MAX_IMAGE_BYTES: usize = 14 << 20;
const IMAGE_REFUSED: &str = "[An image is left out: the provider refused it.]";
const IMAGE_MADE: &str = "[The assistant made an image, which the user sees.]";
const MADE_IMAGES_FOLLOW: &str = "[The first image here is the one that the assistant made.]";

pub struct History {
    /// Stands for everything before the first block.
    pub summary: Option<String>,
    pub blocks: Vec<Block>,
    /// What the provider counted at its last call, if no summary has been made since.
    pub measured: Option<Measured>,
    /// The ids of the images and PDFs that this model has refused.
    pub refused: Vec<String>,
}

/// A person's message, or one model call with its results. Never split.
pub struct Block {
    pub place: Place,
    pub item: Item,
    /// The path and size of each PDF that came with a message.
    pub pdfs: Vec<(String, u64)>,
}

pub struct Measured {
    pub model: String,
    pub tokens: u32,
    /// The count includes this message's last call, though not that call's results.
    pub message: i64,
}

/// `task` makes it a subagent's history, which starts there and not in the chat.
pub fn load(
    db: &Connection,
    chat: &OwnedChat,
    reply: i64,
    task: Option<&str>,
    model: &Model,
) -> Result<History> {
    let mut image_budget = ImageBudget {
        db,
        chat,
        count: if model.vision { MAX_IMAGES } else { 0 },
        bytes: MAX_IMAGE_BYTES,
        refused: images::refused_by(db, chat, &model.id)?,
    };
    let mut history = History {
        summary: None,
        blocks: Vec::new(),
        measured: None,
        refused: image_budget.refused.clone(),
    };
    let (mut next, mut resume) = (Some(reply), Place { message: 0, part: 0 });
    while let Some(id) = next.filter(|id| *id >= resume.message) {
        let message = tree::load(db, chat, id)?;
        next = message.parent.filter(|_| task.is_none());
        if history.summary.is_none() {
            if let Some((text, place)) = newest_summary(&message) {
                (history.summary, resume) = (Some(text.to_owned()), place);
            } else if history.measured.is_none() {
                history.measured = measured(&message);
            }
        }
        match message.role {
            Role::User => history.blocks.push(user_block(&message, model, &mut image_budget)?),
            Role::Assistant => {
                push_rounds(&mut history.blocks, &message, resume, &mut image_budget)?
            }
        }
    }
    if let Some(task) = task.filter(|_| history.summary.is_none()) {
        let item = Item::User { text: task.to_owned(), images: Vec::new() };
        history.blocks.push(Block { place: resume, item, pdfs: Vec::new() });
    }
    history.blocks.reverse();
    Ok(history)
}

fn newest_summary(message: &Message) -> Option<(&str, Place)> {
    message.parts.iter().rev().find_map(|part| match part {
        Part::Summary { text, resume } => Some((text.as_str(), *resume)),
        _ => None,
    })
}

fn measured(message: &Message) -> Option<Measured> {
    let stats = message.outcome.stats.filter(|stats| !stats.estimated)?;
    Some(Measured {
        model: message.outcome.model.clone()?,
        tokens: stats.context_tokens,
        message: message.id,
    })
}

fn user_block(message: &Message, model: &Model, image_budget: &mut ImageBudget) -> Result<Block> {
    let transcripts = message.parts.iter().filter(|it| matches!(it, Part::Transcript { .. }));
    // Together they fill at most half of the window, in any script.
    let transcript_chars = model.context_tokens as usize / 2 / transcripts.count().max(1);
    let (mut lines, mut images, mut pdfs) = (Vec::new(), Vec::new(), Vec::new());
    for part in &message.parts {
        match part {
            Part::Text { text } if !text.is_empty() => lines.push(text.clone()),
            Part::Attachment { path, size, image } => {
                lines.push(format!("[Attached in the workspace: {}, {size} bytes]", quoted(path)));
                images.extend(image_budget.take(image.as_slice())?);
                lines.extend(image_budget.note(image.as_slice()).map(str::to_owned));
                if path.to_lowercase().ends_with(".pdf") {
                    pdfs.push((path.clone(), *size));
                }
            }
            Part::Transcript { path, text, problem } => {
                lines.push(describe_transcript(path, text, problem.as_deref(), transcript_chars))
            }
            Part::PageErrors(errors) => lines.push(errors.describe()),
            Part::Shared { by } => {
                lines.push(format!("[Written by {} in a chat shared with the user]", quoted(by)))
            }
            Part::FilesChanged { files, total, by_others } => {
                let who = if *by_others { "work outside this branch" } else { "the user" };
                lines
                    .push(format!("[In the workspace, {who} {}]", describe_changes(files, *total)));
            }
            _ => {}
        }
    }
    let item = Item::User { text: lines.join("\n\n"), images };
    Ok(Block { place: Place { message: message.id, part: 0 }, item, pdfs })
}

fn describe_transcript(path: &str, said: &str, problem: Option<&str>, max_chars: usize) -> String {
    let (path, shown) = (quoted(path), head(said, max_chars));
    match problem {
        Some(problem) => format!("[{path} could not be transcribed: {problem}]"),
        None if said.is_empty() => format!("[No speech was heard in {path}]"),
        None if shown.len() == said.len() => format!("[Transcript of {path}]\n{said}\n[End]"),
        None => {
            format!("[Transcript of {path}]\n{shown}\n[Cut short; read the file for all of it]")
        }
    }
}

/// Newest first. Text after the last round was cut off, and counts as a round without a replay.
fn push_rounds(
    blocks: &mut Vec<Block>,
    message: &Message,
    resume: Place,
    image_budget: &mut ImageBudget,
) -> Result<()> {
    let mut rounds = tree::rounds(image_budget.db, message.id)?;
    rounds.push(Round { parts_end: message.parts.len(), replay: None });
    while let Some(Round { parts_end, replay }) = rounds.pop() {
        let start = rounds.last().map_or(0, |round| round.parts_end);
        let place = Place { message: message.id, part: start };
        if place < resume {
            break;
        }
        let parts = message.parts.get(start..parts_end).unwrap_or_default();
        let mut calls = Vec::new();
        for call in parts.iter().filter_map(Part::as_tool) {
            let result = call.result.clone().unwrap_or_default();
            calls.push(AnsweredCall {
                id: call.call.clone(),
                tool: call.tool.clone(),
                arguments: Value::Object(
                    call.arguments.as_object().map_or_else(Map::new, Map::clone),
                ),
                ok: result.ok,
                images: image_budget.take(&result.images)?,
                output: match image_budget.note(&result.images) {
                    Some(note) => format!("{}\n{note}", result.output),
                    None => result.output,
                },
            });
        }
        let mut text = text_of(parts);
        let mut made = parts.iter().filter_map(|part| match part {
            Part::Image { id } => Some(id.clone()),
            _ => None,
        });
        if let Some(newest) = made.next_back() {
            text = format!("{text}\n\n{IMAGE_MADE}").trim_start().to_owned();
            // Only a user's message can hold an image, and the next one may ask to change it.
            if let Some(Block { item: Item::User { text, images }, .. }) = blocks.last_mut()
                && let Some(image) = image_budget.take(&[newest])?.pop()
            {
                *text = format!("{MADE_IMAGES_FOLLOW}\n\n{text}");
                images.insert(0, image);
            }
        }
        if !text.trim().is_empty() || !calls.is_empty() {
            blocks.push(Block {
                place,
                item: Item::Assistant { text, calls, replay },
                pdfs: Vec::new(),
            });
        }
    }
    Ok(())
}

/// Hands out stored images until the allowance is used up.
struct ImageBudget<'a> {
    db: &'a Connection,
    chat: &'a OwnedChat,
    count: usize,
    bytes: usize,
    refused: Vec<String>,
}

impl ImageBudget<'_> {
    fn note(&self, ids: &[String]) -> Option<&'static str> {
        ids.iter().any(|id| self.refused.contains(id)).then_some(IMAGE_REFUSED)
    }

    fn take(&mut self, ids: &[String]) -> Result<Vec<Image>> {
        let mut taken = Vec::new();
        for id in ids.iter().filter(|id| !self.refused.contains(id)) {
            if self.count == 0 {
                break;
            }
            let image = images::load(self.db, self.chat, id)?;
            match self.bytes.checked_sub(image.data.len()) {
                Some(left) => {
                    (self.count, self.bytes) = (self.count - 1, left);
                    taken.push(image);
                }
                None => self.count = 0,
            }
        }
        Ok(taken)
    }
}
