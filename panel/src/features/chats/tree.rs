//! The `messages`, `parts` and `rounds` tables. Editing and regenerating add branches.

use rusqlite::{Connection, Row, params};

use super::{
    Chat, Message, Outcome, OwnedChat, Part, Place, Role, Status, ToolUse, branches, search,
    text_of,
};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::features::providers::Replay;
use crate::store::db::{Json, Queries};

const OWNERS_OF_TURNS: &str = "SELECT (SELECT user_id FROM chats WHERE chats.id = chat_id)
    FROM messages INDEXED BY messages_running WHERE status = 'running' AND call_id IS NULL";

/// Selects what `from_row` reads.
macro_rules! select_messages {
    ($condition:literal) => {
        concat!(
            "SELECT id, parent_id, call_id, role, status, checkpoint, outcome, created_at
             FROM messages WHERE chat_id = ?1 AND ",
            $condition
        )
    };
}

pub struct NewMessage<'a> {
    pub parent: Option<i64>,
    pub call: Option<&'a str>,
    pub request_id: Option<&'a str>,
    pub role: Role,
    pub parts: Vec<Part>,
}

impl NewMessage<'_> {
    pub fn reply_to(parent: Option<i64>) -> Self {
        Self { parent, call: None, request_id: None, role: Role::Assistant, parts: Vec::new() }
    }
}

/// One finished model call: its parts are those before `parts_end` and after the round before.
pub struct Round {
    pub parts_end: usize,
    pub replay: Option<Replay>,
}

/// Adds a message, and shows its branch unless it is a subagent's.
pub fn append(db: &Connection, chat: &OwnedChat, new: NewMessage) -> Result<Message> {
    let Chat { checkpoint, leaf, .. } = Chat::load(db, chat)?;
    if new.call.is_none() && new.parent != leaf {
        branches::remember(db, chat, new.parent)?;
    }
    let mut message = Message {
        id: 0,
        parent: new.parent,
        call: new.call.map(str::to_owned),
        siblings: Vec::new(),
        role: new.role,
        status: if new.role == Role::User { Status::Completed } else { Status::Running },
        parts: new.parts,
        checkpoint,
        outcome: Outcome::default(),
        created_at: now_ms(),
    };
    insert(db, chat, &mut message, new.request_id)?;
    index(db, chat, &message)?;
    if message.call.is_none() {
        db.run(
            "UPDATE chats SET leaf_id = ?, updated_at = ?, archived = 0 WHERE id = ?",
            params![message.id, message.created_at, chat.id()],
        )?;
    }
    message.siblings = siblings(db, chat, &message)?;
    Ok(message)
}

/// Stores a message as it is and gives it its id. `index` makes it searchable.
pub fn insert(
    db: &Connection,
    chat: &OwnedChat,
    message: &mut Message,
    request_id: Option<&str>,
) -> Result<()> {
    let Message { parent, call, role, status, checkpoint, outcome, created_at, .. } = &*message;
    db.run(
        "INSERT INTO messages (chat_id, parent_id, call_id, request_id, role, status, checkpoint,
                               outcome, created_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            chat.id(),
            parent,
            call,
            request_id,
            role,
            status,
            checkpoint,
            Json(outcome),
            created_at
        ],
    )?;
    message.id = db.last_insert_rowid();
    for (position, part) in message.parts.iter().enumerate() {
        save_part(db, message.id, position, part)?;
    }
    Ok(())
}

/// Text or reasoning joins the last part if that is of the same kind.
pub fn append_part(db: &Connection, message: i64, part: Part) -> Result<()> {
    let sql =
        "SELECT position, part FROM parts WHERE message_id = ? ORDER BY position DESC LIMIT 1";
    let last: Option<(usize, Json<Part>)> = db.first(sql, [message], |row| row.try_into())?;
    let Some((position, Json(mut last))) = last else { return save_part(db, message, 0, &part) };
    match (&mut last, &part) {
        (Part::Text { text }, Part::Text { text: more })
        | (Part::Reasoning { text }, Part::Reasoning { text: more }) => {
            text.push_str(more);
            save_part(db, message, position, &last)
        }
        _ => save_part(db, message, position + 1, &part),
    }
}

pub fn turn_text_into_reasoning(db: &Connection, message: i64) -> Result<()> {
    let sql = "UPDATE parts SET part = json_set(part, '$.type', 'reasoning')
               WHERE message_id = ?1 AND part ->> 'type' = 'text'
                   AND position = (SELECT max(position) FROM parts WHERE message_id = ?1)";
    db.run(sql, [message]).map(drop)
}

pub fn update_call(
    db: &Connection,
    message: i64,
    call: &str,
    update: impl FnOnce(&mut ToolUse),
) -> Result<()> {
    let sql = "SELECT position, part FROM parts WHERE message_id = ? AND part ->> 'call' = ?
               ORDER BY position DESC LIMIT 1";
    let found: Option<(usize, Json<Part>)> =
        db.first(sql, params![message, call], |row| row.try_into())?;
    let Some((position, Json(Part::Tool(mut tool)))) = found else {
        return Err(Error::no_such("tool call"));
    };
    update(&mut tool);
    save_part(db, message, position, &Part::Tool(tool))
}

pub fn save_part(db: &Connection, message: i64, position: usize, part: &Part) -> Result<()> {
    db.run(
        "INSERT INTO parts (message_id, position, part)
         VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET part = excluded.part",
        params![message, position, Json(part)],
    )
    .map(drop)
}

/// Ends a round after the parts stored so far.
pub fn end_round(
    db: &Connection,
    message: i64,
    replay: Option<&Replay>,
    outcome: &Outcome,
) -> Result<()> {
    db.run(
        "REPLACE INTO rounds (message_id, parts_end, replay)
         SELECT ?1, count(*), ?2 FROM parts WHERE message_id = ?1",
        params![message, replay.map(Json)],
    )?;
    db.run("UPDATE messages SET outcome = ? WHERE id = ?", params![Json(outcome), message])
        .map(drop)
}

/// Records how a reply ended and makes it searchable.
pub fn finish(db: &Connection, chat: &OwnedChat, message: &Message) -> Result<()> {
    db.run(
        "UPDATE messages SET status = ?, checkpoint = ?, outcome = ? WHERE id = ?",
        params![message.status, message.checkpoint, Json(&message.outcome), message.id],
    )?;
    index(db, chat, message)
}

pub fn index(db: &Connection, chat: &OwnedChat, message: &Message) -> Result<()> {
    if message.call.is_some() || message.status == Status::Running {
        return Ok(());
    }
    search::index_message(db, chat, message.id, &text_of(&message.parts))
}

/// Leaves `siblings` empty.
pub fn load(db: &Connection, chat: &OwnedChat, id: i64) -> Result<Message> {
    let found = select(db, select_messages!("id = ?2"), params![chat.id(), id])?.pop();
    found.ok_or_else(|| Error::no_such("message"))
}

pub fn part(db: &Connection, chat: &OwnedChat, place: Place) -> Result<Part> {
    let sql = "SELECT part FROM messages JOIN parts ON message_id = id
               WHERE chat_id = ? AND id = ? AND position = ?";
    let position = i64::try_from(place.part).unwrap_or(i64::MAX);
    let found = db.value(sql, params![chat.id(), place.message, position])?;
    found.map(|Json(part)| part).ok_or_else(|| Error::no_such("tool call"))
}

/// Those without a result. They are all of the newest round, so the earlier ones are not read.
pub fn open_calls(db: &Connection, message: i64) -> Result<Vec<ToolUse>> {
    let sql = "SELECT part FROM parts WHERE message_id = ?1 AND position >= ifnull((
                   SELECT parts_end FROM rounds WHERE message_id = ?1
                   ORDER BY parts_end DESC LIMIT 1 OFFSET 1), 0)
               ORDER BY position";
    let parts: Vec<Json<Part>> = db.all(sql, [message], |row| row.get(0))?;
    let calls = parts.iter().filter_map(|Json(part)| part.as_tool());
    Ok(calls.filter(|call| call.result.is_none()).cloned().collect())
}

/// Up to `count` messages of the branch that ends at `last`, oldest first.
pub fn branch(
    db: &Connection,
    chat: &OwnedChat,
    last: Option<i64>,
    count: usize,
) -> Result<Vec<Message>> {
    let (mut messages, mut next) = (Vec::new(), last);
    while let Some(id) = next.filter(|_| messages.len() < count) {
        let mut message = load(db, chat, id)?;
        message.siblings = siblings(db, chat, &message)?;
        next = message.parent;
        messages.push(message);
    }
    messages.reverse();
    Ok(messages)
}

/// Of every branch, parents before children.
pub fn ids(db: &Connection, chat: &OwnedChat) -> Result<Vec<i64>> {
    db.all("SELECT id FROM messages WHERE chat_id = ? ORDER BY id", [chat.id()], |row| row.get(0))
}

/// Parents before their subagents.
pub fn running(db: &Connection, chat: &OwnedChat) -> Result<Vec<Message>> {
    select(db, select_messages!("status = 'running' ORDER BY id"), [chat.id()])
}

pub fn subagents_of(db: &Connection, chat: &OwnedChat, parent: i64) -> Result<Vec<Message>> {
    let sql = select_messages!("parent_id = ?2 AND call_id IS NOT NULL ORDER BY id");
    select(db, sql, params![chat.id(), parent])
}

pub fn rounds(db: &Connection, message: i64) -> Result<Vec<Round>> {
    db.all(
        "SELECT parts_end, replay FROM rounds WHERE message_id = ? ORDER BY 1",
        [message],
        |row| {
            let replay = row.get::<_, Option<Json<_>>>(1)?.map(|json| json.0);
            Ok(Round { parts_end: row.get(0)?, replay })
        },
    )
}

pub fn has_running(db: &Connection, chat: &OwnedChat) -> Result<bool> {
    db.exists("SELECT 1 FROM messages WHERE chat_id = ? AND status = 'running'", [chat.id()])
}

pub fn find_request(db: &Connection, chat: &OwnedChat, request_id: &str) -> Result<Option<i64>> {
    db.value(
        "SELECT id FROM messages WHERE chat_id = ? AND request_id = ?",
        [chat.id(), request_id],
    )
}

/// The owner of each running turn that began before this chat's. None if this chat has none.
pub fn owners_of_earlier_turns(db: &Connection, chat: &OwnedChat) -> Result<Vec<String>> {
    let earlier = "id < (SELECT min(id) FROM messages WHERE chat_id = ? AND status = 'running')";
    db.all(&format!("{OWNERS_OF_TURNS} AND {earlier}"), [chat.id()], |row| row.get(0))
}

pub fn owners_of_turns(db: &Connection) -> Result<Vec<String>> {
    db.all(OWNERS_OF_TURNS, [], |row| row.get(0))
}

fn siblings(db: &Connection, chat: &OwnedChat, message: &Message) -> Result<Vec<i64>> {
    db.all(
        "SELECT id FROM messages WHERE chat_id = ? AND parent_id IS ? AND call_id IS ? ORDER BY id",
        params![chat.id(), message.parent, message.call],
        |row| row.get(0),
    )
}

fn select(db: &Connection, sql: &str, params: impl rusqlite::Params) -> Result<Vec<Message>> {
    let mut messages = db.all(sql, params, from_row)?;
    for message in &mut messages {
        let sql = "SELECT part FROM parts WHERE message_id = ? ORDER BY position";
        message.parts = db.all(sql, [message.id], |row| Ok(row.get::<_, Json<_>>(0)?.0))?;
    }
    Ok(messages)
}

fn from_row(row: &Row) -> rusqlite::Result<Message> {
    Ok(Message {
        id: row.get(0)?,
        parent: row.get(1)?,
        call: row.get(2)?,
        siblings: Vec::new(),
        role: row.get(3)?,
        status: row.get(4)?,
        parts: Vec::new(),
        checkpoint: row.get(5)?,
        outcome: row.get::<_, Json<_>>(6)?.0,
        created_at: row.get(7)?,
    })
}
