//! Texts as vectors. `usage::embed` is the way in, since it admits and charges the call.

use serde_json::Value;

use super::endpoint::{MAX_JSON_BYTES, Post};
use super::estimate::tokens;
use super::fault::Fault;
use super::kinds::reported_cost;
use super::{Failure, Model, Providers, Usage};
use crate::base::error::Error;
use crate::store::secrets::Redactor;

/// Below Vertex's 20,000, the lowest limit on one request.
const BATCH_TOKENS: u32 = 16_000;

#[derive(Clone, Copy, Default)]
pub struct EmbeddingRequest<'a> {
    pub texts: &'a [String],
    /// Google's models embed a question and a passage differently.
    pub role: Option<TextRole>,
    /// For models that can shorten their vectors.
    pub dimensions: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum TextRole {
    Query,
    Document,
}

#[derive(Default)]
pub struct Embeddings {
    /// One for each text, in order, all of one length and finite. They need not be normalised.
    pub vectors: Vec<Vec<f32>>,
    /// The provider's count, or ours if it gave none.
    pub input_tokens: u32,
}

/// A kind's way to ask for embeddings.
pub trait Embedder: Sync {
    /// The most texts in one request.
    fn batch_size(&self, _model: &str) -> usize {
        64
    }

    fn embedding_request(&self, model: &str, batch: EmbeddingRequest) -> Post;

    /// Each text's list of numbers, in order, and the count of tokens.
    fn read_embeddings<'a>(&self, answer: &'a Value) -> (Vec<&'a Value>, Option<u64>);
}

impl Providers {
    /// Takes any number of texts, and calls `charge` for each batch that the provider has answered.
    pub async fn embed(
        &self,
        model: &Model,
        request: EmbeddingRequest<'_>,
        mut charge: impl FnMut(Usage, Option<f64>) + Send,
    ) -> Result<Embeddings, Failure> {
        let (_, access) = self.access_to(model).await?;
        let Some(embedder) = access.kind.adapter().embedder() else {
            let message = format!(
                "The provider {} makes no embeddings. Choose a model of another.",
                model.provider
            );
            return Err(Failure { message, overflow: false, status: Some(400) });
        };
        let (mut all, mut rest) = (Embeddings::default(), request.texts);
        while !rest.is_empty() {
            let texts;
            (texts, rest) = rest.split_at(batch_length(rest, embedder.batch_size(&model.name)));
            let post =
                embedder.embedding_request(&model.name, EmbeddingRequest { texts, ..request });
            let (answer, _) =
                self.post_for_json(&access, model, &post.encoded()?, MAX_JSON_BYTES).await?;
            let (vectors, counted) = embedder.read_embeddings(&answer);
            let counted =
                counted.and_then(|count| count.try_into().ok()).filter(|count| *count > 0);
            let input_tokens =
                counted.unwrap_or_else(|| texts.iter().map(|text| tokens(text)).sum());
            let usage = Usage { input_tokens, ..Usage::default() };
            let priced = model.prices.as_ref().map(|prices| prices.cost(usage, 0));
            charge(usage, reported_cost(&answer["usage"]).or(priced));
            all.input_tokens = all.input_tokens.saturating_add(input_tokens);

            let vectors: Option<Vec<_>> = vectors.into_iter().map(vector).collect();
            let vectors = vectors.filter(|vectors| vectors.len() == texts.len());
            all.vectors.extend(vectors.ok_or_else(|| unreadable("not one vector for each text"))?);
        }
        if all.vectors.iter().any(|vector| vector.len() != all.vectors[0].len()) {
            return Err(unreadable("vectors of different lengths"));
        }
        Ok(all)
    }
}

fn batch_length(texts: &[String], most: usize) -> usize {
    let mut used = 0u32;
    let fitting = texts.iter().take(most).take_while(|text| {
        used = used.saturating_add(tokens(text));
        used <= BATCH_TOKENS
    });
    fitting.count().max(1)
}

fn vector(numbers: &Value) -> Option<Vec<f32>> {
    let numbers = numbers.as_array().filter(|numbers| !numbers.is_empty())?;
    numbers.iter().map(|number| Some(number.as_f64()? as f32).filter(|it| it.is_finite())).collect()
}

fn unreadable(detail: &str) -> Failure {
    Fault::unreadable(detail).failure(&Redactor::default())
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Upstream(failure.message)
    }
}
