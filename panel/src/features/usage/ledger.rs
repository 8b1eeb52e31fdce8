//! What was used, by user, day and model, and again by month. Nothing ties a row to a chat.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use crate::base::csv;
use crate::base::error::{Error, Result};
use crate::features::providers::{self, Usage};
use crate::store::db::{Json, Queries};
use crate::store::names;

/// A calendar month in UTC, held as its first day.
#[derive(Clone, Copy)]
pub struct Month(Date);

#[derive(Serialize, ToSchema)]
pub struct UsageReport {
    /// `YYYY-MM`.
    pub month: String,
    /// In order, without the days on which nothing was used.
    pub days: Vec<Spending>,
    pub models: Vec<Spending>,
    pub users: Vec<Spending>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Spending {
    /// The day as `YYYY-MM-DD`, the model's id or the user's id.
    pub key: String,
    pub calls: u64,
    /// Includes the cached ones.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub dollars: f64,
}

impl Spending {
    fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.input_tokens += more.input_tokens;
        self.cached_tokens += more.cached_tokens;
        self.output_tokens += more.output_tokens;
        self.dollars += more.dollars;
    }
}

impl Month {
    pub fn current() -> Self {
        Self(today().first_of_month())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let first = format!("{text}-01").parse::<Date>().ok().filter(|_| text.len() == 7);
        first.map(Self).ok_or_else(|| Error::invalid("Give the month as YYYY-MM, such as 2027-01."))
    }

    pub(super) fn next_begins(self) -> Date {
        self.0.saturating_add(1.month())
    }

    pub fn name(self) -> String {
        self.0.strftime("%Y-%m").to_string()
    }

    fn days(self) -> [String; 2] {
        [self.0, self.0.last_of_month()].map(|day| day.to_string())
    }
}

pub(super) fn today() -> Date {
    Timestamp::now().to_zoned(TimeZone::UTC).date()
}

/// Adds one call. Without a `cost`, it is worked out from the model's prices, if it has any.
pub fn record(
    db: &Connection,
    user_id: &str,
    model: &str,
    usage: Usage,
    cost: Option<f64>,
) -> Result<()> {
    let cost = cost.or_else(|| Some(providers::find_any(db, model).ok()??.prices?.cost(usage, 0)));
    let Usage { input_tokens, cached_tokens, output_tokens } = usage;
    let (day, dollars) = (today(), cost.unwrap_or(0.0));
    db.run(
        "INSERT INTO usage
             (user_id, day, model, calls, input_tokens, cached_tokens, output_tokens, dollars)
         VALUES (?1, ?2, ?3, 1, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET
             calls = calls + 1, input_tokens = input_tokens + ?4, cached_tokens = cached_tokens + ?5,
             output_tokens = output_tokens + ?6, dollars = dollars + ?7",
        params![user_id, day.to_string(), model, input_tokens, cached_tokens, output_tokens, dollars],
    )?;
    db.run(
        "INSERT INTO usage_months (month, user_id, tokens, dollars) VALUES (?1, ?2, ?3 + ?4, ?5)
         ON CONFLICT DO UPDATE SET tokens = tokens + ?3 + ?4, dollars = dollars + ?5",
        params![Month(day.first_of_month()).name(), user_id, input_tokens, output_tokens, dollars],
    )
    .map(drop)
}

/// Gives each row's day, model and user, with what was spent: of one user, or of everyone.
fn each_row(
    db: &Connection,
    month: Month,
    user_id: Option<&str>,
    mut visit: impl FnMut([String; 3], Spending),
) -> Result<()> {
    let [first, last] = month.days();
    let whose = if user_id.is_some() { "user_id = ?3" } else { "?3 IS NULL" };
    let mut rows = db.prepare_cached(&format!(
        "SELECT day, model, user_id, calls, input_tokens, cached_tokens, output_tokens, dollars
         FROM usage WHERE day BETWEEN ?1 AND ?2 AND {whose} ORDER BY day, user_id, model"
    ))?;
    let mut rows = rows.query(params![first, last, user_id])?;
    while let Some(row) = rows.next()? {
        let (day, model, user, calls, input_tokens, cached_tokens, output_tokens, dollars) =
            row.try_into()?;
        let key = String::new();
        visit(
            [day, model, user],
            Spending { key, calls, input_tokens, cached_tokens, output_tokens, dollars },
        );
    }
    Ok(())
}

/// A row for each day, user and model.
pub fn export(db: &Connection, month: Month, user_id: Option<&str>) -> Result<String> {
    let names = names::all(db)?;
    let mut text = csv::header(
        "day,username,user_id,model,calls,input_tokens,cached_tokens,output_tokens,dollars",
    );
    each_row(db, month, user_id, |[day, model, user], spent| {
        let counts = [spent.calls, spent.input_tokens, spent.cached_tokens, spent.output_tokens];
        let username = names.get(&user).cloned().unwrap_or_default();
        let cells = [day, username, user, model].into_iter().chain(counts.map(|it| it.to_string()));
        // To a billionth, which hides the noise of sums in binary.
        text += &csv::row(cells.chain([((spent.dollars * 1e9).round() / 1e9).to_string()]));
    })?;
    Ok(text)
}

pub fn report(db: &Connection, month: Month, user_id: Option<&str>) -> Result<UsageReport> {
    // One pass, where SQL would read and sort the month once for each.
    let mut sums: [BTreeMap<String, Spending>; 3] = Default::default();
    each_row(db, month, user_id, |keys, spent| {
        for (sums, key) in sums.iter_mut().zip(keys) {
            sums.entry(key).or_default().add(&spent);
        }
    })?;
    let [days, models, users] =
        sums.map(|sums| sums.into_iter().map(|(key, sum)| Spending { key, ..sum }).collect());
    Ok(UsageReport { month: month.name(), days, models, users })
}

/// This month's tokens and dollars: of these users, or of everyone.
pub(super) fn spent(db: &Connection, user_ids: Option<&[String]>) -> Result<(u64, f64)> {
    const SUMS: &str =
        "SELECT coalesce(sum(tokens), 0), total(dollars) FROM usage_months WHERE month = ?";
    let month = Month::current().name();
    let sums = match user_ids {
        Some(ids) => db.first(
            &format!("{SUMS} AND user_id IN (SELECT value FROM json_each(?))"),
            params![month, Json(ids)],
            |row| row.try_into(),
        ),
        None => db.first(SUMS, [month], |row| row.try_into()),
    };
    Ok(sums?.unwrap_or_default())
}
