//! Deletes the chats that have been idle for longer than the site keeps them.

use std::collections::BTreeMap;

use rusqlite::Connection;
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::agent::turn::Turns;
use crate::base::clock::{MINUTE_MS, now_ms};
use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::chats::{OwnedChat, keeping};
use crate::store::audit::{self, Actor};
use crate::store::db::Db;
use crate::store::settings::{Retention, Settings};

/// For a pass each minute, so that time which was lost is caught up at thrice its pace.
const MAX_STEP_MS: i64 = 3 * MINUTE_MS;

/// It names no chat, since an admin is not shown even a title without the owner seeing that.
#[derive(Serialize, ToSchema)]
pub struct Expiring {
    user: String,
    username: String,
    chats: u64,
}

pub fn preview(db: &Connection, rule: Retention) -> Result<Vec<Expiring>> {
    let mut counts = BTreeMap::new();
    for (user, _) in keeping::expired(db, rule, now_ms())? {
        *counts.entry(user).or_default() += 1;
    }
    let named = |(user, chats): (String, u64)| {
        Ok(Expiring { username: User::load(db, &user)?.username, user, chats })
    };
    let mut all = counts.into_iter().map(named).collect::<Result<Vec<_>>>()?;
    all.sort_by_key(|it| std::cmp::Reverse(it.chats));
    Ok(all)
}

/// One chat at a time, as their owners would delete them.
pub async fn delete_expired(db: &Db, turns: &Turns) -> Result<()> {
    let is_off = |db: &Connection| {
        Ok(Settings::load(db)?.retention.days.is_none() && !keeping::clock_runs(db)?)
    };
    if db.read(is_off).await? {
        return Ok(());
    }
    let advanced = db.write(|db| match Settings::load(db)?.retention {
        Retention { days: None, .. } => keeping::stop_clock(db).map(|()| None),
        rule => Ok(Some((rule, keeping::advance_clock(db, MAX_STEP_MS)?))),
    });
    let Some((rule, now)) = advanced.await? else { return Ok(()) };
    let expired = db.read(move |db| keeping::expired(db, rule, now));
    let (mut deleted, mut failure) = (0, None);
    for (user, id) in expired.await? {
        let deleting = async {
            let chat = db.read(move |db| OwnedChat::check(db, &user, &id)).await?;
            // Its owner may have come back to it, or the admin have thought better of the period.
            turns
                .delete_if(&chat, |db, it| {
                    keeping::is_expired(db, it, Settings::load(db)?.retention)
                })
                .await
        };
        match deleting.await {
            Ok(was_due) => deleted += u64::from(was_due),
            Err(Error::NotFound(_)) => {}
            Err(error) => {
                failure = Some(error);
                break;
            }
        }
    }
    if deleted > 0 {
        let count = deleted.to_string();
        db.write(move |db| audit::record(db, Actor::default(), "retention", &count, json!({})))
            .await?;
    }
    failure.map_or(Ok(()), Err)
}
