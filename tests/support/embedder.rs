//! An OpenAI-style embeddings server whose idea of meaning is a list of synonyms.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::Client;

/// The second of each pair means the first.
const SYNONYMS: [(&str, &str); 3] =
    [("laptop", "notebook"), ("stolen", "missing"), ("holiday", "leave")];

#[derive(Clone)]
pub struct FakeEmbedder {
    pub base_url: String,
    state: Arc<Mutex<Embedding>>,
}

pub struct Embedding {
    pub dimensions: usize,
    /// A request fails if one of its texts holds this.
    pub refused: Option<&'static str>,
    /// How many texts it has embedded, at ten tokens each.
    pub texts: usize,
}

impl FakeEmbedder {
    pub async fn start(dimensions: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base_url = format!("http://{}/v1", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(Embedding { dimensions, refused: None, texts: 0 }));
        let embedder = Self { base_url, state };
        let router =
            Router::new().route("/v1/embeddings", post(embed)).with_state(embedder.clone());
        let listener = axum::serve::ListenerExt::tap_io(listener, |it| drop(it.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, router).into_future());
        embedder
    }

    pub fn state(&self) -> MutexGuard<'_, Embedding> {
        self.state.lock().unwrap()
    }
}

impl Client {
    /// Adds the server as the provider `meaning`, and makes that model the site's for embeddings.
    pub async fn use_embeddings(&self, base_url: &str, model: &str) {
        let provider = json!({ "name": "meaning", "kind": "openai-chat", "base_url": base_url, "models": ["chat"] });
        self.post("/admin/providers", provider).await.ok();
        self.change_settings(json!({ "task_models": { "embedding": format!("meaning/{model}") } }))
            .await;
    }
}

async fn embed(
    State(embedder): State<FakeEmbedder>,
    Json(body): Json<Value>,
) -> (StatusCode, Json<Value>) {
    let texts: Vec<String> = serde_json::from_value(body["input"].clone()).unwrap();
    let mut state = embedder.state();
    if state.refused.is_some_and(|word| texts.iter().any(|text| text.contains(word))) {
        return (StatusCode::BAD_REQUEST, Json(json!({ "error": { "message": "out of order" } })));
    }
    state.texts += texts.len();
    let item = |(index, text): (usize, &String)| json!({ "index": index, "embedding": vector(text, state.dimensions) });
    let data = Value::from_iter(texts.iter().enumerate().map(item));
    (StatusCode::OK, Json(json!({ "data": data, "usage": { "prompt_tokens": 10 * texts.len() } })))
}

/// The sum of a fixed, random direction for each word.
fn vector(text: &str, dimensions: usize) -> Vec<i32> {
    let (mut sum, text) = (vec![0; dimensions], text.to_lowercase());
    for word in text.split(|it: char| !it.is_alphanumeric()).filter(|word| word.len() > 3) {
        let mut hasher = DefaultHasher::new();
        SYNONYMS.iter().find(|pair| pair.1 == word).map_or(word, |pair| pair.0).hash(&mut hasher);
        for numbers in sum.chunks_mut(64) {
            hasher.write_u8(0);
            let bits = hasher.finish();
            (0..)
                .zip(numbers)
                .for_each(|(bit, number)| *number += (bits >> bit & 1) as i32 * 2 - 1);
        }
    }
    sum
}
