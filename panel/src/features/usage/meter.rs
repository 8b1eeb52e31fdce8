//! Charges a model call to a user, however the call ends.

use std::time::Instant;

use super::record;
use crate::base::error::Result;
use crate::features::providers::estimate::{IMAGE_TOKENS, tokens};
use crate::features::providers::{
    Answered, Completion, Failure, Model, Output, Prices, Purpose, Request, Usage,
};
use crate::store::db::Db;

/// What a hosted model is taken to think while it sends nothing.
const UNSEEN_TOKENS_A_SECOND: u64 = 60;
/// The panel does not parse a PDF, so it guesses its tokens from its size.
const PDF_BYTES_A_TOKEN: usize = 4;

/// Dropped in the middle of a call, as when a turn is stopped, it charges what it has counted.
pub struct Meter {
    db: Db,
    user_id: String,
    /// The one that is answering, which may be a fallback.
    model: String,
    counted: Usage,
    unseen: Unseen,
    /// Of an unfinished call, where its tokens do not tell.
    cost: Option<f64>,
    open: bool,
}

/// What only the provider's last event would tell. Without it, hanging up early would be cheap.
struct Unseen {
    pdf_tokens: u32,
    silent_seconds: u64,
    silent_since: Instant,
    max_reasoning_tokens: u32,
}

impl Unseen {
    fn of(model: &Model, request: &Request) -> Self {
        // A chat has counted the pages of its own.
        let pdfs = request.images().filter(|it| it.is_pdf() && request.purpose == Purpose::Api);
        let pdf_tokens = pdfs.map(|it| it.data.len() / PDF_BYTES_A_TOKEN).sum::<usize>();
        let room = model.context_tokens.saturating_sub(request.estimated_tokens);
        let limits = [request.max_output_tokens, model.max_output_tokens].into_iter().flatten();
        // A server that people run themselves shows its reasoning, and is silent while it reads.
        let hides_reasoning = model.effort && !model.settings.context_from_server;
        Self {
            pdf_tokens: pdf_tokens.min(room as usize) as u32,
            silent_seconds: 0,
            silent_since: Instant::now(),
            max_reasoning_tokens: if hides_reasoning { limits.fold(room, u32::min) } else { 0 },
        }
    }

    fn end_silence(&mut self) {
        self.silent_seconds += self.silent_since.elapsed().as_secs();
        self.silent_since = Instant::now();
    }

    fn added_to(&mut self, mut counted: Usage) -> Usage {
        self.end_silence();
        let reasoning = self.silent_seconds * UNSEEN_TOKENS_A_SECOND;
        counted.output_tokens += reasoning.min(self.max_reasoning_tokens.into()) as u32;
        counted.input_tokens += self.pdf_tokens;
        counted
    }
}

impl Meter {
    pub fn start(db: &Db, user_id: &str, model: &Model, request: &Request) -> Self {
        Self {
            db: db.clone(),
            user_id: user_id.to_owned(),
            model: model.id.clone(),
            counted: Usage { input_tokens: request.estimated_tokens, ..Usage::default() },
            unseen: Unseen::of(model, request),
            cost: None,
            open: true,
        }
    }

    /// For a call that comes whole, and that the provider goes on with when it is stopped.
    pub(super) fn expecting(
        db: &Db,
        user_id: &str,
        model: &Model,
        usage: Usage,
        dollars: impl FnOnce(&Prices) -> f64,
    ) -> Self {
        let mut meter = Self::start(db, user_id, model, &Request::default());
        meter.counted = usage;
        meter.cost = model.prices.as_ref().map(|prices| prices.cost(usage, 0) + dollars(prices));
        meter
    }

    /// Makes such a call, and charges it unless it is refused.
    pub(super) async fn of<T>(
        mut self,
        call: impl Future<Output = Result<Answered<T>, Failure>>,
    ) -> Result<Answered<T>, Failure> {
        let answered = call.await.inspect_err(|_| self.open = false)?;
        self.charge(answered.usage, answered.cost).await?;
        Ok(answered)
    }

    pub fn count(&mut self, output: &Output) {
        self.unseen.end_silence();
        match output {
            Output::Text(text) | Output::Reasoning(text) => {
                self.counted.output_tokens += tokens(text);
            }
            Output::FallingBack { model, .. } => self.model.clone_from(model),
            Output::Image(_) => self.counted.output_tokens += IMAGE_TOKENS,
            Output::Retrying { wait, .. } => self.unseen.silent_since += *wait,
            Output::TextWasReasoning => {}
        }
    }

    /// Charges and returns the provider's count, or ours if it gave none.
    pub async fn completed(mut self, completion: &Completion) -> Result<Usage> {
        self.counted.output_tokens +=
            completion.calls.iter().map(|call| tokens(&call.arguments)).sum::<u32>();
        let usage = completion.usage.unwrap_or(self.counted);
        self.charge(usage, completion.cost).await.map(|()| usage)
    }

    /// A call that was refused costs nothing; one that broke off costs what was counted.
    pub fn failed(mut self) {
        self.open = self.counted.output_tokens > 0;
    }

    fn charge(
        &mut self,
        usage: Usage,
        cost: Option<f64>,
    ) -> impl Future<Output = Result<()>> + use<> {
        self.open = false;
        let (user_id, model) = (self.user_id.clone(), self.model.clone());
        self.db.write(move |db| record(db, &user_id, &model, usage, cost))
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.open {
            let usage = self.unseen.added_to(self.counted);
            // Writes keep their order, so this is on disk before the turn's end is.
            drop(self.charge(usage, self.cost));
        }
    }
}
