//! Moving every stored secret to a new key.
//!
//! There is no list of sealed columns to keep up: every BLOB column in the schema is searched.

use std::collections::BTreeMap;
use std::fs::File;

use anyhow::Context;
use rusqlite::Connection;

use super::vault::MARK;
use super::{Vault, key_credential, keys};
use crate::base::error::Result;
use crate::store::db::{Db, Json, Queries};

#[derive(Debug, Default, PartialEq)]
pub struct Rotated {
    pub resealed: usize,
    /// Sealed under a key that was already lost.
    pub unreadable: usize,
}

/// Safe to interrupt, to repeat, and to run beside the panel.
pub async fn rotate(db: &Db, vault: &Vault) -> anyhow::Result<Rotated> {
    let lock = File::create(vault.path.with_extension("lock"))?;
    lock.try_lock().context("another rotation is under way; wait for it to end")?;
    let mut keys = keys::read(&vault.path)?;
    keys.insert(0, keys::generate());
    keys::write(&vault.path, &keys)?;
    let rotated = reseal_all(db, vault).await?;
    // The last key stays until the next rotation: the panel may have sealed something with it a
    // moment ago, and stored that after the search.
    keys.truncate(2);
    keys::write(&vault.path, &keys)?;
    Ok(rotated)
}

/// The panel cannot write a systemd credential, so there the operator adds the new key.
pub async fn follow_credential(db: &Db, vault: &Vault) -> Result<()> {
    if key_credential().is_some() && vault.keys()?.len() > 1 {
        let Rotated { resealed, unreadable } = reseal_all(db, vault).await?;
        tracing::info!(resealed, unreadable, "Only the credential's first key is needed now.");
    }
    Ok(())
}

async fn reseal_all(db: &Db, vault: &Vault) -> Result<Rotated> {
    let mut rotated = Rotated::default();
    for (table, column) in db.read(blob_columns).await? {
        let (target, column) = (format!(r#""{table}""#), format!(r#""{column}""#));
        let find =
            format!("SELECT {column} FROM {target} WHERE substr({column}, 1, length(?1)) = ?1");
        let found: Vec<Vec<u8>> =
            db.read(move |db| db.all(&find, [MARK], |row| row.get(0))).await?;
        let mut fresh = BTreeMap::new();
        for sealed in found {
            match vault.reseal(&sealed)? {
                Some(resealed) => drop(fresh.insert(hex::encode(sealed), hex::encode(resealed))),
                None => rotated.unreadable += 1,
            }
        }
        if fresh.is_empty() {
            continue;
        }
        // By value, so that a secret which was replaced meanwhile is left alone.
        let replace = format!(
            "WITH fresh (was, now) AS MATERIALIZED (SELECT unhex(key), unhex(value) FROM json_each(?))
             UPDATE {target} SET {column} = fresh.now FROM fresh WHERE {target}.{column} = fresh.was"
        );
        rotated.resealed += db.write(move |db| db.run(&replace, [Json(fresh)])).await?;
    }
    db.scrub().await.map(|()| rotated)
}

/// In a STRICT table no other column can hold a sealed value.
fn blob_columns(db: &Connection) -> Result<Vec<(String, String)>> {
    db.all(
        "SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c
         WHERE t.schema = 'main' AND t.type = 'table' AND c.type IN ('BLOB', 'ANY')",
        [],
        |row| row.try_into(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::secrets::Secret;

    #[tokio::test]
    async fn no_table_can_hide_a_sealed_value_from_a_rotation() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(&folder.path().join("db")).unwrap();
        let sql = "SELECT name FROM pragma_table_list
                   WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND NOT strict";
        let hiding: Vec<String> = db.read(|db| db.all(sql, [], |row| row.get(0))).await.unwrap();
        assert!(hiding.is_empty(), "make these STRICT: {hiding:?}");
    }

    #[tokio::test]
    async fn a_table_that_rotation_never_heard_of_is_rotated() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(&folder.path().join("db")).unwrap();
        let open = |name| Vault::open(&folder.path().join(name)).unwrap();
        let (vault, secret) = (open("key"), Secret::new("canary".into()));
        let values = [&vault, &open("lost")].map(|vault| vault.seal("here", &secret).unwrap());
        let filled = db.write(move |db| {
            db.run("CREATE TABLE future (value BLOB) STRICT", [])?;
            db.run("INSERT INTO future VALUES (?), (?), (NULL), (x'00')", values)
        });
        filled.await.unwrap();

        for _ in 0..3 {
            assert_eq!(rotate(&db, &vault).await.unwrap(), Rotated { resealed: 1, unreadable: 1 });
        }
        let keys = vault.keys().unwrap();
        assert_eq!(keys.len(), 2);
        let stored: Vec<u8> =
            db.read(|db| db.value("SELECT value FROM future", [])).await.unwrap().unwrap();
        keys::write(&vault.path, &keys[..1]).unwrap();
        assert_eq!(vault.unseal("here", &stored).unwrap().expose(), "canary");
        keys::write(&vault.path, &keys[1..]).unwrap();
        assert!(vault.unseal("here", &stored).is_err());
    }
}
