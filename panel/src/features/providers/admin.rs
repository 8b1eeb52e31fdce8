//! Adding, changing and removing providers.

use std::collections::HashMap;
use std::time::Duration;

use super::endpoint::Access;
use super::form::{self, NewProvider, ProviderChange, ProviderDraft};
use super::store::{self, Provider, SealedAccess};
use super::{ModelSettings, Providers, known};
use crate::base::error::{Error, Result};
use crate::base::random;

/// Saving waits only this long for a listing, since it can do without one.
const DETAILS_TIMEOUT: Duration = Duration::from_secs(4);
const LISTING_TIMEOUT: Duration = Duration::from_secs(30);

impl Providers {
    pub async fn list(&self) -> Result<Vec<Provider>> {
        self.db.read(store::providers).await
    }

    pub async fn create(&self, new: NewProvider) -> Result<Provider> {
        let name = form::checked_name(&new.name)?;
        let access = form::new_access(new.kind, &new.base_url, new.api_key, new.headers)?;
        let models = match new.models {
            Some(names) => self.describe(&access, form::checked_model_names(&names)?).await?,
            None => self.listing(&access, LISTING_TIMEOUT).await?,
        };
        let sealed = SealedAccess::new(&self.vault, &random::id(), &access)?;
        self.db
            .write(move |db| {
                store::insert(db, &name, &sealed)?;
                store::set_models(db, &sealed.id, &models)?;
                store::provider(db, &sealed.id)
            })
            .await
    }

    pub async fn change(&self, id: String, change: ProviderChange) -> Result<Provider> {
        let ProviderChange { base_url, api_key, headers, models } = change;
        let before = self.db.read(move |db| store::sealed(db, &id)).await?;
        let access =
            form::changed_access(&self.vault, &before, base_url.as_deref(), api_key, headers)?;
        let models = match models {
            Some(names) => Some(self.describe(&access, form::checked_model_names(&names)?).await?),
            None => None,
        };
        let after = SealedAccess::new(&self.vault, &before.id, &access)?;
        self.db
            .write(move |db| {
                if store::sealed(db, &before.id)? != before {
                    return Err(Error::Conflict(
                        "This provider was changed meanwhile. Reload it and try again.".into(),
                    ));
                }
                store::set_access(db, &after)?;
                if let Some(models) = models {
                    store::set_models(db, &after.id, &models)?;
                }
                store::provider(db, &after.id)
            })
            .await
    }

    pub async fn change_model(&self, id: String, mut model: ModelSettings) -> Result<Provider> {
        form::check_settings(&model)?;
        self.db
            .write(move |db| {
                let own_id = format!("{}/{}", store::provider(db, &id)?.name, model.name);
                for fallback in &mut model.fallbacks {
                    *fallback = store::find_model(db, fallback)?.id;
                }
                if model.fallbacks.contains(&own_id) {
                    return Err(Error::invalid(
                        "A model cannot be its own fallback. Choose another.",
                    ));
                }
                let name = model.name.clone();
                let replace = |stored: &mut ModelSettings| {
                    model.context_from_server &= !stored.context_from_server
                        || model.context_tokens == stored.context_tokens;
                    *stored = model;
                };
                if !store::update_model(db, &id, &name, replace)? {
                    return Err(Error::no_such("model"));
                }
                store::provider(db, &id)
            })
            .await
    }

    pub async fn delete(&self, id: String) -> Result<()> {
        self.db.write(move |db| store::delete(db, &id)).await
    }

    /// The chat models that the provider says it has.
    pub async fn offered_models(&self, draft: ProviderDraft) -> Result<Vec<ModelSettings>> {
        self.listing(&self.draft_access(draft).await?.0, LISTING_TIMEOUT).await
    }

    /// Also gives the models that are saved for it.
    pub(super) async fn draft_access(
        &self,
        draft: ProviderDraft,
    ) -> Result<(Access, Vec<ModelSettings>)> {
        let ProviderDraft { id, kind, base_url, api_key, headers, .. } = draft;
        let Some(id) = id else {
            let (kind, base_url) = kind.zip(base_url).ok_or_else(|| {
                Error::invalid("Give either the id of a saved provider, or a kind and a base URL.")
            })?;
            return Ok((form::new_access(kind, &base_url, api_key, headers)?, Vec::new()));
        };
        let read = move |db: &_| Ok((store::sealed(db, &id)?, store::provider(db, &id)?.models));
        let (stored, models) = self.db.read(read).await?;
        if kind.is_some_and(|kind| kind != stored.kind) {
            return Err(Error::invalid("A provider's kind cannot change. Add another provider."));
        }
        let access =
            form::changed_access(&self.vault, &stored, base_url.as_deref(), api_key, headers)?;
        Ok((access, models))
    }

    /// What the provider's listing says of these models, or else what is known of their names.
    pub(super) async fn describe(
        &self,
        access: &Access,
        names: Vec<String>,
    ) -> Result<Vec<ModelSettings>> {
        let listed = self.all_listed(access, DETAILS_TIMEOUT).await.unwrap_or_default();
        let (kind, address) = (access.kind, access.address.clone());
        self.db
            .read(move |db| {
                let listed: HashMap<_, _> =
                    listed.iter().map(|model| (model.name.as_str(), model)).collect();
                let describe = |name: &String| {
                    // Ollama lists the default tag, which people leave out.
                    let tagged = || listed.get(format!("{name}:latest").as_str());
                    match listed.get(name.as_str()).or_else(tagged) {
                        Some(&model) => Ok(ModelSettings { name: name.clone(), ..model.clone() }),
                        None => known::starting_settings(db, kind, &address, name),
                    }
                };
                names.iter().map(describe).collect()
            })
            .await
    }
}
