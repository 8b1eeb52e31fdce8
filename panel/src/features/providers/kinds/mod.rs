//! All that is particular to one kind of provider is in its module here, behind [`Adapter`].
//! Decoders ignore the events and fields that they do not know.

mod anthropic;
mod gemini;
mod openai_chat;
mod openai_responses;
#[cfg(test)]
mod tests;
mod vertex;
mod wire;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::address::Address;
use super::endpoint::{Access, Connection, Endpoint, Post};
use super::fault::Fault;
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
}
stored_as_text!(Kind);

impl Kind {
    /// In the order in which the form offers them.
    pub const ALL: &[Self] =
        &[Self::OpenaiResponses, Self::Anthropic, Self::Gemini, Self::Vertex, Self::OpenaiChat];

    pub fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::OpenaiChat => &openai_chat::OpenaiChat,
            Self::OpenaiResponses => &openai_responses::OpenaiResponses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::Gemini => &gemini::Gemini,
            Self::Vertex => &vertex::Vertex,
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

    /// One entry of the listing, unless it is no chat model.
    fn describe(&self, entry: &Value) -> Option<ModelSettings> {
        listing::describe(entry, self.assumed(listing::name_of(entry)?))
    }

    /// Adds what a server says of its models outside the listing, whose entries are given.
    fn refine<'a>(
        &self,
        _: &'a Endpoint,
        _entries: &[Value],
        _: &'a mut [ModelSettings],
    ) -> BoxFuture<'a, ()> {
        async {}.boxed()
    }

    fn request(&self, prompt: &Prompt) -> Post;

    fn decoder(&self) -> Box<dyn Decoder>;
}

pub trait Decoder: Send {
    /// Takes the data of one server-sent event.
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Fault>;

    /// Whether the protocol's last event has come.
    fn is_over(&self) -> bool;

    /// Fails unless the provider said that the reply is complete.
    fn finish(&mut self, reply: &mut Reply) -> Result<Ending, Fault>;
}
