//! The test button: one small, real request down the same path as a chat's.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::complete::{Retries, Target};
use super::endpoint::Access;
use super::form::{self, ProviderDraft};
use super::stream::Listener;
use super::{Item, Model, ModelSettings, OptionalPart, Providers, Request, ToolSpec, store};
use crate::base::error::{Error, Result};

const LISTING_TIMEOUT: Duration = Duration::from_secs(15);
/// A local server may have to load the model first.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Serialize, ToSchema)]
#[schema(as = ProviderCheck)]
pub struct Check {
    pub ok: bool,
    /// What worked, or the cause and the way forward.
    pub message: String,
    /// What the model answered only without. Chats leave it out too.
    pub refused: Vec<OptionalPart>,
}

impl Providers {
    /// A failing provider is a result; only a bad draft is an error.
    pub async fn check(&self, draft: ProviderDraft) -> Result<Check> {
        let wanted = draft.model.as_deref().map(form::checked_model_name).transpose()?;
        let id = draft.id.clone();
        let (access, saved) = self.draft_access(draft).await?;
        // What a test at another address finds out is not the saved provider's.
        let stored =
            self.db.read(move |db| id.map(|id| store::sealed(db, &id)).transpose()).await?;
        let stored = stored.filter(|stored| stored.base_url == access.address.as_str());
        let provider_id = stored.map(|stored| stored.id).unwrap_or_default();
        let tried = async {
            let model = Model::new("", self.model_to_test(&access, wanted, saved).await?);
            self.say_hello(&Target { provider_id: &provider_id, access: &access, model: &model })
                .await
        };
        Ok(tried.await.unwrap_or_else(|error| Check {
            ok: false,
            message: error.to_string(),
            refused: Vec::new(),
        }))
    }

    async fn model_to_test(
        &self,
        access: &Access,
        wanted: Option<String>,
        saved: Vec<ModelSettings>,
    ) -> Result<ModelSettings> {
        let is_wanted =
            |model: &ModelSettings| wanted.as_ref().map_or(model.chat, |name| *name == model.name);
        let found = match (saved.into_iter().find(is_wanted), wanted) {
            (Some(settings), _) => Some(settings),
            (None, Some(name)) => self.describe(access, vec![name]).await?.pop(),
            (None, None) => self.listing(access, LISTING_TIMEOUT).await?.into_iter().next(),
        };
        found.ok_or_else(|| {
            Error::invalid("The provider lists no chat models. Enter a model's name to test it.")
        })
    }

    async fn say_hello(&self, target: &Target<'_>) -> Result<Check> {
        let (request, mut nobody, started) =
            (greeting(), Listener::new(|_| async {}), Instant::now());
        let answer = self.ask(target, &request, Retries::none(), &mut nobody);
        let completion = tokio::time::timeout(ANSWER_TIMEOUT, answer).await.map_err(|_| {
            Error::Upstream("The model did not answer in time. Try again.".into())
        })??;
        let message =
            format!("{} answered in {:.1} s.", target.model.name, started.elapsed().as_secs_f32());
        Ok(Check { ok: true, message, refused: completion.refused_parts })
    }
}

/// It has all that a chat's request has, since some servers refuse only a tool or a high limit.
fn greeting() -> Request {
    let tool = ToolSpec {
        name: "wait".into(),
        description: "Does nothing.".into(),
        parameters: json!({ "type": "object" }),
    };
    Request {
        cache_key: "connection-test".into(),
        system: "This is a connection test.".into(),
        items: vec![Item::User { text: "Say OK.".into(), images: Vec::new() }],
        tools: vec![tool],
        ..Request::default()
    }
}
