//! The skills that come with Bulkhead.

use rusqlite::Connection;

use super::edition::{Change, Edition};
use super::store;
use crate::base::error::Result;
use crate::exec::bundles;
use crate::store::db::{Db, Queries};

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

/// Call at start. It also erases what a crash left of a change.
pub async fn install_shipped(db: &Db) -> Result<()> {
    Change::begin(db).await.finish(Vec::new(), |db, _| install(db)).await
}

/// Adds those that are missing and updates those that nobody has edited.
pub(super) fn install(db: &Connection) -> Result<()> {
    for (name, files) in SHIPPED {
        let version = bundles::id_of(files);
        let id = match store::named(db, name)? {
            None => store::insert(db, name, None)?,
            Some(skill)
                if db.exists(
                    "SELECT 1 FROM skills WHERE id = ? AND shipped_as != ?",
                    [&skill.id, &version],
                )? =>
            {
                skill.id
            }
            Some(_) => continue,
        };
        let files = files.iter().map(|&(path, text)| (path.into(), text.into()));
        let edition = Edition::new(files.collect(), name)?;
        edition.store_at_once(db)?;
        store::revise(db, &id, &edition, Some(&version))?;
    }
    Ok(())
}
