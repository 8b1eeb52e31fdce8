//! Gives a chat that is already here what its earlier import lacked: an export has no files and no folders.

use rusqlite::Connection;

use super::attachments::stand_in;
use super::draft::{Contents, Draft, DraftFile};
use super::origins::Origin;
use super::rows::{self, MESSAGE_PREFIX};
use crate::base::error::Result;
use crate::features::chats::{Chat, OwnedChat, Part, Role, adoption, tree};

pub struct Gaps {
    /// The chat as it was before any file was added.
    before: Chat,
    origin: String,
    pub project: Option<String>,
    pub files: Vec<MissingFile>,
}

/// A part of a message that stands in for a file.
pub struct MissingFile {
    message: i64,
    position: usize,
    pub role: Role,
    pub file: DraftFile,
}

impl Gaps {
    pub fn find(db: &Connection, chat: &OwnedChat, draft: &Draft) -> Result<Option<Self>> {
        let mut files = Vec::new();
        for drafted in draft.messages.iter().filter(|message| !message.files.is_empty()) {
            let Some(message) = rows::find(db, chat, &drafted.origin)? else { continue };
            // Its files are its last parts, in their order.
            let parts = tree::load(db, chat, message)?.parts;
            for ((position, part), file) in
                parts.iter().enumerate().rev().zip(drafted.files.iter().rev())
            {
                let is_missing = matches!(part, Part::Text { text } if *text == stand_in(file));
                if is_missing && file.contents != Contents::Absent {
                    files.push(MissingFile {
                        message,
                        position,
                        role: drafted.role,
                        file: file.clone(),
                    });
                }
            }
        }
        files.sort_by_key(|missing| (missing.message, missing.position));
        let (before, origin) = (Chat::load(db, chat)?, draft.origin.clone());
        // Only once, since its owner may have taken it out again.
        let is_filed = before.options.project.is_some()
            || Origin::Filing(chat.user_id(), &origin).find(db)?.is_some();
        let project = draft.heading.options.project.clone().filter(|_| !is_filed);
        Ok((project.is_some() || !files.is_empty()).then_some(Self {
            before,
            origin,
            project,
            files,
        }))
    }

    /// `parts` has one for each of `files`.
    pub fn fill(self, db: &Connection, chat: &OwnedChat, parts: Vec<Part>) -> Result<()> {
        for (missing, part) in self.files.iter().zip(parts) {
            adoption::replace_part(db, chat, missing.message, missing.position, &part)?;
        }
        if let Some(project) = &self.project {
            Chat::edit(db, chat, &serde_json::json!({ "project": project }))?;
            Origin::Filing(chat.user_id(), &self.origin).record(db, project)?;
        }
        adoption::backdate_files(db, chat, &self.before, MESSAGE_PREFIX)
    }
}
