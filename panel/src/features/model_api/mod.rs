//! The OpenAI-compatible API: a person's models, within their budget, for editors and scripts.
//! It runs no tool and stores no chat.

mod answer;
mod completions;
mod embeddings;
mod error;
mod intake;
mod messages;
mod request;
mod running;
mod stop;

use std::sync::Arc;

pub use completions::Answer;
pub use error::ApiError;
pub use intake::Incoming;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::providers::{self, Model, Providers};
use crate::features::usage;
use crate::store::db::Db;
use crate::store::settings::Settings;

#[derive(Clone)]
pub struct ModelApi {
    db: Db,
    providers: Providers,
    running: Arc<running::Running>,
    completions: Arc<intake::Intake>,
    /// Apart, so that an editor's indexing and its replies never wait for each other.
    embeddings: Arc<intake::Intake>,
}

/// Someone to whom the API is open.
pub struct ApiUser(User);

impl ApiUser {
    pub fn check(db: &Connection, user: User) -> Result<Self> {
        let switch = Settings::load(db)?.model_api;
        if switch.enabled && user.is_among(&switch.only) {
            return Ok(Self(user));
        }
        Err(Error::Forbidden(
            "The OpenAI-compatible API is switched off for you. Ask an admin.".into(),
        ))
    }
}

impl ModelApi {
    pub fn new(db: Db, providers: Providers) -> Self {
        let (running, completions, embeddings) = Default::default();
        Self { db, providers, running, completions, embeddings }
    }

    pub async fn models(&self, ApiUser(user): ApiUser) -> Result<Value, ApiError> {
        let listed = self.db.read(move |db| {
            let mut models = usage::models::open_to(db, &user)?;
            let embedding = providers::task_model(db, |models| models.embedding)?;
            let embedding = embedding.filter(|named| {
                !models.iter().any(|model| model.id == named.id)
                    && usage::models::check(db, &user, &named.id).is_ok()
            });
            models.extend(embedding);
            Ok(models)
        });
        Ok(
            json!({ "object": "list", "data": Value::from_iter(listed.await?.iter().map(describe)) }),
        )
    }

    pub async fn model(&self, ApiUser(user): ApiUser, id: String) -> Result<Value, ApiError> {
        let found = self.db.read(move |db| {
            let model = find(db, &id)?;
            usage::models::check(db, &user, &model.id).map(|()| describe(&model))
        });
        Ok(found.await?)
    }
}

/// One of the providers' lists, or the admin's model for embeddings.
fn find(db: &Connection, id: &str) -> Result<Model> {
    let model = match providers::listed_model(db, id)? {
        None => {
            providers::task_model(db, |models| models.embedding)?.filter(|model| model.id == id)
        }
        listed => listed,
    };
    model.ok_or_else(|| {
        Error::NotFound(format!(
            "There is no model named \"{id:.200}\". Use an id from /v1/models."
        ))
    })
}

fn describe(model: &Model) -> Value {
    json!({
        "id": model.id, "object": "model", "created": 0, "owned_by": model.provider,
        "context_length": model.context_tokens,
    })
}

fn from_json<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(body)).map_err(
        |error| Error::Invalid(format!("The request cannot be read: {:.500}.", error.to_string())),
    )
}
