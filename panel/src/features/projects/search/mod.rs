//! Finds a project's passages by their words and, with an embedding model, by their meaning.

mod indexing;
mod keywords;
mod vectors;

use std::time::Duration;

pub use indexing::{IndexProgress, keep_indexing, progress, wake_indexer};

use super::Membership;
use super::passages::{self, Passage};
use crate::base::error::{Error, Result};
use crate::features::providers::{self, EmbeddingRequest, Model, Providers, TextRole};
use crate::features::usage;
use crate::store::db::Db;
use crate::store::fulltext::Query;

/// How many passages each way of searching puts forward.
const CANDIDATES: usize = 20;
/// After this, keywords alone are the better answer.
const PROVIDER_PATIENCE: Duration = Duration::from_secs(10);

pub struct Found {
    pub passages: Vec<Passage>,
    /// Why the search by meaning, which the site has, missed some or all of the project.
    pub shortfall: Option<String>,
}

/// Passages' ids, the best first, and how much their order counts.
#[derive(Default)]
struct Ranking {
    passages: Vec<i64>,
    weight: f32,
}

pub async fn search(
    db: &Db,
    providers: &Providers,
    member: Membership,
    question: String,
    count: usize,
) -> Result<Found> {
    let query =
        Query::parse(&question)?.ok_or_else(|| Error::invalid("Give words to search for."))?;
    let searcher = member.clone();
    let by_words = db.read(move |db| keywords::best(db, &searcher, &query, CANDIDATES));
    let (by_words, by_meaning) =
        tokio::join!(by_words, by_meaning(db, providers, &member, question));
    let (by_meaning, shortfall) = by_meaning.unwrap_or_else(|cause| {
        let shortfall =
            format!("Only keywords were matched, since the search by meaning failed: {cause}");
        (Ranking::default(), Some(shortfall))
    });
    let mut best = fused([by_words?, by_meaning]);
    best.truncate(count);
    let passages = db.read(move |db| passages::load(db, &member, &best)).await?;
    Ok(Found { passages, shortfall })
}

async fn by_meaning(
    db: &Db,
    providers: &Providers,
    member: &Membership,
    question: String,
) -> Result<(Ranking, Option<String>)> {
    let Some(model) = db.read(embedding_model).await? else { return Ok(Default::default()) };
    let (texts, role) = ([question], Some(TextRole::Query));
    let request = EmbeddingRequest { texts: &texts, role, ..EmbeddingRequest::default() };
    let embedded = usage::embed(db, providers, member.user_id(), &model, request);
    let embedded = tokio::time::timeout(PROVIDER_PATIENCE, embedded).await;
    let slow = |_| Error::Upstream("The embedding model did not answer in time.".into());
    let wanted = embedded.map_err(slow)??.map_err(|it| it.failure)?.vectors.pop();
    let wanted = wanted.ok_or(Error::Internal)?;

    indexing::forget_other_lengths(db, member, &model, wanted.len()).await?;
    let member = member.clone();
    db.read(move |db| {
        let passages = vectors::nearest(db, &member, &model.id, &wanted, CANDIDATES)?;
        let unfinished = progress(db, &member)?.filter(|it| it.done < it.total);
        let shortfall = unfinished.map(|IndexProgress { done, total, .. }| {
            format!("So far {done} of {total} passages can be found by meaning, the rest only by keywords.")
        });
        Ok((Ranking { passages, weight: 1.0 }, shortfall))
    })
    .await
}

fn embedding_model(db: &rusqlite::Connection) -> Result<Option<Model>> {
    providers::task_model(db, |tasks| tasks.embedding)
}

/// Reciprocal rank fusion. Its usual constant of 60 would put a passage that is middling in both
/// rankings above the best of one, and a question in other words is found by only one.
fn fused(rankings: [Ranking; 2]) -> Vec<i64> {
    let mut scores: Vec<(i64, f32)> = Vec::new();
    for Ranking { passages, weight } in rankings {
        for (place, passage) in (2u8..).zip(passages) {
            let score = weight / f32::from(place);
            match scores.iter_mut().find(|(known, _)| *known == passage) {
                Some((_, total)) => *total += score,
                None => scores.push((passage, score)),
            }
        }
    }
    scores.sort_by(|a, b| b.1.total_cmp(&a.1));
    scores.into_iter().map(|(passage, _)| passage).collect()
}
