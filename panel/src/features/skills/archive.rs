//! Skills as zip archives. Nothing is unpacked to disk.

use std::io::{Cursor, Read, Write};

use bulkhead_proto::WorkspacePath;
use rusqlite::Connection;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::MANIFEST;
use super::store::{self, MAX_BYTES, MAX_FILES, Skill, SkillFile};
use crate::base::error::{Error, Result};

/// What operating systems and tools leave in a folder.
const LITTER: &[&str] = &["__MACOSX", ".DS_Store", "Thumbs.db", ".git", "__pycache__"];
const MAX_SKIPPED: usize = 200;

pub struct Unpacked {
    /// The files of each skill, with paths from that skill's own top.
    pub skills: Vec<Vec<SkillFile>>,
    /// Links and unusable names.
    pub skipped: Vec<String>,
}

/// Each outermost folder that has a `SKILL.md` is a skill. Whatever lies outside them is ignored.
/// What is no archive is taken for a bare `SKILL.md`.
pub fn unpack(bytes: Vec<u8>) -> Result<Unpacked> {
    if !bytes.starts_with(b"PK") {
        let path = WorkspacePath::parse(MANIFEST).map_err(Error::internal)?;
        return Ok(Unpacked {
            skills: vec![vec![SkillFile { path, contents: bytes }]],
            skipped: Vec::new(),
        });
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let (mut paths, mut skipped) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(unreadable)?;
        // Some Windows tools separate names with backslashes.
        let name = entry.name().map_err(unreadable)?.replace('\\', "/");
        if name.ends_with('/') || name.split('/').any(|part| LITTER.contains(&part)) {
            continue;
        }
        match WorkspacePath::parse(&name) {
            Ok(path) if !entry.is_symlink() => paths.push((path, index)),
            _ if skipped.len() < MAX_SKIPPED => skipped.push(name),
            _ => {}
        }
    }

    let tops = skill_folders(paths.iter().map(|(path, _)| path))?;
    let mut skills: Vec<Vec<SkillFile>> = tops.iter().map(|_| Vec::new()).collect();
    let (mut bytes_left, mut files_left) = (MAX_BYTES, MAX_FILES);
    for (path, index) in &paths {
        // No folder holds another, so only the last that sorts before a path can hold it.
        let before = tops.partition_point(|top| *top <= path.as_str()).saturating_sub(1);
        let Some(inside) = path.as_str().strip_prefix(tops[before]) else { continue };
        let mut contents = Vec::new();
        // What counts is what comes out, not what the archive declares.
        let entry = archive.by_index(*index).map_err(unreadable)?;
        entry.take(bytes_left as u64 + 1).read_to_end(&mut contents).map_err(unreadable)?;
        (bytes_left, files_left) = (bytes_left.checked_sub(contents.len()))
            .zip(files_left.checked_sub(1))
            .ok_or_else(store::too_large)?;
        let inside = if inside.eq_ignore_ascii_case(MANIFEST) { MANIFEST } else { inside };
        let path = WorkspacePath::parse(inside).map_err(unreadable)?;
        skills[before].push(SkillFile { path, contents });
    }
    Ok(Unpacked { skills, skipped })
}

/// Sorted, each with its closing slash; the archive's own top is "".
fn skill_folders<'a>(paths: impl Iterator<Item = &'a WorkspacePath>) -> Result<Vec<&'a str>> {
    let manifests = paths.filter(|path| path.name().eq_ignore_ascii_case(MANIFEST));
    let mut folders: Vec<_> =
        manifests.map(|path| &path.as_str()[..path.as_str().len() - MANIFEST.len()]).collect();
    folders.sort_unstable();
    folders.dedup_by(|inner, outer| inner.starts_with(*outer));
    if folders.is_empty() {
        return Err(Error::Invalid(format!(
            "The archive has no {MANIFEST}. Zip the folder that holds it."
        )));
    }
    Ok(folders)
}

/// One top folder, named after the skill, as other programs expect.
pub fn pack(db: &Connection, skill: &Skill) -> Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for entry in store::entries(db, &skill.id)? {
        let contents = store::read(db, &skill.id, &entry.path)?;
        let mode = if contents.starts_with(b"#!") { 0o755 } else { 0o644 };
        let options = SimpleFileOptions::default().unix_permissions(mode);
        archive
            .start_file(format!("{}/{}", skill.name, entry.path), options)
            .map_err(Error::internal)?;
        archive.write_all(&contents).map_err(Error::internal)?;
    }
    Ok(archive.finish().map_err(Error::internal)?.into_inner())
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!(
        "The archive could not be read ({cause}). Use a zip with ordinary compression and no password."
    ))
}
