//! The `computers` table: why each chat's last computer ended, so that the model can be told.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::features::chats::OwnedChat;
use crate::store::db::{Queries, stored_as_text};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Idle,
    Age,
    Evicted,
    Person,
    Operator,
    Compared,
    /// Its limits, skills, project or the site's packages, or the right to run commands.
    Changed,
    Packages,
    /// Also stands for a computer that is running, in case the panel never sees its end.
    Failed,
}
stored_as_text!(Why);

impl Why {
    pub(super) fn notice(self) -> String {
        let why = match self {
            Self::Idle => "was idle",
            Self::Age => "reached its greatest age",
            Self::Evicted => "had to make room for another",
            Self::Person => "was ended by the user",
            Self::Compared => "was ended so that two replies could be compared",
            Self::Operator => "was ended by the operator",
            Self::Changed => "had other limits, skills, packages or project files",
            Self::Packages => "was ended when the user reset its packages and working folder",
            Self::Failed => "ran out of memory, or the server restarted",
        };
        format!(
            "This is a new computer; the last one {why}. Its processes, variables, Python state \
             and /tmp are gone. /workspace is as it was."
        )
    }
}

/// Returns why the one before it ended, if there was one.
pub(super) fn record_start(db: &Connection, chat: &OwnedChat) -> Result<Option<Why>> {
    let previous = db.value("SELECT ending FROM computers WHERE chat_id = ?", [chat.id()])?;
    record(db, chat, Why::Failed).map(|()| previous)
}

pub(super) fn record(db: &Connection, chat: &OwnedChat, why: Why) -> Result<()> {
    let sql = "REPLACE INTO computers (chat_id, ending) SELECT id, ? FROM chats WHERE id = ?";
    db.run(sql, params![why, chat.id()]).map(drop)
}
