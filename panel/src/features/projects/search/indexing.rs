//! Embeds passages in the background, a batch at a time, at the cost of each project's owner.

use std::time::{Duration, Instant};

use rusqlite::{Connection, params};
use serde::Serialize;
use tokio::sync::Notify;
use utoipa::ToSchema;

use super::embedding_model;
use super::vectors::Packed;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::features::projects::{Membership, passages};
use crate::features::providers::{EmbeddingRequest, Model, Providers, TextRole};
use crate::features::usage::{self, Unembedded};
use crate::store::db::{Allowance, Db, Progress, Queries};

const BATCH_PASSAGES: usize = 32;
/// Small models read 256 tokens, and a passage is found best by the piece that answers.
const PIECE_BYTES: usize = 800;
/// Some servers refuse a text of over 512 tokens, which a table of digits can reach in as many bytes.
const PIECE_BYTES_AFTER_REFUSAL: usize = 400;
const MAX_NAME_CHARS: usize = 30;
/// After this, the turns are dealt again, so that a new upload need not wait for an old one.
const ROUND: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

static WORK: Notify = Notify::const_new();

#[derive(Serialize, ToSchema)]
pub struct IndexProgress {
    /// The embedding model, as `provider/model`.
    pub model: String,
    /// How many passages can be found by meaning.
    pub done: usize,
    pub total: usize,
    /// Why the last try failed. Another follows by itself.
    pub problem: Option<String>,
}

struct Unfinished {
    document: i64,
    name: String,
    owner: String,
    done: usize,
    was_refused: bool,
}

/// Why a batch was not embedded.
struct Setback {
    cause: Error,
    /// The provider would not take its texts.
    is_refusal: bool,
    was_charged: bool,
}

/// `None` if the site has no embedding model.
pub fn progress(db: &Connection, member: &Membership) -> Result<Option<IndexProgress>> {
    let Some(Model { id: model, .. }) = embedding_model(db)? else { return Ok(None) };
    let sums = db.first(
        "SELECT ifnull(sum(done), 0), ifnull(sum(parts), 0), max(project_indexing.problem)
         FROM project_documents LEFT JOIN project_indexing ON document_id = id AND model = ?
         WHERE project_id = ?",
        [&model, member.project_id()],
        |row| row.try_into(),
    )?;
    Ok(sums.map(|(done, total, problem)| IndexProgress { model, done, total, problem }))
}

/// Call after adding passages, or changing the model. Otherwise it looks every minute.
pub fn wake_indexer() {
    WORK.notify_one();
}

/// Another model has taken this one's name, if its vectors have another length.
pub(super) async fn forget_other_lengths(
    db: &Db,
    member: &Membership,
    model: &Model,
    dimensions: usize,
) -> Result<()> {
    let (project, model) = (member.project_id().to_owned(), model.id.clone());
    let outdated = db.read(move |db| {
        let sql = "SELECT id FROM project_documents JOIN project_indexing ON document_id = id
                   WHERE project_id = ? AND model = ? AND dimensions != ?";
        db.all(sql, params![project, model, dimensions], |row| row.get(0))
    });
    for document in outdated.await? {
        forget_in_pieces(db, document).await?;
        wake_indexer();
    }
    Ok(())
}

/// The vectors first become those of no model, so that nobody searches half of them.
async fn forget_in_pieces(db: &Db, document: i64) -> Result<()> {
    let sql = "UPDATE project_indexing SET model = '' WHERE document_id = ?";
    db.write(move |db| db.run(sql, [document])).await?;
    let forgotten = db.write_in_pieces(move |db| {
        let of_no_model = "document_id = (
            SELECT document_id FROM project_indexing WHERE document_id = ? AND model = '')";
        let mut allowance = Allowance::default();
        let mut delete = |table| allowance.delete(db, table, of_no_model, [document]);
        let is_all = delete(("project_vectors", "vectors"))?
            && delete(("project_signs", "signs"))?
            && delete(("project_indexing", "problem"))?;
        Ok(Progress::done_if(is_all))
    });
    forgotten.await
}

/// Takes the document's vectors with it.
fn forget(db: &Connection, document: i64) -> Result<()> {
    db.run("DELETE FROM project_indexing WHERE document_id = ?", [document]).map(drop)
}

pub async fn keep_indexing(db: &Db, providers: &Providers) {
    let mut pause = SHORTEST_PAUSE;
    loop {
        let wait = match round(db, providers).await {
            Ok(true) => {
                pause = SHORTEST_PAUSE;
                continue;
            }
            Ok(false) => LONGEST_PAUSE,
            Err(_) => {
                pause = (pause * 2).min(LONGEST_PAUSE);
                pause
            }
        };
        let _ = tokio::time::timeout(wait, WORK.notified()).await;
    }
}

/// Returns whether it embedded anything. It fails only if it did not, and stops at the first
/// failure of the provider.
async fn round(db: &Db, providers: &Providers) -> Result<bool> {
    let Some(model) = db.read(embedding_model).await? else { return Ok(false) };
    let (id, began) = (model.id.clone(), Instant::now());
    let (mut embedded, mut refused) = (false, Vec::new());
    for next in db.read(move |db| unfinished(db, &id)).await? {
        if refused.contains(&next.owner) {
            continue;
        }
        if let Err(setback) = embed_batch(db, providers, &model, &next).await {
            let (model, failure) = (model.id.clone(), setback.cause.clone());
            db.write(move |db| note_failure(db, next.document, &model, &setback)).await?;
            match failure {
                Error::Upstream(_) if embedded => break,
                Error::Upstream(_) => return Err(failure),
                // Such as a budget that is used up, which is no reason to hold up other owners.
                _ => refused.push(next.owner),
            }
        } else {
            embedded = true;
            if began.elapsed() > ROUND {
                break;
            }
        }
    }
    Ok(embedded)
}

/// Owners take turns, and a document that keeps failing goes last.
fn unfinished(db: &Connection, model: &str) -> Result<Vec<Unfinished>> {
    db.all(
        "SELECT documents.id, documents.name, owner_id, ifnull(done, 0), ifnull(refused, 0)
         FROM project_documents AS documents JOIN projects ON projects.id = project_id
         LEFT JOIN project_indexing AS indexing ON document_id = documents.id AND model = ?
         WHERE parts > ifnull(done, 0) AND ifnull(next_try, 0) <= unixepoch()
         ORDER BY iif(indexing.problem IS NULL, 0, failures),
             row_number() OVER (PARTITION BY owner_id ORDER BY documents.id)",
        [model],
        |row| {
            let (document, name, owner, done, was_refused) = row.try_into()?;
            Ok(Unfinished { document, name, owner, done, was_refused })
        },
    )
}

async fn embed_batch(
    db: &Db,
    providers: &Providers,
    model: &Model,
    of: &Unfinished,
) -> Result<(), Setback> {
    let (document, done) = (of.document, of.done);
    let (sql, id) =
        ("SELECT 1 FROM project_indexing WHERE document_id = ? AND model != ?", model.id.clone());
    if done == 0 && db.read(move |db| db.exists(sql, params![document, id])).await? {
        forget_in_pieces(db, document).await?;
    }
    let sql = "SELECT id, text FROM project_passages WHERE document_id = ? AND part > ? ORDER BY part LIMIT ?";
    let batch: Vec<(i64, String)> = db
        .read(move |db| db.all(sql, params![document, done, BATCH_PASSAGES], |row| row.try_into()))
        .await?;
    let Some(last) = batch.last().cloned() else { return Ok(()) };

    let name = text::head(of.name.rsplit('/').next().unwrap_or_default(), MAX_NAME_CHARS);
    let bytes = if of.was_refused { PIECE_BYTES_AFTER_REFUSAL } else { PIECE_BYTES };
    let (mut places, mut texts) = (Vec::new(), Vec::new());
    for (place, (_, passage)) in (0..=u8::MAX).zip(&batch) {
        for piece in passages::pieces(passage, bytes) {
            places.push(place);
            texts.push(format!("{name}\n{piece}"));
        }
    }
    let role = Some(TextRole::Document);
    let request = EmbeddingRequest { texts: &texts, role, ..EmbeddingRequest::default() };
    let vectors = usage::embed(db, providers, &of.owner, model, request).await??.vectors;
    let dimensions = vectors.first().map_or(0, Vec::len);
    let (packed, model) = (Packed::new(places.into_iter().zip(vectors)), model.id.clone());
    let stored = db.write_piece(move |db| {
        // It may have been deleted, read anew or forgotten meanwhile.
        let sql = "SELECT 1 FROM project_passages WHERE document_id = ? AND id = ? AND text = ?";
        if !db.exists(sql, params![document, last.0, last.1])? {
            return Ok(());
        }
        begin(db, document, &model)?;
        let advanced = db.run(
            "UPDATE project_indexing SET done = done + ?1, dimensions = ?2, problem = NULL, pause = 0
             WHERE document_id = ?3 AND done = ?4 AND ifnull(dimensions, ?2) = ?2",
            params![batch.len(), dimensions, document, done],
        )?;
        if advanced > 0 { packed.store(db, document, done + 1) } else { forget(db, document) }
    });
    Ok(stored.await?)
}

/// Gives the document a row for this model, in place of another model's.
fn begin(db: &Connection, document: i64, model: &str) -> Result<()> {
    let row = params![document, model];
    db.run("DELETE FROM project_indexing WHERE document_id = ? AND model != ?", row)?;
    let sql = "INSERT OR IGNORE INTO project_indexing (document_id, model)
               SELECT id, ?2 FROM project_documents WHERE id = ?1";
    db.run(sql, row).map(drop)
}

/// After a try that was paid for in vain, the pause grows from none to a day.
fn note_failure(db: &Connection, document: i64, model: &str, setback: &Setback) -> Result<()> {
    let problem = match &setback.cause {
        // Everyone who can see the project reads this, and the owner's figures are not theirs.
        Error::TooMany(_) => {
            "The budget of the project's owner, or a cap on the model, is used up.".into()
        }
        cause => cause.to_string(),
    };
    begin(db, document, model)?;
    db.run(
        "UPDATE project_indexing SET failures = failures + 1, problem = ?1, refused = refused OR ?2,
             next_try = iif(?3, unixepoch() + pause, 0),
             pause = iif(?3, min(pause * 4 + 60, 86400), pause)
         WHERE document_id = ?4",
        params![problem, setback.is_refusal, setback.was_charged, document],
    )
    .map(drop)
}

impl From<Error> for Setback {
    fn from(cause: Error) -> Self {
        Self { cause, is_refusal: false, was_charged: false }
    }
}

impl From<Unembedded> for Setback {
    fn from(Unembedded { failure, was_charged }: Unembedded) -> Self {
        let is_refusal = match failure.status {
            // An outage, unless it is how llama.cpp or Ollama answers a text that is too long.
            Some(500) => {
                ["too large", "context length"].iter().any(|it| failure.message.contains(it))
            }
            status => matches!(status, Some(400 | 413 | 422)),
        };
        Self { cause: failure.into(), is_refusal, was_charged }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::providers::Failure;

    #[test]
    fn an_outage_does_not_shorten_the_pieces() {
        let is_refusal = |status, message: &str| {
            let failure =
                Failure { message: message.into(), overflow: false, status: Some(status) };
            Setback::from(Unembedded { failure, was_charged: false }).is_refusal
        };
        assert!(!is_refusal(500, "The server had an error while processing your request."));
        assert!(is_refusal(500, "input is too large to process. increase the physical batch size"));
        assert!(is_refusal(413, "No."));
    }
}
