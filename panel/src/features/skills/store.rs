//! The `skills` and `skill_files` tables, as admins see and change them.

use bulkhead_proto::WorkspacePath;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{MANIFEST, Manifest, install_shipped};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::text::TextFile;
use crate::base::{patch, random};
use crate::exec::bundles;
use crate::features::accounts::User;
use crate::store::db::{Json, Queries};
use crate::store::settings::Audience;

const MAX_FILES: usize = 1000;
pub const MAX_BYTES: usize = 32 << 20;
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

pub struct SkillFile {
    pub path: WorkspacePath,
    pub contents: Vec<u8>,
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
    let sql = "SELECT path, length(contents) FROM skill_files WHERE skill_id = ? ORDER BY path";
    db.all(sql, [id], |row| Ok(SkillEntry { path: row.get(0)?, size: row.get(1)? }))
}

pub fn read(db: &Connection, id: &str, path: &str) -> Result<Vec<u8>> {
    db.value("SELECT contents FROM skill_files WHERE skill_id = ? AND path = ?", [id, path])?
        .ok_or_else(|| {
            Error::NotFound(format!("The skill has no file {path:?}. Check its list of files."))
        })
}

pub fn read_text(db: &Connection, id: &str, path: &str) -> Result<String> {
    let file = TextFile::decode(&read(db, id, path)?);
    file.map(|file| file.content)
        .ok_or_else(|| Error::Invalid(format!("{path} is not a text file.")))
}

pub(super) fn add(
    db: &Connection,
    author: &User,
    name: &str,
    files: &[SkillFile],
) -> Result<Skill> {
    let id = match named(db, name)? {
        Some(skill) => skill.id,
        None => {
            check_count(list(db)?.len() + 1)?;
            insert(db, name, Some(vec![author.id.clone()]))?
        }
    };
    replace_files(db, &id, files)?;
    revise(db, &id, None)?;
    find(db, &id)
}

pub(super) fn check_count(skills: usize) -> Result<()> {
    if skills > MAX_SKILLS {
        return Err(Error::TooLarge(format!(
            "A site can have {MAX_SKILLS} skills. Delete or leave out some."
        )));
    }
    Ok(())
}

pub fn write_file(db: &Connection, id: &str, file: &SkillFile) -> Result<Skill> {
    let before = find(db, id)?;
    put(db, id, file)?;
    revise(db, id, None)?;
    // A shipped skill that was renamed is now a copy.
    restore_shipped(db, before)?;
    find(db, id)
}

pub fn delete_file(db: &Connection, id: &str, path: &str) -> Result<Skill> {
    if path == MANIFEST {
        return Err(Error::Invalid(format!(
            "A skill needs its {MANIFEST}. Delete the whole skill instead."
        )));
    }
    read(db, id, path)?;
    db.run("DELETE FROM skill_files WHERE skill_id = ? AND path = ?", [id, path])?;
    revise(db, id, None)?;
    find(db, id)
}

pub fn share(db: &Connection, id: &str, patch: &Value) -> Result<Skill> {
    let sharing = patch::merged(&find(db, id)?.sharing, patch)?;
    db.run("UPDATE skills SET sharing = ? WHERE id = ?", params![Json(sharing), id])?;
    find(db, id)
}

/// Deleting an edited copy of a shipped skill brings the original back.
pub fn delete(db: &Connection, id: &str) -> Result<()> {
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
    install_shipped(db)?;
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

pub(super) fn replace_files(db: &Connection, id: &str, files: &[SkillFile]) -> Result<()> {
    db.run("DELETE FROM skill_files WHERE skill_id = ?", [id])?;
    files.iter().try_for_each(|file| put(db, id, file))
}

/// Ends every change of files: checks the whole, and gives it a new bundle.
pub(super) fn revise(db: &Connection, id: &str, shipped_as: Option<&str>) -> Result<()> {
    let Manifest { name, description, .. } =
        Manifest::parse(&read(db, id, MANIFEST)?, &find(db, id)?.name)?;
    if named(db, &name)?.is_some_and(|other| other.id != id) {
        return Err(name_taken(&name));
    }
    let entries = entries(db, id)?;
    if entries.len() > MAX_FILES || entries.iter().map(|it| it.size).sum::<u64>() > MAX_BYTES as u64
    {
        return Err(too_large());
    }
    for folder in
        entries.iter().flat_map(|it| it.path.match_indices('/').map(|(end, _)| &it.path[..end]))
    {
        if entries.binary_search_by(|entry| entry.path.as_str().cmp(folder)).is_ok() {
            return Err(Error::Conflict(format!(
                "{folder} cannot be both a file and a folder. Rename one."
            )));
        }
    }
    doom_bundle(db, id)?;
    let has_scripts = entries.iter().any(|entry| super::usable::is_script(&entry.path));
    db.run(
        "UPDATE skills SET name = ?, description = ?, has_scripts = ?, bundle = ?, shipped_as = ?,
         updated_at = ? WHERE id = ?",
        params![name, description, has_scripts, random::id(), shipped_as, now_ms(), id],
    )
    .map(drop)
}

pub fn too_large() -> Error {
    Error::TooLarge(format!(
        "A skill can have {MAX_FILES} files and {} MiB. Leave some files out.",
        MAX_BYTES >> 20
    ))
}

fn put(db: &Connection, id: &str, file: &SkillFile) -> Result<()> {
    if file.path.is_top() {
        return Err(Error::invalid("The file needs a name."));
    }
    db.run(
        "REPLACE INTO skill_files (skill_id, path, contents) VALUES (?, ?, ?)",
        params![id, file.path.as_str(), file.contents],
    )
    .map(drop)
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
