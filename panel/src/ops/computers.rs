//! Looks after running computers: ends those that may not or need not go on, and makes steps of what
//! changes in the background.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::agent::events::Event;
use crate::agent::gate::{Agent, Facts, rules};
use crate::agent::turn::Turns;
use crate::base::error::{Error, Result};
use crate::features::chats::{Chat, tree};
use crate::features::computers::{Computer, Why};
use crate::features::core::Core;

const REVIEW_EVERY: Duration = Duration::from_secs(1);
/// What a process writes shows in the files after this long at most.
const SETTLE_EVERY: Duration = Duration::from_secs(20);
const REFRESH_HOST_EVERY: Duration = Duration::from_secs(60);

// In these loops a failure is logged where it happens, and the next pass tries again.

/// Needs nothing of execd, so that access ends even while that is slow.
pub async fn keep_reviewing(core: &Core) {
    loop {
        sleep(REVIEW_EVERY).await;
        let all = core.computers.all();
        if all.is_empty() {
            continue;
        }
        let judge = |db: &Connection, it: Computer| Some((reason_to_end(db, &it)?, it));
        let due = core
            .db
            .read(move |db| Ok(Vec::from_iter(all.into_iter().filter_map(|it| judge(db, it)))));
        for (why, computer) in due.await.unwrap_or_default() {
            tokio::spawn(async move { computer.end(why).await });
        }
    }
}

fn reason_to_end(db: &Connection, computer: &Computer) -> Option<Why> {
    let facts = match Facts::load(db, computer.chat(), Agent::Main) {
        Ok(facts) if rules::computer_view(&facts).as_ref() == Ok(computer.view()) => facts,
        Ok(_) | Err(Error::Forbidden(_) | Error::NotFound(_)) => return Some(Why::Changed),
        Err(_) => return Some(Why::Failed),
    };
    if tree::has_running(db, computer.chat()).unwrap_or(false) {
        computer.note_use();
    }
    (computer.idle_for()?.as_secs() >= facts.settings.commands.idle_seconds.into())
        .then_some(Why::Idle)
}

pub async fn keep_tidying(core: &Arc<Core>, turns: &Turns) {
    let (mut settled, mut refreshed) = (Instant::now(), None::<Instant>);
    // By chat, and each in a task of its own, since it waits for a command that is running.
    let mut settling = HashMap::<String, JoinHandle<_>>::new();
    loop {
        if refreshed.is_none_or(|at| at.elapsed() > REFRESH_HOST_EVERY) {
            refreshed = core.computers.refresh_host().await.ok().map(|()| Instant::now());
        }
        let (all, is_due) = (core.computers.all(), settled.elapsed() > SETTLE_EVERY);
        if !all.is_empty() {
            let _ = core.computers.relieve_memory().await;
        }
        settling.retain(|_, task| !task.is_finished());
        let has_news = |it: &Computer| {
            !settling.contains_key(it.chat().id())
                && (it.take_has_ended_process() || is_due && it.is_busy())
        };
        let changed = all.into_iter().filter(has_news).chain(core.computers.take_unsettled());
        for computer in Vec::from_iter(changed) {
            let (core, turns, chat) = (core.clone(), turns.clone(), computer.chat().id().into());
            let settle = async move { settle_and_announce(&core, &turns, &computer).await };
            settling.insert(chat, tokio::spawn(settle));
        }
        if is_due {
            settled = Instant::now();
        }
        sleep(REVIEW_EVERY).await;
    }
}

/// As `Computer::settle`, and tells the chat's tabs if that made a step.
pub async fn settle_and_announce(core: &Core, turns: &Turns, computer: &Computer) -> Result<()> {
    let newest = async || {
        let chat = computer.chat().clone();
        core.db.read(move |db| Ok(Chat::load(db, &chat)?.checkpoint)).await
    };
    let before = newest().await?;
    computer.settle().await?;
    let checkpoint = newest().await?;
    if checkpoint == before {
        return Ok(());
    }
    turns.change(computer.chat(), move |db, chat| Event::files(db, chat, checkpoint)).await
}
