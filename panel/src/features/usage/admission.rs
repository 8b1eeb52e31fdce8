//! Asked before every model call. Each returns the model, less the fallbacks that are closed to the user.

use rusqlite::Connection;

use super::{limits, model_caps, models};
use crate::base::error::Result;
use crate::features::accounts::User;
use crate::features::chats::{OwnedChat, tree};
use crate::features::providers::{Model, Purpose};
use crate::store::db::Db;
use crate::store::settings::Settings;

/// The model that the admin has named for titles or summaries does that work for everyone.
pub fn admit(db: &Connection, chat: &OwnedChat, model: Model, purpose: Purpose) -> Result<Model> {
    let user = User::load(db, chat.user_id())?;
    let named = match purpose {
        Purpose::Title => Settings::load(db)?.task_models.title,
        Purpose::Summary => Settings::load(db)?.task_models.summary,
        Purpose::Reply | Purpose::Api => None,
    };
    if !named.is_some_and(|id| id.eq_ignore_ascii_case(&model.id)) {
        models::check(db, &user, &model.id)?;
    }
    limits::check(db, &user, || tree::owners_of_earlier_turns(db, chat).map(Some))?;
    within_caps(db, &user, model)
}

/// `earlier` are the owners of the API's calls that began before this one and still run.
pub fn admit_api_call(
    db: &Connection,
    user: &User,
    model: Model,
    earlier: &[String],
) -> Result<Model> {
    models::check(db, user, &model.id)?;
    limits::check(db, user, || Ok(Some(earlier.to_vec())))?;
    within_caps(db, user, model)
}

/// For a model that the admin has named for a task, so access to it is not checked.
pub(super) async fn admit_task(db: &Db, user_id: &str, model: &Model) -> Result<()> {
    let (user_id, model) = (user_id.to_owned(), model.id.clone());
    let checked = db.read(move |db| {
        limits::check(db, &User::load(db, &user_id)?, || Ok(None))?;
        model_caps::check(db, &user_id, &model)
    });
    checked.await
}

fn within_caps(db: &Connection, user: &User, mut model: Model) -> Result<Model> {
    model_caps::check(db, &user.id, &model.id)?;
    model
        .fallbacks
        .retain(|id| models::check(db, user, id).and(model_caps::check(db, &user.id, id)).is_ok());
    Ok(model)
}
