//! What several steps changed, from the panel's own rows, for when execd cannot say.
//!
//! A row lists 200 files and no contents, so a file that was changed back still counts as changed.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};

use super::history::{MAX_LISTED_FILES, Span};
use crate::base::error::Result;
use crate::features::chats::{ChangeKind, Changes, FileChange, OwnedChat};
use crate::store::db::{Json, Queries};

/// With `since_others`, a path starts afresh whenever a step between the spans changes it.
pub(super) fn changes(
    db: &Connection,
    chat: &OwnedChat,
    spans: &[Span],
    since_others: bool,
) -> Result<Changes> {
    let ends = spans.first().zip(spans.last()).map(|(first, last)| (first.start, last.end));
    let (before, after) = ends.unwrap_or_default();
    let sql =
        "SELECT changes FROM steps WHERE chat_id = ? AND to_checkpoint > ? AND to_checkpoint <= ?
               ORDER BY to_checkpoint";
    let steps =
        db.all(sql, params![chat.id(), before, after], |row| row.get::<_, Json<Changes>>(0))?;
    let (mut files, mut unlisted) = (BTreeMap::<String, FileChange>::new(), 0);
    for Json(step) in steps {
        if spans.iter().any(|span| span.start < step.after && step.after <= span.end) {
            unlisted = unlisted.max(step.total.saturating_sub(step.files.len() as u32));
            for file in step.files {
                let kind = followed_by(files.remove(&file.path).map(|it| it.kind), file.kind);
                files.extend(kind.map(|kind| (file.path.clone(), FileChange { kind, ..file })));
            }
        } else if since_others {
            step.files.iter().for_each(|file| drop(files.remove(&file.path)));
        }
    }
    let total = files.len() as u32 + unlisted;
    Ok(Changes {
        before,
        after,
        total,
        files: files.into_values().take(MAX_LISTED_FILES).collect(),
    })
}

fn followed_by(earlier: Option<ChangeKind>, later: ChangeKind) -> Option<ChangeKind> {
    match (earlier, later) {
        (Some(ChangeKind::Added), ChangeKind::Deleted) => None,
        (Some(ChangeKind::Added), _) => Some(ChangeKind::Added),
        (Some(_), ChangeKind::Added) => Some(ChangeKind::Modified),
        _ => Some(later),
    }
}

/// False only if no later step can have touched the file.
pub(super) fn may_have_changed(
    db: &Connection,
    chat: &OwnedChat,
    path: &str,
    since: u64,
) -> Result<bool> {
    db.exists(
        "SELECT 1 FROM steps WHERE chat_id = ? AND to_checkpoint > ?
         AND (changes ->> 'total' > json_array_length(changes, '$.files')
              OR EXISTS (SELECT 1 FROM json_each(changes, '$.files') WHERE value ->> 'path' = ?))",
        params![chat.id(), since, path],
    )
}
