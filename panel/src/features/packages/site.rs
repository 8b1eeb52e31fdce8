//! The site's Python environment. Each change builds a new one, which replaces the old if it works.

use std::sync::Arc;

use bulkhead_proto::wire;
use futures_util::future;
use rusqlite::params;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::{Packages, list};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::exec::CommandOutput;
use crate::exec::{Install, InstalledPackage, Manager, Place, Requirement, SITE_VENV};
use crate::store::db::{Json, Queries};

const MAX_LOG_CHARS: usize = 20_000;
const DATA_AND_DOCUMENTS: &[&str] = &[
    "numpy",
    "pandas",
    "duckdb",
    "scipy",
    "matplotlib",
    "seaborn",
    "scikit-learn",
    "sympy",
    "openpyxl",
    "xlsxwriter",
    "python-docx",
    "python-pptx",
    "pypdf",
    "pdfplumber",
    "reportlab",
    "pillow",
    "beautifulsoup4",
    "lxml",
    "defusedxml",
    "pyyaml",
];

#[derive(Clone, Serialize, ToSchema)]
pub struct PythonChange {
    pub requirements: String,
    pub running: bool,
    /// The end of what pip printed.
    pub log: String,
    /// Why the environment stayed as it was.
    pub error: Option<String>,
    #[serde(skip)]
    cancel: CancellationToken,
}

#[derive(Default, Serialize, ToSchema)]
pub struct SitePython {
    /// As the admin wrote them.
    pub requirements: String,
    pub installed: Vec<InstalledPackage>,
    pub bytes: u64,
    pub installed_at: Option<i64>,
    pub change: Option<PythonChange>,
    /// A set for data analysis and office documents.
    pub preset: Vec<String>,
}

impl Packages {
    pub async fn describe_site(&self) -> Result<SitePython> {
        // First, so that a change which shows as finished shows its result too.
        let change = self.site_change.lock().clone();
        let stored = self.db.read(|db| {
            db.first("SELECT * FROM site_python", [], |row| {
                Ok(SitePython {
                    requirements: row.get("requirements")?,
                    installed: row.get::<_, Json<_>>("installed")?.0,
                    bytes: row.get("bytes")?,
                    installed_at: row.get("installed_at")?,
                    ..SitePython::default()
                })
            })
        });
        let preset = DATA_AND_DOCUMENTS.iter().map(|name| (*name).into()).collect();
        Ok(SitePython { change, preset, ..stored.await?.unwrap_or_default() })
    }

    /// Starts building the environment in the background. With no requirements, it is removed.
    pub fn change_site(self: Arc<Self>, requirements: String) -> Result<()> {
        let list = (!requirements.trim().is_empty())
            .then(|| list::requirements(&requirements))
            .transpose()?;
        let cancel = CancellationToken::new();
        {
            let mut latest = self.site_change.lock();
            if latest.as_ref().is_some_and(|change| change.running) {
                return Err(Error::Conflict("An install is under way. Wait, or cancel it.".into()));
            }
            let (requirements, log, cancel) = (requirements.clone(), String::new(), cancel.clone());
            *latest = Some(PythonChange { requirements, running: true, log, error: None, cancel });
        }
        tokio::spawn(async move {
            let outcome = match list {
                Some(list) => self.build_site(list, requirements, &cancel).await,
                None => self.remove_site().await,
            };
            self.update_change(|change| {
                (change.running, change.error) = (false, outcome.err().map(|it| it.to_string()));
            });
        });
        Ok(())
    }

    pub fn cancel_site_change(&self) {
        self.update_change(|change| change.cancel.cancel());
    }

    fn update_change(&self, edit: impl FnOnce(&mut PythonChange)) {
        self.site_change.lock().as_mut().map(edit);
    }

    async fn build_site(
        &self,
        requirements: Vec<Requirement>,
        text: String,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let listen = |output| {
            if let CommandOutput::Stderr(printed) = output {
                self.update_change(|change| {
                    change.log += &String::from_utf8_lossy(&printed);
                    change.log = text::tail(&change.log, MAX_LOG_CHARS).into();
                });
            }
            future::ready(())
        };
        let install = self
            .sandboxes
            .install(Install { manager: Manager::Pip, requirements, place: Place::Site }, listen);
        let installed = cancel.run_until_cancelled(install).await;
        let installed = installed.ok_or_else(|| Error::invalid("The install was cancelled."))??;
        let saved = self.db.write(move |db| {
            let row = params![text, Json(installed.packages), installed.bytes, now_ms()];
            db.run(
                "REPLACE INTO site_python (id, requirements, installed, bytes, installed_at)
                VALUES (1, ?, ?, ?, ?)",
                row,
            )
        });
        saved.await.map(drop)
    }

    async fn remove_site(&self) -> Result<()> {
        self.execd.bundles().remove(wire::BundleRequest { bundle: SITE_VENV.into() }).await?;
        self.db.write(|db| db.run("DELETE FROM site_python", [])).await.map(drop)
    }
}

pub fn site_installed_at(db: &rusqlite::Connection) -> Result<Option<i64>> {
    Ok(db.value("SELECT installed_at FROM site_python", [])?.flatten())
}
