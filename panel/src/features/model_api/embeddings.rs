//! `/v1/embeddings`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ApiError, ApiUser, ModelApi, find, from_json, parse};
use crate::base::cpu;
use crate::base::error::Result;
use crate::features::providers::{EmbeddingRequest, Embeddings};
use crate::features::usage;

const MAX_TEXTS: usize = 2048;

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
struct List {
    object: &'static str,
    data: Vec<Entry>,
    model: String,
    usage: Value,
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
    /// Returns JSON.
    pub async fn embed(&self, ApiUser(user): ApiUser, body: Bytes) -> Result<Vec<u8>, ApiError> {
        let (_running, earlier) = self.running.begin(&user.id)?;
        let Body { model, input, encoding_format, dimensions } = parse(body, from_json).await?;
        let texts = match input {
            Input::One(text) => vec![text],
            Input::More(texts) => texts,
        };
        if !(1..=MAX_TEXTS).contains(&texts.len()) || texts.iter().any(String::is_empty) {
            return Err(ApiError::new(
                400,
                format!("input must have 1 to {MAX_TEXTS} texts, none of them empty."),
            ));
        }
        let user_id = user.id.clone();
        let model = self
            .db
            .read(move |db| usage::admit_api_call(db, &user, find(db, &model)?, &earlier))
            .await?;
        let request = EmbeddingRequest { texts: &texts, role: None, dimensions };
        let embeddings =
            usage::embed(&self.db, &self.providers, &user_id, &model, request).await??;
        let written = cpu::run(move || write(model.id, embeddings, encoding_format));
        Ok(written.await??)
    }
}

fn write(model: String, embeddings: Embeddings, encoding: Option<Encoding>) -> Result<Vec<u8>> {
    let entry = |(index, numbers): (usize, Vec<f32>)| {
        let embedding = if encoding == Some(Encoding::Base64) {
            Vector::Base64(
                STANDARD.encode(Vec::from_iter(numbers.into_iter().flat_map(f32::to_le_bytes))),
            )
        } else {
            Vector::Float(numbers)
        };
        Entry { object: "embedding", index, embedding }
    };
    let tokens = embeddings.input_tokens;
    Ok(serde_json::to_vec(&List {
        object: "list",
        data: embeddings.vectors.into_iter().enumerate().map(entry).collect(),
        model,
        usage: json!({ "prompt_tokens": tokens, "total_tokens": tokens }),
    })?)
}
