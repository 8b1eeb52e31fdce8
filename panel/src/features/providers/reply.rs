//! Everything that an adapter decodes passes through here, to be bounded and redacted.

use serde_json::Value;

use super::fault::Fault;
use super::{Finish, Image, Output, RawCall, Usage};
use crate::store::secrets::{RedactingStream, Redactor};

const MAX_REPLY_BYTES: usize = 8 << 20;
const MAX_CALLS: usize = 128;
const MAX_BLOCKS: usize = 4096;
const IMAGE_LEFT_OUT: &str =
    "\n\n[An image is left out: the provider did not send it in a form that can be kept.]\n\n";

/// How a stream ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ending {
    pub finish: Finish,
    pub calls: Vec<RawCall>,
    pub usage: Option<Usage>,
    pub cache_write_tokens: u32,
    /// In US dollars, if the provider said.
    pub cost: Option<f64>,
    /// A reason for finishing that we do not know.
    pub unknown_finish: Option<String>,
    pub replay: Option<Value>,
}

pub struct Reply {
    redactor: Redactor,
    stream: RedactingStream,
    in_reasoning: bool,
    has_answer: bool,
    bytes: usize,
    ready: Vec<Output>,
}

impl Reply {
    pub fn new(redactor: &Redactor) -> Self {
        Self {
            redactor: redactor.clone(),
            stream: redactor.stream(),
            in_reasoning: false,
            has_answer: false,
            bytes: 0,
            ready: Vec::new(),
        }
    }

    pub fn text(&mut self, text: &str) -> Result<(), Fault> {
        self.show(false, text)
    }

    pub fn reasoning(&mut self, text: &str) -> Result<(), Fault> {
        self.show(true, text)
    }

    pub fn text_was_reasoning(&mut self) {
        self.flush();
        self.has_answer = false;
        self.ready.push(Output::TextWasReasoning);
    }

    /// `None` for one that was not in the reply itself, or was damaged.
    pub fn image(&mut self, image: Option<Image>) -> Result<(), Fault> {
        let Some(image) = image else { return self.text(IMAGE_LEFT_OUT) };
        self.keep(image.data.len())?;
        self.flush();
        self.has_answer = true;
        self.ready.push(Output::Image(image));
        Ok(())
    }

    /// Accounts for what an adapter keeps without showing it.
    pub fn keep(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes += bytes;
        if self.bytes > MAX_REPLY_BYTES { Err(Fault::too_large("8 MiB")) } else { Ok(()) }
    }

    pub fn take_outputs(&mut self) -> impl Iterator<Item = Output> {
        self.ready.drain(..)
    }

    pub fn end(&mut self, mut ending: Ending) -> Result<Ending, Fault> {
        if ending.finish != Finish::Done {
            // Calls may be half written, and so may a credential that is being held back.
            return Ok(Ending { calls: Vec::new(), replay: None, ..ending });
        }
        if let Some(reason) =
            ending.unknown_finish.take().filter(|_| !self.has_answer && ending.calls.is_empty())
        {
            return Err(Fault::stopped(reason));
        }
        if ending.calls.len() > MAX_CALLS {
            return Err(Fault::too_large("128 tool calls"));
        }
        self.flush();
        for call in &mut ending.calls {
            call.tool = self.redactor.text(&call.tool).into_owned();
            // Escapes would hide a credential from a search of the raw text.
            let mut parsed = serde_json::from_str(&call.arguments).unwrap_or(Value::Null);
            call.arguments = if self.redactor.json(&mut parsed) {
                parsed.to_string()
            } else {
                self.redactor.text(&call.arguments).into_owned()
            };
        }
        // Once redacted, its signatures would no longer hold.
        ending.replay.take_if(|replay| self.redactor.json(replay));
        Ok(ending)
    }

    fn show(&mut self, reasoning: bool, text: &str) -> Result<(), Fault> {
        if text.is_empty() {
            return Ok(());
        }
        self.keep(text.len())?;
        self.has_answer |= !reasoning;
        if reasoning != self.in_reasoning {
            self.flush();
            self.in_reasoning = reasoning;
        }
        let safe = self.stream.push(text);
        self.queue(safe);
        Ok(())
    }

    fn flush(&mut self) {
        let rest = self.stream.finish();
        self.queue(rest);
    }

    fn queue(&mut self, safe: String) {
        match (self.ready.last_mut(), self.in_reasoning) {
            _ if safe.is_empty() => {}
            (Some(Output::Text(last)), false) | (Some(Output::Reasoning(last)), true) => {
                last.push_str(&safe);
            }
            (_, false) => self.ready.push(Output::Text(safe)),
            (_, true) => self.ready.push(Output::Reasoning(safe)),
        }
    }
}

/// Adds to a list that a provider's stream can grow.
pub fn push_block<T>(blocks: &mut Vec<T>, block: T) -> Result<(), Fault> {
    if blocks.len() == MAX_BLOCKS {
        return Err(Fault::too_large("4,096 parts"));
    }
    blocks.push(block);
    Ok(())
}
