//! Prices, context sizes and abilities from LiteLLM's public table of models. An extract is built
//! in (see README.md here), and an admin can fetch the whole, current table.

mod entry;
mod offers;

use std::collections::BTreeMap;
use std::time::Duration;

pub use offers::{KnownModels, apply_offers, offers};
use rusqlite::{Connection, params};

use self::entry::Entry;
use super::address::Address;
use super::endpoint::{read_up_to, send};
use super::listing::is_for_chat;
use super::{Kind, ModelSettings, Providers};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::store::db::{Json, Queries};
use crate::store::secrets::Redactor;

const TABLE_URL: &str =
    "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";
/// One entry to a line, so that a look-up parses one line and keeps nothing in memory.
const BUILT_IN: &str = include_str!("extract.json");
const MAX_TABLE_BYTES: usize = 32 << 20;
const MAX_ENTRIES: usize = 50_000;
const TIMEOUT: Duration = Duration::from_secs(60);

/// For a model of which the provider has said nothing yet.
pub fn starting_settings(
    db: &Connection,
    kind: Kind,
    address: &Address,
    name: &str,
) -> Result<ModelSettings> {
    let mut settings = ModelSettings { chat: is_for_chat(name), ..kind.adapter().assumed(name) };
    if let Some(entry) = find(db, kind, address, name)? {
        entry.apply(&mut settings);
    }
    Ok(settings)
}

fn find(db: &Connection, kind: Kind, address: &Address, name: &str) -> Result<Option<Entry>> {
    for prefix in kind.adapter().table_prefixes(address) {
        let key = format!("{prefix}{name}");
        let fetched: Option<Json<Entry>> =
            db.value("SELECT entry FROM known_models WHERE name = ?", [&key])?;
        if let Some(entry) = fetched.map(|json| json.0).or_else(|| built_in(&key)) {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

fn built_in(key: &str) -> Option<Entry> {
    let (_, rest) = BUILT_IN.split_once(&format!("\n{}:", serde_json::to_string(key).ok()?))?;
    Entry::read(&serde_json::from_str(rest.lines().next()?.trim_end_matches(',')).ok()?)
}

/// Each entry is boiled down as it is read, so the whole table is never in memory as JSON.
#[derive(serde::Deserialize)]
#[serde(from = "serde_json::Value")]
struct Row(Option<Entry>);

impl From<serde_json::Value> for Row {
    fn from(value: serde_json::Value) -> Self {
        Self(Entry::read(&value))
    }
}

impl Providers {
    /// Changes no model. `url` is for a copy of the table, where the panel cannot reach the original.
    pub async fn refresh_known_models(&self, url: Option<String>) -> Result<KnownModels> {
        let url = Address::parse(url.as_deref().unwrap_or(TABLE_URL))?.as_str().to_owned();
        let failed = |detail: &str| {
            Error::Upstream(format!(
                "The table of models could not be read{detail}. Try again, or give the address of a copy."
            ))
        };
        let request = self.egress.configured().get(&url).timeout(TIMEOUT);
        let body = async { read_up_to(send(request, TIMEOUT).await?, MAX_TABLE_BYTES).await };
        let body = body.await.map_err(|fault| failed(&fault.details(&Redactor::default())))?;
        let rows = tokio::task::spawn_blocking(move || {
            let rows: BTreeMap<String, Row> = serde_json::from_slice(&body).ok()?;
            let rows = rows
                .into_iter()
                .filter_map(|(name, row)| Some((name, serde_json::to_string(&row.0?).ok()?)));
            Some(rows.collect::<Vec<_>>()).filter(|rows| (1..=MAX_ENTRIES).contains(&rows.len()))
        });
        let rows = rows.await?.ok_or_else(|| {
            failed(": it is not in LiteLLM's format, or is over 32 MiB or 50,000 models")
        })?;
        let saved = self.db.write(move |db| {
            db.run("DELETE FROM known_models", [])?;
            for row in rows {
                db.run("INSERT INTO known_models (name, entry) VALUES (?, ?)", row)?;
            }
            db.run(
                "REPLACE INTO known_models_source (only, url, fetched_at) VALUES (1, ?, ?)",
                params![url, now_ms()],
            )
        });
        saved.await?;
        self.db.read(offers).await
    }
}
