//! Claude on Amazon Bedrock, at its runtime endpoint or at the Messages endpoint ("Mantle").

mod event_stream;
mod signing;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use self::signing::AccessKey;
use super::anthropic::{Anthropic, cloud_body};
use super::wire::segment;
use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::address::Address;
use crate::features::providers::endpoint::{Access, Connection, Credential, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;
use crate::features::providers::{ModelSettings, form};
use crate::store::secrets::Secret;

pub struct Bedrock;

impl Adapter for Bedrock {
    fn presets(&self) -> Vec<Preset<'static>> {
        let url = "https://bedrock-runtime.us-east-1.amazonaws.com";
        vec![Preset::hosted("Claude on Amazon Bedrock", "bedrock", Kind::Bedrock, url).with_hint(
            "Put your region in the address, and enter the ids of models or inference profiles. The key is \
             a Bedrock API key, or ACCESS_KEY_ID:SECRET_ACCESS_KEY.",
        )]
    }

    fn checked_key(&self, address: &Address, key: Option<Secret>) -> Result<Option<Secret>> {
        let key = form::checked_api_key(key)?;
        AccessKey::parse(key.as_ref(), address, service(address)).map(|_| key)
    }

    fn connection(&self, Access { address, api_key, .. }: &Access) -> Result<Connection> {
        let credential = match AccessKey::parse(api_key.as_ref(), address, service(address))? {
            Some(key) => Credential::Signer(Box::new(key)),
            None => Credential::bearer(api_key),
        };
        if !is_mantle(address) {
            return Ok(Connection::new(vec![address.path().to_owned()], credential));
        }
        let prefix = address.path().trim_end_matches("/v1").trim_end_matches("/anthropic");
        Ok(Connection {
            roots: vec![format!("{prefix}/anthropic/v1")],
            credential,
            headers: super::anthropic::HEADERS,
        })
    }

    fn list<'a>(&self, _: &'a Endpoint, _: Option<&'a str>) -> BoxFuture<'a, Result<Value, Fault>> {
        let advice = "Bedrock lists no models at this address. Enter the ids of models or inference profiles.";
        async move { Err(Fault::new(advice)) }.boxed()
    }

    fn assumed(&self, name: &str) -> ModelSettings {
        Anthropic.assumed(name)
    }

    fn table_prefixes(&self, address: &Address) -> &'static [&'static str] {
        if is_mantle(address) { &["bedrock_mantle/", ""] } else { &[""] }
    }

    fn request(&self, prompt: &Prompt) -> Post {
        if is_mantle(prompt.address) {
            return Anthropic.request(prompt);
        }
        let path = format!("/model/{}/invoke-with-response-stream", segment(&prompt.model.name));
        Post::new(path, cloud_body(prompt, "bedrock-2023-05-31", &["model", "stream"]))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(event_stream::Stream::around(Anthropic.decoder()))
    }
}

fn is_mantle(address: &Address) -> bool {
    address.host().contains("bedrock-mantle") || address.path().contains("/anthropic")
}

fn service(address: &Address) -> &'static str {
    if is_mantle(address) { "bedrock-mantle" } else { "bedrock" }
}
