//! A project's files, kept as they were uploaded, with their text read once.

use std::sync::LazyLock;

use bulkhead_proto::WorkspacePath;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use rusqlite::{Connection, Row};
use serde::Serialize;
use utoipa::ToSchema;

use super::passages::Prepared;
use super::staging::{self, NewDocument};
use super::{Membership, ProjectRole, deletion, rereading, search};
use crate::base::clock::now_ms;
use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::base::shares::{Share, Shares};
use crate::base::text::quoted;
use crate::base::{chunks, folding, random};
use crate::exec::bundles::{self, Bundle, BundleFile};
use crate::exec::client::Execd;
use crate::features::documents;
use crate::store::db::{Db, Queries};

pub const MAX_DOCUMENT_BYTES: usize = 32 << 20;
pub(super) const MAX_DOCUMENTS: usize = 1000;
/// Across all the projects that one person owns.
const MAX_OWNED_BYTES: u64 = 1 << 30;
/// An upload waits for the OCR of this many pages. More are read in the background.
const MAX_AWAITED_SCANS: usize = 3;

/// An upload is held in memory until it is stored.
static UPLOADS: LazyLock<Shares> = LazyLock::new(|| Shares::new(8, 1));

#[derive(Serialize, ToSchema)]
pub struct ProjectDocument {
    #[serde(skip)]
    pub(super) id: i64,
    /// With its folders, if it is in any.
    pub name: String,
    pub size: u64,
    /// How many passages its text has.
    pub parts: usize,
    /// Why its text cannot be searched or read. Commands can still open the file.
    pub problem: Option<String>,
    /// Its text is being read in the background.
    pub reading: bool,
    pub created_at: i64,
}

impl ProjectDocument {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let (id, name, size, parts, problem, reading, created_at) = row.try_into()?;
        Ok(Self { id, name, size, parts, problem, reading, created_at })
    }
}

pub fn list(db: &Connection, member: &Membership) -> Result<Vec<ProjectDocument>> {
    db.all(
        "SELECT id, name, size, parts, problem, id IN project_rereads, created_at
         FROM project_documents WHERE project_id = ? ORDER BY name COLLATE NOCASE",
        [member.project_id()],
        ProjectDocument::from_row,
    )
}

pub fn find(db: &Connection, member: &Membership, name: &str) -> Result<Option<ProjectDocument>> {
    db.first(
        "SELECT id, name, size, parts, problem, id IN project_rereads, created_at
         FROM project_documents WHERE project_id = ? AND name = ?",
        [member.project_id(), name],
        ProjectDocument::from_row,
    )
}

/// For a name that a model wrote as it looks.
pub fn find_alike(
    db: &Connection,
    member: &Membership,
    name: &str,
) -> Result<Option<ProjectDocument>> {
    let sql = "SELECT name FROM project_documents WHERE project_id = ?";
    let names = db.all(sql, [member.project_id()], |row| row.get(0))?;
    folding::named(name, &names).map_or(Ok(None), |name| find(db, member, name))
}

/// Its size and its bytes. They break off with an error if it is deleted meanwhile.
pub async fn contents(
    db: &Db,
    member: Membership,
    name: String,
) -> Result<(u64, impl Stream<Item = Result<Bytes>> + use<>)> {
    let found = db.read(move |db| find(db, &member, &name)).await?;
    let ProjectDocument { id, size, .. } = found.ok_or_else(|| Error::no_such("document"))?;
    let chunks = stream::try_unfold((db.clone(), 0, 0), move |(db, position, sent)| async move {
        if sent >= size {
            return Ok(None);
        }
        let sql = "SELECT bytes FROM project_chunks WHERE document_id = ? AND position = ?";
        let chunk = db.read(move |db| db.value::<Vec<u8>>(sql, [id, position])).await?;
        let chunk = Bytes::from(chunk.ok_or_else(changed)?);
        let sent = sent + chunk.len() as u64;
        Ok(Some((chunk, (db, position + 1, sent))))
    });
    Ok((size, chunks))
}

pub(super) fn contents_of(db: &Connection, id: i64) -> Result<Vec<u8>> {
    let sql = "SELECT size FROM project_documents WHERE id = ? AND project_id NOT NULL";
    let mut contents = Vec::with_capacity(db.value(sql, [id])?.ok_or_else(changed)?);
    let sql = "SELECT bytes FROM project_chunks WHERE document_id = ? ORDER BY position";
    db.all(sql, [id], |row| {
        contents.extend_from_slice(row.get_ref(0)?.as_blob()?);
        Ok(())
    })?;
    Ok(contents)
}

fn changed() -> Error {
    Error::Conflict("The project's documents have just changed. Try again.".into())
}

/// Adds a document or replaces the one of that name, all or nothing.
pub async fn put(
    db: &Db,
    execd: &Execd,
    member: Membership,
    name: String,
    upload: impl Stream<Item = Result<Bytes>>,
) -> Result<ProjectDocument> {
    let (contents, _slot) = receive(db, &member, &name, upload).await?;
    add(db, execd, member, name, contents, MAX_AWAITED_SCANS).await
}

/// Keep the slot for as long as the bytes.
pub(super) async fn receive(
    db: &Db,
    member: &Membership,
    name: &str,
    upload: impl Stream<Item = Result<Bytes>>,
) -> Result<(Bytes, Share)> {
    check_name(name)?;
    let editor = member.clone();
    db.read(move |db| editor.require(db, ProjectRole::Editor)).await?;
    let slot = UPLOADS.take(member.user_id()).await?;
    Ok((chunks::collect_up_to(upload, MAX_DOCUMENT_BYTES, too_large).await?.into(), slot))
}

pub(super) async fn add(
    db: &Db,
    execd: &Execd,
    member: Membership,
    name: String,
    contents: Bytes,
    most_scans: usize,
) -> Result<ProjectDocument> {
    let text = text_of(execd, member.user_id(), &name, contents.clone(), most_scans).await?;
    let (project, size) = (member.project_id().to_owned(), contents.len() as u64);
    let new = NewDocument { project, name: name.clone(), contents, text, created_at: now_ms() };
    let document = new.describe();
    let admit = move |db: &Connection| {
        member.require(db, ProjectRole::Editor)?;
        check_place(db, &member, &name)?;
        check_room(db, &member, &name, size)
    };
    let id = staging::store(db, new, admit).await?;
    if document.reading {
        rereading::wake()
    } else {
        search::wake_indexer()
    }
    Ok(ProjectDocument { id, ..document })
}

/// The inner error is the file's fault, so another try would end the same way.
/// `None` if it has more than `most_scans` pages for OCR.
pub(super) async fn text_of(
    execd: &Execd,
    user_id: &str,
    name: &str,
    contents: Bytes,
    most_scans: usize,
) -> Result<Option<Result<Prepared>>> {
    match documents::to_text(execd, user_id, name, contents, most_scans).await {
        Ok(text) => cpu::run(move || text.map(|text| Prepared::new(&text))).await,
        Err(problem @ (Error::Invalid(_) | Error::TooLarge(_))) => Ok(Some(Err(problem))),
        Err(error) => Err(error),
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    match WorkspacePath::parse(name) {
        Ok(path) if !path.is_top() && path.as_str() == name => Ok(()),
        Ok(_) => Err(Error::invalid("A document needs a name such as notes.md or 2027/notes.md.")),
        Err(error) => Err(Error::Invalid(format!("That name cannot be used: {error}."))),
    }
}

/// Commands see the documents as files, so no name can be both a file and a folder.
fn check_place(db: &Connection, member: &Membership, name: &str) -> Result<()> {
    let mut folders = name.match_indices('/').map(|(end, _)| &name[..end]);
    let file = folders.find_map(|folder| find(db, member, folder).transpose()).transpose()?;
    let taken = file.map(|file| file.name).or(first_in(db, member, name)?.map(|_| name.to_owned()));
    taken.map_or(Ok(()), |taken| {
        Err(Error::Conflict(format!(
            "{} would be both a file and a folder in this project. Rename or delete one of them.",
            quoted(&taken)
        )))
    })
}

/// Of the documents in all the projects that a user owns.
pub fn bytes_owned_by(db: &Connection, user_id: &str) -> Result<u64> {
    let sql = "SELECT ifnull(sum(size), 0) FROM project_documents
               WHERE project_id IN (SELECT id FROM projects WHERE owner_id = ?)";
    Ok(db.value(sql, [user_id])?.unwrap_or(0))
}

fn first_in(db: &Connection, member: &Membership, folder: &str) -> Result<Option<String>> {
    // "0" is the character after "/".
    let sql = "SELECT name FROM project_documents
               WHERE project_id = ?1 AND name > ?2 || '/' AND name < ?2 || '0'";
    db.value(sql, [member.project_id(), folder])
}

fn too_large() -> Error {
    Error::TooLarge(format!(
        "A project's document can have {} MiB. Split it, or attach it to a chat.",
        MAX_DOCUMENT_BYTES >> 20
    ))
}

/// The document that it replaces does not count.
fn check_room(db: &Connection, member: &Membership, name: &str, size: u64) -> Result<()> {
    let held = db.first(
        "SELECT count(*) FILTER (WHERE project_id = ?1), coalesce(sum(size), 0)
         FROM projects JOIN project_documents ON project_id = projects.id
         WHERE owner_id = (SELECT owner_id FROM projects WHERE id = ?1)
             AND NOT (project_id = ?1 AND project_documents.name = ?2)",
        [member.project_id(), name],
        |row| row.try_into(),
    )?;
    let (count, bytes): (usize, u64) = held.unwrap_or_default();
    if count >= MAX_DOCUMENTS || bytes + size > MAX_OWNED_BYTES {
        return Err(Error::TooLarge(format!(
            "A project can have {MAX_DOCUMENTS} documents, and one owner's projects {} GiB in all. \
             Delete some documents first.",
            MAX_OWNED_BYTES >> 30
        )));
    }
    Ok(())
}

/// A document, or all that are in a folder.
pub async fn delete(db: &Db, member: Membership, name: String) -> Result<()> {
    let project = member.project_id().to_owned();
    let taken_out = db.write(move |db| {
        member.require(db, ProjectRole::Editor)?;
        match deletion::take_out(db, member.project_id(), Some(&name))? {
            0 => Err(Error::no_such("document")),
            _ => outdate_bundle(db, member.project_id()),
        }
    });
    taken_out.await?;
    deletion::finish_deletions(db, Some(project)).await
}

/// Call with any change to the documents, of which sandboxes see a copy.
pub(super) fn outdate_bundle(db: &Connection, project: &str) -> Result<()> {
    let old = db.value::<String>("SELECT bundle_id FROM projects WHERE id = ?", [project])?;
    bundles::doom(db, &old.ok_or_else(|| Error::no_such("project"))?)?;
    db.run("UPDATE projects SET bundle_id = ? WHERE id = ?", [&random::id(), project]).map(drop)
}

pub(super) fn bundle_id(db: &Connection, member: &Membership) -> Result<String> {
    db.value("SELECT bundle_id FROM projects WHERE id = ?", [member.project_id()])?
        .ok_or_else(|| Error::no_such("project"))
}

/// What a sandbox sees at `/project`. `pool` loads the files later, if execd lacks them.
pub fn bundle(db: &Connection, pool: Db, member: &Membership) -> Result<Bundle> {
    let files: Vec<_> = list(db, member)?.into_iter().map(|file| (file.id, file.name)).collect();
    Ok(Bundle::new(bundle_id(db, member)?, move || {
        let pool = pool.clone();
        stream::iter(files.clone()).then(move |(id, path)| {
            let pool = pool.clone();
            async move {
                let contents = pool.read(move |db| contents_of(db, id)).await?.into();
                Ok(BundleFile { path, executable: false, contents })
            }
        })
    }))
}
