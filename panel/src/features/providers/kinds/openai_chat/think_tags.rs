//! Splits off reasoning that a model writes into its text, between tags such as `<think>`.
//! An opening tag counts only at the start of the reply, so an answer can talk about these tags.

use crate::features::providers::fault::Fault;
use crate::features::providers::reply::Reply;

const TAGS: [(&str, &str); 3] =
    [("<think>", CLOSE), ("<thought>", "</thought>"), ("[THINK]", "[/THINK]")];
/// Some chat templates write the opening tag into the prompt, so that only this one comes.
const CLOSE: &str = "</think>";
const MAX_LEADING_BLANKS: usize = 7;

#[derive(Default)]
pub struct ThinkTags {
    state: State,
    /// What may be the start of a tag.
    held: String,
    has_reasoned: bool,
    /// Of the text that was passed on as `Unsure`.
    in_code: bool,
    last: Option<char>,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Start,
    /// Until this closing tag.
    Thinking(&'static str),
    AfterThinking,
    /// An answer, unless a lone closing tag shows that it was reasoning.
    Unsure,
    Answering,
}

impl ThinkTags {
    /// The server has sent reasoning apart from the text.
    pub fn note_reasoning(&mut self) {
        self.has_reasoned = true;
    }

    pub fn push(&mut self, text: &str, reply: &mut Reply) -> Result<(), Fault> {
        match self.state {
            State::Answering => reply.text(text),
            State::Start => {
                self.held.push_str(text);
                let start = self.held.trim_start();
                let blanks = self.held.len() - start.len();
                let untagged = if self.has_reasoned { State::Answering } else { State::Unsure };
                match TAGS.iter().find(|(open, _)| start.starts_with(open)) {
                    _ if blanks > MAX_LEADING_BLANKS => self.enter(untagged, 0, reply),
                    Some((open, close)) => {
                        self.enter(State::Thinking(close), blanks + open.len(), reply)
                    }
                    None if TAGS.iter().any(|(open, _)| open.starts_with(start)) => Ok(()),
                    None => self.enter(untagged, 0, reply),
                }
            }
            State::Thinking(close) => {
                self.held.push_str(text);
                if let Some(end) = self.held.find(close) {
                    reply.reasoning(&self.held[..end])?;
                    return self.enter(State::AfterThinking, end + close.len(), reply);
                }
                reply.reasoning(self.held.drain(..partial_start(&self.held, close)).as_str())
            }
            State::AfterThinking => {
                let text = text.trim_start_matches(['\r', '\n']);
                if !text.is_empty() {
                    self.state = State::Answering;
                }
                reply.text(text)
            }
            State::Unsure => {
                self.held.push_str(text);
                self.look_for_lone_tag(reply)
            }
        }
    }

    pub fn finish(&mut self, reply: &mut Reply) -> Result<(), Fault> {
        match self.state {
            State::Thinking(_) => reply.reasoning(&self.held),
            _ => reply.text(&self.held),
        }
    }

    /// Only the first `think>` can close reasoning, and not in code or as a word of a sentence.
    fn look_for_lone_tag(&mut self, reply: &mut Reply) -> Result<(), Fault> {
        let open = TAGS[0].0;
        let found = [open, CLOSE].iter().filter_map(|tag| self.held.find(tag)).min();
        let sure =
            found.unwrap_or(partial_start(&self.held, open).min(partial_start(&self.held, CLOSE)));
        let passed: String = self.held.drain(..sure).collect();
        self.in_code ^= passed.matches('`').count() % 2 == 1;
        self.last = passed.chars().next_back().or(self.last);
        reply.text(&passed)?;
        if found.is_none() {
            return Ok(());
        }
        let is_quoted = self.last.is_some_and(|last| " \"'(“‘".contains(last));
        match self.held.strip_prefix(CLOSE).filter(|_| !self.in_code) {
            Some("") if is_quoted => Ok(()),
            Some(rest) if !is_quoted || rest.starts_with(['\r', '\n']) => {
                if self.last.is_some() {
                    reply.text_was_reasoning();
                }
                self.enter(State::AfterThinking, CLOSE.len(), reply)
            }
            _ => self.enter(State::Answering, 0, reply),
        }
    }

    /// Goes on in `state` with what is held, less its first `skip` bytes.
    fn enter(&mut self, state: State, skip: usize, reply: &mut Reply) -> Result<(), Fault> {
        self.state = state;
        let held = std::mem::take(&mut self.held);
        self.push(&held[skip..], reply)
    }
}

/// Where an unfinished `tag` begins at the end of `text`, or else the text's length.
fn partial_start(text: &str, tag: &str) -> usize {
    text.rfind(&tag[..1]).filter(|&at| tag.starts_with(&text[at..])).unwrap_or(text.len())
}
