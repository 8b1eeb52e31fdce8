//! Where the table knows more of a saved model than its settings do.

use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::{TABLE_URL, find};
use crate::base::error::Result;
use crate::features::providers::address::Address;
use crate::features::providers::{Prices, store};
use crate::store::db::Queries;

#[derive(Serialize, ToSchema)]
pub struct KnownModels {
    /// Where the table was last fetched, or would be.
    pub url: String,
    /// `null` while only the built-in extract is known.
    pub fetched_at: Option<i64>,
    pub offers: Vec<Offer>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = KnownModelOffer)]
pub struct Offer {
    /// `provider/model`.
    pub model: String,
    /// Only for a model that still has the size that is assumed when nothing is known.
    pub context_tokens: Option<u32>,
    /// Only if they differ from the model's.
    pub prices: Option<Prices>,
    /// The model has prices of its own, which these would replace.
    pub replaces_prices: bool,
    #[serde(skip)]
    place: (String, String),
}

pub fn offers(db: &Connection) -> Result<KnownModels> {
    let mut offers = Vec::new();
    for provider in store::providers(db)? {
        let address = Address::parse(&provider.base_url)?;
        for model in provider.models {
            let Some(entry) = find(db, provider.kind, &address, &model.name)? else { continue };
            let is_assumed =
                model.context_tokens == provider.kind.adapter().assumed(&model.name).context_tokens;
            let context_tokens =
                entry.context_tokens.filter(|known| is_assumed && *known != model.context_tokens);
            // The table has no price for an image or a minute, so the admin's stays.
            let Prices { per_image, per_minute, .. } = model.prices.clone().unwrap_or_default();
            let prices = entry.prices.map(|known| Prices { per_image, per_minute, ..known });
            let prices = prices.filter(|known| Some(known) != model.prices.as_ref());
            if context_tokens.is_some() || prices.is_some() {
                offers.push(Offer {
                    model: format!("{}/{}", provider.name, model.name),
                    context_tokens,
                    replaces_prices: prices.is_some() && model.prices.is_some(),
                    prices,
                    place: (provider.id.clone(), model.name),
                });
            }
        }
    }
    let source =
        db.first("SELECT url, fetched_at FROM known_models_source", [], |row| row.try_into())?;
    let (url, fetched_at) = source.unwrap_or((TABLE_URL.to_owned(), None));
    Ok(KnownModels { url, fetched_at, offers })
}

/// A model for which nothing is offered stays as it is.
pub fn apply_offers(db: &Connection, models: &[String]) -> Result<KnownModels> {
    for offer in offers(db)?.offers.into_iter().filter(|offer| models.contains(&offer.model)) {
        store::update_model(db, &offer.place.0, &offer.place.1, |settings| {
            settings.context_tokens = offer.context_tokens.unwrap_or(settings.context_tokens);
            settings.prices = offer.prices.or(settings.prices.take());
        })?;
    }
    offers(db)
}
