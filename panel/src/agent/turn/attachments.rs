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
    all: Vec<Attachment>,
    /// Those of an edited message that have since been deleted or renamed.
    pub gone: Vec<FileChange>,
}

enum Attachment {
    New { path: String, size: u64, image: Option<Image> },
    AsBefore(Part),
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
                Attachment::AsBefore(part)
            }
            file => {
                let file = file?;
                // A picture that cannot be shown is still attached, and reading it gives the reason.
                let image = file.picture().await.ok();
                Attachment::New { path: path.to_string(), size: file.size, image }
            }
        };
        attachments.all.push(attachment);
    }
    Ok(attachments)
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

impl Attachments {
    pub fn store(&self, db: &Connection, chat: &OwnedChat) -> Result<Vec<Part>> {
        let store = |attachment: &Attachment| match attachment {
            Attachment::AsBefore(part) => Ok(part.clone()),
            Attachment::New { path, size, image } => {
                let image =
                    image.as_ref().map(|image| images::store(db, chat, image)).transpose()?;
                Ok(Part::Attachment { path: path.clone(), size: *size, image })
            }
        };
        self.all.iter().map(store).collect()
    }
}
