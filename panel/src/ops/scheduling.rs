//! Starts scheduled tasks. A run is a new chat with the prompt queued in it, so from there on it
//! is an ordinary turn, which a restart picks up like any other.

use rusqlite::Connection;

use crate::agent::turn::{Turns, options};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::features::accounts::User;
use crate::features::chats::{self, OwnedChat, Part, queue, tree};
use crate::features::schedules::{self, OwnedSchedule, Schedule, Task};
use crate::features::usage::limits;
use crate::store::db::{Db, Queries};

pub fn create(db: &Connection, user_id: &str, task: Task) -> Result<Schedule> {
    check_options(db, user_id, &task)?;
    schedules::create(db, user_id, task)?.load(db)
}

/// A task whose model is gone can still be paused.
pub fn replace(db: &Connection, schedule: &OwnedSchedule, task: Task) -> Result<Schedule> {
    let before = schedule.load(db)?.task.options;
    if serde_json::to_value(before)? != serde_json::to_value(&task.options)? {
        check_options(db, schedule.user_id(), &task)?;
    }
    schedule.replace(db, task)?;
    schedule.load(db)
}

/// Call it every few seconds.
pub async fn start_due(db: &Db, turns: &Turns) -> Result<()> {
    for schedule in db.read(|db| schedules::due(db, now_ms())).await? {
        let queued = db.write(move |db| {
            let user = User::find_active(db, schedule.user_id())?;
            // It stays due until a reply has ended.
            if user.as_ref().is_some_and(|user| is_at_most_replies(db, user)) {
                return Ok(None);
            }
            if !schedule.take_time(db, now_ms())? || user.is_none() {
                return Ok(None);
            }
            let outcome = apart(db, |db| queue_run(db, &schedule), Result::is_ok)?;
            schedule.note_try(db, &outcome).map(|()| outcome.ok())
        });
        // What fails here is logged, and must not hold up other people's tasks.
        if let Ok(Some(chat)) = queued.await {
            let _ = turns.start_queued(&chat).await;
        }
    }
    Ok(())
}

fn is_at_most_replies(db: &Connection, user: &User) -> bool {
    let checked = limits::check(db, user, || tree::owners_of_turns(db).map(Some));
    checked
        .is_err_and(|refusal| matches!(refusal, Error::TooMany(_)) && !limits::is_used_up(&refusal))
}

/// Leaves its times as they are.
pub async fn start_now(db: &Db, turns: &Turns, schedule: OwnedSchedule) -> Result<OwnedChat> {
    let queued = db.write(move |db| {
        let outcome = Ok(queue_run(db, &schedule)?);
        schedule.note_try(db, &outcome).and(outcome)
    });
    let chat = queued.await?;
    turns.start_queued(&chat).await.map(|()| chat)
}

fn queue_run(db: &Connection, schedule: &OwnedSchedule) -> Result<OwnedChat> {
    let (Schedule { task, chat: last, .. }, user_id) = (schedule.load(db)?, schedule.user_id());
    if let Some(last) = last.and_then(|id| OwnedChat::check(db, user_id, &id).ok())
        && is_under_way(db, &last)?
    {
        return Err(Error::Conflict(
            "The run before has not ended. Open its chat to answer or stop it.".into(),
        ));
    }
    let chat = options::create_chat(db, user_id, &task.options, false)?;
    chats::set_title(db, &chat, &format!("{} · {}", task.title, task.timing.today()?), true)?;
    queue::push(db, &chat, None, &[Part::Text { text: task.prompt }]).map(|()| chat)
}

/// A reply to something that the person has asked there since is not the run.
fn is_under_way(db: &Connection, run: &OwnedChat) -> Result<bool> {
    match tree::running(db, run)?.first().and_then(|reply| reply.parent) {
        Some(asked) => Ok(tree::load(db, run, asked)?.parent.is_none()),
        None => Ok(!queue::list(db, run)?.is_empty()),
    }
}

/// By making the chat that a run would, and taking it back.
fn check_options(db: &Connection, user_id: &str, task: &Task) -> Result<()> {
    apart(db, |db| options::create_chat(db, user_id, &task.options, false), |_| false)?.map(drop)
}

/// Undoes what `work` wrote unless it is to be kept, and lets the transaction go on.
fn apart<T>(
    db: &Connection,
    work: impl FnOnce(&Connection) -> T,
    is_kept: impl FnOnce(&T) -> bool,
) -> Result<T> {
    db.run("SAVEPOINT apart", [])?;
    let outcome = work(db);
    if !is_kept(&outcome) {
        db.run("ROLLBACK TO apart", [])?;
    }
    db.run("RELEASE apart", []).map(|_| outcome)
}
