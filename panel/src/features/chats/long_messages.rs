//! The search among messages that are too long to index in one write.
//!
//! They have an index of their own, which gets them in the background, a stretch at a time.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};

use super::{OwnedChat, text_of, tree};
use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::store::db::{Db, PIECE_TEXT_BYTES, Queries};
use crate::store::fulltext::{Query, separated};

/// More than the longest query has, so that a phrase is whole in some stretch.
const OVERLAP_BYTES: usize = 1024;

pub(super) fn index_later(db: &Connection, message: i64) -> Result<()> {
    db.run("REPLACE INTO unindexed_messages (message_id) VALUES (?)", [message]).map(drop)
}

/// Call it every few seconds.
pub async fn index_waiting(db: &Db) -> Result<()> {
    while let Some((entry, message, owner, text)) = db.read(next_waiting).await? {
        // From an earlier text of the message, or from a try that was cut off.
        let sql = "DELETE FROM message_stretches WHERE message_id = ?";
        db.write_piece(move |db| db.run(sql, [message])).await?;
        for stretch in stretches(&text, PIECE_TEXT_BYTES) {
            let (stretch, owner) = (stretch.to_owned(), owner.clone());
            let words = cpu::run(move || separated(&stretch)).await?;
            db.write_piece(move |db| add_stretch(db, entry, &owner, &words)).await?;
        }
        let sql = "DELETE FROM unindexed_messages WHERE id = ?";
        db.write_piece(move |db| db.run(sql, [entry])).await?;
    }
    Ok(())
}

fn next_waiting(db: &Connection) -> Result<Option<(i64, i64, String, String)>> {
    let sql = "SELECT unindexed_messages.id, message_id, user_id, chat_id FROM unindexed_messages
               CROSS JOIN messages ON messages.id = message_id CROSS JOIN chats ON chats.id = chat_id
               WHERE deleted IS NULL ORDER BY 1";
    let next: Option<(i64, i64, String, String)> = db.first(sql, [], |row| row.try_into())?;
    let Some((entry, message, owner, chat)) = next else { return Ok(None) };
    let parts = tree::load(db, &OwnedChat::check(db, &owner, &chat)?, message)?.parts;
    Ok(Some((entry, message, owner, text_of(&parts))))
}

/// Does nothing if the message has been changed or deleted since it got that entry.
fn add_stretch(db: &Connection, entry: i64, owner: &str, words: &str) -> Result<()> {
    let sql = "INSERT INTO message_stretches (message_id)
               SELECT message_id FROM unindexed_messages WHERE id = ?";
    if db.run(sql, [entry])? > 0 {
        let row = params![db.last_insert_rowid(), owner, words];
        db.run("INSERT INTO long_search (rowid, owner, words) VALUES (?, ?, ?)", row)?;
    }
    Ok(())
}

/// Each begins a little before the end of the one before, and no word is cut that need not be.
fn stretches(text: &str, max_bytes: usize) -> Vec<&str> {
    let between_words = |at: usize| {
        let (from, to) = (text.floor_char_boundary(at - 100), text.floor_char_boundary(at));
        text[from..to].rfind(|c: char| !c.is_alphanumeric()).map_or(to, |gap| from + gap)
    };
    let (mut stretches, mut start) = (Vec::new(), 0);
    while text.len() - start > max_bytes {
        let end = between_words(start + max_bytes);
        stretches.push(&text[start..end]);
        start = between_words(end - OVERLAP_BYTES);
    }
    stretches.push(&text[start..]);
    stretches
}

/// The ids of those that have every word, in whichever stretches, with their chats' numbers.
pub(super) fn matching(
    db: &Connection,
    user_id: &str,
    query: &Query,
) -> Result<BTreeMap<i64, i64>> {
    let having = |term: &str| {
        let sql = "SELECT message_id, number FROM long_search
                   CROSS JOIN message_stretches ON message_stretches.id = long_search.rowid
                   CROSS JOIN messages ON messages.id = message_id
                   CROSS JOIN chats ON chats.id = chat_id WHERE long_search MATCH ?";
        let expression = format!("owner: \"{user_id}\" AND words: ({term})");
        Ok::<_, Error>(BTreeMap::from_iter(db.all(sql, [expression], |row| row.try_into())?))
    };
    let mut terms = query.terms().into_iter();
    let mut found = terms.next().map_or(Ok(BTreeMap::new()), |term| having(&term))?;
    while let Some(term) = terms.next().filter(|_| !found.is_empty()) {
        let also = having(&term)?;
        found.retain(|message, _| also.contains_key(message));
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_is_whole_in_some_stretch_and_no_word_is_cut() {
        let words: Vec<_> = (0..3000).map(|number| format!("wö{number}rd")).collect();
        let text = words.join(" ");
        let stretches = stretches(&text, 3000);
        assert!(stretches.iter().all(|stretch| stretch.len() <= 3000));
        let mut indexed = stretches.iter().flat_map(|stretch| stretch.split_whitespace());
        assert!(indexed.all(|word| word.starts_with("wö") && word.ends_with("rd")));
        for phrase in words.windows(20).map(|phrase| phrase.join(" ")) {
            assert!(stretches.iter().any(|stretch| stretch.contains(&phrase)), "{phrase}");
        }
    }
}
