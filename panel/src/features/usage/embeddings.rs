//! Embeddings within a user's budget, and on their record.

use super::Meter;
use super::admission::admit_task;
use crate::base::error::Result;
use crate::features::providers::{EmbeddingRequest, Failure, Model, Providers};
use crate::store::db::Db;

#[derive(Default)]
pub struct Embeddings {
    /// One for each text, in order, all of one length and finite. They need not be normalised.
    pub vectors: Vec<Vec<f32>>,
    /// What was charged: the provider's count, or ours if it gave none.
    pub input_tokens: u32,
}

pub struct Unembedded {
    pub failure: Failure,
    /// The provider had answered some of it.
    pub was_charged: bool,
}

/// The outer error is a used-up budget, and the inner one is the provider's.
pub async fn embed(
    db: &Db,
    providers: &Providers,
    user_id: &str,
    model: &Model,
    request: EmbeddingRequest<'_>,
) -> Result<Result<Embeddings, Unembedded>> {
    admit_task(db, user_id, model).await?;
    let mut all = Embeddings::default();
    let embedded = async {
        while let texts @ [_, ..] = &request.texts[all.vectors.len()..] {
            let (estimate, call) =
                providers.embed_some(model, EmbeddingRequest { texts, ..request }).await?;
            let answered = Meter::expecting(db, user_id, model, estimate, |_| 0.0).of(call).await?;
            all.input_tokens = all.input_tokens.saturating_add(answered.usage.input_tokens);
            all.vectors.extend(answered.made?);
        }
        match all.vectors.iter().all(|vector| vector.len() == all.vectors[0].len()) {
            true => Ok(()),
            false => Err(Failure::unreadable("vectors of different lengths")),
        }
    };
    Ok(match embedded.await {
        Ok(()) => Ok(all),
        Err(failure) => Err(Unembedded { failure, was_charged: all.input_tokens > 0 }),
    })
}
