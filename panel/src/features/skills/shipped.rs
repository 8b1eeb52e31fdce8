//! The skills that come with Bulkhead.

use bulkhead_proto::WorkspacePath;
use rusqlite::Connection;

use super::store::{self, SkillFile};
use crate::base::error::{Error, Result};
use crate::exec::bundles;
use crate::store::db::Queries;

type Files = &'static [(&'static str, &'static str)];

const SHIPPED: &[(&str, Files)] = &[
    (
        "data-analysis",
        &[
            ("SKILL.md", include_str!("shipped/data-analysis/SKILL.md")),
            ("scripts/describe.py", include_str!("shipped/data-analysis/scripts/describe.py")),
            ("scripts/columns.py", include_str!("shipped/data-analysis/scripts/columns.py")),
            ("scripts/sources.py", include_str!("shipped/data-analysis/scripts/sources.py")),
            ("scripts/tables.py", include_str!("shipped/data-analysis/scripts/tables.py")),
            ("requirements.txt", include_str!("shipped/data-analysis/requirements.txt")),
        ],
    ),
    (
        "report",
        &[
            ("SKILL.md", include_str!("shipped/report/SKILL.md")),
            ("templates/findings.md", include_str!("shipped/report/templates/findings.md")),
            ("templates/decision.md", include_str!("shipped/report/templates/decision.md")),
        ],
    ),
    (
        "spreadsheets",
        &[
            ("SKILL.md", include_str!("shipped/spreadsheets/SKILL.md")),
            ("scripts/build.py", include_str!("shipped/spreadsheets/scripts/build.py")),
            ("scripts/edit.py", include_str!("shipped/spreadsheets/scripts/edit.py")),
            ("scripts/workbooks.py", include_str!("shipped/spreadsheets/scripts/workbooks.py")),
        ],
    ),
];

/// Adds those that are missing and updates those that nobody has edited.
pub fn install_shipped(db: &Connection) -> Result<()> {
    for (name, files) in SHIPPED {
        let edition = bundles::id_of(files);
        let id = match store::named(db, name)? {
            None => store::insert(db, name, None)?,
            Some(skill)
                if db.exists(
                    "SELECT 1 FROM skills WHERE id = ? AND shipped_as != ?",
                    [&skill.id, &edition],
                )? =>
            {
                skill.id
            }
            Some(_) => continue,
        };
        let file = |(path, text): &(&str, &str)| {
            let path = WorkspacePath::parse(path).map_err(Error::internal)?;
            Ok(SkillFile { path, contents: text.as_bytes().to_vec() })
        };
        store::replace_files(db, &id, &files.iter().map(file).collect::<Result<Vec<_>>>()?)?;
        store::revise(db, &id, Some(&edition))?;
    }
    Ok(())
}
