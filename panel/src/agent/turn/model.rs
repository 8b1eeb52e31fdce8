//! One model call: fitted to the window, streamed to the chat, and measured.

use std::time::{Duration, Instant};

use super::agent::Run;
use super::context::Context;

use crate::agent::events::Event;
use crate::base::error::{Error, Result};
use crate::features::chats::{self, OwnedChat, Part, Stats, images};
use crate::features::core::Core;
use crate::features::providers::{
    Completion, Failure, Image, Listener, Model, Output, Request, Usage,
};
use crate::features::usage::{self, Meter};

/// Over a shorter time, a speed says more about buffering than about the model.
const MIN_TIMED: Duration = Duration::from_millis(50);

/// A finished call, with what we saw of it.
pub struct Measured {
    completion: Completion,
    /// The provider's count, or ours if it gave none.
    usage: Usage,
    first_output: Option<Duration>,
    total: Duration,
}

impl Run {
    /// `None` if the turn was stopped.
    pub(super) async fn call_model(&mut self) -> Result<Option<Completion>> {
        let mut overflowed = false;
        loop {
            let prepared = self.prepare(overflowed).await;
            if self.stop.is_cancelled() {
                return Ok(None);
            }
            let (model, request) = prepared?;
            self.outcome.model.get_or_insert_with(|| model.id.clone());
            let call =
                ask(&self.core, &self.room.chat, &model, request, |output| self.relay(output));
            match self.stop.run_until_cancelled(call).await {
                None => return Ok(None),
                Some(Ok(call)) => {
                    self.note_refused_images(&call.completion).await?;
                    return Ok(Some(self.account(call, &model)));
                }
                Some(Err(failure)) if failure.overflow && !overflowed => overflowed = true,
                Some(Err(failure)) => return Err(Error::Upstream(failure.message)),
            }
        }
    }

    async fn prepare(&mut self, overflowed: bool) -> Result<(Model, Request)> {
        let mut context = self.load_context().await?;
        context.check_newest_fits()?;
        let full_budget = context.budget;
        if overflowed {
            // The window is smaller than we were told, or our count is low. Aim well below it.
            context.budget = context.tokens().min(full_budget) * 2 / 3;
        }
        let target = context.budget;
        context.leave_out_refused_messages();
        if !self.stop.is_cancelled() && context.tokens() > target && self.compact(&context).await? {
            context = self.load_context().await?;
            context.leave_out_refused_messages();
        }
        context.budget = full_budget;
        if overflowed {
            context.shrink_results(target);
        } else {
            self.add_pdfs(&mut context).await;
        }
        context.into_request()
    }

    async fn load_context(&self) -> Result<Context> {
        let (chat, message, task) = (self.room.chat.clone(), self.message, self.task.clone());
        let context =
            self.core.db.read(move |db| Context::load(db, &chat, message, task.as_deref()));
        let context = context.await?;
        if context.makes_private {
            let chat = self.room.chat.clone();
            self.core.db.write(move |db| chats::mark_read_notes(db, &chat)).await?;
        }
        Ok(context)
    }

    async fn relay(&self, output: Output) {
        let message = self.message;
        let event = match output {
            Output::Text(text) => Event::Text { message, text },
            Output::Reasoning(text) => Event::Reasoning { message, text },
            Output::TextWasReasoning => Event::TextWasReasoning { message },
            Output::Image(image) => match self.keep(image).await {
                Ok(id) => Event::Part { message, part: Part::Image { id } },
                Err(error) => Event::Text {
                    message,
                    text: format!("\n\n[An image is left out. {error}]\n\n"),
                },
            },
            Output::Retrying { cause, wait } => Event::Part {
                message,
                part: Part::Retrying { cause, wait_ms: wait.as_millis() as u64 },
            },
            Output::FallingBack { cause, model } => {
                Event::Part { message, part: Part::FallingBack { cause, model } }
            }
        };
        let _ = self.stream(event).await;
    }

    /// Stores an image that the model made, as the kind that its bytes show.
    async fn keep(&self, Image { data, .. }: Image) -> Result<String> {
        let media_type = images::media_type(&data)
            .ok_or_else(|| Error::invalid("It is not a PNG, JPEG, GIF or WebP."))?;
        let (chat, image) = (self.room.chat.clone(), Image { media_type: media_type.into(), data });
        self.core.db.write(move |db| images::store(db, &chat, &image)).await
    }

    async fn note_refused_images(&self, completion: &Completion) -> Result<()> {
        for image in &completion.refused_images {
            let (chat, model) = (self.room.chat.clone(), completion.model.clone());
            let id = images::id_of(&chat, image);
            self.core.db.write(move |db| images::mark_refused(db, &chat, &model, &id)).await?;
        }
        Ok(())
    }

    fn account(&mut self, call: Measured, model: &Model) -> Completion {
        let stats = self.outcome.stats.get_or_insert_default();
        call.charge(stats);
        let first_output = call.first_output.unwrap_or(call.total);
        stats.first_token_ms.get_or_insert(first_output.as_millis() as u64);
        let writing = call.total - first_output;
        if writing >= MIN_TIMED {
            stats.tokens_per_second = Some(call.usage.output_tokens as f32 / writing.as_secs_f32());
        }
        stats.context_tokens = call.usage.input_tokens.saturating_add(call.usage.output_tokens);
        stats.context_limit = model.context_tokens;
        self.outcome.model = Some(call.completion.model.clone());
        call.completion
    }
}

impl Measured {
    pub fn charge(&self, stats: &mut Stats) {
        stats.spend(self.usage, self.completion.cost, self.completion.usage.is_none());
    }
}

/// Returns the text instead of showing it.
pub async fn ask_quietly(
    core: &Core,
    chat: &OwnedChat,
    model: &Model,
    request: Request,
) -> Result<(String, Measured), Failure> {
    let mut answer = String::new();
    let listen = |output| {
        match output {
            Output::Text(text) => answer.push_str(&text),
            Output::TextWasReasoning => answer.clear(),
            _ => {}
        }
        std::future::ready(())
    };
    let call = ask(core, chat, model, request, listen).await?;
    Ok((answer, call))
}

/// Every model call of a chat goes through here, to be admitted and then charged.
async fn ask<Heard: Future<Output = ()> + Send>(
    core: &Core,
    chat: &OwnedChat,
    model: &Model,
    request: Request,
    mut listen: impl FnMut(Output) -> Heard + Send,
) -> Result<Measured, Failure> {
    let (asker, model, purpose) = (chat.clone(), model.clone(), request.purpose);
    let model = core.db.read(move |db| usage::admit(db, &asker, model, purpose)).await?;
    let mut meter = Meter::start(&core.db, chat.user_id(), &model, &request);
    let (began, mut first_output) = (Instant::now(), None);
    let listener = Listener::new(|output| {
        if matches!(output, Output::Text(_) | Output::Reasoning(_)) {
            first_output.get_or_insert_with(|| began.elapsed());
        }
        meter.count(&output);
        listen(output)
    });
    match core.providers.complete(&model, request, listener).await {
        Ok(completion) => {
            let total = began.elapsed();
            Ok(Measured {
                usage: meter.completed(&completion).await?,
                completion,
                first_output,
                total,
            })
        }
        Err(failure) => {
            meter.failed();
            Err(failure)
        }
    }
}
