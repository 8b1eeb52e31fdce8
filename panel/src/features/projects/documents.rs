//! A project's files, kept as they were uploaded, with their text read once.

use bulkhead_proto::WorkspacePath;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use super::passages::Prepared;
use super::{Membership, ProjectRole};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::{chunks, folding, random};
use crate::exec::bundles::{self, Bundle, BundleFile};
use crate::exec::client::Execd;
use crate::features::documents;
use crate::store::db::{Db, Queries};

pub const MAX_DOCUMENT_BYTES: usize = 32 << 20;
const MAX_DOCUMENTS: usize = 1000;
/// Across all the projects that one person owns.
const MAX_OWNED_BYTES: u64 = 1 << 30;

/// An upload is held in memory until it is stored.
static UPLOADS: Semaphore = Semaphore::const_new(8);

#[derive(Serialize, ToSchema)]
pub struct ProjectDocument {
    #[serde(skip)]
    pub(super) id: i64,
    pub name: String,
    pub size: u64,
    /// How many passages its text has.
    pub parts: usize,
    /// Why its text cannot be searched or read. Commands can still open the file.
    pub problem: Option<String>,
    pub created_at: i64,
}

impl ProjectDocument {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let (id, name, size, parts, problem, created_at) = row.try_into()?;
        Ok(Self { id, name, size, parts, problem, created_at })
    }
}

pub fn list(db: &Connection, member: &Membership) -> Result<Vec<ProjectDocument>> {
    db.all(
        "SELECT id, name, size, parts, problem, created_at FROM project_documents
         WHERE project_id = ? ORDER BY name COLLATE NOCASE",
        [member.project_id()],
        ProjectDocument::from_row,
    )
}

pub fn find(db: &Connection, member: &Membership, name: &str) -> Result<Option<ProjectDocument>> {
    db.first(
        "SELECT id, name, size, parts, problem, created_at FROM project_documents
         WHERE project_id = ? AND name = ?",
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

pub fn contents(db: &Connection, member: &Membership, name: &str) -> Result<Vec<u8>> {
    let document = find(db, member, name)?.ok_or_else(|| Error::no_such("document"))?;
    contents_of(db, document.id)
}

fn contents_of(db: &Connection, id: i64) -> Result<Vec<u8>> {
    db.value("SELECT contents FROM project_documents WHERE id = ?", [id])?.ok_or_else(|| {
        Error::Conflict("The project's documents have just changed. Try again.".into())
    })
}

/// Adds a document or replaces the one of that name, all or nothing.
pub async fn put(
    db: &Db,
    execd: &Execd,
    member: Membership,
    name: String,
    upload: impl Stream<Item = Result<Bytes>>,
) -> Result<ProjectDocument> {
    check_name(&name)?;
    let editor = member.clone();
    db.read(move |db| editor.require(db, ProjectRole::Editor)).await?;
    let _slot = UPLOADS.acquire().await;
    let contents = Bytes::from(chunks::collect_up_to(upload, MAX_DOCUMENT_BYTES, too_large).await?);
    let text = match documents::to_text(execd, member.user_id(), &name, contents.clone()).await {
        Ok(text) => tokio::task::spawn_blocking(move || Prepared::new(&text)).await?,
        // The fault is the file's, so another try would end the same way.
        Err(problem @ (Error::Invalid(_) | Error::TooLarge(_))) => Err(problem),
        Err(error) => return Err(error),
    };
    db.write(move |db| store(db, &member, &name, &contents, text)).await
}

fn check_name(name: &str) -> Result<()> {
    match WorkspacePath::parse(name) {
        Ok(path) if !path.is_top() && path.name() == name => Ok(()),
        Ok(_) => Err(Error::invalid("A document needs a file name, without a folder.")),
        Err(error) => Err(Error::Invalid(format!("That name cannot be used: {error}."))),
    }
}

fn too_large() -> Error {
    Error::TooLarge(format!(
        "A project's document can have {} MiB. Split it, or attach it to a chat.",
        MAX_DOCUMENT_BYTES >> 20
    ))
}

fn store(
    db: &Connection,
    member: &Membership,
    name: &str,
    contents: &[u8],
    text: Result<Prepared>,
) -> Result<ProjectDocument> {
    member.require(db, ProjectRole::Editor)?;
    discard(db, member, name)?;
    check_room(db, member, contents.len() as u64)?;
    let parts = text.as_ref().map_or(0, Prepared::parts);
    let problem = text.as_ref().err().map(Error::to_string);
    db.run(
        "INSERT INTO project_documents (project_id, name, size, parts, problem, created_at, contents)
         VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![member.project_id(), name, contents.len(), parts, problem, now_ms(), contents],
    )?;
    let document = find(db, member, name)?.ok_or(Error::Internal)?;
    if let Ok(text) = text {
        text.store(db, member, &document)?;
    }
    Ok(document)
}

fn check_room(db: &Connection, member: &Membership, size: u64) -> Result<()> {
    let held = db.first(
        "SELECT count(*) FILTER (WHERE project_id = ?1), coalesce(sum(size), 0)
         FROM projects JOIN project_documents ON project_id = projects.id
         WHERE owner_id = (SELECT owner_id FROM projects WHERE id = ?1)",
        [member.project_id()],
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

pub fn delete(db: &Connection, member: &Membership, name: &str) -> Result<()> {
    member.require(db, ProjectRole::Editor)?;
    discard(db, member, name)?.then_some(()).ok_or_else(|| Error::no_such("document"))
}

/// Removes the document if there is one. Either way, the copy that sandboxes see is outdated.
fn discard(db: &Connection, member: &Membership, name: &str) -> Result<bool> {
    let project = member.project_id();
    bundles::doom(db, &bundle_id(db, member)?)?;
    db.run("UPDATE projects SET bundle_id = ? WHERE id = ?", [&random::id(), project])?;
    Ok(db
        .run("DELETE FROM project_documents WHERE project_id = ? AND name = ?", [project, name])?
        > 0)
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
