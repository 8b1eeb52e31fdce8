//! Embeddings within a user's budget, and on their record.

use super::admission::admit_task;
use super::record;
use crate::base::error::Result;
use crate::features::providers::{EmbeddingRequest, Embeddings, Failure, Model, Providers};
use crate::store::db::Db;

/// The outer error is a used-up budget, and the inner one is the provider's; `??` makes one of them.
pub async fn embed(
    db: &Db,
    providers: &Providers,
    user_id: &str,
    model: &Model,
    request: EmbeddingRequest<'_>,
) -> Result<Result<Embeddings, Failure>> {
    admit_task(db, user_id, model).await?;
    let mut last_write = None;
    let charge = |usage, cost| {
        let (user_id, model) = (user_id.to_owned(), model.id.clone());
        // A write is made whether or not it is awaited, and writes keep their order.
        last_write = Some(db.write(move |db| record(db, &user_id, &model, usage, cost)));
    };
    let embedded = providers.embed(model, request, charge).await;
    if let Some(write) = last_write {
        write.await?;
    }
    Ok(embedded)
}
