//! The test button: one small, real request down the same path as a chat's.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::complete::attempt;
use super::endpoint::Access;
use super::fault::Fault;
use super::form::{self, ProviderDraft};
use super::prompt::{LeftOut, Prompt};
use super::stream::Listener;
use super::{Item, Model, ModelSettings, Providers, Purpose, Request, ToolSpec};
use crate::base::error::{Error, Result};

const LISTING_TIMEOUT: Duration = Duration::from_secs(15);
/// A local server may have to load the model first.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Serialize, ToSchema)]
#[schema(as = ProviderCheck)]
pub struct Check {
    pub ok: bool,
    /// What worked, or the cause and the way forward.
    pub message: String,
}

impl Providers {
    /// A failing provider is a result; only a bad draft is an error.
    pub async fn check(&self, draft: ProviderDraft) -> Result<Check> {
        let wanted = draft.model.as_deref().map(form::checked_model_name).transpose()?;
        let (access, saved) = self.draft_access(draft).await?;
        Ok(match self.say_hello(&access, wanted, saved).await {
            Ok(message) => Check { ok: true, message },
            Err(error) => Check { ok: false, message: error.to_string() },
        })
    }

    async fn say_hello(
        &self,
        access: &Access,
        wanted: Option<String>,
        saved: Vec<ModelSettings>,
    ) -> Result<String> {
        let pick = |models: Vec<ModelSettings>| {
            models.into_iter().find(|model| wanted.as_ref().is_none_or(|name| *name == model.name))
        };
        let settings = match (pick(saved), &wanted) {
            (Some(settings), _) => settings,
            (None, Some(name)) => (self.listing(access, LISTING_TIMEOUT).await.ok())
                .and_then(pick)
                .unwrap_or_else(|| access.kind.adapter().assumed(name)),
            (None, None) => {
                pick(self.listing(access, LISTING_TIMEOUT).await?).ok_or_else(|| {
                    Error::invalid(
                        "The provider lists no chat models. Enter a model's name to test it.",
                    )
                })?
            }
        };
        let (model, request) = (Model::new("", settings), greeting());
        let endpoint = self.endpoint(access).await.map_err(Fault::into_error)?;
        let prompt = Prompt::new(&request, &model, "", &access.address, LeftOut::default());
        let mut nobody = Listener::new(|_| async {});
        let started = Instant::now();
        tokio::time::timeout(ANSWER_TIMEOUT, attempt(&endpoint, &prompt, &mut nobody))
            .await
            .map_err(|_| Error::Upstream("The model did not answer in time. Try again.".into()))?
            .map_err(|fault| Error::Upstream(fault.explain(&endpoint.redactor)))?;
        Ok(format!("{} answered in {:.1} s.", model.name, started.elapsed().as_secs_f32()))
    }
}

/// It offers a tool, since some servers refuse only requests that do.
fn greeting() -> Request {
    let tool = ToolSpec {
        name: "wait".into(),
        description: "Does nothing.".into(),
        parameters: json!({ "type": "object" }),
    };
    Request {
        purpose: Purpose::Reply,
        cache_key: String::new(),
        system: "This is a connection test.".into(),
        items: vec![Item::User { text: "Say OK.".into(), images: Vec::new() }],
        tools: vec![tool],
        effort: None,
        max_output_tokens: Some(16),
        estimated_tokens: 0,
    }
}
