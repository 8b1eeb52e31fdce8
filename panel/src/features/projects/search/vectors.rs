//! Passages' embeddings, and the search among them. Nothing stays in memory between searches.
//!
//! A search reads only the sign of each number, a 32nd of the vector, for the whole project. The
//! few hundred passages that look best by that are then compared at a byte for each number.

use rusqlite::{Connection, params};

use crate::base::error::Result;
use crate::features::projects::Membership;
use crate::store::db::Queries;

const SHORTLIST: usize = 400;

/// The embeddings of up to 256 consecutive passages of a document, ready to store.
#[derive(Default)]
pub struct Packed {
    /// For each vector: its passage's place among these, and then its signs.
    signs: Vec<u8>,
    /// For each passage, its vectors one after another.
    vectors: Vec<Vec<u8>>,
}

impl Packed {
    /// A passage has a vector for each of its pieces.
    pub fn new(vectors: impl Iterator<Item = (u8, Vec<f32>)>) -> Self {
        let mut packed = Self::default();
        for (place, vector) in vectors {
            packed.signs.push(place);
            packed.signs.extend(vector.chunks(8).map(|numbers| {
                numbers.iter().rev().fold(0, |bits, number| bits << 1 | u8::from(*number > 0.0))
            }));
            let largest = vector.iter().fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs()));
            let bytes =
                vector.iter().map(|it| ((it / largest * 127.0).round() as i8).cast_unsigned());
            packed.vectors.resize(usize::from(place) + 1, Vec::new());
            packed.vectors[usize::from(place)].extend(bytes);
        }
        packed
    }

    pub fn store(self, db: &Connection, document: i64, first_part: usize) -> Result<()> {
        let sql = "INSERT INTO project_signs (document_id, first_part, signs) VALUES (?, ?, ?)";
        db.run(sql, params![document, first_part, self.signs])?;
        for (part, vectors) in (first_part..).zip(self.vectors) {
            db.run(
                "INSERT INTO project_vectors (passage_id, document_id, vectors)
                 SELECT id, document_id, ? FROM project_passages WHERE document_id = ? AND part = ?",
                params![vectors, document, part],
            )?;
        }
        Ok(())
    }
}

/// The ids of the passages whose closest piece is closest to `wanted`, by cosine.
pub fn nearest(
    db: &Connection,
    member: &Membership,
    model: &str,
    wanted: &[f32],
    count: usize,
) -> Result<Vec<i64>> {
    let mut scored = Vec::new();
    for (document, part) in shortlist(db, member, model, wanted)? {
        let passage = db.first(
            "SELECT id, vectors FROM project_passages JOIN project_vectors ON passage_id = id
             WHERE project_passages.document_id = ? AND part = ?",
            params![document, part],
            |row| {
                let pieces = row.get_ref(1)?.as_blob()?.chunks(wanted.len());
                Ok((pieces.map(|it| closeness(it, wanted)).fold(f32::MIN, f32::max), row.get(0)?))
            },
        )?;
        scored.extend(passage);
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(scored.into_iter().take(count).map(|(_, id)| id).collect())
}

/// Documents' ids and part numbers.
fn shortlist(
    db: &Connection,
    member: &Membership,
    model: &str,
    wanted: &[f32],
) -> Result<Vec<(i64, usize)>> {
    let worths: Vec<_> = wanted.chunks(8).map(worth_of_each_byte).collect();
    let mut batches = db.prepare_cached(
        "SELECT id, first_part, signs FROM project_documents
         CROSS JOIN project_indexing ON project_indexing.document_id = id
         CROSS JOIN project_signs ON project_signs.document_id = id
         WHERE project_id = ? AND model = ? AND dimensions = ?",
    )?;
    let mut batches = batches.query(params![member.project_id(), model, wanted.len()])?;
    let (mut best, mut least) = (Vec::<(f32, i64, usize)>::new(), f32::MIN);
    while let Some(batch) = batches.next()? {
        let (document, first_part): (i64, usize) = (batch.get(0)?, batch.get(1)?);
        let signs = batch.get_ref(2)?.as_blob().map_err(rusqlite::Error::from)?;
        for vector in signs.chunks_exact(1 + worths.len()) {
            let bytes = vector[1..].iter().zip(&worths);
            let score: f32 = bytes.map(|(&byte, worth)| worth[usize::from(byte)]).sum();
            if score > least {
                best.push((score, document, first_part + usize::from(vector[0])));
            }
        }
        if best.len() > 2 * SHORTLIST {
            least = best.select_nth_unstable_by(SHORTLIST, |a, b| b.0.total_cmp(&a.0)).1.0;
            best.truncate(SHORTLIST);
        }
    }
    let mut passages: Vec<_> =
        best.into_iter().map(|(_, document, part)| (document, part)).collect();
    passages.sort_unstable();
    passages.dedup();
    Ok(passages)
}

/// For each pattern of eight signs, the sum of those of `numbers` that it has as positive.
fn worth_of_each_byte(numbers: &[f32]) -> [f32; 256] {
    std::array::from_fn(|byte| {
        numbers.iter().enumerate().filter(|(bit, _)| byte >> bit & 1 == 1).map(|it| it.1).sum()
    })
}

/// The cosine, times the length of `wanted`.
fn closeness(vector: &[u8], wanted: &[f32]) -> f32 {
    let numbers = vector.iter().map(|byte| f32::from(byte.cast_signed()));
    let (product, square) = numbers
        .zip(wanted)
        .fold((0.0, 0.0), |(product, square), (a, b)| (product + a * b, square + a * a));
    product / f32::sqrt(square).max(1.0)
}
