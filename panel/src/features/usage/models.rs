//! Who may use which model. One without a row here is open to all.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::providers::{self, Model};
use crate::store::db::{Json, Queries};
use crate::store::settings::Audience;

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

/// Whether the model exists, and this user may choose it.
pub fn check_choice(db: &Connection, user_id: &str, id: &str) -> Result<()> {
    check(db, &User::load(db, user_id)?, &providers::find_model(db, id)?.id)
}

pub(super) fn check(db: &Connection, user: &User, id: &str) -> Result<()> {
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
