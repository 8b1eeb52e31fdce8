//! Short notes that a person, or their models, keep for later chats.

use rusqlite::{Connection, Row, params};
use serde::Serialize;
use utoipa::ToSchema;

use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::fields::checked_line;
use crate::base::folding::folded;
use crate::base::random;
use crate::base::text::{one_line, quoted};
use crate::features::chats::{NoteOrigin, OwnedChat};
use crate::features::providers::estimate::tokens;
use crate::store::db::Queries;

const MAX_NOTES: usize = 100;
const MAX_CHARS: usize = 300;

#[derive(Clone, Serialize, ToSchema)]
pub struct Note {
    pub id: String,
    pub text: String,
    /// A model wrote it, and the person has not edited it since.
    pub by_model: bool,
    pub created_at: i64,
}

/// Newest first.
pub fn list(db: &Connection, user_id: &str) -> Result<Vec<Note>> {
    let sql =
        "SELECT id, text, by_model, created_at FROM notes WHERE user_id = ? ORDER BY rowid DESC";
    db.all(sql, [user_id], from_row)
}

pub fn has_notes(db: &Connection, user_id: &str) -> Result<bool> {
    db.exists("SELECT 1 FROM notes WHERE user_id = ?", [user_id])
}

/// The note that reads the same, whatever its case, spacing or full stop.
pub fn find(db: &Connection, user_id: &str, text: &str) -> Result<Option<Note>> {
    let key = |text: &str| {
        folded(&one_line(text, 2 * MAX_CHARS)).trim_matches(['.', '。', '"']).to_owned()
    };
    let wanted = key(text);
    Ok(list(db, user_id)?.into_iter().find(|note| key(&note.text) == wanted))
}

/// As it would be stored: on one line.
pub fn checked(text: &str) -> Result<String> {
    checked_line("note", &one_line(text, MAX_CHARS + 1), MAX_CHARS)
}

/// Also returns whether it is new: the same note is never kept twice.
pub fn add(db: &Connection, user_id: &str, text: &str, by_model: bool) -> Result<(Note, bool)> {
    let text = checked(text)?;
    if let Some(note) = find(db, user_id, &text)? {
        return Ok((note, false));
    }
    if db.value("SELECT count(*) FROM notes WHERE user_id = ?", [user_id])? >= Some(MAX_NOTES) {
        return Err(Error::Conflict(format!(
            "The memory is full, with {MAX_NOTES} notes. Delete one that is no longer needed."
        )));
    }
    let note = Note { id: random::id(), text, by_model, created_at: now_ms() };
    db.run(
        "INSERT INTO notes (id, user_id, text, by_model, created_at) VALUES (?, ?, ?, ?, ?)",
        params![note.id, user_id, note.text, by_model, note.created_at],
    )?;
    Ok((note, true))
}

/// Adds a deleted note as it was, so that the chats which had it have it again.
pub fn restore(db: &Connection, user_id: &str, text: &str, was: NoteOrigin) -> Result<Note> {
    let (note, is_new) = add(db, user_id, text, was.by_model)?;
    if !is_new {
        return Ok(note);
    }
    let created_at = was.created_at.clamp(0, note.created_at);
    db.run("UPDATE notes SET created_at = ? WHERE id = ?", params![created_at, note.id])?;
    Ok(Note { created_at, ..note })
}

pub fn edit(db: &Connection, user_id: &str, id: &str, text: Option<&str>) -> Result<Note> {
    let same = text.map(|text| find(db, user_id, text)).transpose()?.flatten();
    if same.is_some_and(|note| note.id != id) {
        return Err(Error::Conflict("Another note says that already. Delete this one.".into()));
    }
    let edited = db.first(
        "UPDATE notes SET text = ifnull(?1, text), by_model = by_model AND ?1 IS NULL
         WHERE user_id = ?2 AND id = ?3 RETURNING id, text, by_model, created_at",
        params![text.map(checked).transpose()?, user_id, id],
        from_row,
    )?;
    edited.ok_or_else(|| Error::no_such("note"))
}

pub fn delete(db: &Connection, user_id: &str, id: &str) -> Result<()> {
    match db.run("DELETE FROM notes WHERE user_id = ? AND id = ?", [user_id, id])? {
        0 => Err(Error::no_such("note")),
        _ => Ok(()),
    }
}

/// For the system prompt: the notes from before the chat began, so that its prompt stays the same,
/// but as they are now, so that a deleted one is gone everywhere. The newest are kept if not all fit.
pub fn prompt_section(db: &Connection, chat: &OwnedChat, mut room: u32) -> Result<String> {
    let notes: Vec<String> = db.all(
        "SELECT text FROM notes WHERE user_id = ?1 AND created_at <= (
             SELECT max(chats.created_at, min(messages.created_at))
             FROM chats JOIN messages ON chat_id = chats.id WHERE chats.id = ?2 AND parent_id IS NULL)
         ORDER BY rowid DESC",
        [chat.user_id(), chat.id()],
        |row| row.get(0),
    )?;
    let lines = notes.iter().map(|note| format!("\n- {}", quoted(note)));
    let fits = |line: &String| room.checked_sub(tokens(line)).map(|left| room = left).is_some();
    let mut lines: Vec<_> = lines.take_while(fits).collect();
    if lines.is_empty() {
        return Ok(String::new());
    }
    if lines.len() < notes.len() {
        lines.push(format!("\n[{} older notes do not fit]", notes.len() - lines.len()));
    }
    lines.reverse();
    Ok(format!("Your notes on the user, from earlier chats:{}", lines.concat()))
}

fn from_row(row: &Row) -> rusqlite::Result<Note> {
    let (id, text, by_model, created_at) = row.try_into()?;
    Ok(Note { id, text, by_model, created_at })
}
