//! All that is particular to one kind of provider is in its module here, behind [`Adapter`].
//! Decoders ignore the events and fields that they do not know.

mod anthropic;
mod bedrock;
mod gemini;
mod openai_chat;
mod openai_responses;
#[cfg(test)]
mod tests;
mod vertex;
mod vertex_claude;
mod wire;

pub(super) use wire::reported_cost;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::address::Address;
use super::embeddings::Embedder;
use super::endpoint::{Access, Connection, Endpoint, Post};
use super::fault::Fault;
use super::media::MediaAdapter;
use super::presets::Preset;
use super::prompt::Prompt;
use super::reply::{Ending, Reply};
use super::{ModelSettings, form, listing};
use crate::base::error::Result;
use crate::store::db::stored_as_text;
use crate::store::secrets::Secret;

/// The protocol that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = ProviderKind)]
pub enum Kind {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Vertex,
    VertexClaude,
    Bedrock,
}
stored_as_text!(Kind);

impl Kind {
    /// In the order in which the form offers them.
    pub const ALL: &[Self] = &[
        Self::OpenaiResponses,
        Self::Anthropic,
        Self::Gemini,
        Self::Vertex,
        Self::VertexClaude,
        Self::Bedrock,
        Self::OpenaiChat,
    ];

    pub fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::OpenaiChat => &openai_chat::OpenaiChat,
            Self::OpenaiResponses => &openai_responses::OpenaiResponses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::Gemini => &gemini::Gemini,
            Self::Vertex => &vertex::Vertex,
            Self::VertexClaude => &vertex_claude::VertexClaude,
            Self::Bedrock => &bedrock::Bedrock,
        }
    }
}

pub trait Adapter: Sync {
    /// Well-known providers of this kind.
    fn presets(&self) -> Vec<Preset<'static>>;

    /// The credential as it is to be stored, or why it cannot be one.
    fn checked_key(&self, _: &Address, key: Option<Secret>) -> Result<Option<Secret>> {
        form::checked_api_key(key)
    }

    /// Where the API is, and how to authenticate there.
    fn connection(&self, access: &Access) -> Result<Connection>;

    /// One page of the provider's models.
    fn list<'a>(
        &self,
        endpoint: &'a Endpoint,
        cursor: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Value, Fault>>;

    /// For a model of which the provider says nothing.
    fn assumed(&self, name: &str) -> ModelSettings;

    /// What precedes its models' names in the public table of models, likeliest first.
    fn table_prefixes(&self, _: &Address) -> &'static [&'static str] {
        &[""]
    }

    /// The name for requests, from the one in the listing.
    fn model_name<'a>(&self, listed: &'a str) -> &'a str {
        listed
    }

    /// Adds what a model's entry in the listing says.
    fn describe(&self, entry: &Value, known: ModelSettings) -> ModelSettings {
        listing::describe(entry, known)
    }

    /// Adds what a server says outside its listing. Each model has its entry at the same place.
    fn refine<'a>(
        &self,
        _: &'a Endpoint,
        _entries: &'a [Value],
        _: &'a mut [ModelSettings],
    ) -> BoxFuture<'a, ()> {
        async {}.boxed()
    }

    /// The window that a local server has loaded this model with.
    fn loaded_context<'a>(&self, _: &'a Endpoint, _model: &'a str) -> BoxFuture<'a, Option<u32>> {
        async { None }.boxed()
    }

    fn embedder(&self) -> Option<&'static dyn Embedder> {
        None
    }

    fn media(&self) -> Option<&'static dyn MediaAdapter> {
        None
    }

    fn request(&self, prompt: &Prompt) -> Post;

    fn decoder(&self) -> Box<dyn Decoder>;
}

pub trait Decoder: Send {
    /// Takes the data of one server-sent event.
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault>;

    /// The media type of the protocol's own framing, if it has one beside server-sent events.
    fn binary_type(&self) -> Option<&'static [u8]> {
        None
    }

    /// Takes the next bytes of a response of that type.
    fn binary(&mut self, _: &[u8], _: &mut Reply) -> Result<(), Fault> {
        Ok(())
    }

    /// Whether the protocol's last event has come.
    fn is_over(&self) -> bool;

    /// Fails unless the provider said that the reply is complete.
    fn finish(&mut self, reply: &mut Reply) -> Result<Ending, Fault>;
}
