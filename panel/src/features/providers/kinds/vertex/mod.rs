//! Gemini on Vertex AI, which has addresses of its own and takes a service account.

mod service_account;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use self::service_account::ServiceAccount;
use super::gemini::{Gemini, page_query};
use super::{Adapter, Decoder, Kind};
use crate::base::error::Result;
use crate::features::providers::address::Address;
use crate::features::providers::endpoint::{Access, Connection, Credential, Endpoint, Post};
use crate::features::providers::fault::Fault;
use crate::features::providers::presets::Preset;
use crate::features::providers::prompt::Prompt;
use crate::features::providers::{ModelSettings, form};
use crate::store::secrets::Secret;

pub struct Vertex;

impl Adapter for Vertex {
    fn presets(&self) -> Vec<Preset<'static>> {
        let url = "https://aiplatform.googleapis.com/v1";
        vec![Preset::hosted("Google Vertex AI", "vertex", Kind::Vertex, url).with_hint(
            "Paste a service account's JSON key file. For one region, use \
             https://REGION-aiplatform.googleapis.com.",
        )]
    }

    fn checked_key(&self, address: &Address, key: Option<Secret>) -> Result<Option<Secret>> {
        form::check_credential_length("service account", key.as_ref().map_or("", Secret::expose))?;
        ServiceAccount::parse(key.as_ref(), address)?.signing_key()?;
        Ok(key)
    }

    fn connection(&self, Access { address, api_key, .. }: &Access) -> Result<Connection> {
        let account = ServiceAccount::parse(api_key.as_ref(), address)?;
        let root = account.publisher_path(address, &address.roots("/v1")[0]);
        Ok(Connection::new(vec![root], Credential::Token(Box::new(account))))
    }

    fn list<'a>(
        &self,
        endpoint: &'a Endpoint,
        cursor: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Value, Fault>> {
        let path = "/v1beta1/publishers/google/models";
        async move { endpoint.outside_api(path, &page_query(cursor), None).await }.boxed()
    }

    fn assumed(&self, name: &str) -> ModelSettings {
        Gemini.assumed(name)
    }

    fn describe(&self, entry: &Value) -> Option<ModelSettings> {
        Gemini.describe(entry)
    }

    fn request(&self, prompt: &Prompt) -> Post {
        Gemini.request(prompt)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Gemini.decoder()
    }
}
