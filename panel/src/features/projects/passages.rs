//! Documents' text, cut into numbered passages to search and to read.

use std::collections::VecDeque;

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::Membership;
use super::documents::ProjectDocument;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::features::chats::Citation;
use crate::store::db::{PIECE_TEXT_BYTES, Queries};
use crate::store::fulltext::separated;

pub const PASSAGE_CHARS: usize = 1500;
/// It is held in memory, in two forms, until it is stored.
const MAX_TEXT_BYTES: usize = 10 << 20;
const PAGE_HEADING: &str = "--- PDF page ";

#[derive(Serialize, ToSchema)]
pub struct Passage {
    #[serde(flatten)]
    pub citation: Citation,
    /// How many passages its document has.
    pub parts: usize,
    /// When its document was uploaded.
    pub created_at: i64,
    pub text: String,
}

/// A text, ready to store. Joined, its passages are the whole of it.
pub(super) struct Prepared {
    /// Each passage with its page and the form in which it is indexed.
    unstored: VecDeque<(String, Option<usize>, String)>,
    stored: usize,
}

impl Prepared {
    pub fn new(text: &str) -> Result<Self> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::TooLarge(format!(
                "It has over {} MiB of text, too much to search. Split it, or use a command on it.",
                MAX_TEXT_BYTES >> 20
            )));
        }
        let passages = pages(text).into_iter().flat_map(|(number, page)| {
            let passages = cut(page, |rest| text::head(rest, PASSAGE_CHARS));
            passages.map(move |passage| (passage.to_owned(), number, separated(passage)))
        });
        Ok(Self { unstored: passages.collect(), stored: 0 })
    }

    pub fn parts(&self) -> usize {
        self.stored + self.unstored.len()
    }

    pub fn is_stored(&self) -> bool {
        self.unstored.is_empty()
    }

    pub fn store_piece(
        &mut self,
        db: &Connection,
        project: &str,
        document: i64,
        name: &str,
    ) -> Result<()> {
        let (name, mut rows, mut bytes) = (separated(name), Vec::new(), 0);
        while bytes < PIECE_TEXT_BYTES
            && let Some((text, page, words)) = self.unstored.pop_front()
        {
            self.stored += 1;
            bytes += name.len() + words.len().max(PASSAGE_CHARS / 4);
            db.run(
                "INSERT INTO project_passages (document_id, part, page, text) VALUES (?, ?, ?, ?)",
                params![document, self.stored, page, text],
            )?;
            rows.push((db.last_insert_rowid(), words));
        }
        // Apart from the loop above, whose statements would each make the index flush.
        for (row, words) in rows {
            db.run(
                "INSERT INTO project_search (rowid, project, name, words) VALUES (?, ?, ?, ?)",
                params![row, project, name, words],
            )?;
        }
        Ok(())
    }
}

/// The pages of a PDF, which begin with the reader's headings. Any other text is one, with no number.
fn pages(text: &str) -> Vec<(Option<usize>, &str)> {
    if !text.starts_with(&format!("{PAGE_HEADING}1 ")) {
        return vec![(None, text)];
    }
    let (mut pages, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let next = format!("\n{PAGE_HEADING}{} ", pages.len() + 2);
        let page;
        (page, rest) = rest.split_at(rest.find(&next).map_or(rest.len(), |at| at + 1));
        pages.push((Some(pages.len() + 1), page));
    }
    pages
}

fn without_heading(passage: &str) -> &str {
    let below = passage.strip_prefix(PAGE_HEADING).and_then(|rest| rest.split_once('\n'));
    below.map_or(passage, |(_, text)| text)
}

/// What is embedded of a passage, in parts that are about equally long. Never none.
pub(super) fn pieces(passage: &str, max_bytes: usize) -> Vec<&str> {
    let text = without_heading(passage).trim();
    if text.len() <= max_bytes {
        return vec![text];
    }
    let even = text.len().div_ceil(text.len().div_ceil(max_bytes));
    let head = |rest| {
        if str::len(rest) <= max_bytes { rest } else { &rest[..rest.floor_char_boundary(even)] }
    };
    cut(text, head).collect()
}

/// Ends each part at the last line, sentence or word that ends in the second half of `head`.
fn cut<'a>(mut rest: &'a str, head: impl Fn(&'a str) -> &'a str) -> impl Iterator<Item = &'a str> {
    std::iter::from_fn(move || {
        let most = head(rest);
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

/// In that order, less those that are gone or in another project.
pub(super) fn load(db: &Connection, member: &Membership, ids: &[i64]) -> Result<Vec<Passage>> {
    let load = |id| {
        db.first(
            "SELECT project_id, name, part, page, parts, created_at, text
             FROM project_passages JOIN project_documents ON project_documents.id = document_id
             WHERE project_passages.id = ? AND project_id = ?",
            params![id, member.project_id()],
            |row| {
                let (project, document, part, page, parts, created_at, text): (
                    _,
                    _,
                    _,
                    _,
                    _,
                    _,
                    String,
                ) = row.try_into()?;
                let citation = Citation { project, document, part, page };
                Ok(Passage { citation, parts, created_at, text: without_heading(&text).to_owned() })
            },
        )
    };
    ids.iter().filter_map(|id| load(id).transpose()).collect()
}

/// The passage of that number, or else the first of that page, or else the first of all.
pub fn find(
    db: &Connection,
    member: &Membership,
    of: &ProjectDocument,
    part: Option<usize>,
    page: Option<usize>,
) -> Result<Option<Passage>> {
    let [part, page] = [part, page].map(|it| it.map(|number| number.min(of.parts + 1)));
    let id = db.value(
        "SELECT id FROM project_passages WHERE document_id = ?1
         AND iif(?2 IS NULL, ?3 IS NULL OR page = ?3, part = ?2) ORDER BY part LIMIT 1",
        params![of.id, part, page],
    )?;
    Ok(load(db, member, id.as_slice())?.pop())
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
            let passages: Vec<_> = cut(&text, |rest| text::head(rest, PASSAGE_CHARS)).collect();
            prop_assert_eq!(&passages.concat(), &text);
            for passage in passages {
                prop_assert!(passage.chars().count() <= PASSAGE_CHARS);
                prop_assert!(passage.ends_with([' ', '\n', '。']));
                let pieces = pieces(passage, 400);
                prop_assert!(pieces.iter().all(|piece| piece.len() <= 400));
                prop_assert_eq!(pieces.concat(), passage.trim());
            }
        }
    }
}
