//! Messages that a person keeps to send again. They reach a model only through the composer.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::base::fields::{check_length, checked_line};
use crate::base::random;
use crate::base::text::quoted;
use crate::store::db::Queries;

const MAX_SAVED: usize = 200;
const MAX_NAME_CHARS: usize = 60;
const MAX_TEXT_CHARS: usize = 10_000;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    pub name: String,
    /// The app asks for each `{{blank}}` in it.
    pub text: String,
}

#[derive(Serialize, ToSchema)]
pub struct SavedPrompt {
    pub id: String,
    pub name: String,
    pub text: String,
}

impl Prompt {
    /// As it would be stored. People type the name with the slash that calls it up.
    pub fn checked(&self) -> Result<Self> {
        let name = checked_line("name", self.name.trim().trim_start_matches('/'), MAX_NAME_CHARS)?;
        if self.text.trim().is_empty() {
            return Err(Error::invalid("A prompt needs some text. Write what it is to say."));
        }
        check_length("prompt", &self.text, MAX_TEXT_CHARS)?;
        Ok(Self { name, text: self.text.clone() })
    }
}

/// By name.
pub fn list(db: &Connection, user_id: &str) -> Result<Vec<SavedPrompt>> {
    db.all("SELECT id, name, text FROM prompts WHERE user_id = ? ORDER BY name", [user_id], |row| {
        let (id, name, text) = row.try_into()?;
        Ok(SavedPrompt { id, name, text })
    })
}

pub fn add(db: &Connection, user_id: &str, prompt: &Prompt) -> Result<SavedPrompt> {
    if db.value("SELECT count(*) FROM prompts WHERE user_id = ?", [user_id])? >= Some(MAX_SAVED) {
        return Err(Error::Conflict(format!(
            "You can save {MAX_SAVED} prompts. Delete one that you no longer need."
        )));
    }
    save(db, user_id, random::id(), prompt)
}

pub fn replace(db: &Connection, user_id: &str, id: String, prompt: &Prompt) -> Result<SavedPrompt> {
    check_owned(db, user_id, &id)?;
    save(db, user_id, id, prompt)
}

pub fn delete(db: &Connection, user_id: &str, id: &str) -> Result<()> {
    db.run("DELETE FROM prompts WHERE user_id = ? AND id = ?", [user_id, id]).map(drop)
}

/// Another user's prompt looks like no prompt.
pub fn check_owned(db: &Connection, user_id: &str, id: &str) -> Result<()> {
    let owned = db.exists("SELECT 1 FROM prompts WHERE user_id = ? AND id = ?", [user_id, id])?;
    if owned { Ok(()) } else { Err(Error::no_such("prompt")) }
}

fn save(db: &Connection, user_id: &str, id: String, prompt: &Prompt) -> Result<SavedPrompt> {
    let Prompt { name, text } = prompt.checked()?;
    let sql = "SELECT 1 FROM prompts WHERE user_id = ? AND name = ? AND id != ?";
    if db.exists(sql, [user_id, &name, &id])? {
        return Err(Error::Conflict(format!(
            "You already have a prompt named {}. Choose another name.",
            quoted(&name)
        )));
    }
    db.run(
        "REPLACE INTO prompts (id, user_id, name, text) VALUES (?, ?, ?, ?)",
        params![id, user_id, name, text],
    )?;
    Ok(SavedPrompt { id, name, text })
}
