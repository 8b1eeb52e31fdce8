//! The projects of an uploaded export. One that is here already only gets the documents that it lacks.

use bytes::Bytes;
use futures_util::stream;
use rusqlite::Connection;

use super::ImportReport;
use super::origins::Origin;
use crate::base::error::{Error, Result};
use crate::base::fields::MAX_INSTRUCTION_CHARS;
use crate::base::text::{self, quoted};
use crate::features::core::Core;
use crate::features::projects::{MAX_NAME_CHARS, Membership, Project, documents, members};

const MAX_ORIGIN_CHARS: usize = 120;

#[derive(Default)]
pub struct DraftProject {
    pub origin: String,
    /// Without one it is not made, and only looked for.
    pub name: Option<String>,
    pub instructions: String,
    pub documents: Vec<(String, Bytes)>,
}

/// Returns the project's id. What is refused is noted in the report.
pub async fn add(
    core: &Core,
    user_id: &str,
    mut draft: DraftProject,
    report: &mut ImportReport,
) -> Result<Option<String>> {
    let (files, about) =
        (std::mem::take(&mut draft.documents), draft.name.clone().unwrap_or_default());
    let (user, origin) =
        (user_id.to_owned(), text::head(&draft.origin, MAX_ORIGIN_CHARS).to_owned());
    let key = (user.clone(), origin.clone());
    let owner = match core.db.read(move |db| find(db, &key.0, &key.1)).await? {
        Some(owner) => owner,
        None if draft.name.is_none() => return Ok(None),
        None => match core.db.write_piece(move |db| create(db, &user, &origin, &draft)).await {
            Ok(owner) => {
                report.projects += 1;
                owner
            }
            Err(Error::Invalid(cause)) => {
                report.note(&about, format_args!("left out. {cause}"));
                return Ok(None);
            }
            Err(error) => return Err(error),
        },
    };
    let member = owner.clone();
    let is_shared = core.db.read(move |db| members::has_others(db, &member)).await?;
    for (name, contents) in files {
        let (member, wanted) = (owner.clone(), name.clone());
        if core.db.read(move |db| documents::find(db, &member, &wanted)).await?.is_some() {
            continue;
        }
        // Its owner may have deleted it so that the others would not see it.
        if is_shared {
            report.note(
                &about,
                format_args!("{} is left out, since the project is shared now.", quoted(&name)),
            );
            continue;
        }
        let contents = stream::iter([Ok(contents)]);
        match documents::put(&core.db, &core.execd, owner.clone(), name.clone(), contents).await {
            Ok(_) => report.documents += 1,
            Err(error @ (Error::Unavailable(_) | Error::Internal)) => return Err(error),
            Err(error) => {
                report.note(&about, format_args!("{} is left out. {error}", quoted(&name)))
            }
        }
    }
    Ok(Some(owner.project_id().to_owned()))
}

fn find(db: &Connection, user_id: &str, origin: &str) -> Result<Option<Membership>> {
    let id = Origin::Folder(user_id, origin).find(db)?;
    Ok(id.and_then(|id| Membership::check(db, user_id, &id).ok()))
}

fn create(
    db: &Connection,
    user_id: &str,
    origin: &str,
    draft: &DraftProject,
) -> Result<Membership> {
    let name = text::one_line(draft.name.as_deref().unwrap_or_default(), MAX_NAME_CHARS - 1);
    let instructions = text::clip(&draft.instructions, MAX_INSTRUCTION_CHARS - 100);
    let new = serde_json::json!({ "name": name, "instructions": instructions });
    let owner = Project::create(db, user_id, &serde_json::from_value(new)?)?;
    Origin::Folder(user_id, origin).record(db, owner.project_id()).map(|()| owner)
}
