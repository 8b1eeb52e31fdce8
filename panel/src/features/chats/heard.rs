//! What a chat's model was told by others: the person's messages and its tools' results.

use rusqlite::Connection;

use super::OwnedChat;
use crate::base::error::Result;

pub struct Heard {
    pub text: String,
    pub source: Source,
}

#[derive(PartialEq)]
pub enum Source {
    Person,
    /// A message that came with a shared chat.
    Shared,
    Recording,
    /// A tool's result. The arguments are JSON.
    Call {
        tool: String,
        arguments: String,
    },
}

/// The newest, on every branch, up to about `max_bytes`. Also returns whether that is all of it.
pub fn newest(db: &Connection, chat: &OwnedChat, max_bytes: usize) -> Result<(Vec<Heard>, bool)> {
    let mut query = db.prepare_cached(
        "SELECT iif(role = 'user', part ->> 'text', part ->> '$.result.output'),
             part ->> 'tool', part -> 'arguments', length(part), part ->> 'type' = 'text',
             role = 'user' AND EXISTS (
                    SELECT 1 FROM parts AS first WHERE first.message_id = messages.id
                    AND first.position = 0 AND first.part ->> 'type' = 'shared')
         FROM messages CROSS JOIN parts ON message_id = messages.id
         WHERE messages.id IN (SELECT id FROM messages WHERE chat_id = ?)
         ORDER BY messages.id DESC, position DESC",
    )?;
    let (mut rows, mut heard, mut bytes) = (query.query([chat.id()])?, Vec::new(), 0);
    while let Some(row) = rows.next()? {
        if bytes > max_bytes {
            return Ok((heard, false));
        }
        let (text, tool, arguments, length, is_written, is_shared): (_, _, _, usize, bool, bool) =
            row.try_into()?;
        bytes += length;
        let source = match Option::zip(tool, arguments) {
            Some((tool, arguments)) => Source::Call { tool, arguments },
            None if is_shared => Source::Shared,
            None if is_written => Source::Person,
            None => Source::Recording,
        };
        heard.extend(Option::map(text, |text| Heard { text, source }));
    }
    Ok((heard, true))
}
