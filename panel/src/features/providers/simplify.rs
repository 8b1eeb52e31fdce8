//! When a provider refuses a request, leaves out one thing after another until it answers, and
//! tells which of them were to blame.

use std::ops::Range;

use super::fault::{Fault, NextStep};
use super::prompt::{LeftOut, Prompt};
use super::{Failure, Image, OptionalPart};

const IMAGE_WORDS: &[&str] = &["image", "mime", "media", "pdf", "document"];
/// How a refusal points at a place in the conversation.
const HISTORY_WORDS: &[&str] = &["messages.", "messages[", "input[", "contents["];

#[derive(Default)]
pub struct Simplifier {
    pub left_out: LeftOut,
    steps: Vec<Step>,
}

struct Step {
    omission: Omission,
    /// The refusal named what was then left out.
    named: bool,
    /// Nothing but this step can have ended that refusal.
    helped: bool,
    /// The refusal was about this conversation, so it says nothing of the model.
    about_history: bool,
    refusal: Failure,
    /// The provider's words in brackets.
    quote: String,
}

enum Omission {
    Part(OptionalPart),
    /// Counted from the newest.
    Images(Range<usize>),
}

impl Simplifier {
    /// Takes the next step, or returns the refusal that nothing helped against.
    pub fn after(
        &mut self,
        prompt: &Prompt,
        fault: &Fault,
        refusal: Failure,
        quote: String,
    ) -> Result<(), Failure> {
        if let Some(last) = self.steps.last_mut() {
            last.helped = last.named && last.refusal.message != refusal.message;
        }
        let Some((omission, named)) = choose(prompt, fault) else {
            let unhelped = self.steps.drain(..).find(|step| !step.helped);
            return Err(unhelped
                .filter(|_| !refusal.overflow)
                .map_or(refusal, |step| step.refusal));
        };
        match &omission {
            Omission::Part(part) => self.left_out.parts.push(*part),
            Omission::Images(dropped) => self.left_out.images_kept = Some(dropped.start),
        }
        // Cache marks are the one optional part that lies within the messages.
        let is_in_history = fault.mentions(HISTORY_WORDS)
            && !matches!(omission, Omission::Part(OptionalPart::CacheHints));
        let about_history = is_in_history
            || (fault.next_step == NextStep::DropOutputLimit
                && !prompt.is_short_beside_its_limit());
        self.steps.push(Step { omission, named, helped: false, about_history, refusal, quote });
        Ok(())
    }

    /// Once the provider has answered.
    fn to_blame(&self) -> impl Iterator<Item = &Step> {
        let (last, earlier) = self.steps.split_last().unzip();
        earlier.into_iter().flatten().filter(|step| step.helped).chain(last)
    }

    /// Each with whether the refusal named it.
    pub fn refused_parts(&self) -> impl Iterator<Item = (OptionalPart, bool)> {
        self.to_blame().filter_map(|step| match step.omission {
            Omission::Part(part) => (!step.about_history).then_some((part, step.named)),
            Omission::Images(_) => None,
        })
    }

    /// `newest_first` are those of the first attempt.
    pub fn refused_images(&self, newest_first: &[&Image]) -> Vec<Image> {
        let last = self.to_blame().filter_map(|step| match &step.omission {
            Omission::Images(dropped) => newest_first.get(dropped.clone()),
            Omission::Part(_) => None,
        });
        last.last().into_iter().flatten().map(|&image| image.clone()).collect()
    }

    /// For the person in the chat, about what they chose and did not get.
    pub fn notices(&self) -> Vec<String> {
        let images = self.steps.iter().find(|step| matches!(step.omission, Omission::Images(_)));
        let images = images.map(|Step { refusal, quote, .. }| match self.left_out.images_kept {
            _ if refusal.message.starts_with(super::fault::NO_VISION_SUMMARY) => refusal.message.clone(),
            Some(0) => format!("The provider refused an image or PDF, so this reply sees none.{quote}"),
            _ => format!("The provider refused the request with all of its images and PDFs, so this reply sees only the newest.{quote}"),
        });
        let about = |is_it: fn(OptionalPart) -> bool, notice: &str| {
            let step = self
                .steps
                .iter()
                .find(|step| matches!(step.omission, Omission::Part(part) if is_it(part)))?;
            Some(format!("{notice}{}", step.quote))
        };
        let effort = about(
            OptionalPart::is_effort,
            "The provider refused the request, so this reply does without the chosen effort.",
        );
        let temperature = about(
            |part| part == OptionalPart::Temperature,
            "The provider refused the request, so this reply does without the chosen temperature.",
        );
        [images, effort, temperature].into_iter().flatten().collect()
    }
}

/// What to leave out next, and whether the refusal named it.
fn choose(prompt: &Prompt, fault: &Fault) -> Option<(Omission, bool)> {
    let (parts, images) = (prompt.optional_parts(), prompt.droppable_images());
    let part = |wanted: &dyn Fn(OptionalPart) -> bool, named| {
        Some((Omission::Part(parts.iter().copied().find(|part| wanted(*part))?), named))
    };
    let keep = |kept: usize, named| (images > 0).then_some((Omission::Images(kept..images), named));
    match fault.next_step {
        NextStep::DropOutputLimit => part(&|part| part == OptionalPart::OutputLimit, true),
        NextStep::DropImages => keep(0, true),
        NextStep::Shorten => keep(images / 2, true).filter(|_| fault.status == Some(413)),
        _ => part(&|part| fault.mentions(part.words()), true)
            .or_else(|| keep(images / 2, true).filter(|_| fault.mentions(IMAGE_WORDS)))
            .or_else(|| part(&|part| !part.goes_only_if_named(), false))
            .or_else(|| keep(images / 2, false)),
    }
}
