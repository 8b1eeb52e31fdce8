//! Splits off reasoning that a model writes into its text, between `<think>` and `</think>`.
//! Only a tag that opens the reply counts, so an answer can talk about these tags.

use crate::features::providers::fault::Fault;
use crate::features::providers::reply::Reply;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub struct ThinkTags {
    state: State,
    /// What may be the start of a tag.
    held: String,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Start,
    Thinking,
    AfterThinking,
    Answering,
}

impl ThinkTags {
    pub fn push(&mut self, text: &str, reply: &mut Reply) -> Result<(), Fault> {
        match self.state {
            State::Answering => reply.text(text),
            State::Start => {
                self.held.push_str(text);
                let start = self.held.trim_start();
                let blanks = self.held.len() - start.len();
                match start.strip_prefix(OPEN) {
                    _ if blanks > OPEN.len() => self.enter(State::Answering, 0, reply),
                    Some(_) => self.enter(State::Thinking, blanks + OPEN.len(), reply),
                    None if OPEN.starts_with(start) => Ok(()),
                    None => self.enter(State::Answering, 0, reply),
                }
            }
            State::Thinking => {
                self.held.push_str(text);
                if let Some(end) = self.held.find(CLOSE) {
                    reply.reasoning(&self.held[..end])?;
                    return self.enter(State::AfterThinking, end + CLOSE.len(), reply);
                }
                let partial =
                    self.held.rfind('<').filter(|&at| CLOSE.starts_with(&self.held[at..]));
                reply.reasoning(self.held.drain(..partial.unwrap_or(self.held.len())).as_str())
            }
            State::AfterThinking => {
                let text = text.trim_start_matches(['\r', '\n']);
                if !text.is_empty() {
                    self.state = State::Answering;
                }
                reply.text(text)
            }
        }
    }

    pub fn finish(&mut self, reply: &mut Reply) -> Result<(), Fault> {
        match self.state {
            State::Thinking => reply.reasoning(&self.held),
            _ => reply.text(&self.held),
        }
    }

    /// Goes on in `state` with what is held, less its first `skip` bytes.
    fn enter(&mut self, state: State, skip: usize, reply: &mut Reply) -> Result<(), Fault> {
        self.state = state;
        let held = std::mem::take(&mut self.held);
        self.push(&held[skip..], reply)
    }
}
