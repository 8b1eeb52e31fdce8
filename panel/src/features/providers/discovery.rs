//! Finds model servers on the panel's own machine.

use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::presets::Preset;
use super::{Kind, Providers, form};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// A server that answered, with all that is needed to add it.
#[derive(Debug, Serialize, ToSchema)]
pub struct LocalServer {
    pub label: String,
    pub name: String,
    pub kind: Kind,
    pub base_url: String,
    pub models: Vec<String>,
}

impl Providers {
    /// Asks each candidate for its models, with no credential.
    pub async fn find_local(&self, candidates: &[Preset<'_>]) -> Vec<LocalServer> {
        let probes = candidates.iter().map(|preset| async {
            let access = form::new_access(preset.kind, preset.base_url, None, Default::default());
            let models = self.listing(&access.ok()?, PROBE_TIMEOUT).await.ok()?;
            Some(LocalServer {
                label: preset.label.to_owned(),
                name: preset.name.to_owned(),
                kind: preset.kind,
                base_url: preset.base_url.to_owned(),
                models: models.into_iter().map(|model| model.name).collect(),
            })
        });
        join_all(probes).await.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use axum::routing::get;
    use axum::{Json, Router};
    use serde_json::json;
    use tokio::net::TcpListener;

    use super::*;
    use crate::net::egress::{Egress, Outbound, SystemResolver};
    use crate::store::db::Db;
    use crate::store::secrets::Vault;

    #[tokio::test]
    async fn only_a_server_that_lists_models_is_found() {
        let routes = Router::new()
            .route("/llm/v1/models", get(async || Json(json!({ "data": [{ "id": "tiny" }] }))))
            .route("/site/v1/models", get(async || "<html>"));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes).into_future());

        let folder = tempfile::tempdir().unwrap();
        let vault = Arc::new(Vault::open(&folder.path().join("key")).unwrap());
        let db = Db::open(&folder.path().join("db")).unwrap();
        let egress = Egress::open(&Outbound::default(), Arc::new(SystemResolver)).unwrap();
        let providers = Providers::new(db, vault, egress);
        let urls = ["site", "llm", "nothing"].map(|name| (name, format!("{origin}/{name}/v1")));
        let candidates = urls.each_ref().map(|(name, base_url)| Preset {
            label: name,
            name,
            kind: Kind::OpenaiChat,
            base_url,
            local: true,
            hint: None,
        });
        let found = providers.find_local(&candidates).await;
        let found: Vec<_> =
            found.iter().map(|server| (&*server.name, server.models.join(" "))).collect();
        assert_eq!(found, [("llm", "tiny".to_owned())]);
    }
}
