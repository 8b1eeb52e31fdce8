//! Images and transcripts within a user's budget, and on their record.

use bytes::Bytes;

use super::Meter;
use super::admission::admit_task;
use crate::base::error::Result;
use crate::features::providers::estimate::tokens;
use crate::features::providers::{
    Answered, Failure, ImageRequest, Model, Providers, Recording, Request,
};
use crate::store::db::Db;

pub async fn make_image(
    db: &Db,
    providers: &Providers,
    user_id: &str,
    model: &Model,
    request: ImageRequest,
) -> Result<Answered<Bytes>> {
    charged(db, user_id, model, tokens(&request.prompt), providers.make_image(model, request)).await
}

pub async fn transcribe(
    db: &Db,
    providers: &Providers,
    user_id: &str,
    model: &Model,
    recording: Recording,
) -> Result<String> {
    Ok(charged(db, user_id, model, 0, providers.transcribe(model, recording)).await?.made?)
}

async fn charged<T>(
    db: &Db,
    user_id: &str,
    model: &Model,
    estimated_tokens: u32,
    call: impl Future<Output = Result<Answered<T>, Failure>>,
) -> Result<Answered<T>> {
    admit_task(db, user_id, model).await?;
    // All that is known of it if it is stopped.
    let request = Request { estimated_tokens, ..Request::default() };
    let mut meter = Meter::start(db, user_id, model, &request);
    match call.await {
        Ok(answered) => meter.charge(answered.usage, answered.cost).await.map(|()| answered),
        Err(failure) => {
            meter.failed();
            Err(failure.into())
        }
    }
}
