//! Who may use which model. One without a row here is open to all.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::providers::{self, Model};
use crate::store::db::{Json, Queries};
use crate::store::settings::{Audience, Settings};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelAccess {
    /// `provider/model`.
    pub model: String,
    /// The ids of users and groups; `null` for everyone.
    #[schema(value_type = Option<Vec<String>>)]
    pub only: Audience,
}

pub fn list(db: &Connection) -> Result<Vec<ModelAccess>> {
    let access = |model: Model| Ok(ModelAccess { only: audience(db, &model.id)?, model: model.id });
    providers::list_models(db)?.into_iter().map(access).collect()
}

pub fn set(db: &Connection, access: &ModelAccess) -> Result<()> {
    let model = providers::find_model(db, &access.model)?.id;
    match &access.only {
        Some(only) => db.run(
            "REPLACE INTO model_audiences (model, audience) VALUES (?, ?)",
            params![model, Json(only)],
        ),
        None => db.run("DELETE FROM model_audiences WHERE model = ?", [model]),
    }
    .map(drop)
}

pub fn open_to(db: &Connection, user: &User) -> Result<Vec<Model>> {
    let mut open = Vec::new();
    for model in providers::list_models(db)? {
        if user.is_among(&audience(db, &model.id)?) {
            open.push(model);
        }
    }
    Ok(open)
}

/// Those without prices, of the task models and of all others or those open to `user`.
pub(super) fn unpriced(db: &Connection, user: Option<&User>) -> Result<Vec<String>> {
    let mut models = user.map_or_else(|| providers::list_models(db), |user| open_to(db, user))?;
    for id in Settings::load(db)?.task_models.all() {
        if !models.iter().any(|model| model.id == *id) {
            models.extend(providers::find_any(db, id)?);
        }
    }
    Ok(models.into_iter().filter(|model| model.prices.is_none()).map(|model| model.id).collect())
}

/// Whether the model exists, and this user may choose it for a chat.
pub fn check_choice(db: &Connection, user_id: &str, id: &str) -> Result<()> {
    let model = providers::find_model(db, id)?;
    if !model.settings.chat {
        return Err(Error::Invalid(format!(
            "The model {} is not for chats. Choose another.",
            model.id
        )));
    }
    check(db, &User::load(db, user_id)?, &model.id)
}

pub fn check(db: &Connection, user: &User, id: &str) -> Result<()> {
    if user.is_among(&audience(db, id)?) {
        return Ok(());
    }
    Err(Error::Forbidden(format!(
        "The model {id} is not open to you. Choose another, or ask an admin for access."
    )))
}

fn audience(db: &Connection, id: &str) -> Result<Audience> {
    let stored: Option<Json<_>> =
        db.value("SELECT audience FROM model_audiences WHERE model = ?", [id])?;
    Ok(stored.map(|json| json.0))
}
