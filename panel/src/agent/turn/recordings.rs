//! Transcribes the recordings that came with a message, before the model first sees it.

use rusqlite::Connection;

use super::agent::Run;
use crate::agent::events::Event;
use crate::base::error::Result;
use crate::features::chats::{Message, OwnedChat, Part, tree};
use crate::features::transcription;
use crate::features::workspaces::{self, Actor, Workspace};

impl Run {
    /// One that fails does not fail the turn: the person and the model are told why, and another
    /// reply to the same message tries again.
    pub(super) async fn transcribe_attachments(&self) -> Result<()> {
        let (core, chat, reply) = (&self.core, self.room.chat.clone(), self.message);
        let Some((asked, paths)) = core.db.read(move |db| unheard(db, &chat, reply)).await? else {
            return Ok(());
        };
        let workspace = Workspace::new(&core.db, &core.execd, &self.room.chat, Actor::Person);
        let workspace = workspace.as_of(Some(asked.checkpoint));
        for path in paths {
            let file = workspaces::parse_path(&path)?;
            let hearing = core.transcription.of_file(&core.documents, &workspace, &file);
            let (text, problem) = match self.stop.run_until_cancelled(Box::pin(hearing)).await {
                None => break,
                Some(Ok(heard)) => (heard.text.clone(), None),
                Some(Err(cause)) => (String::new(), Some(cause.to_string())),
            };
            let saved = self.room.commit(move |db, chat, events| {
                let parts = tree::load(db, chat, asked.id)?.parts;
                let is_its =
                    |part: &Part| matches!(part, Part::Transcript { path: of, .. } if *of == path);
                let position = parts.iter().position(is_its).unwrap_or(parts.len());
                tree::save_part(db, asked.id, position, &Part::Transcript { path, text, problem })?;
                events.record(Event::Changed)
            });
            saved.await?;
        }
        Ok(())
    }
}

/// The message that `reply` answers, if it has recordings without a transcript, and their paths.
fn unheard(
    db: &Connection,
    chat: &OwnedChat,
    reply: i64,
) -> Result<Option<(Message, Vec<String>)>> {
    let Some(parent) = tree::load(db, chat, reply)?.parent else { return Ok(None) };
    let asked = tree::load(db, chat, parent)?;
    let mut paths = Vec::new();
    for part in &asked.parts {
        match part {
            Part::Attachment { path, .. } if transcription::is_named_as_recording(path) => {
                paths.push(path.clone())
            }
            Part::Transcript { path, problem: None, .. } => paths.retain(|other| other != path),
            _ => {}
        }
    }
    Ok((!paths.is_empty() && transcription::model(db)?.is_some()).then_some((asked, paths)))
}
