//! Open WebUI's users become accounts, and their folders projects.

use rusqlite::Connection;
use serde_json::{Value, json};

use super::Options;
use super::database::Database;
use crate::base::error::{Error, Result};
use crate::base::text::tail;
use crate::features::accounts::{PasswordHash, User, manage};
use crate::features::projects::{self, Membership, Project, ProjectEdit};
use crate::ops::import::json::{parse_chat, text};
use crate::ops::import::origins::Origin;

const MAX_FOLDER_DEPTH: usize = 20;

/// What came, or in a dry run would come, of one row.
pub struct ImportedRow {
    /// None if it was imported once and has been deleted since. Empty if a dry run would make it.
    pub id: Option<String>,
    pub is_new: bool,
    pub notes: Vec<String>,
}

impl ImportedRow {
    fn known(id: Option<String>) -> Self {
        Self { id, is_new: false, notes: Vec::new() }
    }
}

/// An account that exists keeps its password, its role and its settings.
pub fn add_user(
    db: &Connection,
    user: &Value,
    auth: &Value,
    options: Options,
) -> Result<ImportedRow> {
    let Options { dry_run, into_existing } = options;
    let (origin, email) = (Origin::User(text(&user["id"])), text(&user["email"]));
    if let Some(id) = origin.find(db)? {
        return Ok(ImportedRow::known(User::load(db, &id).ok().map(|user| user.id)));
    }
    if let Some(existing) = User::find_by_name(db, email)? {
        // People choose their own names here. An admin could read the chats in any case.
        if !existing.admin && !into_existing {
            return Err(Error::invalid(
                "An account of this name exists. If it is the same person's, run the import again \
                 with --into-existing.",
            ));
        }
        if !dry_run {
            origin.record(db, &existing.id)?;
        }
        let notes = vec![
            "an account of this name exists; it gets the chats, and keeps its password.".into(),
        ];
        return Ok(ImportedRow { notes, ..ImportedRow::known(Some(existing.id)) });
    }

    let role = text(&user["role"]);
    let active = ["user", "admin"].contains(&role) && auth["active"] != 0;
    let password = PasswordHash::imported(text(&auth["password"]));
    let mut notes = Vec::from_iter(password.as_ref().err().map(Error::to_string));
    match (active, role) {
        (false, _) => notes.push("stays inactive until an admin activates the account.".into()),
        (true, "admin") => notes.push("is an admin.".into()),
        (true, _) => {}
    }
    if column(&auth["mfa"]).as_object().is_some_and(|mfa| !mfa.is_empty()) {
        notes.push("must set up two-step login again.".into());
    }
    if dry_run {
        return Ok(ImportedRow { id: Some(String::new()), is_new: true, notes });
    }
    let id = User::create(db, email, password.ok().as_ref(), active && role == "admin")?.id;
    if role == "pending" {
        manage::hold_for_approval(db, &id)?;
    } else if !active {
        manage::deactivate(db, &id)?;
    }
    let patch = json!({ "instructions": text(&column(&user["settings"])["ui"]["system"]) });
    if let Err(error) = User::update_preferences(db, &id, &patch) {
        notes.push(format!("the system prompt is left out. {error}"));
    }
    origin.record(db, &id)?;
    Ok(ImportedRow { id: Some(id), is_new: true, notes })
}

/// Projects do not nest, so a folder's parents go into its name.
pub fn project_of(source: &Database, folder: &Value) -> anyhow::Result<ProjectEdit> {
    let (mut name, mut parent) = (text(&folder["name"]).to_owned(), folder["parent_id"].clone());
    for _ in 0..MAX_FOLDER_DEPTH {
        let mut row = source.by_id("folder", text(&parent))?;
        if row.is_null() || row["user_id"] != folder["user_id"] {
            break;
        }
        (name, parent) = (format!("{} / {name}", text(&row["name"])), row["parent_id"].take());
    }
    Ok(ProjectEdit {
        name: Some(tail(&name, projects::MAX_NAME_CHARS).replace(char::is_control, " ")),
        instructions: column(&folder["data"])["system_prompt"].as_str().map(str::to_owned),
        revision: None,
    })
}

pub fn add_folder(
    db: &Connection,
    user_id: &str,
    id: &str,
    project: &ProjectEdit,
    dry_run: bool,
) -> Result<ImportedRow> {
    let origin = Origin::Folder(user_id, id);
    if let Some(id) = origin.find(db)? {
        return Ok(ImportedRow::known(Membership::check(db, user_id, &id).is_ok().then_some(id)));
    }
    let mut id = String::new();
    if !dry_run {
        id = Project::create(db, user_id, project)?.project_id().to_owned();
        origin.record(db, &id)?;
    }
    Ok(ImportedRow { id: Some(id), is_new: true, notes: Vec::new() })
}

/// A column that holds JSON; `null` if it does not.
fn column(value: &Value) -> Value {
    parse_chat(text(value)).unwrap_or_default()
}
