//! The `credentials` table: tokens that the gateway adds to a sandbox's requests.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::store::db::{Json, Queries, stored_as_text};
use crate::store::secrets::{Secret, Vault};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = CredentialRecipe)]
pub enum Recipe {
    /// The value is the whole of the header.
    #[default]
    Header,
    Bearer,
    Github,
    Gitlab,
}
stored_as_text!(Recipe);

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = Credential)]
pub struct StoredCredential {
    pub id: String,
    /// `null` for one of the site's.
    #[serde(skip)]
    pub user_id: Option<String>,
    pub recipe: Recipe,
    /// Each `host:port` that it is sent to.
    #[schema(value_type = Vec<String>)]
    pub hosts: Vec<Target>,
    /// It is sent at this path and below. Empty for all.
    pub path: String,
    pub header: String,
    /// It is a package index's, which only the gateway's own requests carry.
    pub for_packages: bool,
    pub created_at: i64,
    #[serde(skip)]
    pub sealed: Vec<u8>,
}

impl StoredCredential {
    /// One person's, or with `None` the site's.
    pub fn owned_by(db: &Connection, user_id: Option<&str>) -> Result<Vec<Self>> {
        db.all(
            "SELECT * FROM credentials WHERE user_id IS ? ORDER BY rowid",
            [user_id],
            Self::from_row,
        )
    }

    /// Those that this person's commands may use: their own first, and then the narrowest.
    pub fn for_commands(db: &Connection, user_id: &str) -> Result<Vec<Self>> {
        let sql =
            "SELECT * FROM credentials WHERE (user_id = ? OR user_id IS NULL) AND NOT for_packages
                   ORDER BY user_id IS NULL, length(path) DESC, rowid DESC";
        db.all(sql, [user_id], Self::from_row)
    }

    pub fn insert(mut self, db: &Connection, vault: &Vault, secret: &Secret) -> Result<()> {
        self.sealed = vault.seal(&self.place(), secret)?;
        let Self { id, user_id, recipe, hosts, path, header, for_packages, created_at, sealed } =
            self;
        db.run(
            "INSERT INTO credentials (id, user_id, recipe, hosts, path, header, for_packages, created_at, sealed)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![id, user_id, recipe, Json(hosts), path, header, for_packages, created_at, sealed],
        )
        .map(drop)
    }

    pub fn remove(db: &Connection, user_id: Option<&str>, id: &str) -> Result<()> {
        match db
            .run("DELETE FROM credentials WHERE id = ? AND user_id IS ?", params![id, user_id])?
        {
            0 => Err(Error::no_such("credential")),
            _ => Ok(()),
        }
    }

    pub fn exists(db: &Connection, id: &str) -> Result<bool> {
        db.exists("SELECT 1 FROM credentials WHERE id = ?", [id])
    }

    pub fn secret(&self, vault: &Vault) -> Result<Secret> {
        vault.unseal(&self.place(), &self.sealed)
    }

    /// With its owner and hosts, so that a changed row no longer opens.
    fn place(&self) -> String {
        let hosts: Vec<_> = self.hosts.iter().map(Target::to_string).collect();
        format!(
            "credential {} {} {}",
            self.id,
            self.user_id.as_deref().unwrap_or("site"),
            hosts.join(" ")
        )
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            user_id: row.get("user_id")?,
            recipe: row.get("recipe")?,
            hosts: row.get::<_, Json<_>>("hosts")?.0,
            path: row.get("path")?,
            header: row.get("header")?,
            for_packages: row.get("for_packages")?,
            created_at: row.get("created_at")?,
            sealed: row.get("sealed")?,
        })
    }
}
