//! The providers' tables. Credentials are sealed on the way in and unsealed only for a call.

use std::collections::BTreeMap;

use rusqlite::{Connection, Row, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::address::Address;
use super::endpoint::Access;
use super::{Kind, Model, ModelSettings};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::store::db::{Json, Queries};
use crate::store::secrets::{Secret, Vault};

/// A provider as admins see it: with no credential.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Provider {
    pub id: String,
    pub name: String,
    pub kind: Kind,
    pub base_url: String,
    pub has_api_key: bool,
    pub header_names: Vec<String>,
    pub models: Vec<ModelSettings>,
}

/// How to reach a provider, as stored.
#[derive(Clone, PartialEq)]
pub struct SealedAccess {
    pub id: String,
    pub kind: Kind,
    pub base_url: String,
    pub api_key: Option<Vec<u8>>,
    pub headers: Option<Vec<u8>>,
    pub header_names: Vec<String>,
}

impl SealedAccess {
    pub fn new(vault: &Vault, id: &str, access: &Access) -> Result<Self> {
        let mut sealed = Self {
            id: id.to_owned(),
            kind: access.kind,
            base_url: access.address.as_str().to_owned(),
            api_key: None,
            headers: None,
            header_names: access.headers.keys().cloned().collect(),
        };
        if let Some(key) = &access.api_key {
            sealed.api_key = Some(vault.seal(&sealed.place("key"), key)?);
        }
        if !access.headers.is_empty() {
            let plain: BTreeMap<_, _> =
                access.headers.iter().map(|(name, value)| (name, value.expose())).collect();
            let json = Secret::new(serde_json::to_string(&plain)?);
            sealed.headers = Some(vault.seal(&sealed.place("headers"), &json)?);
        }
        Ok(sealed)
    }

    pub fn open(&self, vault: &Vault) -> Result<Access> {
        Ok(Access {
            kind: self.kind,
            address: self.address()?,
            api_key: self.open_key(vault)?,
            headers: self.open_headers(vault)?,
        })
    }

    pub fn address(&self) -> Result<Address> {
        Address::parse(&self.base_url)
    }

    pub fn open_key(&self, vault: &Vault) -> Result<Option<Secret>> {
        self.api_key.as_ref().map(|key| vault.unseal(&self.place("key"), key)).transpose()
    }

    pub fn open_headers(&self, vault: &Vault) -> Result<BTreeMap<String, Secret>> {
        let Some(headers) = &self.headers else { return Ok(BTreeMap::new()) };
        Ok(serde_json::from_str(vault.unseal(&self.place("headers"), headers)?.expose())?)
    }

    /// With the address in it, not even a change to the database sends a credential elsewhere.
    fn place(&self, field: &str) -> String {
        format!("provider {} {field} for {}", self.id, self.base_url)
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            kind: row.get("kind")?,
            base_url: row.get("base_url")?,
            api_key: row.get("api_key")?,
            headers: row.get("headers")?,
            header_names: row.get::<_, Json<_>>("header_names")?.0,
        })
    }
}

/// `id` is `provider/model`; only the model's name may hold further slashes.
pub fn find_model(db: &Connection, id: &str) -> Result<Model> {
    listed_model(db, id)?.ok_or_else(|| {
        Error::Invalid(format!(
            "There is no model named \"{id:.200}\". Choose another, or ask an admin to add it."
        ))
    })
}

pub fn listed_model(db: &Connection, id: &str) -> Result<Option<Model>> {
    let sql = "SELECT p.name, m.settings FROM providers p JOIN models m ON m.provider_id = p.id
               WHERE p.name = ? AND m.name = ?";
    db.first(sql, id.split_once('/').unwrap_or_default(), read_model)
}

/// In the order in which they were added.
pub fn list_models(db: &Connection) -> Result<Vec<Model>> {
    let sql = "SELECT p.name, m.settings FROM providers p JOIN models m ON m.provider_id = p.id
               ORDER BY p.rowid, m.rowid";
    db.all(sql, [], read_model)
}

fn read_model(row: &Row) -> rusqlite::Result<Model> {
    Ok(Model::new(&row.get::<_, String>(0)?, row.get::<_, Json<_>>(1)?.0))
}

pub fn sealed(db: &Connection, id: &str) -> Result<SealedAccess> {
    db.first("SELECT * FROM providers WHERE id = ?", [id], SealedAccess::read)?
        .ok_or_else(|| Error::no_such("provider"))
}

pub fn sealed_by_name(db: &Connection, name: &str) -> Result<Option<SealedAccess>> {
    db.first("SELECT * FROM providers WHERE name = ?", [name], SealedAccess::read)
}

/// A fallback that has been deleted is not shown, though it works again if its model comes back.
pub fn provider(db: &Connection, id: &str) -> Result<Provider> {
    let sealed = sealed(db, id)?;
    let sql = "SELECT settings FROM models WHERE provider_id = ? ORDER BY rowid";
    let mut models: Vec<ModelSettings> =
        db.all(sql, [id], |row| Ok(row.get::<_, Json<_>>(0)?.0))?;
    for model in &mut models {
        model.fallbacks.retain(|id| !matches!(listed_model(db, id), Ok(None)));
    }
    Ok(Provider {
        name: db.value("SELECT name FROM providers WHERE id = ?", [id])?.unwrap_or_default(),
        models,
        id: sealed.id,
        kind: sealed.kind,
        base_url: sealed.base_url,
        has_api_key: sealed.api_key.is_some(),
        header_names: sealed.header_names,
    })
}

pub fn providers(db: &Connection) -> Result<Vec<Provider>> {
    let ids: Vec<String> = db.all("SELECT id FROM providers ORDER BY rowid", [], |r| r.get(0))?;
    ids.iter().map(|id| provider(db, id)).collect()
}

pub fn insert(db: &Connection, name: &str, sealed: &SealedAccess) -> Result<()> {
    if db.exists("SELECT 1 FROM providers WHERE name = ?", [name])? {
        return Err(Error::Conflict(format!(
            "There is already a provider named \"{name}\". Edit that one, or choose another name."
        )));
    }
    db.run(
        "INSERT INTO providers (id, name, kind, base_url, header_names, created_at)
         VALUES (?, ?, ?, '', '[]', ?)",
        params![sealed.id, name, sealed.kind, now_ms()],
    )?;
    set_access(db, sealed)
}

pub fn set_access(db: &Connection, sealed: &SealedAccess) -> Result<()> {
    let names = Json(&sealed.header_names);
    db.run(
        "UPDATE providers SET base_url = ?, api_key = ?, headers = ?, header_names = ? WHERE id = ?",
        params![sealed.base_url, sealed.api_key, sealed.headers, names, sealed.id],
    )?;
    Ok(())
}

pub fn delete(db: &Connection, id: &str) -> Result<()> {
    match db.run("DELETE FROM providers WHERE id = ?", [id])? {
        0 => Err(Error::no_such("provider")),
        _ => Ok(()),
    }
}

/// Makes these the provider's models. One that it has already keeps its settings.
pub fn set_models(db: &Connection, id: &str, models: &[ModelSettings]) -> Result<()> {
    let names: Vec<_> = models.iter().map(|model| &model.name).collect();
    db.run(
        "DELETE FROM models WHERE provider_id = ? AND name NOT IN (SELECT value FROM json_each(?))",
        params![id, Json(names)],
    )?;
    for model in models {
        let sql = "INSERT INTO models (provider_id, name, settings)
            VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
        db.run(sql, params![id, model.name, Json(model)])?;
    }
    Ok(())
}

/// Returns whether the provider has such a model.
pub fn update_model(
    db: &Connection,
    id: &str,
    name: &str,
    change: impl FnOnce(&mut ModelSettings),
) -> Result<bool> {
    let stored =
        db.value("SELECT settings FROM models WHERE provider_id = ? AND name = ?", [id, name])?;
    let Some(Json(mut settings)) = stored else { return Ok(false) };
    change(&mut settings);
    let sql = "UPDATE models SET settings = ? WHERE provider_id = ? AND name = ?";
    db.run(sql, params![Json(settings), id, name]).map(|_| true)
}
