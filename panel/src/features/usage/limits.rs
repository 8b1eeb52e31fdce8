//! Monthly budgets, and how many turns may run at once.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ledger::{self, Month};
use super::models;
use crate::base::error::{Error, Result};
use crate::features::accounts::{User, groups};
use crate::store::db::{Json, Queries};

const EVERYONE: &str = "everyone";
const MAX_AMOUNT: f64 = 1e15;

/// What is `null` is not limited here.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Caps {
    /// Input and output, in a month.
    pub tokens: Option<u64>,
    /// In a month.
    pub dollars: Option<f64>,
    /// At once.
    pub turns: Option<u32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UsageLimit {
    /// A user's id, a group's id, or `everyone`.
    pub subject: String,
    /// For each person. A user's outranks their groups', of which the lowest outranks everyone's.
    #[serde(default)]
    pub each: Caps,
    /// For all of them added up. Nothing outranks it.
    #[serde(default)]
    pub together: Caps,
    /// The models that its caps in dollars do not hold for, since they have no prices. Only given out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpriced_models: Vec<String>,
}

/// Caps that hold for a person, and how much of them has gone this month.
#[derive(Serialize, ToSchema)]
pub struct Allowance {
    /// Others draw on it too.
    pub shared: bool,
    /// The name of the group that shares it; `null` for the whole site.
    pub group: Option<String>,
    pub caps: Caps,
    pub tokens_used: u64,
    pub dollars_used: f64,
    /// Your models that the cap in dollars does not hold for, since they have no prices.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub unpriced_models: Vec<String>,
    /// Who draws on it; `None` for everyone.
    #[serde(skip)]
    user_ids: Option<Vec<String>>,
}

pub fn list(db: &Connection) -> Result<Vec<UsageLimit>> {
    let mut limits =
        db.all("SELECT * FROM usage_limits ORDER BY subject != ?, rowid", [EVERYONE], from_row)?;
    let unpriced = models::unpriced(db, None)?;
    for limit in
        limits.iter_mut().filter(|limit| limit.each.dollars.or(limit.together.dollars).is_some())
    {
        limit.unpriced_models.clone_from(&unpriced);
    }
    Ok(limits)
}

/// A limit without any cap is removed.
pub fn set(db: &Connection, limit: &UsageLimit) -> Result<()> {
    let UsageLimit { subject, each, together, .. } = limit;
    let amounts = [each, together].map(|caps| [caps.tokens.map(|it| it as f64), caps.dollars]);
    check_amounts(amounts.into_iter().flatten())?;
    if [*each, *together] == [Caps::default(); 2] {
        return db.run("DELETE FROM usage_limits WHERE subject = ?", [subject]).map(drop);
    }
    if subject != EVERYONE && groups::load(db, subject).is_err() && User::load(db, subject).is_err()
    {
        return Err(Error::no_such("user or group"));
    }
    db.run(
        "INSERT INTO usage_limits (subject, per_person, together) VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET per_person = ?2, together = ?3",
        params![subject, Json(each), Json(together)],
    )
    .map(drop)
}

pub(super) fn check_amounts(amounts: impl Iterator<Item = Option<f64>>) -> Result<()> {
    if !amounts.flatten().all(|amount| (0.0..=MAX_AMOUNT).contains(&amount)) {
        return Err(Error::Invalid(format!("A budget is a number from 0 to {MAX_AMOUNT}.")));
    }
    Ok(())
}

pub fn allowances(db: &Connection, user: &User) -> Result<Vec<Allowance>> {
    let mut allowances = binding(db, user)?;
    for allowance in allowances.iter_mut().filter(|allowance| allowance.caps.dollars.is_some()) {
        allowance.unpriced_models = models::unpriced(db, Some(user))?;
    }
    Ok(allowances)
}

/// Every one of them must have room for a call to be made.
fn binding(db: &Connection, user: &User) -> Result<Vec<Allowance>> {
    let sql = "SELECT * FROM usage_limits
               WHERE subject IN (?, ?) OR subject IN (SELECT value FROM json_each(?))";
    let limits = db.all(sql, params![EVERYONE, user.id, Json(&user.groups)], from_row)?;
    let mut allowances = Vec::new();
    let mut add = |caps: Caps, shared, group, user_ids: Option<Vec<String>>| -> Result<()> {
        let (tokens_used, dollars_used) = ledger::spent(db, user_ids.as_deref())?;
        allowances.push(Allowance {
            shared,
            group,
            caps,
            tokens_used,
            dollars_used,
            unpriced_models: Vec::new(),
            user_ids,
        });
        Ok(())
    };
    let (own, alone) = (personal_caps(&limits, &user.id), || Some(vec![user.id.clone()]));
    if own != Caps::default() {
        add(own, false, None, alone())?;
    }
    for limit in limits.iter().filter(|limit| limit.together != Caps::default()) {
        if limit.subject == EVERYONE {
            add(limit.together, true, None, None)?;
        } else if limit.subject == user.id {
            add(limit.together, false, None, alone())?;
        } else {
            let group = groups::load(db, &limit.subject)?;
            add(limit.together, true, Some(group.name), Some(group.members))?;
        }
    }
    Ok(allowances)
}

/// `earlier` gives the owners of the replies that began before this one and still run, or `None`
/// for a call that is no reply. So two that race cannot both get the last place.
pub fn check(
    db: &Connection,
    user: &User,
    earlier: impl Fn() -> Result<Option<Vec<String>>>,
) -> Result<()> {
    for allowance in binding(db, user)? {
        let Allowance { caps, user_ids, .. } = &allowance;
        let used_up = |budget: String| {
            Err(Error::TooMany(format!(
                "{} budget of {budget} for this month is used up. It starts again on {}, or an \
                 admin can raise it.",
                allowance.whose(),
                Month::current().next_begins()
            )))
        };
        if let Some(tokens) = caps.tokens.filter(|tokens| allowance.tokens_used >= *tokens) {
            return used_up(format!("{tokens} tokens"));
        }
        if let Some(dollars) = caps.dollars.filter(|dollars| allowance.dollars_used >= *dollars) {
            return used_up(if format!("{dollars:.2}").parse() == Ok(dollars) {
                format!("${dollars:.2}")
            } else {
                format!("${dollars}")
            });
        }
        let Some(turns) = caps.turns else { continue };
        let counts = |owner: &&String| user_ids.as_ref().is_none_or(|ids| ids.contains(owner));
        if earlier()?.is_some_and(|owners| owners.iter().filter(counts).count() >= turns as usize) {
            return Err(Error::TooMany(format!(
                "{} limit on replies at once is {turns}, counting those that wait for approval. \
                 Try again when one has ended.",
                allowance.whose()
            )));
        }
    }
    Ok(())
}

/// Whether a refusal is for a budget or a model's cap, and not for the replies at once.
/// The sentences are fixed by their codes, in `http/codes`.
pub fn is_used_up(refusal: &Error) -> bool {
    refusal.to_string().contains(" is used up. ")
}

impl Allowance {
    fn whose(&self) -> String {
        match (&self.group, self.shared) {
            (Some(group), _) => format!("The {group} group's"),
            (None, true) => "The site's".into(),
            (None, false) => "Your".into(),
        }
    }
}

/// Each cap comes from the closest level that sets it, and is the lowest there.
fn personal_caps(limits: &[UsageLimit], user_id: &str) -> Caps {
    fn closest<T: PartialOrd>(caps: impl Iterator<Item = (u8, Option<T>)>) -> Option<T> {
        let set = caps.filter(|(_, cap)| cap.is_some());
        set.reduce(|best, next| if next < best { next } else { best })?.1
    }
    let levels = limits.iter().map(|limit| match limit.subject.as_str() {
        subject if subject == user_id => (0, limit.each),
        EVERYONE => (2, limit.each),
        _ => (1, limit.each),
    });
    Caps {
        tokens: closest(levels.clone().map(|(level, caps)| (level, caps.tokens))),
        dollars: closest(levels.clone().map(|(level, caps)| (level, caps.dollars))),
        turns: closest(levels.map(|(level, caps)| (level, caps.turns))),
    }
}

fn from_row(row: &Row) -> rusqlite::Result<UsageLimit> {
    let (subject, Json(each), Json(together)) = row.try_into()?;
    Ok(UsageLimit { subject, each, together, unpriced_models: Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cap_comes_from_the_closest_level_and_the_lowest_group() {
        let limit = |subject: &str, tokens, dollars, turns| UsageLimit {
            subject: subject.into(),
            each: Caps { tokens, dollars, turns },
            together: Caps::default(),
            unpriced_models: Vec::new(),
        };
        let limits = [
            limit(EVERYONE, Some(1), Some(1.0), Some(1)),
            limit("staff", Some(2), Some(50.0), None),
            limit("interns", None, Some(5.0), None),
            limit("me", Some(900), None, None),
        ];
        let Caps { tokens, dollars, turns } = personal_caps(&limits, "me");
        assert_eq!((tokens, dollars, turns), (Some(900), Some(5.0), Some(1)));
    }
}
