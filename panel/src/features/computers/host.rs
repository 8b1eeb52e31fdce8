//! The `command_host` table: what execd last said of its machine, for the model's prompt.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::Computers;
use crate::base::error::Result;
use crate::store::db::{Json, Queries};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub runs_computers: bool,
    /// Those of the commonly wanted ones that commands have.
    pub programs: Vec<String>,
    pub python_modules: Vec<String>,
}

impl Host {
    pub fn load(db: &Connection) -> Result<Self> {
        let stored: Option<Json<Self>> = db.value("SELECT document FROM command_host", [])?;
        let unknown = Self { runs_computers: true, programs: vec![], python_modules: vec![] };
        Ok(stored.map_or(unknown, |json| json.0))
    }
}

impl Computers {
    pub async fn refresh_host(&self) -> Result<()> {
        let request = bulkhead_proto::wire::DoctorRequest { fresh: false };
        let report = self.execd.daemon().doctor(request).await?.into_inner();
        let (programs, python_modules) = (report.programs, report.python_modules);
        let host =
            Host { runs_computers: self.measure().await?.most > 0, programs, python_modules };
        if self.db.read(Host::load).await? != host {
            let sql = "REPLACE INTO command_host (only, document) VALUES (1, ?)";
            self.db.write(move |db| db.run(sql, [Json(&host)])).await?;
        }
        Ok(())
    }
}
