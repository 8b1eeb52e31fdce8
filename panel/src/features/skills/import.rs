//! Adds the skills of one upload, all or none. A skill is replaced only if the admin chose that.

use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::archive::Folder;
use super::store::{self, Skill, SkillFile};
use super::{MANIFEST, Manifest};
use crate::base::error::{Error, Result};
use crate::features::accounts::User;

/// A skill of the upload whose manifest is sound.
pub struct Candidate {
    name: String,
    folder: Folder,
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
    for folder in folders {
        let manifest = folder.files.iter().find(|file| file.path.as_str() == MANIFEST);
        let own_name = folder.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let parsed = Manifest::parse(manifest.map_or(&[], |file| &file.contents), own_name);
        let name = parsed.map_err(|error| in_folder(&folder, error))?.name;
        match candidates.iter().find(|earlier| earlier.name == name) {
            None => candidates.push(Candidate { name, folder }),
            // A repository may hold one copy for each client.
            Some(earlier) if same(&earlier.folder.files, &folder.files) => {}
            Some(earlier) => {
                return Err(Error::Invalid(format!(
                    "{} and {} are both named {name}. Leave one out, or rename it.",
                    earlier.folder.path, folder.path
                )));
            }
        }
        store::check_count(candidates.len())?;
    }
    Ok(candidates)
}

pub fn plan(db: &Connection, candidates: &[Candidate]) -> Result<Plan> {
    let mut plan = Plan { new: Vec::new(), taken: Vec::new() };
    for Candidate { name, .. } in candidates {
        match store::named(db, name)? {
            Some(skill) => plan.taken.push(skill),
            None => plan.new.push(name.clone()),
        }
    }
    Ok(plan)
}

/// A new skill is open to its author alone. One that is replaced stays open to whom it was.
pub fn add(
    db: &Connection,
    author: &User,
    candidates: &[Candidate],
    choices: &Choices,
) -> Result<Vec<Skill>> {
    let is_chosen = |name: &String| {
        choices.replace_all || choices.replace.contains(name) || choices.keep.contains(name)
    };
    let taken = plan(db, candidates)?.taken.into_iter().map(|skill| skill.name);
    let unchosen: Vec<_> = taken.filter(|name| !is_chosen(name)).collect();
    if !unchosen.is_empty() {
        return Err(Error::Conflict(format!(
            "There is already a skill named {}. Say which to replace, or choose other names.",
            unchosen.join(", ")
        )));
    }
    let wanted = candidates.iter().filter(|candidate| !choices.keep.contains(&candidate.name));
    let add = |Candidate { name, folder }: &Candidate| {
        store::add(db, author, name, &folder.files).map_err(|error| in_folder(folder, error))
    };
    wanted.map(add).collect()
}

fn same(one: &[SkillFile], other: &[SkillFile]) -> bool {
    one.iter()
        .map(|it| (it.path.as_str(), &it.contents))
        .eq(other.iter().map(|it| (it.path.as_str(), &it.contents)))
}

fn in_folder(folder: &Folder, error: Error) -> Error {
    let placed = |cause| format!("In {}: {cause}", folder.path.trim_end_matches('/'));
    match error {
        error if folder.path.is_empty() => error,
        Error::Invalid(cause) => Error::Invalid(placed(cause)),
        Error::TooLarge(cause) => Error::TooLarge(placed(cause)),
        // Not a name that is taken, which is all that 409 means to an import.
        Error::Conflict(cause) => Error::Invalid(placed(cause)),
        other => other,
    }
}
