//! One model in the table.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::features::providers::listing::{includes, token_count};
use crate::features::providers::prices::per_million;
use crate::features::providers::{ModelSettings, PriceTier, Prices};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    chat: bool,
    pub context_tokens: Option<u32>,
    tools: Option<bool>,
    vision: Option<bool>,
    pdf: Option<bool>,
    effort: Option<bool>,
    adaptive_thinking: Option<bool>,
    pub prices: Option<Prices>,
}

impl Entry {
    pub fn read(entry: &Value) -> Option<Self> {
        let supports = |what: &str| entry[format!("supports_{what}")].as_bool();
        Some(Self {
            chat: match entry["mode"].as_str()? {
                "image_generation" => {
                    includes(&entry["supported_output_modalities"], "text") == Some(true)
                }
                mode => matches!(mode, "chat" | "responses"),
            },
            context_tokens: token_count(&entry["max_input_tokens"]),
            tools: supports("function_calling"),
            vision: supports("vision"),
            pdf: supports("pdf_input"),
            effort: supports("reasoning"),
            adaptive_thinking: supports("adaptive_thinking"),
            prices: prices(entry).filter(Prices::are_valid),
        })
    }

    pub fn apply(self, model: &mut ModelSettings) {
        model.chat &= self.chat;
        model.context_tokens = self.context_tokens.unwrap_or(model.context_tokens);
        model.tools = self.tools.unwrap_or(model.tools);
        model.vision = self.vision.unwrap_or(model.vision);
        model.pdf = self.pdf.unwrap_or(model.pdf);
        model.effort = self.effort.unwrap_or(model.effort);
        if model.name.contains("claude") {
            model.effort_as_budget = model.effort && self.adaptive_thinking != Some(true);
        }
        model.prices = self.prices;
    }
}

/// A tier's fields have the usual names, followed by such as `_above_200k_tokens`.
fn prices(entry: &Value) -> Option<Prices> {
    let tier = |above_tokens: u32, suffix: &str| {
        let price = |field: &str| {
            let own = entry[format!("{field}{suffix}")].as_f64();
            own.or(entry[field].as_f64()).map(per_million)
        };
        Some(PriceTier {
            above_tokens,
            input: price("input_cost_per_token")?,
            // Usage does not tell a picture's tokens from the cheaper ones of text.
            output: price("output_cost_per_image_token")
                .or(price("output_cost_per_token"))
                .or((entry["mode"] == "embedding").then_some(0.0))?,
            cache_read: price("cache_read_input_token_cost"),
            cache_write: price("cache_creation_input_token_cost"),
        })
    };
    let long_context = entry.as_object()?.keys().filter_map(|field| {
        let suffix = field.strip_prefix("input_cost_per_token")?;
        let thousands: u32 =
            suffix.strip_prefix("_above_")?.strip_suffix("k_tokens")?.parse().ok()?;
        tier(thousands.checked_mul(1000)?, suffix)
    });
    let PriceTier { input, output, cache_read, cache_write, .. } = tier(0, "")?;
    Some(Prices {
        input,
        output,
        cache_read,
        cache_write,
        long_context: long_context.collect(),
        ..Prices::default()
    })
}
