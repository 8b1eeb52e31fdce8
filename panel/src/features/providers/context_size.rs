//! A local server knows a model's window only once it has loaded it, so it is asked after a call.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::complete::Target;
use super::endpoint::Endpoint;
use super::{Providers, store};

const INTERVAL: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(10);

/// By model id.
#[derive(Default)]
pub struct LastRead(Mutex<HashMap<String, Instant>>);

impl Providers {
    pub(super) fn reread_context(
        &self,
        Target { provider_id, model, .. }: &Target,
        endpoint: Endpoint,
    ) {
        if !model.settings.context_from_server || provider_id.is_empty() {
            return;
        }
        let mut last_read = self.contexts_read.0.lock();
        last_read.retain(|_, at| at.elapsed() < INTERVAL);
        if last_read.contains_key(&model.id) {
            return;
        }
        last_read.insert(model.id.clone(), Instant::now());
        let (db, id) = (self.db.clone(), (*provider_id).to_owned());
        let (name, known) = (model.name.clone(), model.context_tokens);
        tokio::spawn(async move {
            let asked = endpoint.kind.adapter().loaded_context(&endpoint, &name);
            let tokens = tokio::time::timeout(TIMEOUT, asked).await.ok().flatten();
            let Some(tokens) = tokens.filter(|tokens| *tokens != known) else { return };
            let saved = db.write(move |db| {
                store::update_model(db, &id, &name, |settings| {
                    if settings.context_from_server {
                        settings.context_tokens = tokens;
                    }
                })
            });
            let _ = saved.await;
        });
    }
}
