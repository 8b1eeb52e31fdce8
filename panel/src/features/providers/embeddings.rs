//! Texts as vectors. `usage::embed` is the way in, since it admits and charges the call.

use serde_json::Value;

use super::endpoint::{MAX_JSON_BYTES, Post};
use super::estimate::tokens;
use super::fault::Fault;
use super::kinds::reported_cost;
use super::{Answered, Failure, Model, Providers, Usage};
use crate::base::cpu;
use crate::base::error::Error;
use crate::store::secrets::Redactor;

/// Below Vertex's 20,000, the lowest limit on one request.
const BATCH_TOKENS: u32 = 16_000;
const QUICKLY_ENCODED_BYTES: usize = 256 << 10;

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

type Batch = Result<Answered<Vec<Vec<f32>>>, Failure>;

impl Providers {
    /// Asks for as many of the first texts as one request takes. Returns how many tokens those
    /// seem to have, and the call, which gives one vector for each, of finite numbers.
    pub async fn embed_some(
        &self,
        model: &Model,
        request: EmbeddingRequest<'_>,
    ) -> Result<(Usage, impl Future<Output = Batch>), Failure> {
        let (_, access) = self.access_to(model).await?;
        let Some(embedder) = access.kind.adapter().embedder() else {
            let message = format!(
                "The provider {} makes no embeddings. Choose a model of another.",
                model.provider
            );
            return Err(Failure { message, overflow: false, status: Some(400) });
        };
        let bytes: usize = request.texts.iter().map(String::len).sum();
        let encoded = cpu::run_in_place(bytes > QUICKLY_ENCODED_BYTES, || {
            let texts = first_batch(request.texts, embedder.batch_size(&model.name));
            let post =
                embedder.embedding_request(&model.name, EmbeddingRequest { texts, ..request });
            (post.encoded(), texts.len(), texts.iter().map(|text| tokens(text)).sum())
        });
        let (payload, count, input_tokens) = encoded.await?;
        let (payload, estimate) = (payload?, Usage { input_tokens, ..Usage::default() });
        let call = async move {
            let (answer, _) = self.post_for_json(&access, model, &payload, MAX_JSON_BYTES).await?;
            let (vectors, counted) = embedder.read_embeddings(&answer);
            let counted =
                counted.and_then(|count| count.try_into().ok()).filter(|count| *count > 0);
            let usage = Usage { input_tokens: counted.unwrap_or(input_tokens), ..estimate };
            let priced = model.prices.as_ref().map(|prices| prices.cost(usage, 0));
            let vectors: Option<Vec<_>> = vectors.into_iter().map(vector).collect();
            let made = vectors.filter(|vectors| vectors.len() == count);
            let made = made.ok_or_else(|| Failure::unreadable("not one vector for each text"));
            Ok(Answered { made, usage, cost: reported_cost(&answer["usage"]).or(priced) })
        };
        Ok((estimate, call))
    }
}

fn first_batch(texts: &[String], most: usize) -> &[String] {
    let mut used = 0u32;
    let fitting = texts.iter().take(most).take_while(|text| {
        used = used.saturating_add(tokens(text));
        used <= BATCH_TOKENS
    });
    &texts[..fitting.count().max(1)]
}

fn vector(numbers: &Value) -> Option<Vec<f32>> {
    let numbers = numbers.as_array().filter(|numbers| !numbers.is_empty())?;
    numbers.iter().map(|number| Some(number.as_f64()? as f32).filter(|it| it.is_finite())).collect()
}

impl Failure {
    pub fn unreadable(detail: &str) -> Self {
        Fault::unreadable(detail).failure(&Redactor::default())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Upstream(failure.message)
    }
}
