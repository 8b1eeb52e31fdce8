//! Which steps have been taken back, so that a reply offers Undo or Redo as is true.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::features::chats::OwnedChat;
use crate::store::db::{Json, Queries};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Undo {
    /// Returns the whole workspace to this checkpoint.
    Restore(u64),
    /// Takes back the step that began at this checkpoint.
    Step(u64),
    Reply(i64),
    /// Makes again the changes of a reply that were taken back.
    Redo(i64),
}

/// The steps whose `undone` an undo changed, with the value that it gave each.
pub(super) type Marks = BTreeMap<i64, bool>;

/// Call before the undo's own step is stored.
pub(super) fn mark(db: &Connection, chat: &OwnedChat, undo: Undo) -> Result<Marks> {
    let wanted = match undo {
        Undo::Restore(checkpoint) => without(db, chat, "to_checkpoint > ?", checkpoint)?,
        Undo::Step(checkpoint) => without(db, chat, "from_checkpoint = ?", checkpoint)?,
        Undo::Reply(reply) | Undo::Redo(reply) => {
            let undone = matches!(undo, Undo::Reply(_));
            let sql = "SELECT id FROM steps WHERE reply_id = ?";
            db.all(sql, [reply], |row| Ok((row.get(0)?, undone)))?.into_iter().collect()
        }
    };
    let mut changed = Marks::new();
    for (id, undone) in wanted {
        let sql = "UPDATE steps SET undone = ?1 WHERE id = ?2 AND undone != ?1";
        if db.run(sql, params![undone, id])? > 0 {
            changed.insert(id, undone);
        }
    }
    Ok(changed)
}

/// The marks once these steps are taken back, and with them whatever they had marked.
fn without(db: &Connection, chat: &OwnedChat, which: &str, checkpoint: u64) -> Result<Marks> {
    let sql = format!("SELECT id, marks FROM steps WHERE chat_id = ? AND {which} ORDER BY id DESC");
    let steps: Vec<(i64, Option<Json<Marks>>)> =
        db.all(&sql, params![chat.id(), checkpoint], |row| row.try_into())?;
    let mut wanted = Marks::new();
    for (id, marks) in steps {
        let marks = marks.into_iter().flat_map(|Json(marks)| marks);
        wanted.extend(marks.map(|(marked, undone)| (marked, !undone)).chain([(id, true)]));
    }
    Ok(wanted)
}

/// The replies whose changes have all been taken back.
pub fn replies(db: &Connection, chat: &OwnedChat) -> Result<Vec<i64>> {
    db.all(
        "SELECT reply_id FROM (
             SELECT DISTINCT reply_id FROM steps WHERE chat_id = ? AND undone AND reply_id NOT NULL
         ) AS some
         WHERE NOT EXISTS (SELECT 1 FROM steps WHERE reply_id = some.reply_id AND NOT undone)",
        [chat.id()],
        |row| row.get(0),
    )
}
