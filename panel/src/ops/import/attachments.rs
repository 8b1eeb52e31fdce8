//! Puts a message's files in its chat's workspace, through execd.

use std::collections::{HashMap, HashSet};

use bulkhead_proto::WorkspacePath;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::ImportReport;
use super::draft::{Contents, DraftFile, DraftMessage};
use super::folder::Folder;
use crate::base::error::{Error, Result};
use crate::base::text::quoted;
use crate::features::chats::{Part, Role, images};
use crate::features::workspaces::{self, Workspace};
use crate::store::db::Db;

const MAX_STEM_BYTES: usize = 200;
const MAX_EXTENSION_BYTES: usize = 20;

/// The uploads that one chat may have.
pub struct Uploads<'a> {
    pub folder: &'a mut Folder,
    /// The path in the folder of each file, by its id.
    pub paths: HashMap<String, String>,
}

#[derive(Clone)]
struct Stored {
    path: String,
    size: u64,
    image: Option<String>,
}

pub struct Attacher<'a> {
    db: &'a Db,
    /// None in a dry run.
    workspace: Option<Workspace>,
    title: &'a str,
    report: &'a mut ImportReport,
    /// A file comes again with each version of its message.
    seen: HashMap<DraftFile, Option<Stored>>,
    taken: Option<HashSet<String>>,
}

/// What a message says in place of a file that could not be had.
pub fn stand_in(file: &DraftFile) -> String {
    format!("[Attachment not imported: {}]", quoted(&file.name))
}

impl<'a> Attacher<'a> {
    pub fn new(
        db: &'a Db,
        workspace: Option<Workspace>,
        title: &'a str,
        report: &'a mut ImportReport,
    ) -> Self {
        Self { db, workspace, title, report, seen: HashMap::new(), taken: None }
    }

    /// A file that cannot be had is named in the message and in the report. If execd is down, this fails.
    pub async fn attach(
        &mut self,
        message: &mut DraftMessage,
        uploads: &mut Option<Uploads<'_>>,
    ) -> Result<()> {
        for file in std::mem::take(&mut message.files) {
            message.parts.push(self.part_for(file, message.role, uploads).await?);
        }
        Ok(())
    }

    pub async fn part_for(
        &mut self,
        file: DraftFile,
        role: Role,
        uploads: &mut Option<Uploads<'_>>,
    ) -> Result<Part> {
        let stored = match self.seen.get(&file) {
            Some(stored) => stored.clone(),
            None => self.store_or_note(&file, uploads).await?,
        };
        let part = match (stored.clone(), role) {
            (None, _) => Part::Text { text: stand_in(&file) },
            (Some(Stored { path, size, image }), Role::User) => {
                Part::Attachment { path, size, image }
            }
            (Some(Stored { path, .. }), Role::Assistant) => {
                let is_image =
                    mime_guess::from_path(&path).first_or_octet_stream().type_() == "image";
                let address = utf8_percent_encode(&path, NON_ALPHANUMERIC);
                let label = path.replace(['[', ']'], "");
                Part::Text {
                    text: format!("{}[{label}]({address})", if is_image { "!" } else { "" }),
                }
            }
        };
        self.seen.insert(file, stored);
        Ok(part)
    }

    async fn store_or_note(
        &mut self,
        file: &DraftFile,
        uploads: &mut Option<Uploads<'_>>,
    ) -> Result<Option<Stored>> {
        match self.store(file, uploads).await {
            Ok(stored) => {
                self.report.attachments += 1;
                Ok(Some(stored))
            }
            Err(error @ (Error::Unavailable(_) | Error::Internal)) => Err(error),
            Err(error) => {
                self.report
                    .note(self.title, format_args!("{} is left out. {error}", quoted(&file.name)));
                Ok(None)
            }
        }
    }

    async fn store(
        &mut self,
        file: &DraftFile,
        uploads: &mut Option<Uploads<'_>>,
    ) -> Result<Stored> {
        let mut name = file.name.clone();
        let (size, chunks) = match (&file.contents, uploads) {
            (Contents::Inline(bytes), _) => {
                (bytes.len() as u64, stream::iter([Ok(bytes.clone())]).left_stream().left_stream())
            }
            (Contents::Unpacked(stretch), _) => {
                // A generated image has no name of its own.
                let kind = images::media_type(&stretch.read_part(0, 16).await?);
                if let Some(kind) = kind.filter(|_| !name.contains('.')) {
                    name = format!("{name}.{}", kind.trim_start_matches("image/"));
                }
                (stretch.size(), stretch.chunks().right_stream().left_stream())
            }
            (Contents::Upload(id), Some(Uploads { folder, paths })) => {
                let path = paths
                    .get(id)
                    .ok_or_else(|| Error::invalid("The chat's owner has no such upload."))?;
                let wanted = self.workspace.is_some();
                let (facts, chunks) = folder.open(path, wanted)?;
                (facts.size, stream::iter(chunks).right_stream())
            }
            _ => return Err(Error::invalid("The export does not hold its contents.")),
        };
        let Some(workspace) = self.workspace.clone() else {
            return Ok(Stored { path: name, size, image: None });
        };
        let path = self.free_path(&workspace, &name).await?;
        if size > images::MAX_BYTES {
            workspace.write(&path, None, chunks).await?;
            return Ok(Stored { path: path.to_string(), size, image: None });
        }
        let data = Bytes::from(crate::base::chunks::collect(chunks).await?);
        workspace.write(&path, None, stream::iter([Ok(data.clone())])).await?;
        let chat = workspace.chat().clone();
        let image = match images::showable(data) {
            Some(image) => Some(self.db.write(move |db| images::store(db, &chat, &image)).await?),
            None => None,
        };
        Ok(Stored { path: path.to_string(), size, image })
    }

    /// A name at the top of the workspace that no file has.
    async fn free_path(&mut self, workspace: &Workspace, name: &str) -> Result<WorkspacePath> {
        if self.taken.is_none() {
            let (top, mut names, mut after) =
                (workspaces::parse_path("")?, HashSet::new(), Some(String::new()));
            while let Some(cursor) = after {
                let listing = workspace.list(&top, false, cursor).await?;
                names.extend(listing.items.into_iter().map(|entry| entry.path));
                after = listing.next;
            }
            self.taken = Some(names);
        }
        let taken = self.taken.get_or_insert_default();
        let name =
            name.rsplit(['/', '\\']).next().unwrap_or_default().replace(char::is_control, "_");
        let name = if name.trim_matches(['.', ' ']).is_empty() { "file" } else { &name };
        let dot = name.rfind('.').filter(|dot| *dot > 0 && name.len() - dot <= MAX_EXTENSION_BYTES);
        let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
        let stem = &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)];
        let (mut path, mut number) = (format!("{stem}{extension}"), taken.len().max(1));
        while !taken.insert(path.clone()) {
            number += 1;
            path = format!("{stem} ({number}){extension}");
        }
        workspaces::parse_path(&path)
    }
}
