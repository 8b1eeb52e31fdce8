//! Adds the skills of one upload, all or none. A skill is replaced only if the admin chose that.

use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::archive::Folder;
use super::edition::{Change, Edition};
use super::store::{self, Skill};
use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::store::db::Db;

/// A skill of the upload that is sound.
pub struct Candidate {
    folder: String,
    edition: Edition,
}

/// What happens to skills whose names the upload has too.
pub struct Choices {
    pub replace_all: bool,
    pub replace: Vec<String>,
    pub keep: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = SkillImportPlan)]
pub struct Plan {
    /// The names that are free.
    new: Vec<String>,
    /// The skills that have the other names.
    taken: Vec<Skill>,
}

pub fn candidates(folders: Vec<Folder>) -> Result<Vec<Candidate>> {
    let mut candidates = Vec::<Candidate>::new();
    for Folder { path: folder, files } in folders {
        let own_name = folder.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let edition = Edition::new(files, own_name).map_err(|error| in_folder(&folder, error))?;
        match candidates.iter().find(|earlier| earlier.edition.name == edition.name) {
            None => candidates.push(Candidate { folder, edition }),
            // A repository may hold one copy for each client.
            Some(earlier) if earlier.edition.files == edition.files => {}
            Some(earlier) => {
                return Err(Error::Invalid(format!(
                    "{} and {folder} are both named {}. Leave one out, or rename it.",
                    earlier.folder, edition.name
                )));
            }
        }
        store::check_count(candidates.len())?;
    }
    Ok(candidates)
}

pub fn plan(db: &Connection, candidates: &[Candidate]) -> Result<Plan> {
    let mut plan = Plan { new: Vec::new(), taken: Vec::new() };
    for Candidate { edition: Edition { name, .. }, .. } in candidates {
        match store::named(db, name)? {
            Some(skill) => plan.taken.push(skill),
            None => plan.new.push(name.clone()),
        }
    }
    Ok(plan)
}

/// A new skill is open to its author alone. One that is replaced stays open to whom it was.
pub async fn add(
    db: &Db,
    author: User,
    candidates: Vec<Candidate>,
    choices: Choices,
) -> Result<Vec<Skill>> {
    let change = Change::begin(db).await;
    let (plan, candidates) = db.read(|db| Ok((plan(db, &candidates)?, candidates))).await?;
    let is_chosen = |name: &String| {
        choices.replace_all || choices.replace.contains(name) || choices.keep.contains(name)
    };
    let taken = plan.taken.into_iter().map(|skill| skill.name);
    let unchosen: Vec<_> = taken.filter(|name| !is_chosen(name)).collect();
    if !unchosen.is_empty() {
        return Err(Error::Conflict(format!(
            "There is already a skill named {}. Say which to replace, or choose other names.",
            unchosen.join(", ")
        )));
    }
    let editions = candidates.into_iter().map(|candidate| candidate.edition);
    let wanted = editions.filter(|edition| !choices.keep.contains(&edition.name)).collect();
    let added = change.finish(wanted, move |db, editions| {
        editions.iter().map(|edition| store::add(db, &author, edition)).collect()
    });
    added.await
}

fn in_folder(folder: &str, error: Error) -> Error {
    let placed = |cause| format!("In {}: {cause}", folder.trim_end_matches('/'));
    match error {
        error if folder.is_empty() => error,
        Error::Invalid(cause) => Error::Invalid(placed(cause)),
        Error::TooLarge(cause) => Error::TooLarge(placed(cause)),
        // Not a name that is taken, which is all that 409 means to an import.
        Error::Conflict(cause) => Error::Invalid(placed(cause)),
        other => other,
    }
}
