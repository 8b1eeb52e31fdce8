//! Who logged in, who failed to, what admins changed, and who approved what.
//!
//! An entry names things by id and by name. It never holds a secret or anything said in a chat.

use std::net::IpAddr;

use rusqlite::{Connection, params};
use serde_json::{Map, Value};

use crate::base::clock::{DAY_MS, now_ms};
use crate::base::error::Result;
use crate::base::text::head;
use crate::store::db::Queries;
use crate::store::db::{Allowance, Progress};

const KEEP_MS: i64 = 400 * DAY_MS;
const MAX_TEXT_CHARS: usize = 300;
const MAX_OUTLINE_VALUES: usize = 200;
const HIDDEN: &str = "…";
/// Fields whose text is a name, an id or a choice. Any other text could be a credential.
const PLAIN_FIELDS: &[&str] = &[
    "name",
    "username",
    "kind",
    "only",
    "groups",
    "members",
    "sign_up",
    "default_model",
    "subject",
    "model",
];
/// Fields whose keys an admin chooses, so that no key beneath them proves anything.
const FREE_FORM_FIELDS: &[&str] = &["env", "headers"];

/// The default is the operator, at the command line.
#[derive(Clone, Copy, Default)]
pub struct Actor<'a> {
    pub user_id: Option<&'a str>,
    pub address: Option<IpAddr>,
}

impl<'a> Actor<'a> {
    pub fn user(id: &'a str) -> Self {
        Self { user_id: Some(id), address: None }
    }
}

/// Call it in the transaction that does the deed. Returns the entry's id.
pub fn record(
    db: &Connection,
    actor: Actor,
    action: &'static str,
    target: &str,
    detail: Value,
) -> Result<i64> {
    let address = actor.address.map(|address| address.to_string());
    db.run(
        "INSERT INTO audit (at, user_id, username, address, action, target, detail)
         VALUES (?1, ?2, (SELECT username FROM users WHERE id = ?2), ?3, ?4, ?5, ?6)",
        params![now_ms(), actor.user_id, address, action, head(target, MAX_TEXT_CHARS), detail],
    )?;
    Ok(db.last_insert_rowid())
}

/// Adds the outcome to an entry that was made before its deed began.
pub fn conclude(db: &Connection, entry: i64, detail: Value) -> Result<()> {
    db.run("UPDATE audit SET detail = ? WHERE id = ?", params![detail, entry]).map(drop)
}

pub fn prune(db: &Connection) -> Result<Progress> {
    db.run("DELETE FROM deleted_names WHERE at < ?", [now_ms() - KEEP_MS])?;
    let since = [now_ms() - KEEP_MS];
    Allowance::default().delete(db, ("audit", "detail"), "at < ?", since).map(Progress::done_if)
}

/// A request's fields, switches and numbers, with all text hidden that is not known to be plain.
pub fn outline(request: &Value) -> Value {
    outline_of(request, false, &mut { MAX_OUTLINE_VALUES })
}

fn outline_of(value: &Value, plain: bool, budget: &mut usize) -> Value {
    *budget = budget.saturating_sub(1);
    match value {
        Value::String(text) if plain => head(text, MAX_TEXT_CHARS).into(),
        Value::String(_) => HIDDEN.into(),
        Value::Array(items) => items
            .iter()
            .map_while(|item| (*budget > 0).then(|| outline_of(item, plain, budget)))
            .collect(),
        Value::Object(fields) => {
            let outlined = fields.iter().map_while(|(key, value)| {
                let value = match key.as_str() {
                    _ if *budget == 0 => return None,
                    key if FREE_FORM_FIELDS.contains(&key) => HIDDEN.into(),
                    key => outline_of(value, PLAIN_FIELDS.contains(&key), budget),
                };
                Some((head(key, MAX_TEXT_CHARS).to_owned(), value))
            });
            outlined.collect::<Map<_, _>>().into()
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_outline_keeps_switches_and_names_and_no_other_text() {
        let request = json!({
            "name": "docs", "args": ["--key", "canary"], "env": { "name": "canary" },
            "commands": { "enabled": true, "only": ["u1"], "seconds": 5, "new_field": "canary" },
        });
        let expected = json!({
            "name": "docs", "args": ["…", "…"], "env": "…",
            "commands": { "enabled": true, "only": ["u1"], "seconds": 5, "new_field": "…" },
        });
        assert_eq!(outline(&request), expected);
    }

    #[test]
    fn an_outline_is_bounded() {
        let request = json!({ "only": vec!["x".repeat(1000); 1000] });
        assert!(outline(&request).to_string().len() < MAX_OUTLINE_VALUES * (MAX_TEXT_CHARS + 4));
    }
}
