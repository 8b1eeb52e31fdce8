//! The workspace files that come with a message.

use rusqlite::Connection;

use crate::base::error::{Error, Result};
use crate::features::chats::{ChangeKind, FileChange, OwnedChat, Part, images, tree};
use crate::features::core::Core;
use crate::features::documents;
use crate::features::providers::Image;
use crate::features::workspaces::{self, Actor, Workspace};

#[derive(Default)]
pub struct Attachments {
    pub parts: Vec<Part>,
    /// Those of an edited message that have since been deleted or renamed.
    pub gone: Vec<FileChange>,
}

/// An edited message keeps an attachment whose file is gone, as it was.
pub async fn read(
    core: &Core,
    chat: &OwnedChat,
    paths: &[String],
    replaces: Option<i64>,
) -> Result<Attachments> {
    let workspace = Workspace::new(&core.db, &core.execd, chat, Actor::Person);
    let mut attachments = Attachments::default();
    for path in paths {
        let path = workspaces::parse_path(path)?;
        let attachment = match documents::File::open(&core.documents, &workspace, &path).await {
            Err(Error::NotFound(_)) => {
                let (chat, path) = (chat.clone(), path.to_string());
                let (part, gone) =
                    core.db.read(move |db| as_before(db, &chat, replaces, path)).await?;
                attachments.gone.push(gone);
                part
            }
            file => {
                let file = file?;
                // A picture that cannot be shown is still attached, and reading it gives the reason.
                let image = match file.picture().await {
                    Ok(image) => Some(store(core, chat.clone(), image).await?),
                    Err(_) => None,
                };
                Part::Attachment { path: path.to_string(), size: file.size, image }
            }
        };
        attachments.parts.push(attachment);
    }
    Ok(attachments)
}

/// Each in a write of its own, since a message can have fifty.
async fn store(core: &Core, chat: OwnedChat, image: Image) -> Result<String> {
    core.db.write_piece(move |db| images::store(db, &chat, &image)).await
}

fn as_before(
    db: &Connection,
    chat: &OwnedChat,
    original: Option<i64>,
    wanted: String,
) -> Result<(Part, FileChange)> {
    let original = original.map(|id| tree::load(db, chat, id)).transpose()?;
    for part in original.into_iter().flat_map(|message| message.parts) {
        if let Part::Attachment { path, size, .. } = &part
            && *path == wanted
        {
            let gone = FileChange { path: wanted, kind: ChangeKind::Deleted, size: *size };
            return Ok((part, gone));
        }
    }
    Err(Error::NotFound(format!(
        "The attachment \"{wanted}\" is not among this chat's files. Remove it from the message, \
         or attach it again."
    )))
}
