//! Images and transcripts within a user's budget, and on their record.

use bytes::Bytes;

use super::Meter;
use super::admission::admit_task;
use crate::base::error::Result;
use crate::features::providers::estimate::{IMAGE_TOKENS, tokens};
use crate::features::providers::{
    Answered, ImageRequest, Model, Providers, Recording, TOKENS_A_MINUTE, Usage,
};
use crate::store::db::Db;

/// Of an MP3 at 128 kbit/s.
const BYTES_A_MINUTE: f64 = 960_000.0;

pub async fn make_image(
    db: &Db,
    providers: &Providers,
    user_id: &str,
    model: &Model,
    request: ImageRequest,
) -> Result<Answered<Bytes>> {
    admit_task(db, user_id, model).await?;
    let usage = Usage {
        input_tokens: tokens(&request.prompt),
        cached_tokens: 0,
        output_tokens: IMAGE_TOKENS,
    };
    let meter = Meter::expecting(db, user_id, model, usage, |it| it.per_image.unwrap_or(0.0));
    Ok(meter.of(providers.make_image(model, request)).await?)
}

pub async fn transcribe(
    db: &Db,
    providers: &Providers,
    user_id: &str,
    model: &Model,
    recording: Recording,
) -> Result<String> {
    admit_task(db, user_id, model).await?;
    let minutes = recording.data.len() as f64 / BYTES_A_MINUTE;
    let usage = Usage { output_tokens: (minutes * TOKENS_A_MINUTE) as u32, ..Usage::default() };
    let meter =
        Meter::expecting(db, user_id, model, usage, |it| it.per_minute.unwrap_or(0.0) * minutes);
    Ok(meter.of(providers.transcribe(model, recording)).await?.made?)
}
