//! Charges a model call to a user, however the call ends.

use super::record;
use crate::base::error::Result;
use crate::features::providers::estimate::{IMAGE_TOKENS, tokens};
use crate::features::providers::{Completion, Model, Output, Request, Usage};

use crate::store::db::Db;

/// Dropped in the middle of a call, as when a turn is stopped, it charges what it has counted.
pub struct Meter {
    db: Db,
    user_id: String,
    /// The one that is answering, which may be a fallback.
    model: String,
    counted: Usage,
    open: bool,
}

impl Meter {
    pub fn start(db: &Db, user_id: &str, model: &Model, request: &Request) -> Self {
        Self {
            db: db.clone(),
            user_id: user_id.to_owned(),
            model: model.id.clone(),
            counted: Usage { input_tokens: request.estimated_tokens, ..Usage::default() },
            open: true,
        }
    }

    pub fn count(&mut self, output: &Output) {
        match output {
            Output::Text(text) | Output::Reasoning(text) => {
                self.counted.output_tokens += tokens(text);
            }
            Output::FallingBack { model, .. } => self.model.clone_from(model),
            Output::Image(_) => self.counted.output_tokens += IMAGE_TOKENS,
            Output::Retrying { .. } | Output::TextWasReasoning => {}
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
            // Writes keep their order, so this is on disk before the turn's end is.
            drop(self.charge(self.counted, None));
        }
    }
}
