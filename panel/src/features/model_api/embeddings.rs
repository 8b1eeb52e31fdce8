//! `/v1/embeddings`.

use std::iter::once;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, Stream, StreamExt};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::intake::count_values;
use super::{ApiError, ApiUser, Incoming, ModelApi, find, from_json};
use crate::base::error::{Error, Result};
use crate::features::providers::EmbeddingRequest;
use crate::features::usage::{self, Embeddings};

const MAX_TEXTS: usize = 2048;
/// A long vector, as a provider writes it.
const ANSWER_BYTES_A_TEXT: usize = 64 << 10;

#[derive(Deserialize)]
struct Body {
    model: String,
    input: Input,
    encoding_format: Option<Encoding>,
    dimensions: Option<u32>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a text or a list of texts, since lists of tokens suit only one provider"
)]
enum Input {
    One(String),
    More(Vec<String>),
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Encoding {
    Float,
    Base64,
}

#[derive(Serialize)]
struct Entry {
    object: &'static str,
    index: usize,
    embedding: Vector,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Vector {
    Float(Vec<f32>),
    Base64(String),
}

impl ModelApi {
    /// Returns JSON in pieces, since the whole is several times as large as its numbers.
    pub async fn embed(
        &self,
        ApiUser(user): ApiUser,
        body: Incoming<impl Stream<Item = Result<Bytes>>>,
    ) -> Result<BoxStream<'static, Result<String>>, ApiError> {
        let (Body { model, input, encoding_format, dimensions }, room) =
            self.embeddings.take(&user.id, body, weigh, from_json).await?;
        let texts = match input {
            Input::One(text) => vec![text],
            Input::More(texts) => texts,
        };
        if !(1..=MAX_TEXTS).contains(&texts.len()) || texts.iter().any(String::is_empty) {
            return Err(bad_input().into());
        }
        let running = self.running.begin(&user.id);
        let (user_id, earlier) = (user.id.clone(), running.earlier_owners());
        let model = self
            .db
            .read(move |db| usage::admit_api_call(db, &user, find(db, &model)?, &earlier))
            .await?;
        let request = EmbeddingRequest { texts: &texts, role: None, dimensions };
        let embedded = usage::embed(&self.db, &self.providers, &user_id, &model, request).await?;
        let pieces = write(&model.id, embedded.map_err(|it| it.failure)?, encoding_format);
        Ok(stream::iter(pieces)
            .then(move |piece| {
                let _until_all_is_sent = &room;
                tokio::task::yield_now().map(|()| piece)
            })
            .boxed())
    }
}

fn weigh(body: &[u8]) -> Result<usize> {
    match count_values(body) {
        values if values > 2 * MAX_TEXTS => Err(bad_input()),
        values => Ok(body.len() + values * ANSWER_BYTES_A_TEXT),
    }
}

fn bad_input() -> Error {
    Error::Invalid(format!(
        "input must have 1 to {MAX_TEXTS} texts, none of them empty, and no lists of tokens."
    ))
}

fn write(
    model: &str,
    Embeddings { vectors, input_tokens }: Embeddings,
    encoding: Option<Encoding>,
) -> impl Iterator<Item = Result<String>> + use<> {
    let entry = move |(index, numbers): (usize, Vec<f32>)| {
        let embedding = if encoding == Some(Encoding::Base64) {
            Vector::Base64(
                STANDARD.encode(Vec::from_iter(numbers.into_iter().flat_map(f32::to_le_bytes))),
            )
        } else {
            Vector::Float(numbers)
        };
        let entry = serde_json::to_string(&Entry { object: "embedding", index, embedding })?;
        Ok(if index == 0 { entry } else { format!(",{entry}") })
    };
    let usage = json!({ "prompt_tokens": input_tokens, "total_tokens": input_tokens });
    let head = format!(r#"{{"object":"list","model":{},"usage":{usage},"data":["#, json!(model));
    once(Ok(head)).chain(vectors.into_iter().enumerate().map(entry)).chain([Ok("]}".into())])
}
