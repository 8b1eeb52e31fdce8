//! What a model's tokens cost.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Usage;

const MAX_TIERS: usize = 8;

/// US dollars per million tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    /// For input read from the provider's cache; the input price if absent.
    pub cache_read: Option<f64>,
    /// For input written to it; the input price if absent.
    pub cache_write: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub long_context: Vec<PriceTier>,
    /// In dollars for each image that it makes, on top of the tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_image: Option<f64>,
    /// In dollars for each minute that it transcribes, on top of the tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_minute: Option<f64>,
}

/// The prices of a whole call whose input is longer than `above_tokens`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PriceTier {
    pub above_tokens: u32,
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Prices {
    pub(super) fn are_valid(&self) -> bool {
        let all = |tier: PriceTier| {
            [Some(tier.input), Some(tier.output), tier.cache_read, tier.cache_write]
        };
        let tiers = self.long_context.iter().copied().chain([self.base()]);
        let mut prices = tiers.flat_map(all).chain([self.per_image, self.per_minute]).flatten();
        self.long_context.len() <= MAX_TIERS && prices.all(|price| (0.0..=1e6).contains(&price))
    }

    pub fn cost(&self, usage: Usage, cache_write_tokens: u32) -> f64 {
        let reached =
            self.long_context.iter().filter(|tier| usage.input_tokens > tier.above_tokens);
        let tier = reached.max_by_key(|tier| tier.above_tokens).copied().unwrap_or(self.base());
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens);
        let written = cache_write_tokens.min(fresh);
        let items = [
            (fresh - written, tier.input),
            (written, tier.cache_write.unwrap_or(tier.input)),
            (usage.cached_tokens, tier.cache_read.unwrap_or(tier.input)),
            (usage.output_tokens, tier.output),
        ];
        items.iter().map(|(tokens, price)| f64::from(*tokens) * price).sum::<f64>() / 1e6
    }

    fn base(&self) -> PriceTier {
        let &Self { input, output, cache_read, cache_write, .. } = self;
        PriceTier { above_tokens: 0, input, output, cache_read, cache_write }
    }
}

/// From dollars a token, without the noise of binary fractions.
pub fn per_million(per_token: f64) -> f64 {
    (per_token * 1e12).round() / 1e6
}
