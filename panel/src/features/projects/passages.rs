//! Documents' text, cut into numbered passages to search and to read.

use rusqlite::{Connection, params};

use super::Membership;
use super::documents::ProjectDocument;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::store::db::Queries;
use crate::store::fulltext::{Query, separated};

pub const PASSAGE_CHARS: usize = 1500;
/// Indexing holds up every other write.
const MAX_TEXT_BYTES: usize = 10 << 20;

pub struct Passage {
    pub document: String,
    /// From 1.
    pub part: usize,
    pub text: String,
}

/// Each passage with the form in which it is indexed. Joined, the passages are the whole text.
pub(super) struct Prepared(Vec<(String, String)>);

impl Prepared {
    pub fn new(text: &str) -> Result<Self> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::TooLarge(format!(
                "It has over {} MiB of text, too much to search. Split it, or use a command on it.",
                MAX_TEXT_BYTES >> 20
            )));
        }
        Ok(Self(cut(text).map(|passage| (passage.to_owned(), separated(passage))).collect()))
    }

    pub fn parts(&self) -> usize {
        self.0.len()
    }

    pub fn store(self, db: &Connection, member: &Membership, of: &ProjectDocument) -> Result<()> {
        let name = separated(&of.name);
        let mut rows = Vec::new();
        for (part, (text, words)) in (1..).zip(self.0) {
            db.run(
                "INSERT INTO project_passages (document_id, part, text) VALUES (?, ?, ?)",
                params![of.id, part, text],
            )?;
            rows.push((db.last_insert_rowid(), words));
        }
        // Apart from the loop above, whose statements would each make the index flush.
        for (row, words) in rows {
            db.run(
                "INSERT INTO project_search (rowid, project, name, words) VALUES (?, ?, ?, ?)",
                params![row, member.project_id(), name, words],
            )?;
        }
        Ok(())
    }
}

/// Ends each passage at the last line, sentence or word that ends in its second half.
fn cut(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = text::head(rest, PASSAGE_CHARS);
        let end_after = |marks: &[char]| {
            let (at, mark) = most.rmatch_indices(marks).next()?;
            (most.len() < rest.len() && at > most.len() / 2).then_some(at + mark.len())
        };
        let end =
            [&['\n'][..], &['。', '！', '？'], &[' ', '，', '\t']].into_iter().find_map(end_after);
        let (passage, later) = rest.split_at(end.unwrap_or(most.len()));
        rest = later;
        (!passage.is_empty()).then_some(passage)
    })
}

/// The best passages with every word; if there are none, the best with some of them.
pub fn search(
    db: &Connection,
    member: &Membership,
    query: &Query,
    count: usize,
) -> Result<Vec<Passage>> {
    let best = |words: String| {
        db.all(
            "SELECT name, part, text FROM (
                 SELECT rowid AS passage, bm25(project_search, 0, 2, 1) AS score FROM project_search
                 WHERE project_search MATCH ?1 ORDER BY score LIMIT ?2)
             JOIN project_passages ON project_passages.id = passage
             JOIN project_documents ON project_documents.id = document_id
             WHERE project_id = ?3 ORDER BY score",
            params![
                format!("project: \"{}\" AND {{name words}}: ({words})", member.project_id()),
                count,
                member.project_id()
            ],
            |row| Ok(Passage { document: row.get(0)?, part: row.get(1)?, text: row.get(2)? }),
        )
    };
    let exact = best(query.expression())?;
    if exact.is_empty() { best(query.loose_expression()) } else { Ok(exact) }
}

/// Passages from part `first` on.
pub fn read(
    db: &Connection,
    of: &ProjectDocument,
    first: usize,
    max_chars: usize,
) -> Result<Vec<String>> {
    let mut passages = db.prepare_cached(
        "SELECT text FROM project_passages WHERE document_id = ? AND part >= ? ORDER BY part",
    )?;
    let rows = passages.query_map(params![of.id, first.min(of.parts + 1)], |row| row.get(0))?;
    fitting(rows.map(|row| Ok(row?)), max_chars)
}

/// As many as fit in `max_chars`, and at least one.
pub fn fitting(
    parts: impl Iterator<Item = Result<String>>,
    max_chars: usize,
) -> Result<Vec<String>> {
    let (mut taken, mut chars) = (Vec::new(), 0);
    for part in parts {
        let part = part?;
        chars += part.chars().count();
        if chars > max_chars && !taken.is_empty() {
            break;
        }
        taken.push(part);
    }
    Ok(taken)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..Default::default() })]

        #[test]
        fn passages_lose_nothing_and_split_no_word(text in "([a-z中🦀]{1,20}[ \n。]){0,600}") {
            let passages: Vec<_> = cut(&text).collect();
            prop_assert_eq!(&passages.concat(), &text);
            for passage in passages {
                prop_assert!(passage.chars().count() <= PASSAGE_CHARS);
                prop_assert!(passage.ends_with([' ', '\n', '。']));
            }
        }
    }
}
