//! The passages that have a question's words.

use rusqlite::{Connection, params};

use super::Ranking;
use crate::base::error::Result;
use crate::features::projects::Membership;
use crate::store::db::Queries;
use crate::store::fulltext::Query;

/// Ranking costs a few microseconds for each match, and the commonest words say the least.
const MAX_LOOSE_MATCHES: usize = 3000;
/// Having some of the words is a weak sign, beside having them all or being close in meaning.
const LOOSE_WEIGHT: f32 = 0.4;

/// The best with every word; if there are none, the best with some of them.
pub fn best(db: &Connection, member: &Membership, query: &Query, count: usize) -> Result<Ranking> {
    let within =
        |words: &str| format!("project: \"{}\" AND {{name words}}: ({words})", member.project_id());
    let ranked = |words: &str| {
        db.all(
            "SELECT rowid FROM project_search WHERE project_search MATCH ? AND +rowid NOT IN (
                 SELECT id FROM loose_documents CROSS JOIN project_passages USING (document_id)
                 WHERE project_id = ?)
             ORDER BY bm25(project_search, 0, 2, 1) LIMIT ?",
            params![within(words), member.project_id(), count],
            |row| row.get(0),
        )
    };
    let passages = ranked(&query.expression())?;
    if !passages.is_empty() {
        return Ok(Ranking { passages, weight: 1.0 });
    }

    let sql =
        "SELECT count(*) FROM (SELECT 1 FROM project_search WHERE project_search MATCH ? LIMIT ?)";
    let mut counted: Vec<(usize, String)> = Vec::new();
    for phrase in query.loose_phrases() {
        let matches = db.value(sql, params![within(&phrase), MAX_LOOSE_MATCHES])?;
        counted.extend(matches.filter(|matches| *matches > 0).zip(Some(phrase)));
    }
    counted.sort();
    let (mut rarest, mut total) = (Vec::new(), 0);
    for (matches, phrase) in counted {
        total += matches;
        if total <= MAX_LOOSE_MATCHES || rarest.is_empty() {
            rarest.push(phrase);
        }
    }
    let passages = if rarest.is_empty() { Vec::new() } else { ranked(&rarest.join(" OR "))? };
    Ok(Ranking { passages, weight: LOOSE_WEIGHT })
}
