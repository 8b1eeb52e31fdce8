//! Images from words, and words from sound. `usage` is the way in, since it admits and charges.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

use super::estimate::{IMAGE_TOKENS, tokens};
use super::fault::Fault;
use super::upload::Upload;
use super::{Failure, Image, Model, Prices, Providers, Usage};
use crate::base::cpu;
use crate::base::error::Error;
use crate::store::secrets::Redactor;

/// Room for a 4K image as base64.
const MAX_ANSWER_BYTES: usize = 48 << 20;
/// Of ordinary speech, for a provider that does not say how long a recording is.
pub const TOKENS_A_MINUTE: f64 = 220.0;

#[derive(Clone)]
pub struct ImageRequest {
    pub prompt: String,
    /// To be changed, or drawn from.
    pub sources: Vec<Image>,
    pub shape: Option<Shape>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Square,
    Wide,
    Tall,
}

pub struct Recording {
    pub extension: &'static str,
    pub media_type: &'static str,
    pub data: Bytes,
}

/// A kind's way to ask for images and transcripts.
pub trait MediaAdapter: Sync {
    fn image_request(&self, model: &str, request: ImageRequest) -> Upload;

    fn transcript_request(&self, model: &str, recording: Recording) -> Upload;

    fn read_media(&self, answer: &Value) -> MediaAnswer;
}

#[derive(Default)]
pub struct MediaAnswer {
    pub image: Option<Bytes>,
    pub text: Option<String>,
    /// Why it holds less than was asked for.
    pub cut_short: Option<String>,
    pub usage: Option<Usage>,
    pub cost: Option<f64>,
    pub seconds: Option<f64>,
}

/// A call that the provider has answered. It costs, even if nothing came of it.
pub struct Answered<T> {
    pub made: Result<T, Failure>,
    pub usage: Usage,
    pub cost: Option<f64>,
}

impl Providers {
    /// The bytes are whatever the provider sent.
    pub async fn make_image(
        &self,
        model: &Model,
        request: ImageRequest,
    ) -> Result<Answered<Bytes>, Failure> {
        let input_tokens = tokens(&request.prompt) + IMAGE_TOKENS * request.sources.len() as u32;
        let (answer, redactor) =
            self.ask_for_media(model, |kind, name| kind.image_request(name, request)).await?;
        let count = u32::from(answer.image.is_some());
        let estimate =
            Usage { input_tokens, cached_tokens: 0, output_tokens: IMAGE_TOKENS * count };
        let usage = answer.usage.unwrap_or(estimate);
        let cost = cost(model, &answer, usage, |it| it.per_image.unwrap_or(0.0) * f64::from(count));
        let made = answer.image.ok_or_else(|| {
            let said = [answer.cut_short, answer.text].into_iter().flatten().collect::<Vec<_>>();
            let fault = Fault::new("The provider's answer holds no image.");
            fault.quoting(said.join(": ")).failure(&redactor)
        });
        Ok(Answered { made, usage, cost })
    }

    pub async fn transcribe(
        &self,
        model: &Model,
        recording: Recording,
    ) -> Result<Answered<String>, Failure> {
        let (answer, redactor) = self
            .ask_for_media(model, |kind, name| kind.transcript_request(name, recording))
            .await?;
        let output_tokens = tokens(answer.text.as_deref().unwrap_or_default());
        let usage = answer.usage.unwrap_or(Usage { output_tokens, ..Usage::default() });
        let minutes = answer.seconds.filter(|seconds| (0.0..1e6).contains(seconds));
        let minutes = minutes.map_or(f64::from(output_tokens) / TOKENS_A_MINUTE, |it| it / 60.0);
        let cost = cost(model, &answer, usage, |it| it.per_minute.unwrap_or(0.0) * minutes);
        let made = match (answer.text, answer.cut_short) {
            (Some(text), None) => Ok(redactor.text(text.trim()).into_owned()),
            (_, reason) => Err(Fault::new("The provider's answer holds no whole transcript.")
                .quoting(reason.unwrap_or_default())
                .failure(&redactor)),
        };
        Ok(Answered { made, usage, cost })
    }

    async fn ask_for_media(
        &self,
        model: &Model,
        request: impl FnOnce(&dyn MediaAdapter, &str) -> Upload + Send + 'static,
    ) -> Result<(MediaAnswer, Redactor), Failure> {
        let (_, access) = self.access_to(model).await?;
        let Some(kind) = access.kind.adapter().media() else {
            return Err(Failure::from(Error::Invalid(format!(
                "The provider {} makes no images or transcripts. An admin can choose a model of another.",
                model.provider
            ))));
        };
        // Megabytes are copied and encoded on the way there and back.
        let (name, extra) = (model.name.clone(), model.settings.extra_body.clone());
        let payload = cpu::run(move || request(kind, &name).encoded(extra)).await??;
        let (answer, redactor) =
            self.post_for_json(&access, model, &payload, MAX_ANSWER_BYTES).await?;
        Ok((cpu::run(move || kind.read_media(&answer)).await?, redactor))
    }
}

fn cost(
    model: &Model,
    answer: &MediaAnswer,
    usage: Usage,
    beside_tokens: impl FnOnce(&Prices) -> f64,
) -> Option<f64> {
    answer.cost.or(model.prices.as_ref().map(|it| it.cost(usage, 0) + beside_tokens(it)))
}
