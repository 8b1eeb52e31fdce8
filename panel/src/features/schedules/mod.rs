//! Prompts that a person has set to run at certain times. No tool leads here.

mod timing;

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::timing::Timing;
use crate::base::clock::{DAY_MS, MINUTE_MS, now_ms};
use crate::base::error::{Error, Result};
use crate::base::fields::{MAX_INSTRUCTION_CHARS, check_length, checked_line};
use crate::base::random;
use crate::features::chats::{ChatOptions, OwnedChat};
use crate::store::db::{Json, Queries};

const MAX_PER_USER: usize = 20;
const MAX_TITLE_CHARS: usize = 100;
/// A run that is late is dropped if the next is this near.
const NEAR_MS: i64 = 60 * MINUTE_MS;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ScheduledTask)]
pub struct Task {
    pub title: String,
    pub prompt: String,
    /// Of the new chat that each run is.
    pub options: ChatOptions,
    pub timing: Timing,
    #[serde(default)]
    pub paused: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Schedule {
    pub id: String,
    pub task: Task,
    /// `null` while it is paused, and once it has no time left.
    pub next_at: Option<i64>,
    /// Of the last run, or try at one.
    pub last_at: Option<i64>,
    /// The id of the last run's chat, unless that has been deleted.
    pub chat: Option<String>,
    /// Why the last try started no run or, with no `last_at`, why the task was paused.
    pub problem: Option<String>,
    #[serde(skip)]
    taken_at: i64,
}

/// Proof that a schedule belongs to a user.
#[derive(Clone)]
pub struct OwnedSchedule {
    id: String,
    user_id: String,
}

pub fn list(db: &Connection, user_id: &str) -> Result<Vec<Schedule>> {
    db.all("SELECT * FROM schedules WHERE user_id = ? ORDER BY rowid", [user_id], from_row)
}

/// Whether the user may choose the task's options is the caller's to check, as in `replace`.
pub fn create(db: &Connection, user_id: &str, task: Task) -> Result<OwnedSchedule> {
    if db.value("SELECT count(*) FROM schedules WHERE user_id = ?", [user_id])?
        >= Some(MAX_PER_USER)
    {
        return Err(Error::Invalid(format!(
            "You can have {MAX_PER_USER} scheduled tasks. Delete one that you no longer need."
        )));
    }
    let (id, task) = (random::id(), task.checked()?);
    db.run(
        "INSERT INTO schedules (id, user_id, task, next_at) VALUES (?, ?, ?, ?)",
        params![id, user_id, Json(&task), task.first_after(now_ms())?],
    )?;
    OwnedSchedule::check(db, user_id, &id)
}

/// Those for which `take_time` has something to do.
pub fn due(db: &Connection, now: i64) -> Result<Vec<OwnedSchedule>> {
    let sql =
        "SELECT id, user_id FROM schedules WHERE next_at <= ?1 OR taken_at > ?2 ORDER BY next_at";
    db.all(sql, [now, now + DAY_MS], |row| {
        Ok(OwnedSchedule { id: row.get(0)?, user_id: row.get(1)? })
    })
}

/// For a restored backup, since the site that it came from has made those runs.
pub fn skip_missed(db: &Connection) -> Result<()> {
    let now = now_ms();
    due(db, now)?.iter().try_for_each(|schedule| schedule.take_time(db, now).map(drop))
}

/// After a reset of the password, since an intruder may have added one.
pub fn pause_all(db: &Connection, user_id: &str) -> Result<()> {
    let why = "It was paused when your password was reset. Check that it is yours, then resume it.";
    let sql =
        "UPDATE schedules SET task = json_set(task, '$.paused', json('true')), next_at = NULL,
                   last_at = NULL, problem = ? WHERE user_id = ?";
    db.run(sql, [why, user_id]).map(drop)
}

impl OwnedSchedule {
    pub fn check(db: &Connection, user_id: &str, id: &str) -> Result<Self> {
        if !db.exists("SELECT 1 FROM schedules WHERE id = ? AND user_id = ?", [id, user_id])? {
            return Err(Error::no_such("scheduled task"));
        }
        Ok(Self { id: id.to_owned(), user_id: user_id.to_owned() })
    }

    pub fn user_id(&self) -> &str {
        &self.user_id
    }

    pub fn load(&self, db: &Connection) -> Result<Schedule> {
        let schedule = db.first("SELECT * FROM schedules WHERE id = ?", [&self.id], from_row)?;
        schedule.ok_or_else(|| Error::no_such("scheduled task"))
    }

    pub fn replace(&self, db: &Connection, task: Task) -> Result<()> {
        let (before, task) = (self.load(db)?, task.checked()?);
        let next_at = match (&before.task.timing, before.task.paused) == (&task.timing, task.paused)
        {
            true => before.next_at,
            false => task.first_after(now_ms().max(before.taken_at))?,
        };
        let is_resumed = before.task.paused && !task.paused;
        let problem = before.problem.filter(|_| !is_resumed);
        let sql = "UPDATE schedules SET task = ?, next_at = ?, problem = ? WHERE id = ?";
        db.run(sql, params![Json(&task), next_at, problem, self.id]).map(drop)
    }

    pub fn delete(&self, db: &Connection) -> Result<()> {
        db.run("DELETE FROM schedules WHERE id = ?", [&self.id]).map(drop)
    }

    /// Moves on to the first time after `now`, and says whether to run. However many times have
    /// passed, that is one run, and it must be stored in this transaction.
    pub fn take_time(&self, db: &Connection, now: i64) -> Result<bool> {
        let Schedule { task, next_at, taken_at, .. } = self.load(db)?;
        let is_due = next_at.is_some_and(|at| at <= now);
        // The clock was far ahead and has been put right. Waiting for it would stop the task.
        let was_ahead = taken_at > now + DAY_MS;
        if !is_due && !was_ahead {
            return Ok(false);
        }
        let next_at = task.timing.next_after(now)?.filter(|_| !task.paused);
        let sql = "UPDATE schedules SET next_at = ?, taken_at = ? WHERE id = ?";
        db.run(sql, params![next_at, now, self.id])?;
        Ok(is_due && next_at.is_none_or(|at| at - now > NEAR_MS))
    }

    pub fn note_try(&self, db: &Connection, outcome: &Result<OwnedChat>) -> Result<()> {
        let (chat, problem) = (outcome.as_ref().ok(), outcome.as_ref().err());
        db.run(
            "UPDATE schedules SET last_at = ?, chat_id = ifnull(?, chat_id), problem = ? WHERE id = ?",
            params![now_ms(), chat.map(OwnedChat::id), problem.map(Error::to_string), self.id],
        )
        .map(drop)
    }
}

impl Task {
    fn checked(self) -> Result<Self> {
        check_length("prompt", &self.prompt, MAX_INSTRUCTION_CHARS)?;
        if self.prompt.trim().is_empty() {
            return Err(Error::invalid("The prompt is empty. Write what the model is to do."));
        }
        Ok(Self { title: checked_line("title", &self.title, MAX_TITLE_CHARS)?, ..self })
    }

    fn first_after(&self, after: i64) -> Result<Option<i64>> {
        match self.timing.next_after(after)? {
            _ if self.paused => Ok(None),
            None => Err(Error::invalid("That time has passed. Choose a later one.")),
            next => Ok(next),
        }
    }
}

fn from_row(row: &Row) -> rusqlite::Result<Schedule> {
    Ok(Schedule {
        id: row.get("id")?,
        task: row.get::<_, Json<_>>("task")?.0,
        next_at: row.get("next_at")?,
        last_at: row.get("last_at")?,
        chat: row.get("chat_id")?,
        problem: row.get("problem")?,
        taken_at: row.get("taken_at")?,
    })
}

#[cfg(test)]
mod tests {
    use super::timing::Days;
    use super::*;
    use crate::features::accounts::User;
    use crate::store::db::Db;

    #[tokio::test]
    async fn no_jump_of_the_clock_doubles_piles_up_or_stops_the_runs() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(&folder.path().join("db")).unwrap();
        let tried = db.write(|db| {
            let (on, time_zone) = (Days::Weekdays((1..=7).collect()), "UTC".into());
            let timing = Timing { on, time: "09:00".into(), time_zone };
            let options = ChatOptions::default();
            let task =
                Task { title: "T".into(), prompt: "P".into(), options, timing, paused: false };
            let schedule = create(db, &User::create(db, "someone", None, false)?.id, task)?;
            let first = schedule.load(db)?.next_at.unwrap();
            let runs_at = |days: i64, minutes: i64| {
                let now = first + days * DAY_MS + minutes * MINUTE_MS;
                due(db, now).unwrap().iter().any(|it| it.take_time(db, now).unwrap())
            };
            assert_eq!([runs_at(0, -1), runs_at(0, 0), runs_at(0, 0)], [false, true, false]);
            // Set back across the time, down for a week, and up again just before a time.
            assert_eq!([runs_at(0, -90), runs_at(0, 1)], [false, false]);
            assert_eq!([runs_at(7, 300), runs_at(7, 301)], [true, false]);
            assert_eq!([runs_at(9, -5), runs_at(9, 0)], [false, true]);
            // Years ahead, and then put right.
            assert_eq!([runs_at(900, 0), runs_at(9, 5), runs_at(10, 0)], [true, false, true]);
            Ok(())
        });
        tried.await.unwrap();
    }
}
