//! Skills as a model meets them: only those that its user may use.

use std::collections::HashMap;

use bulkhead_proto::WorkspacePath;
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use rusqlite::Connection;

use super::store::{self, Sharing};
use super::{MANIFEST, Manifest, edition};
use crate::base::error::{Error, Result};
use crate::exec::bundles::{Bundle, BundleFile};
use crate::features::accounts::User;
use crate::store::db::{Db, Json, Queries};

/// By extension. A script's sandbox has none of the chat's packages, so these are the site's own.
const INTERPRETERS: &[(&str, &[&str])] = &[
    (".py", &["python3", "-E", "-s", "-u"]),
    (".sh", &["bash"]),
    (".js", &["node"]),
    (".mjs", &["node"]),
    (".cjs", &["node"]),
];

/// Proof that a user may use a skill. Every read and mount for a model takes one of these.
#[derive(Clone)]
pub struct UsableSkill {
    id: String,
    name: String,
    description: String,
    has_scripts: bool,
    bundle: String,
}

/// What the gate found that one chat may do with skills.
#[derive(Clone, Default)]
pub struct ChatSkills {
    pub usable: Vec<UsableSkill>,
    /// Scripts are commands, and need that capability too.
    pub may_run: bool,
}

impl UsableSkill {
    pub fn into_name_and_bundle(self) -> (String, String) {
        (self.name, self.bundle)
    }

    /// The only constructor.
    pub fn all(db: &Connection, user: &User) -> Result<Vec<Self>> {
        let rows = db.all("SELECT * FROM skills ORDER BY name", [], |row| {
            let Json::<Sharing>(sharing) = row.get("sharing")?;
            let skill = Self {
                id: row.get("id")?,
                name: row.get("name")?,
                description: row.get("description")?,
                has_scripts: row.get("has_scripts")?,
                bundle: row.get("bundle")?,
            };
            Ok((sharing.enabled && user.is_among(&sharing.only)).then_some(skill))
        });
        Ok(rows?.into_iter().flatten().collect())
    }

    /// A restricted skill looks like no skill.
    pub fn pick<'a>(skills: &'a [Self], name: &str) -> Result<&'a Self> {
        let found = skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            Error::NotFound("There is no such skill. Use one of those listed.".into())
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    pub fn has_scripts(&self) -> bool {
        self.has_scripts
    }

    pub fn instructions(&self, db: &Connection) -> Result<String> {
        Ok(Manifest::parse(&store::read(db, &self.id, MANIFEST)?, &self.name)?.instructions)
    }

    pub fn paths(&self, db: &Connection) -> Result<Vec<String>> {
        Ok(store::entries(db, &self.id)?.into_iter().map(|entry| entry.path).collect())
    }

    pub fn read_text(&self, db: &Connection, path: &str) -> Result<String> {
        store::read_text(db, &self.id, self.inside(path)?.as_str())
    }

    /// No shell sees the arguments, and the working folder is the skill's own, which is read-only.
    /// So nothing in the workspace is on any search path for modules or configuration.
    pub fn script_argv(
        &self,
        db: &Connection,
        script: &str,
        arguments: Vec<String>,
    ) -> Result<Vec<String>> {
        let (script, mut scripts) = (self.inside(script)?.to_string(), self.paths(db)?);
        scripts.retain(|path| is_script(path));
        let Some(interpreter) = interpreter(&script).filter(|_| scripts.contains(&script)) else {
            return Err(Error::Invalid(format!(
                "That is not one of the skill's scripts: {scripts:?}."
            )));
        };
        let folder = self.folder();
        let (script, change_folder) =
            (format!("{folder}/{script}"), ["/usr/bin/env", "-C", &folder]);
        let start = change_folder.iter().chain(interpreter).map(|word| (*word).to_owned());
        Ok(start.chain([script]).chain(arguments).collect())
    }

    pub fn folder(&self) -> String {
        format!("/skills/{}", self.name)
    }

    /// Models write a skill's paths with and without its folder in front.
    fn inside(&self, path: &str) -> Result<WorkspacePath> {
        let path = path.strip_prefix(&format!("{}/", self.folder())).unwrap_or(path);
        WorkspacePath::parse(path)
            .map_err(|_| Error::invalid("Give a path from the skill's list of files."))
    }
}

/// What a sandbox is shown of a skill, as it is now.
pub(super) fn bundle_of(db: &Connection, pool: &Db, id: &str) -> Result<Bundle> {
    let bundle = db.value("SELECT bundle FROM skills WHERE id = ?", [id])?;
    Ok(self::bundle(pool, bundle.ok_or_else(|| Error::no_such("skill"))?))
}

fn bundle(db: &Db, id: String) -> Bundle {
    let db = db.clone();
    Bundle::new(id.clone(), move || {
        let (db, id) = (db.clone(), id.clone());
        let files = async move { db.read(move |db| files(db, &id)).await };
        stream::once(files).map_ok(|files| stream::iter(files.into_iter().map(Ok))).try_flatten()
    })
}

fn files(db: &Connection, bundle: &str) -> Result<Vec<BundleFile>> {
    let skill: String = (db.value("SELECT id FROM skills WHERE bundle = ?", [bundle])?)
        .ok_or_else(|| Error::Conflict("A skill has just changed. Try again.".into()))?;
    let file = |(path, contents): (String, Bytes)| {
        let contents = if path.ends_with(".sh") { unix_script(contents) } else { contents };
        BundleFile { path, executable: contents.starts_with(b"#!"), contents }
    };
    Ok(edition::files(db, &skill, None)?.into_iter().map(file).collect())
}

/// What a command is shown under `/skills`.
pub fn bundles_by_name<'a>(
    db: &Db,
    skills: impl IntoIterator<Item = &'a UsableSkill>,
) -> HashMap<String, Bundle> {
    skills.into_iter().map(|skill| (skill.name.clone(), bundle(db, skill.bundle.clone()))).collect()
}

/// Names and descriptions only: the rest is loaded when a task needs it.
pub fn prompt_section(skills: &[UsableSkill]) -> String {
    if skills.is_empty() {
        return String::new();
    }
    let lines = skills.iter().map(|skill| format!("\n- {}: {}", skill.name, skill.description));
    format!("When a skill fits the task, call load_skill first:{}", lines.collect::<String>())
}

pub(super) fn is_script(path: &str) -> bool {
    interpreter(path).is_some()
}

fn interpreter(path: &str) -> Option<&'static [&'static str]> {
    INTERPRETERS.iter().find(|(end, _)| path.ends_with(end)).map(|(_, interpreter)| *interpreter)
}

/// bash, unlike Python and Node, cannot run a script that a Windows editor saved.
fn unix_script(contents: Bytes) -> Bytes {
    match str::from_utf8(&contents) {
        Ok(text) => text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into(),
        Err(_) => contents,
    }
}
