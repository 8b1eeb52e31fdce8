//! What the operator can do from the command line, whether or not the panel is running.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::base::error::Error;
use crate::features::accounts::manage;
use crate::features::accounts::{Hasher, User};
use crate::features::schedules;
use crate::ops::up;
use crate::store::audit::{self, Actor};
use crate::store::db::Db;
use crate::store::secrets::{KEY_FILE, Secret, Vault, rotation};

pub fn reset_password(data_dir: Option<PathBuf>, username: String) -> Result<()> {
    on_database(data_dir, async |db, _| {
        let password = Secret::random();
        let hash = Hasher::default().hash_new(password.clone()).await?;
        let user = db.write(move |db| {
            let user = User::find_by_name(db, &username)?.ok_or_else(|| {
                Error::NotFound(format!("there is no user named {username}; check the spelling"))
            })?;
            manage::reset(db, &user.id, &hash)?;
            schedules::pause_all(db, &user.id)?;
            let detail = json!({ "username": user.username });
            audit::record(db, Actor::default(), "password_reset", &user.id, detail)?;
            Ok(user)
        });
        let user = user.await?;
        let note = if user.active { "" } else { " The account is not active." };
        eprintln!("Ended the logins and tokens of {}.{note} The new password is:", user.username);
        println!("{}", password.expose());
        Ok(())
    })
}

pub fn rotate_key(data_dir: Option<PathBuf>) -> Result<()> {
    on_database(data_dir, async |db, state| {
        let file = state.join(KEY_FILE);
        ensure!(
            file.exists(),
            "there is no {}. If the key is a systemd credential, put a new key on its first line \
             and restart the panel.",
            file.display()
        );
        let rotation::Rotated { resealed, unreadable } =
            rotation::rotate(&db, &Vault::open(&file)?).await?;
        let detail = json!({ "resealed": resealed, "unreadable": unreadable });
        db.write(|db| audit::record(db, Actor::default(), "key_rotated", "", detail)).await?;
        println!("Secrets sealed with a new key: {resealed}. Back up {} again.", file.display());
        if unreadable > 0 {
            println!("Secrets that no key opens, and that must be entered again: {unreadable}.");
        }
        Ok(())
    })
}

fn on_database(
    data_dir: Option<PathBuf>,
    work: impl AsyncFnOnce(Db, PathBuf) -> Result<()>,
) -> Result<()> {
    let state = up::become_panel(data_dir)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(work(Db::beside_panel(&state)?, state))
}
