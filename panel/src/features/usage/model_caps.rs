//! How much one model may be used in a day or a month, by each person and by all together.

use jiff::ToSpan;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ledger::{self, Month};
use super::{limits, models};
use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::providers;
use crate::store::db::{Json, Queries, stored_as_text};

/// In UTC.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Day,
    Month,
}
stored_as_text!(Period);

/// As a cap, what is `null` is not limited.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Amounts {
    pub calls: Option<u64>,
    /// Input and output.
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelCap {
    /// `provider/model`.
    pub model: String,
    pub period: Period,
    #[serde(default)]
    pub each: Amounts,
    #[serde(default)]
    pub together: Amounts,
    /// The model, if it has a cap in dollars and no prices. Only given out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpriced_models: Vec<String>,
}

/// A cap that holds for a person, and how much of it has gone.
#[derive(Serialize, ToSchema)]
pub struct ModelAllowance {
    model: String,
    period: Period,
    /// Everyone draws on it.
    shared: bool,
    caps: Amounts,
    used: Amounts,
}

pub fn list(db: &Connection) -> Result<Vec<ModelCap>> {
    let mut caps = db.all("SELECT * FROM model_caps ORDER BY model, period", [], from_row)?;
    for cap in caps.iter_mut().filter(|cap| cap.each.dollars.or(cap.together.dollars).is_some()) {
        let unpriced = providers::find_any(db, &cap.model)?.filter(|it| it.prices.is_none());
        cap.unpriced_models.extend(unpriced.map(|model| model.id));
    }
    Ok(caps)
}

/// One without any amount is removed.
pub fn set(db: &Connection, cap: &ModelCap) -> Result<()> {
    let ModelCap { model, period, each, together, .. } = cap;
    limits::check_amounts([each, together].into_iter().flat_map(Amounts::all))?;
    if [*each, *together] == [Amounts::default(); 2] {
        let sql = "DELETE FROM model_caps WHERE model = ? AND period = ?";
        return db.run(sql, params![model, period]).map(drop);
    }
    let model = providers::find_any(db, model)?.ok_or_else(|| Error::no_such("model"))?.id;
    let sql = "REPLACE INTO model_caps (model, period, per_person, together) VALUES (?, ?, ?, ?)";
    db.run(sql, params![model, period, Json(each), Json(together)]).map(drop)
}

/// On the models that are open to the user.
pub fn allowances(db: &Connection, user: &User) -> Result<Vec<ModelAllowance>> {
    let mut caps = list(db)?;
    caps.retain(|cap| models::check(db, user, &cap.model).is_ok());
    measured(db, &user.id, caps)
}

pub(super) fn check(db: &Connection, user_id: &str, model: &str) -> Result<()> {
    let caps =
        db.all("SELECT * FROM model_caps WHERE model = ? ORDER BY period DESC", [model], from_row)?;
    for ModelAllowance { period, shared, caps, used, .. } in measured(db, user_id, caps)? {
        let mut pairs = caps.all().into_iter().zip(used.all());
        if !pairs.any(|(cap, used)| cap.is_some() && used >= cap) {
            continue;
        }
        let whose = if shared { "The site's" } else { "Your" };
        return Err(Error::TooMany(match period {
            Period::Day => format!(
                "{whose} cap on {model} for today is used up. It starts again at midnight UTC. Choose another model until then."
            ),
            Period::Month => format!(
                "{whose} cap on {model} for this month is used up. It starts again on {}. Choose another model until then.",
                Month::current().next_begins()
            ),
        }));
    }
    Ok(())
}

fn measured(db: &Connection, user_id: &str, caps: Vec<ModelCap>) -> Result<Vec<ModelAllowance>> {
    let (today, mut allowances) = (ledger::today(), Vec::new());
    for ModelCap { model, period, each, together, .. } in caps {
        let first = if period == Period::Day { today } else { today.first_of_month() };
        // Named one by one, so that a person's own rows are found without reading everyone's.
        let days = first.series(1.day()).take_while(|day| *day <= today).map(|day| day.to_string());
        let days = Json(days.collect::<Vec<_>>());
        for (caps, shared) in [(each, false), (together, true)] {
            if caps == Amounts::default() {
                continue;
            }
            let whose = if shared { "?3 NOT NULL" } else { "user_id = ?3" };
            let sql = format!(
                "SELECT ifnull(sum(calls), 0), ifnull(sum(input_tokens + output_tokens), 0), total(dollars)
                 FROM usage WHERE day IN (SELECT value FROM json_each(?1))
                     AND model = ?2 COLLATE NOCASE AND {whose}"
            );
            let sums = db.first(&sql, params![days, model, user_id], |row| row.try_into())?;
            let (calls, tokens, dollars) = sums.unwrap_or_default();
            let used = Amounts { calls, tokens, dollars };
            allowances.push(ModelAllowance { model: model.clone(), period, shared, caps, used });
        }
    }
    Ok(allowances)
}

impl Amounts {
    fn all(&self) -> [Option<f64>; 3] {
        [self.calls.map(|it| it as f64), self.tokens.map(|it| it as f64), self.dollars]
    }
}

fn from_row(row: &Row) -> rusqlite::Result<ModelCap> {
    let (model, period, Json(each), Json(together)) = row.try_into()?;
    Ok(ModelCap { model, period, each, together, unpriced_models: Vec::new() })
}
