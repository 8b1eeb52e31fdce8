//! The `skills` table, as admins see and change it.

use bulkhead_proto::WorkspacePath;
use bytes::Bytes;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::edition::{self, Change, Edition, Files};
use super::{MANIFEST, shipped};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::text::TextFile;
use crate::base::{cpu, patch, random};
use crate::exec::bundles;
use crate::features::accounts::User;
use crate::store::db::{Db, Json, Queries};
use crate::store::settings::Audience;

const MAX_SKILLS: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Skill {
    pub id: String,
    pub name: String,
    pub description: String,
    /// Came with Bulkhead and has not been edited, so upgrades update it.
    pub shipped: bool,
    pub sharing: Sharing,
    pub updated_at: i64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SkillSharing)]
pub struct Sharing {
    pub enabled: bool,
    /// `null` for everyone.
    #[schema(value_type = Option<Vec<String>>)]
    pub only: Audience,
}

#[derive(Serialize, ToSchema)]
pub struct SkillEntry {
    pub path: String,
    pub size: u64,
}

pub fn list(db: &Connection) -> Result<Vec<Skill>> {
    db.all("SELECT * FROM skills ORDER BY name", [], from_row)
}

pub fn find(db: &Connection, id: &str) -> Result<Skill> {
    db.first("SELECT * FROM skills WHERE id = ?", [id], from_row)?
        .ok_or_else(|| Error::no_such("skill"))
}

pub(super) fn named(db: &Connection, name: &str) -> Result<Option<Skill>> {
    db.first("SELECT * FROM skills WHERE name = ?", [name], from_row)
}

pub fn entries(db: &Connection, id: &str) -> Result<Vec<SkillEntry>> {
    let sql = "SELECT path, sum(length(bytes)) FROM skill_chunks JOIN skills USING (bundle)
               WHERE id = ? GROUP BY path ORDER BY path";
    db.all(sql, [id], |row| Ok(SkillEntry { path: row.get(0)?, size: row.get(1)? }))
}

pub fn read(db: &Connection, id: &str, path: &str) -> Result<Bytes> {
    edition::files(db, id, Some(path))?.remove(path).ok_or_else(|| no_such_file(path))
}

fn no_such_file(path: &str) -> Error {
    Error::NotFound(format!("The skill has no file {path:?}. Check its list of files."))
}

pub fn read_text(db: &Connection, id: &str, path: &str) -> Result<String> {
    let file = TextFile::decode(&read(db, id, path)?);
    file.map(|file| file.content)
        .ok_or_else(|| Error::Invalid(format!("{path} is not a text file.")))
}

pub(super) fn add(db: &Connection, author: &User, edition: &Edition) -> Result<Skill> {
    let id = match named(db, &edition.name)? {
        Some(skill) => skill.id,
        None => {
            check_count(db.value("SELECT count(*) + 1 FROM skills", [])?.unwrap_or(0))?;
            insert(db, &edition.name, Some(vec![author.id.clone()]))?
        }
    };
    revise(db, &id, edition, None)
}

pub(super) fn check_count(skills: usize) -> Result<()> {
    if skills > MAX_SKILLS {
        return Err(Error::TooLarge(format!(
            "A site can have {MAX_SKILLS} skills. Delete or leave out some."
        )));
    }
    Ok(())
}

pub async fn write_file(
    db: &Db,
    id: String,
    path: WorkspacePath,
    contents: Bytes,
) -> Result<Skill> {
    if path.is_top() {
        return Err(Error::invalid("The file needs a name."));
    }
    edit(db, id, move |files| {
        files.insert(path.to_string(), contents);
        Ok(())
    })
    .await
}

pub async fn delete_file(db: &Db, id: String, path: String) -> Result<Skill> {
    if path == MANIFEST {
        return Err(Error::Invalid(format!(
            "A skill needs its {MANIFEST}. Delete the whole skill instead."
        )));
    }
    edit(db, id, move |files| files.remove(&path).map(drop).ok_or_else(|| no_such_file(&path)))
        .await
}

async fn edit(
    db: &Db,
    id: String,
    alter: impl FnOnce(&mut Files) -> Result<()> + Send + 'static,
) -> Result<Skill> {
    let change = Change::begin(db).await;
    let stored = db.read(move |db| Ok((find(db, &id)?, edition::files(db, &id, None)?)));
    let (Skill { id, name, .. }, mut files) = stored.await?;
    let edition = cpu::run(move || alter(&mut files).and_then(|()| Edition::new(files, &name)));
    let edited = change.finish(vec![edition.await??], move |db, editions| {
        let before = find(db, &id)?;
        let revised = revise(db, &id, &editions[0], None)?;
        // A shipped skill that was renamed is now a copy.
        restore_shipped(db, before).map(|()| revised)
    });
    edited.await
}

pub fn share(db: &Connection, id: &str, patch: &Value) -> Result<Skill> {
    let sharing = patch::merged(&find(db, id)?.sharing, patch)?;
    db.run("UPDATE skills SET sharing = ? WHERE id = ?", params![Json(sharing), id])?;
    find(db, id)
}

/// Deleting an edited copy of a shipped skill brings the original back.
pub async fn delete(db: &Db, id: String) -> Result<()> {
    Change::begin(db).await.finish(Vec::new(), move |db, _| remove(db, &id)).await
}

fn remove(db: &Connection, id: &str) -> Result<()> {
    let skill = find(db, id)?;
    if skill.shipped {
        return Err(Error::Conflict(format!(
            "{} comes with Bulkhead. Switch it off instead.",
            skill.name
        )));
    }
    doom_bundle(db, id)?;
    db.run("DELETE FROM skills WHERE id = ?", [id])?;
    restore_shipped(db, skill)
}

/// If `skill` has left a shipped name free, the original takes it, open to the same people.
fn restore_shipped(db: &Connection, skill: Skill) -> Result<()> {
    shipped::install(db)?;
    db.run("UPDATE skills SET sharing = ? WHERE name = ?", params![Json(skill.sharing), skill.name])
        .map(drop)
}

/// `revise` completes the row.
pub(super) fn insert(db: &Connection, name: &str, only: Audience) -> Result<String> {
    let id = random::id();
    let sharing = Json(Sharing { enabled: true, only });
    db.run("INSERT INTO skills (id, name, sharing) VALUES (?, ?, ?)", params![id, name, sharing])?;
    Ok(id)
}

/// Makes a stored edition the skill's.
pub(super) fn revise(
    db: &Connection,
    id: &str,
    Edition { bundle, name, description, files }: &Edition,
    shipped_as: Option<&str>,
) -> Result<Skill> {
    if named(db, name)?.is_some_and(|other| other.id != id) {
        return Err(name_taken(name));
    }
    doom_bundle(db, id)?;
    let has_scripts = files.keys().any(|path| super::usable::is_script(path));
    db.run(
        "UPDATE skills SET name = ?, description = ?, has_scripts = ?, bundle = ?, shipped_as = ?,
         updated_at = ? WHERE id = ?",
        params![name, description, has_scripts, bundle, shipped_as, now_ms(), id],
    )?;
    find(db, id)
}

fn doom_bundle(db: &Connection, id: &str) -> Result<()> {
    let bundle: Option<String> =
        db.value("SELECT bundle FROM skills WHERE id = ? AND bundle != ''", [id])?;
    bundle.map_or(Ok(()), |bundle| bundles::doom(db, &bundle))
}

fn name_taken(name: &str) -> Error {
    Error::Conflict(format!("There is already a skill named {name}. Choose another name."))
}

fn from_row(row: &Row) -> rusqlite::Result<Skill> {
    Ok(Skill {
        id: row.get("id")?,
        name: row.get("name")?,
        description: row.get("description")?,
        shipped: row.get::<_, Option<String>>("shipped_as")?.is_some(),
        sharing: row.get::<_, Json<_>>("sharing")?.0,
        updated_at: row.get("updated_at")?,
    })
}
