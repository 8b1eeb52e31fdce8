//! The models that an admin has named for tasks other than chatting.

use rusqlite::Connection;

use super::{Model, form, known, store};
use crate::base::error::{Error, Result};
use crate::store::settings::{Settings, TaskModels};

/// `None` if no model is named for the task, or its provider has been deleted.
pub fn task_model(
    db: &Connection,
    task: fn(TaskModels) -> Option<String>,
) -> Result<Option<Model>> {
    task(Settings::load(db)?.task_models).map_or(Ok(None), |id| find_any(db, &id))
}

/// Only new choices are checked, so a deleted provider does not block other changes.
pub fn check_task_models(db: &Connection, before: &TaskModels, after: &TaskModels) -> Result<()> {
    for id in after.all().filter(|id| !before.all().any(|known| known == *id)) {
        if find_any(db, id)?.is_none() {
            return Err(Error::Invalid(format!(
                "\"{id:.200}\" names no provider's model. Give it as provider/model, with a provider that has been added."
            )));
        }
    }
    Ok(())
}

/// Any model of a saved provider, whether or not it is in the provider's list.
pub fn find_any(db: &Connection, id: &str) -> Result<Option<Model>> {
    if let Some(model) = store::listed_model(db, id)? {
        return Ok(Some(model));
    }
    let (provider, name) = id.split_once('/').unwrap_or_default();
    let (Some(stored), Ok(name)) =
        (store::sealed_by_name(db, provider)?, form::checked_model_name(name))
    else {
        return Ok(None);
    };
    Ok(Some(Model::new(
        provider,
        known::starting_settings(db, stored.kind, &stored.address()?, &name)?,
    )))
}
